/* Runs a WASI command on Wasmtime with nothing of wasmscope's in between.
 *
 *   wasmtime-fuel [--fuel] [--cache] [--perfmap] [--dir HOST[::GUEST]]... MODULE [ARGS...]
 *
 * --fuel ends stderr with the fuel consumed, --cache turns on Wasmtime's cache of compiled code,
 * and --perfmap names that code for perf. The guest's argv[0] is the module's file name. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wasmtime.h>

enum { EXIT_BROKEN = 125 };

static void die(const char *what)
{
    fprintf(stderr, "wasmtime-fuel: %s\n", what);
    exit(EXIT_BROKEN);
}

static void check(wasmtime_error_t *error, wasm_trap_t *trap)
{
    wasm_message_t message;
    if (error)
        wasmtime_error_message(error, &message);
    else if (trap)
        wasm_trap_message(trap, &message);
    else
        return;
    fprintf(stderr, "wasmtime-fuel: %.*s\n", (int)message.size, message.data);
    exit(EXIT_BROKEN);
}

static wasmtime_module_t *compile(wasm_engine_t *engine, const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END) != 0)
        die("cannot open the module");
    size_t size = (size_t)ftell(file);
    uint8_t *bytes = malloc(size);
    if (!bytes || fseek(file, 0, SEEK_SET) != 0 || fread(bytes, 1, size, file) != size)
        die("cannot read the module");
    fclose(file);
    wasmtime_module_t *module;
    check(wasmtime_module_new(engine, bytes, size, &module), NULL);
    free(bytes);
    return module;
}

static void preopen(wasi_config_t *wasi, char *host)
{
    char *separator = strstr(host, "::");
    if (separator)
        *separator = '\0';
    if (!wasi_config_preopen_dir(wasi, host, separator ? separator + 2 : host, true))
        die("cannot open a directory");
}

static uint64_t fuel_used(wasmtime_context_t *context)
{
    uint64_t left;
    check(wasmtime_context_get_fuel(context, &left), NULL);
    return INT64_MAX - left;
}

static int start(wasmtime_context_t *context, const wasmtime_instance_t *instance)
{
    wasmtime_extern_t entry;
    if (!wasmtime_instance_export_get(context, instance, "_start", strlen("_start"), &entry))
        die("the module exports no _start");
    wasm_trap_t *trap = NULL;
    wasmtime_error_t *error = wasmtime_func_call(context, &entry.of.func, NULL, 0, NULL, 0, &trap);
    int status = 0;
    if (!error || !wasmtime_error_exit_status(error, &status))
        check(error, trap);
    return status;
}

int main(int argc, char **argv)
{
    wasm_config_t *config = wasm_config_new();
    wasi_config_t *wasi = wasi_config_new();
    bool fuel = false;
    int arg = 1;
    for (; arg + 1 < argc && argv[arg][0] == '-'; arg++) {
        if (strcmp(argv[arg], "--fuel") == 0)
            fuel = true;
        else if (strcmp(argv[arg], "--cache") == 0)
            check(wasmtime_config_cache_config_load(config, NULL), NULL);
        else if (strcmp(argv[arg], "--perfmap") == 0)
            wasmtime_config_profiler_set(config, WASMTIME_PROFILING_STRATEGY_PERFMAP);
        else if (strcmp(argv[arg], "--dir") == 0)
            preopen(wasi, argv[++arg]);
        else
            die("unknown option");
    }
    if (arg >= argc)
        die("no module given");
    wasmtime_config_consume_fuel_set(config, fuel);
    wasm_engine_t *engine = wasm_engine_new_with_config(config);
    wasmtime_module_t *module = compile(engine, argv[arg]);

    char *slash = strrchr(argv[arg], '/');
    if (slash)
        argv[arg] = slash + 1;
    wasi_config_set_argv(wasi, (size_t)(argc - arg), (const char **)argv + arg);
    wasi_config_inherit_stdin(wasi);
    wasi_config_inherit_stdout(wasi);
    wasi_config_inherit_stderr(wasi);
    wasmtime_context_t *context = wasmtime_store_context(wasmtime_store_new(engine, NULL, NULL));
    check(wasmtime_context_set_wasi(context, wasi), NULL);
    if (fuel)
        check(wasmtime_context_set_fuel(context, INT64_MAX), NULL);

    wasmtime_linker_t *linker = wasmtime_linker_new(engine);
    check(wasmtime_linker_define_wasi(linker), NULL);
    wasmtime_instance_t instance;
    wasm_trap_t *trap = NULL;
    wasmtime_error_t *error =
        wasmtime_linker_instantiate(linker, context, module, &instance, &trap);
    check(error, trap);

    uint64_t before = fuel ? fuel_used(context) : 0;
    int status = start(context, &instance);
    if (fuel)
        fprintf(stderr, "fuel: instantiation %" PRIu64 ", run %" PRIu64 "\n", before,
                fuel_used(context) - before);
    return status;
}
