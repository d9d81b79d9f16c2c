/* What src/run asks of a host, and what it offers one. A host is one file of run/hosts, which
 * defines a ws_host_driver, and one entry in the table of run/run.c. */
#ifndef WS_RUN_HOST_H
#define WS_RUN_HOST_H

#include "recording/writer.h"
#include "run/observer.h"
#include "run/run.h"
#include "run/suite/suite.h"

typedef struct ws_run {
    const ws_run_request *request;
    const ws_tool *tool;
    const ws_run_options *options;
    ws_run_observer *observer; /* may be NULL */
    ws_writer *writer;         /* NULL until ws_run_record */
    struct timespec started;   /* by the calendar clock */

    ws_suite suite; /* set by ws_run_check_command */
    bool unwatched; /* the module only has to run */

    /* How the guest ended, for the host to set. */
    ws_run_result *result;
    const char *reason; /* as for ws_writer_end */
    /* For a run that is repeated from a trace. */
    int original_status; /* recorded, but not passed on as ours */
    bool incomplete;     /* only a part of the original was repeated */
} ws_run;

typedef struct ws_host_driver {
    /* The first host in the table that accepts a request runs it. */
    bool (*accepts)(const ws_run_request *request);
    /* Calls ws_run_record, and runs the guest to its end. Returns false if the guest never started,
     * and the recording is then discarded. */
    bool (*execute)(ws_run *run, ws_error *err);
} ws_host_driver;

/* Creates the recording and writes its first chunk. Call it as late as possible, since it moves the
 * previous recording aside. `command` is what reports show, and ends with NULL. */
bool ws_run_record(ws_run *run, const char *engine, char *const *command, ws_error *err);
/* Tells the user something at once. */
void ws_run_say(const ws_run *run, const char *format, ...) WS_PRINTF(2, 3);

/* Whether the operands are a command, and not a module for the embedded engine. */
bool ws_runs_command(const ws_run_request *request);
/* For a host whose modules are loaded by other processes: refuses the options that do not apply,
 * and checks the files that those processes will read, so that a mistake shows before they start.
 */
bool ws_run_check_command(ws_run *run, ws_error *err);
/* Appends to `env` what lets the command's test drivers run their binaries through us. */
bool ws_run_offer_runner(ws_run *run, ws_text_vec *env, ws_error *err);
/* Takes the ending of the run from that of its command. */
struct ws_process;
void ws_run_ended_as(ws_run *run, const struct ws_process *process);

#endif
