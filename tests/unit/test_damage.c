/* Each tool's kept recording, cut and altered at every byte. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "analysis/analysis.h"
#include "tools/tools.h"

/* The file header ends with bytes that mean nothing yet. */
enum { RESERVED_AT = 12 };

typedef enum outcome { REFUSED, WARNED, COMPLETE } outcome;

static outcome analyse(ws_bytes bytes)
{
    int fd = memfd_create("recording", 0);
    assert_true(ws_write_all(fd, bytes.data, bytes.len));
    char *path = ws_format("/proc/self/fd/%d", fd);
    ws_error err = {0};
    ws_analysis *analysis = ws_analysis_open(path, ws_tools, NULL, &err);
    outcome result = REFUSED;
    if (analysis && ws_analysis_build(analysis, &err))
        result = analysis->recording->complete ? COMPLETE : WARNED;
    if (result != COMPLETE)
        assert_true(result == REFUSED ? err.message[0] : ws_analysis_warnings(analysis)->len > 0);
    ws_analysis_close(analysis);
    free(path);
    close(fd);
    return result;
}

static void no_damage_passes_for_a_whole_recording(void **state)
{
    char *path = ws_format("%s/format-1/%s.wscope", WS_FIXTURES, (const char *)*state);
    ws_file file;
    ws_error err;
    assert_true(ws_file_open(&file, path, &err));
    size_t len = file.bytes.len;
    uint8_t *copy = memcpy(ws_alloc(len, 1), file.bytes.data, len);
    assert_int_equal(analyse(file.bytes), COMPLETE);
    for (size_t at = 0; at < len; at++) {
        assert_int_not_equal(analyse((ws_bytes){copy, at}), COMPLETE);
        copy[at] ^= (uint8_t)(1U << at % 8);
        if (at < RESERVED_AT || at >= WS_FILE_HEADER_SIZE)
            assert_int_not_equal(analyse((ws_bytes){copy, len}), COMPLETE);
        copy[at] = file.bytes.data[at];
    }
    assert_int_equal(analyse((ws_bytes){copy, len - 1}), WARNED);
    free(copy);
    free(path);
    ws_file_close(&file);
}

#define FOR_TOOL(tool) {tool, no_damage_passes_for_a_whole_recording, .initial_state = (tool)}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOR_TOOL("profile"), FOR_TOOL("count"), FOR_TOOL("calls"),
        FOR_TOOL("check"),   FOR_TOOL("heap"),  FOR_TOOL("trace"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
