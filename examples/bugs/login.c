#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct user {
    int id, is_admin;
};

int main(int argc, char **argv)
{
    char name[8];
    struct user *user = malloc(sizeof *user);
    user->id = 1;
    strcpy(name, argv[1]);
    if (user->is_admin)
        puts("welcome, admin");
    free(user);
}
