/* Small reads and writes of a file: `files ROUNDS` makes four calls a round. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0, sum = 0;
    int fd = open("scratch", O_RDWR | O_CREAT | O_TRUNC, 0600);
    for (long i = 0; i < rounds; i++) {
        long back = 0;
        if (write(fd, &i, sizeof i) != sizeof i || pread(fd, &back, sizeof back, 0) < 0 ||
            pwrite(fd, &i, sizeof i, 0) < 0 || read(fd, &back, sizeof back) < 0)
            return 1;
        sum += back & 1;
    }
    printf("%ld\n", sum);
    return 0;
}
