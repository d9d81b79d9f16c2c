#include "values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/mem.h"

static const struct {
    const char *name;
    size_t size; /* 0 for a reference */
} kinds[] = {
    [WASMTIME_I32] = {"i32", 4},    [WASMTIME_I64] = {"i64", 8},
    [WASMTIME_F32] = {"f32", 4},    [WASMTIME_F64] = {"f64", 8},
    [WASMTIME_V128] = {"v128", 16}, [WASMTIME_FUNCREF] = {"funcref"},
    [WASMTIME_ANYREF] = {"anyref"}, [WASMTIME_EXTERNREF] = {"externref"},
    [WASMTIME_EXNREF] = {"exnref"},
};

bool value_from_json(wasmtime_context_t *context, const json_t *json, wasmtime_val_t *value)
{
    /* All zeros is also each kind's null. */
    memset(value, 0, sizeof *value);
    const char *type = json_string_value(json_object_get(json, "type"));
    while (strcmp(kinds[value->kind].name, type) != 0)
        if (++value->kind == WS_COUNT_OF(kinds))
            return false;

    const char *bits = json_string_value(json_object_get(json, "bits"));
    for (size_t i = 0; i < kinds[value->kind].size; i++)
        value->of.v128[i] = (uint8_t)strtoul((char[]){bits[2 * i], bits[2 * i + 1], 0}, NULL, 16);

    const json_t *host = json_object_get(json, "host");
    if (!host)
        return true;
    wasmtime_externref_t ref;
    if (!wasmtime_externref_new(context, (void *)host, NULL, &ref))
        return false;
    /* The API has no any.convert_extern, but the two kinds have one raw form. */
    if (value->kind == WASMTIME_ANYREF)
        wasmtime_anyref_from_raw(context, wasmtime_externref_to_raw(context, &ref),
                                 &value->of.anyref);
    else
        value->of.externref = ref;
    return true;
}

static json_t *reference(const char *kind)
{
    return json_pack("{ss}", "ref", kind);
}

static json_t *externref_to_json(wasmtime_context_t *context, const wasmtime_externref_t *ref)
{
    if (wasmtime_externref_is_null(ref))
        return reference("null");
    return json_pack("{ss sO*}", "ref", "extern", "host", wasmtime_externref_data(context, ref));
}

static json_t *anyref_to_json(wasmtime_context_t *context, const wasmtime_anyref_t *ref)
{
    uint32_t bits;
    if (wasmtime_anyref_is_null(ref))
        return reference("null");
    /* wasmtime_anyref_is_i31 says yes to structs and arrays too. */
    if (wasmtime_anyref_i31_get_u(context, ref, &bits))
        return reference("i31");
    if (wasmtime_anyref_is_struct(context, ref))
        return reference("struct");
    if (wasmtime_anyref_is_array(context, ref))
        return reference("array");
    wasmtime_externref_t external;
    wasmtime_externref_from_raw(context, wasmtime_anyref_to_raw(context, ref), &external);
    return externref_to_json(context, &external);
}

json_t *value_to_json(wasmtime_context_t *context, const wasmtime_val_t *value)
{
    switch (value->kind) {
    case WASMTIME_FUNCREF:
        return reference(wasmtime_funcref_is_null(&value->of.funcref) ? "null" : "func");
    case WASMTIME_EXNREF:
        return reference(wasmtime_exnref_is_null(&value->of.exnref) ? "null" : "exn");
    case WASMTIME_ANYREF:
        return anyref_to_json(context, &value->of.anyref);
    case WASMTIME_EXTERNREF:
        return externref_to_json(context, &value->of.externref);
    }
    char bits[2 * sizeof value->of.v128 + 1] = "";
    for (size_t i = 0; i < kinds[value->kind].size; i++)
        snprintf(bits + 2 * i, 3, "%02x", value->of.v128[i]);
    return json_pack("{ss ss}", "type", kinds[value->kind].name, "bits", bits);
}

static wasmtime_valkind_t kind_of(const wasm_valtype_t *type)
{
    wasmtime_valtype_t full;
    wasmtime_valtype_new(type, &full);
    wasmtime_valkind_t kind = full.kind;
    if (full.kind == WASMTIME_VALTYPE_KIND_REF) {
        wasmtime_heaptype_kind_t heap = full.reftype.heaptype.kind;
        kind = heap <= WASMTIME_HEAPTYPE_KIND_NOEXTERN ? WASMTIME_EXTERNREF
               : heap <= WASMTIME_HEAPTYPE_KIND_NOFUNC ? WASMTIME_FUNCREF
               : heap < WASMTIME_HEAPTYPE_KIND_EXN     ? WASMTIME_ANYREF
                                                       : WASMTIME_EXNREF;
    }
    wasmtime_valtype_delete(&full);
    return kind;
}

size_t values_from_seed(const wasm_functype_t *type, unsigned seed, wasmtime_val_t *values)
{
    const wasm_valtype_vec_t *params = wasm_functype_params(type);
    for (size_t i = 0; i < params->size; i++) {
        values[i] = (wasmtime_val_t){.kind = kind_of(params->data[i])};
        size_t size = kinds[values[i].kind].size;
        /* Small numbers are in bounds more often. */
        for (size_t at = 0; at < (seed % 2 ? size : WS_MIN(size, 1U)); at++)
            values[i].of.v128[at] = (uint8_t)rand_r(&(unsigned){seed + (unsigned)(i * 16 + at)});
    }
    return params->size;
}

static json_t *bytes_to_json(const uint8_t *data, size_t size)
{
    return json_pack("[II]", (json_int_t)size, (json_int_t)crc32_z(0, data, size));
}

json_t *storage_to_json(wasmtime_context_t *context, const wasmtime_extern_t *item)
{
    switch (item->kind) {
    case WASMTIME_EXTERN_MEMORY:
        return bytes_to_json(wasmtime_memory_data(context, &item->of.memory),
                             wasmtime_memory_data_size(context, &item->of.memory));
    case WASMTIME_EXTERN_SHAREDMEMORY:
        return bytes_to_json(wasmtime_sharedmemory_data(item->of.sharedmemory),
                             wasmtime_sharedmemory_data_size(item->of.sharedmemory));
    default:
        return json_pack("[I]", (json_int_t)wasmtime_table_size(context, &item->of.table));
    }
}
