/* Correct code that comes close to every edge. `check` must have nothing to say. */
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static char *still_reachable;

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static size_t strings_of(size_t size)
{
    char *volatile text = malloc(size), *volatile twin = malloc(size);
    memset(text, 'a', size - 1);
    text[size - 1] = 0;
    size_t sum = 0;
    for (size_t skip = 0; skip < size; skip++) {
        const char *from = text + skip;
        sum += strlen(from) + strnlen(from, 100) + strspn(from, "ab") + strcspn(from, "z");
        sum += !strchr(from, 'z') + !strrchr(from, 'z') + !memchr(from, 'z', size - skip);
        sum += !strstr(from, "az") + !strstr(from, "aaaaz") + (size_t)atoi(from);
        sum += (size_t)(stpcpy(twin + skip, from) - twin) + !strcmp(twin + skip, from);
        sum += !memcmp(strncpy(twin, from, size), from, size - skip);
        sum += (size_t)snprintf(twin, size, "%s", from) + mbstowcs(NULL, from, 0);
        memmove(twin, twin + skip, size - skip);
        free(strdup(from));
    }
    free(text);
    free(twin);
    return sum;
}

static size_t allocations(void)
{
    char *words[200];
    for (int i = 0; i < 200; i++) {
        words[i] = i % 2 ? calloc(1, 8) : aligned_alloc(64, 64);
        words[i] = realloc(words[i], 4 + (size_t)i * 37 % 300);
        snprintf(words[i], 4, "%d", i * 7 % 200);
    }
    qsort(words, 200, sizeof *words, by_text);
    size_t sum = (size_t)atoi(words[100]);
    for (int i = 0; i < 200; i++) {
        memset(words[i], 0, malloc_usable_size(words[i]));
        free(words[i]);
    }
    void *volatile nothing = malloc(0), *volatile too_much = malloc((size_t)-100);
    free(nothing);
    free(too_much);
    return sum + !too_much;
}

int main(void)
{
    size_t sum = allocations();
    for (size_t size = 1; size <= 40; size++)
        sum += strings_of(size);
    still_reachable = (char *)malloc(100) + 10;
    printf("%zu %d %d\n", sum, open("missing", O_RDONLY), still_reachable != NULL);
    return 0;
}
