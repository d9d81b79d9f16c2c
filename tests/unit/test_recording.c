#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "recording/region.h"
#include "recording/writer.h"

static const ws_origin origin = {1, 2, 3, 4};

static void put(ws_buf *file, uint32_t type, uint32_t region, uint64_t position, const char *text)
{
    ws_chunk_head head = {type, region, origin, position};
    ws_put_chunk(file, &head, (ws_bytes){(const uint8_t *)text, strlen(text)}, true);
}

enum { SNAPSHOT, STREAM, CHUNKS = 10 };

static ws_buf example(void)
{
    char module[300] = {0};
    memset(module, 'm', sizeof module - 1);
    ws_buf file = {0};
    ws_put_file_header(&file);
    put(&file, WS_CHUNK_RUN, 0, 0, "{\"tool\":\"count\"}");
    put(&file, WS_CHUNK_MODULE, 0, 0, module);
    put(&file, WS_CHUNK_INSTANCE, 0, 0, "");
    put(&file, WS_CHUNK_DATA, SNAPSHOT, 0, "aaaaaa");
    put(&file, WS_CHUNK_DATA, STREAM, 2, "23456");
    put(&file, WS_CHUNK_DATA, SNAPSHOT, 2, "bb");
    put(&file, WS_CHUNK_DATA, STREAM, 0, "0123");
    put(&file, WS_FOURCC('N', 'E', 'W', '!'), 0, 0, "from a later release");
    put(&file, WS_CHUNK_INSTANCE_END, 0, 0, "");
    put(&file, WS_CHUNK_END, 0, 0, "{\"status\":7}");
    return file;
}

static ws_recording *opened(const ws_buf *file, size_t len)
{
    ws_error err;
    return ws_recording_of((ws_bytes){file->data, len}, "test", &err);
}

static void snapshots_overlay_and_streams_join(void **state)
{
    (void)state;
    ws_buf file = example(), snapshot = {0};
    ws_recording *recording = opened(&file, file.len);
    assert_true(recording->complete);
    assert_int_equal(recording->status, 7);
    assert_int_equal(ws_recording_payload(recording, recording->modules.items[0].original).len,
                     299);
    assert_true(ws_snapshot_read(recording, 0, SNAPSHOT, 8, &snapshot));
    assert_memory_equal(snapshot.data, "aabbaa\0\0", 8);
    ws_stream stream;
    char text[16] = {0};
    ws_stream_open(&stream, recording, 0, STREAM);
    assert_int_equal(ws_stream_read(&stream, text, sizeof text), 7);
    assert_string_equal(text, "0123456");
    ws_stream_seek(&stream, 3);
    assert_int_equal(ws_stream_read(&stream, text, 2), 2);
    assert_memory_equal(text, "34", 2);
    ws_stream_close(&stream);
    ws_recording_close(recording);
    ws_buf_free(&snapshot);
    ws_buf_free(&file);
}

static void what_was_never_saved_takes_no_memory(void **state)
{
    (void)state;
    enum { SIZE = 1 << 30 };
    ws_buf file = example(), snapshot = {0};
    ws_recording *recording = opened(&file, file.len);
    assert_true(ws_snapshot_read(recording, 0, SNAPSHOT, SIZE, &snapshot));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    assert_true(usage.ru_maxrss * 1024 < SIZE / 2);
    ws_recording_close(recording);
    ws_buf_free(&snapshot);
    ws_buf_free(&file);
}

static void a_gap_in_a_stream_is_reported(void **state)
{
    (void)state;
    ws_buf file = example();
    put(&file, WS_CHUNK_DATA, STREAM, 10, "xy");
    ws_recording *recording = opened(&file, file.len);
    ws_stream stream;
    ws_bytes piece;
    ws_stream_open(&stream, recording, 0, STREAM);
    ws_stream_seek(&stream, 7);
    assert_int_equal(ws_stream_read(&stream, &(char){0}, 1), 0);
    assert_true(ws_stream_next(&stream, &piece));
    assert_int_equal(stream.gap, 3);
    assert_memory_equal(piece.data, "xy", 2);
    assert_false(recording->complete);
    ws_stream_close(&stream);
    ws_recording_close(recording);
    ws_buf_free(&file);
}

