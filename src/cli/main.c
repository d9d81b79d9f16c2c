#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/commands.h"
#include "report/out.h"
#include "report/progress.h"

static void out_of_memory(void)
{
    fputs("wasmscope: out of memory\n", stderr);
    _exit(WS_EXIT_FAILED);
}

/* So that a write past `ulimit -f` fails like any other. Unlike SIG_IGN, no child inherits it. */
static void ignore(int signal_number)
{
    (void)signal_number;
}

int main(int argc, char **argv)
{
    ws_on_out_of_memory(out_of_memory);
    ws_out_before_showing(ws_progress_end);
    signal(SIGXFSZ, ignore);
    int status = ws_dispatch(argv + (argc > 0));
    ws_progress_end();
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == WS_EXIT_OK && errno != EPIPE) {
        ws_say("cannot write the output: %s", strerror(errno));
        status = WS_EXIT_BAD_INPUT;
    }
    return status;
}
