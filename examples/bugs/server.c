/* Has a bug on purpose: its memory grows with the number of requests. */
#include <stdio.h>
#include <stdlib.h>

static int handle(int request)
{
    char *reply = malloc(1000);
    if (request % 10 == 0)
        return 0;
    int length = sprintf(reply, "reply %d", request);
    free(reply);
    return length;
}

int main(void)
{
    int sent = 0;
    for (int request = 0; request < 10000; request++)
        sent += handle(request);
    printf("%d bytes sent\n", sent);
}