static void damage_at_any_byte_costs_one_chunk_and_a_cut_is_noticed(void **state)
{
    (void)state;
    ws_buf file = example();
    for (size_t at = 0; at < file.len; at++) {
        ws_recording *cut = opened(&file, at);
        assert_true(at < WS_FILE_HEADER_SIZE ? !cut : !cut->complete && cut->warnings.len);
        ws_recording_close(cut);
        if (at < WS_FILE_HEADER_SIZE)
            continue;
        file.data[at] ^= 0x21;
        ws_recording *altered = opened(&file, file.len);
        assert_false(altered->complete);
        assert_int_equal(altered->chunks.len, CHUNKS - 1);
        ws_recording_close(altered);
        file.data[at] ^= 0x21;
    }
    ws_buf_free(&file);
}

static void joined_recordings_keep_their_instances_apart(void **state)
{
    (void)state;
    ws_buf file = example(), second = example();
    ws_buf_put(&file, second.data, second.len);
    ws_recording *recording = opened(&file, file.len);
    assert_true(recording->complete);
    assert_int_equal(recording->instances.len, 2);
    assert_int_equal(recording->modules.len, 1);
    ws_recording_close(recording);
    ws_buf_free(&second);
    ws_buf_free(&file);
}

static void a_decompression_bomb_allocates_nothing(void **state)
{
    (void)state;
    ws_chunk chunk = {
        .flags = WS_CHUNK_ZSTD, .size = UINT32_MAX, .stored = {(const uint8_t *)"x", 1}};
    ws_buf scratch = {0};
    ws_bytes payload;
    ws_error err;
    assert_false(ws_chunk_payload(&chunk, &scratch, &payload, &err));
    assert_null(scratch.data);
}

static int status_in(const char *path)
{
    ws_error err;
    ws_recording *recording = ws_recording_open(path, &err);
    assert_non_null(recording);
    int status = recording->status;
    ws_recording_close(recording);
    return status;
}

static void finish(ws_writer *writer, int status)
{
    ws_error err;
    ws_writer_end(writer, status, "exit", true);
    assert_true(ws_writer_close(writer, &err));
}

static void no_run_destroys_another(void **state)
{
    (void)state;
    char directory[] = "/tmp/ws-recording-XXXXXX";
    assert_int_equal(chdir(mkdtemp(directory)), 0);
    ws_error err;
    ws_writer *first = ws_writer_create("a.wscope", NULL, &err);
    ws_writer *beside = ws_writer_create("a.wscope", NULL, &err);
    assert_string_equal(ws_writer_path(beside), "a-2.wscope");
    finish(first, 1);
    finish(beside, 2);
    ws_writer_discard(ws_writer_create("a.wscope", NULL, &err));
    assert_int_equal(status_in("a.wscope"), 1);
    finish(ws_writer_create("a.wscope", NULL, &err), 3);
    assert_int_equal(status_in("a.wscope.old"), 1);
    assert_int_equal(status_in("a-2.wscope"), 2);
    assert_int_equal(status_in("a.wscope"), 3);
    assert_int_equal(unlink("a.wscope") | unlink("a.wscope.old") | unlink("a-2.wscope"), 0);
    assert_int_equal(chdir("/") | rmdir(directory), 0);
}

static void a_full_disk_is_an_error(void **state)
{
    (void)state;
    ws_error err;
    assert_null(ws_writer_create("/dev/full", NULL, &err));
    assert_non_null(strstr(err.message, "No space left"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(snapshots_overlay_and_streams_join),
        cmocka_unit_test(what_was_never_saved_takes_no_memory),
        cmocka_unit_test(a_gap_in_a_stream_is_reported),
        cmocka_unit_test(damage_at_any_byte_costs_one_chunk_and_a_cut_is_noticed),
        cmocka_unit_test(joined_recordings_keep_their_instances_apart),
        cmocka_unit_test(a_decompression_bomb_allocates_nothing),
        cmocka_unit_test(no_run_destroys_another),
        cmocka_unit_test(a_full_disk_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
