#include "wasm/wasi.h"

#include <inttypes.h>

const ws_wasi_func ws_wasi_funcs[WS_WASI_COUNT] = {
#define P(name, kind) {#name, WS_ARG_##kind}
#define WS_WASI(id, name, ...) {WS_WASI_##id, name, {__VA_ARGS__}},
#include "wasm/wasi.def"
#undef WS_WASI
#undef P
};

const ws_wasi_func *ws_wasi_by_name(ws_str name)
{
    for (size_t i = 0; i < WS_WASI_COUNT; i++) {
        if (ws_str_is(name, ws_wasi_funcs[i].name))
            return &ws_wasi_funcs[i];
    }
    return NULL;
}

const ws_wasi_func *ws_wasi_of(const ws_module *module, uint32_t func, bool *unstable)
{
    if (func >= module->imported[WS_FUNC])
        return NULL;
    const ws_import *import = &module->imports.items[module->funcs.items[func].import];
    bool old = ws_str_is(import->module, WS_WASI_UNSTABLE);
    if (!old && !ws_str_is(import->module, WS_WASI_MODULE))
        return NULL;
    const ws_wasi_func *wasi = ws_wasi_by_name(import->name);
    const ws_type_def *type = ws_func_type(module, func);
    ws_type storage[WS_WASI_MAX_PARAMS];
    if (!wasi || !ws_types_equal(type->params, ws_wasi_params(wasi, storage)) ||
        !ws_types_equal(type->results, ws_wasi_results(wasi)))
        return NULL;
    if (unstable)
        *unstable = old;
    return wasi;
}

ws_types ws_wasi_params(const ws_wasi_func *wasi, ws_type storage[WS_WASI_MAX_PARAMS])
{
    size_t count = 0;
    for (const ws_wasi_param *param = wasi->params; param->name; param++) {
        ws_wasi_kind kind = param->kind;
        bool wide = kind == WS_ARG_U64 || kind == WS_ARG_I64 || kind == WS_ARG_RIGHTS;
        storage[count++] = wide ? WS_I64 : WS_I32;
    }
    return (ws_types){storage, count};
}

ws_types ws_wasi_results(const ws_wasi_func *wasi)
{
    static const ws_type errno_type = WS_I32;
    return (ws_types){&errno_type, wasi->id != WS_WASI_PROC_EXIT};
}

uint32_t ws_wasi_find(const ws_wasi_func *wasi, ws_wasi_kind kind, uint32_t from)
{
    for (uint32_t i = from; wasi->params[i].name; i++) {
        if (wasi->params[i].kind == kind)
            return i;
    }
    return WS_NONE;
}

uint32_t ws_wasi_item_size(ws_wasi_kind kind, bool unstable)
{
    switch (kind) {
    case WS_ARG_PATH:
    case WS_ARG_OUT_BYTES:
    case WS_ARG_OUT_PATH:
    case WS_ARG_OUT_STRINGS:
        return 1;
    case WS_ARG_OUT_U16:
        return 2;
    case WS_ARG_OUT_POINTERS:
    case WS_ARG_OUT_COUNT:
    case WS_ARG_OUT_FD:
    case WS_ARG_OUT_U32:
        return 4;
    case WS_ARG_IOVECS:
    case WS_ARG_OUT_IOVECS:
    case WS_ARG_OUT_U64:
    case WS_ARG_OUT_PRESTAT:
        return 8;
    case WS_ARG_OUT_FDSTAT:
        return 24;
    case WS_ARG_OUT_EVENTS:
        return 32;
    case WS_ARG_SUBSCRIPTIONS:
        return unstable ? 56 : 48;
    case WS_ARG_OUT_FILESTAT:
        return unstable ? 56 : 64;
    default:
        return 0;
    }
}

