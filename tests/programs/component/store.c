/* The canonical ABI of store.wit, by hand. `fault` chooses a mistake. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT(name) __attribute__((export_name(name)))
#define IMPORT(name) __attribute__((import_module("[export]test:store/shelf"), import_name(name)))

IMPORT("[resource-new]box") int box_new(void *rep);
IMPORT("[resource-drop]box") void box_drop(int handle);

enum { NONE, KEEPS_ARGUMENT, KEEPS_RESULT, RETURNS_FREED, RETURNS_TOO_MUCH };

static struct {
    char *text;
    size_t length;
} result;
static unsigned chosen;

EXPORT("cabi_realloc") void *cabi_realloc(void *old, size_t old_size, size_t align, size_t size)
{
    return size ? realloc(old, size) : (void *)align; /* @argument */
}

EXPORT("test:store/shelf#shout") void *shout(char *text, size_t length, unsigned fault)
{
    chosen = fault;
    puts("shouting");
    result.length = length + 1;
    result.text = malloc(result.length); /* @result */
    memcpy(result.text, text, length);
    result.text[length] = '!';
    if (fault != KEEPS_ARGUMENT)
        free(text);
    if (fault == RETURNS_FREED)
        free(result.text);
    result.length += fault == RETURNS_TOO_MUCH;
    return &result;
}

EXPORT("cabi_post_test:store/shelf#shout") void shouted(void *area)
{
    if (chosen != KEEPS_RESULT && chosen != RETURNS_FREED)
        free(result.text);
    result.text = NULL;
}

EXPORT("test:store/shelf#[constructor]box") int make_box(unsigned size)
{
    return box_new(malloc(size)); /* @box */
}

EXPORT("test:store/shelf#[dtor]box") void destroy_box(void *rep)
{
    free(rep);
}

EXPORT("test:store/shelf#stack-boxes") void stack_boxes(unsigned count, unsigned dropped)
{
    for (unsigned i = 0; i < count; i++) {
        int box = make_box(24);
        if (i < dropped)
            box_drop(box);
    }
}
