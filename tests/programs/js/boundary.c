// A library whose blocks cross to JavaScript in each of the usual ways.
#include <emscripten.h>
#include <stdlib.h>

#define API EMSCRIPTEN_KEEPALIVE

static void *volatile passing, *volatile slot;

EM_JS(void, notify, (void *block), { Module.notify(block); });

API void *make_thing(int bytes)
{
    return malloc(bytes);
}

API void make_into(void **out)
{
    *out = malloc(24);
}

API void *volatile *make_in_slot(void)
{
    slot = malloc(24);
    return &slot;
}

API void make_and_notify(void)
{
    notify(malloc(24));
}

API void make_and_call(void (*callback)(void *))
{
    callback(malloc(24));
}

API void lose_scratch(int bytes)
{
    passing = malloc(bytes);
    passing = 0;
}

API int read_thing(const int *thing)
{
    return *thing;
}

API int notify_with_frame(void)
{
    char text[200];
    notify(text);
    return text[0];
}
