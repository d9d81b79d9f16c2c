/* Prints the five heaviest functions of a recording, with libwasmscope.
 *
 *   cc hottest.c $(pkg-config --cflags --libs wasmscope) -o hottest
 *   ./hottest wasmscope.wscope */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <wasmscope.h>

/* Names come from the module, so they may hold control characters. */
static void print_line(FILE *to, const char *text)
{
    for (; *text; text++)
        fputc(iscntrl((unsigned char)*text) ? '?' : *text, to);
    fputc('\n', to);
}

int main(int argc, char **argv)
{
    char error[512];
    ws_results *results =
        ws_results_open(argc > 1 ? argv[1] : "wasmscope.wscope", error, sizeof error);
    if (!results) {
        print_line(stderr, error);
        return 1;
    }
    printf("%s: %" PRIu64 " %s\n", ws_results_tool(results), ws_results_total(results),
           ws_results_unit(results));
    ws_function_result function;
    for (size_t rank = 0; rank < 5 && ws_results_function(results, rank, &function); rank++) {
        printf("%14" PRIu64 "  ", function.self);
        print_line(stdout, function.name);
    }
    const char *warning = NULL;
    for (size_t i = 0; (warning = ws_results_warning(results, i)); i++)
        print_line(stderr, warning);
    ws_results_close(results);
    return 0;
}
