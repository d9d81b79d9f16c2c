#include "values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
