/* Runs the JavaScript in its first argument on Duktape. */
#include <stdio.h>

#include "duktape.h"

static duk_ret_t write_line(duk_context *ctx, FILE *stream)
{
    for (duk_idx_t i = 0; i < duk_get_top(ctx); i++)
        fprintf(stream, i ? " %s" : "%s", duk_to_string(ctx, i));
    fputc('\n', stream);
    return 0;
}

static duk_ret_t print(duk_context *ctx)
{
    return write_line(ctx, stdout);
}

static duk_ret_t print_err(duk_context *ctx)
{
    return write_line(ctx, stderr);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: duktape SOURCE\n", stderr);
        return 2;
    }
    duk_context *ctx = duk_create_heap_default();
    duk_push_c_function(ctx, print, DUK_VARARGS);
    duk_put_global_string(ctx, "print");
    duk_push_c_function(ctx, print_err, DUK_VARARGS);
    duk_put_global_string(ctx, "printErr");
    duk_eval_string_noresult(ctx, argv[1]);
    duk_destroy_heap(ctx);
    return 0;
}
