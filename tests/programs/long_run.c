/* Keeps using the host until its input ends: it appends to a file, reads that back, and prints a
 * numbered line for each round. A round that ran twice, or not at all, shows. `long_run DEPTH` then
 * recurses that deep. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static unsigned written;

__attribute__((noinline)) static void round_trip(int fd, long round)
{
    unsigned *random = malloc(sizeof *random), back = 0;
    struct stat file;
    getentropy(random, sizeof *random);
    written += *random;
    if (write(fd, random, sizeof *random) < 0 || fstat(fd, &file) ||
        pread(fd, &back, sizeof back, round * (long)sizeof back) < 0 || back != *random ||
        file.st_size != (round + 1) * (long)sizeof back || time(NULL) <= 0)
        abort();
    DIR *dir = opendir(".");
    while (readdir(dir))
        continue;
    closedir(dir);
    free(random);
    printf("round %ld\n", round);
    fflush(stdout);
}

static volatile long levels;

__attribute__((noinline)) static void descend(long depth)
{
    if (depth)
        descend(depth - 1);
    levels++;
}

int main(int argc, char **argv)
{
    int fd = open("log", O_RDWR | O_CREAT | O_EXCL, 0600);
    long round = 0;
    while (getchar() != EOF)
        round_trip(fd, round++);
    descend(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
    lseek(fd, 0, SEEK_SET);
    for (unsigned word; read(fd, &word, sizeof word) > 0;)
        written -= word;
    printf("%ld rounds, %ld levels, %u lost\n", round, levels, written);
    return 7;
}
