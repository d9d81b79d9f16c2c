/* One call each to realloc and posix_memalign, which wasm-opt therefore inlines into main. With an
 * argument, it writes past the end. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    char *text = NULL;
    size_t length = 0;
    for (size_t i = 1; i <= 300; i++) {
        text = realloc(text, length + i);
        memset(text + length, 'a', i);
        length += i;
        void *aligned;
        if (posix_memalign(&aligned, 256, i + 2))
            return 1;
        memset(aligned, 1, i + 2);
        char *copy = strdup(&argv[0][i % 2]);
        printf("%.0s%.0s", (char *)aligned, copy);
        free(copy);
        free(aligned);
    }
    if (argc > 1)
        ((volatile char *)text)[length] = 1;
    printf("%c\n", text[length - 1]);
    free(text);
}