/* Names in order of value, or of bit. */
static const struct {
    const char *prefix;
    bool flags;
    const char *names;
} value_names[WS_ARG_ERRNO + 1] = {
    [WS_ARG_CLOCK] = {"CLOCK_", false, "REALTIME MONOTONIC PROCESS_CPUTIME_ID THREAD_CPUTIME_ID"},
    [WS_ARG_WHENCE] = {"SEEK_", false, "SET CUR END"},
    [WS_ARG_ADVICE] = {"FADV_", false, "NORMAL SEQUENTIAL RANDOM WILLNEED DONTNEED NOREUSE"},
    [WS_ARG_OFLAGS] = {"O_", true, "CREAT DIRECTORY EXCL TRUNC"},
    [WS_ARG_FDFLAGS] = {"O_", true, "APPEND DSYNC NONBLOCK RSYNC SYNC"},
    [WS_ARG_FSTFLAGS] = {"", true, "ATIM ATIM_NOW MTIM MTIM_NOW"},
    [WS_ARG_LOOKUPFLAGS] = {"", true, "SYMLINK_FOLLOW"},
    [WS_ARG_RIFLAGS] = {"MSG_", true, "PEEK WAITALL"},
    [WS_ARG_SDFLAGS] = {"SHUT_", true, "RD WR"},
    [WS_ARG_RIGHTS] = {"", true,
                       "FD_DATASYNC FD_READ FD_SEEK FD_FDSTAT_SET_FLAGS FD_SYNC FD_TELL FD_WRITE "
                       "FD_ADVISE FD_ALLOCATE PATH_CREATE_DIRECTORY PATH_CREATE_FILE "
                       "PATH_LINK_SOURCE PATH_LINK_TARGET PATH_OPEN FD_READDIR PATH_READLINK "
                       "PATH_RENAME_SOURCE PATH_RENAME_TARGET PATH_FILESTAT_GET "
                       "PATH_FILESTAT_SET_SIZE PATH_FILESTAT_SET_TIMES FD_FILESTAT_GET "
                       "FD_FILESTAT_SET_SIZE FD_FILESTAT_SET_TIMES PATH_SYMLINK "
                       "PATH_REMOVE_DIRECTORY PATH_UNLINK_FILE POLL_FD_READWRITE SOCK_SHUTDOWN "
                       "SOCK_ACCEPT"},
    [WS_ARG_FILETYPE] = {"", false,
                         "UNKNOWN BLOCK_DEVICE CHARACTER_DEVICE DIRECTORY REGULAR_FILE "
                         "SOCKET_DGRAM SOCKET_STREAM SYMBOLIC_LINK"},
    [WS_ARG_ERRNO] = {"", false,
                      "0 E2BIG EACCES EADDRINUSE EADDRNOTAVAIL EAFNOSUPPORT EAGAIN EALREADY EBADF "
                      "EBADMSG EBUSY ECANCELED ECHILD ECONNABORTED ECONNREFUSED ECONNRESET EDEADLK "
                      "EDESTADDRREQ EDOM EDQUOT EEXIST EFAULT EFBIG EHOSTUNREACH EIDRM EILSEQ "
                      "EINPROGRESS EINTR EINVAL EIO EISCONN EISDIR ELOOP EMFILE EMLINK EMSGSIZE "
                      "EMULTIHOP ENAMETOOLONG ENETDOWN ENETRESET ENETUNREACH ENFILE ENOBUFS ENODEV "
                      "ENOENT ENOEXEC ENOLCK ENOLINK ENOMEM ENOMSG ENOPROTOOPT ENOSPC ENOSYS "
                      "ENOTCONN ENOTDIR ENOTEMPTY ENOTRECOVERABLE ENOTSOCK ENOTSUP ENOTTY ENXIO "
                      "EOVERFLOW EOWNERDEAD EPERM EPIPE EPROTO EPROTONOSUPPORT EPROTOTYPE ERANGE "
                      "EROFS ESPIPE ESRCH ESTALE ETIMEDOUT ETXTBSY EXDEV ENOTCAPABLE"},
};

static void print_flags(ws_buf *out, const char *prefix, ws_str names, uint64_t value)
{
    const char *separator = "";
    ws_str name;
    for (uint64_t bit = 1; ws_str_split(&names, ' ', &name); bit <<= 1) {
        if (value & bit) {
            ws_buf_printf(out, "%s%s%.*s", separator, prefix, WS_STR_ARGS(name));
            separator = "|";
            value &= ~bit;
        }
    }
    if (value || !*separator)
        ws_buf_printf(out, "%s%#" PRIx64, separator, value);
}

void ws_wasi_print(ws_buf *out, ws_wasi_kind kind, uint64_t value, bool unstable)
{
    if (kind <= WS_ARG_ERRNO && value_names[kind].names) {
        bool old_whence = unstable && kind == WS_ARG_WHENCE;
        ws_str names = ws_str_of(old_whence ? "CUR END SET" : value_names[kind].names), name;
        if (value_names[kind].flags) {
            print_flags(out, value_names[kind].prefix, names, value);
            return;
        }
        for (uint64_t i = 0; ws_str_split(&names, ' ', &name); i++) {
            if (i == value) {
                ws_buf_printf(out, "%s%.*s", value_names[kind].prefix, WS_STR_ARGS(name));
                return;
            }
        }
    }
    if (kind == WS_ARG_I64)
        ws_buf_printf(out, "%" PRId64, (int64_t)value);
    else if (kind == WS_ARG_FD)
        ws_buf_printf(out, "%" PRId32, (int32_t)value);
    else
        ws_buf_printf(out, kind >= WS_ARG_PATH ? "%#" PRIx64 : "%" PRIu64, value);
}
