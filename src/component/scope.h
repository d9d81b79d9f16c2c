/* What the files that decode a component's wiring share.
 *
 * The decoder instantiates the component as an engine would, with symbols in place of run-time
 * values. A nested component is read again for each instantiation, with that one's arguments. */
#ifndef WS_COMPONENT_SCOPE_H
#define WS_COMPONENT_SCOPE_H

#include "base/map.h"
#include "component/component.h"

/* The first five are those of ws_kind. */
typedef enum ws_sort {
    WS_SORT_CORE_FUNC = WS_FUNC,
    WS_SORT_CORE_TABLE = WS_TABLE,
    WS_SORT_CORE_MEMORY = WS_MEMORY,
    WS_SORT_CORE_TYPE = WS_KIND_COUNT,
    WS_SORT_MODULE,
    WS_SORT_CORE_INSTANCE,
    WS_SORT_FUNC,
    WS_SORT_TYPE,
    WS_SORT_COMPONENT,
    WS_SORT_INSTANCE,
    WS_SORT_COUNT
} ws_sort;

typedef struct ws_item ws_item;
typedef struct ws_scope ws_scope;

/* Where a core function, table or the like comes from: a core instance, or the canonical ABI. */
typedef struct ws_core_def {
    const ws_item *owner;
    uint32_t index;
    const struct ws_canon *canon;
} ws_core_def;

typedef struct ws_canon {
    ws_crossing crossing;
    ws_core_def memory;
} ws_canon;

typedef struct ws_named_item {
    ws_str name;
    ws_item *item;
    struct ws_named_item *next;
} ws_named_item;

/* Anything that an index can name. What does not apply, or only the host knows, is 0 or NULL. */
struct ws_item {
    ws_sort sort;
    bool opaque; /* it comes from a module or a component that the host supplies */

    ws_core_def def; /* a core function, table, memory, global or tag */

    /* A core module, or an instance of one. */
    uint32_t part;         /* its number plus 1 */
    uint32_t index;        /* in ws_wiring.core_instances */
    ws_core_def **imports; /* by ws_kind, and then by index */

    ws_wit_func *func;        /* a function, or a function type */
    const ws_wit_type *value; /* a value type */
    ws_wit_name *resource;    /* a resource type */

    ws_named_item *exports, *last_export; /* an instance, or an instance type */

    /* A component. */
    ws_cursor code;
    const ws_scope *outer;
};

struct ws_scope {
    const ws_scope *outer;
    WS_VEC(ws_item *) spaces[WS_SORT_COUNT];
    const ws_item *args; /* NULL where the host supplies the imports, or in a type */
    ws_item *self;       /* receives the exports */
    uint32_t depth;
    ws_scope *next; /* in ws_wiring.scopes */
};

typedef struct ws_lift {
    ws_core_def func;
    const ws_canon *canon;
} ws_lift;

enum { WS_MOST_WORK = 1000000 };

typedef struct ws_wiring {
    ws_component *component;
    ws_arena arena; /* for what is not kept in the component */
    ws_scope *scopes;
    uint64_t work;
    const ws_wit_type *scalars[WS_WIT_STRING + 1];

    WS_VEC(ws_item *) exported;
    ws_map exported_by_name; /* indices into it, by a hash of the owner and the name */
    WS_VEC(ws_item *) core_instances;
    WS_VEC(ws_lift) lifts;

    const char *extension; /* the first that is needed and that we lack */
    size_t extension_at;
} ws_wiring;

/* Counts work against WS_MOST_WORK, since instantiation can be exponential. Returns false if the
 * cursor has failed. */
bool ws_spend(ws_wiring *w, ws_cursor *in, uint64_t work);

/* What an index of a core instance's module stands for. */
ws_core_def ws_core_def_of(const ws_wiring *w, const ws_item *instance, ws_kind kind,
                           uint32_t index);

/* These never return NULL: after a failure of the cursor they give a blank item. */
ws_item *ws_new_item(ws_wiring *w, ws_cursor *in, ws_sort sort);
ws_item *ws_item_at(ws_wiring *w, ws_cursor *in, const ws_scope *scope, ws_sort sort);
/* Reads a sort, and then an index. */
ws_item *ws_read_item(ws_wiring *w, ws_cursor *in, const ws_scope *scope);
ws_item *ws_need_export(ws_wiring *w, ws_cursor *in, const ws_item *owner, ws_str name,
                        ws_sort sort);

void ws_add_item_export(ws_wiring *w, ws_cursor *in, ws_item *owner, ws_str name, ws_item *item);
ws_scope *ws_new_scope(ws_wiring *w, ws_cursor *in, const ws_scope *outer, uint32_t depth);
void ws_define(ws_scope *scope, ws_item *item);
void ws_need_extension(ws_wiring *w, const ws_cursor *in, const char *extension);

ws_sort ws_read_core_sort(ws_cursor *in);
/* The name of an import or an export. */
ws_str ws_read_extern_name(ws_cursor *in);
void ws_read_alias(ws_wiring *w, ws_cursor *in, ws_scope *scope);
/* Gives a function or a resource the name of its first export, and those of an instance the
 * instance's name as their interface. */
void ws_name_item(ws_wiring *w, ws_cursor *in, ws_item *item, ws_str name);

void ws_wiring_free(ws_wiring *w);

#define WS_NEEDS_ASYNC "asynchronous functions, streams or futures, which are part of WASI 0.3"
#define WS_NEEDS_VALUES "value definitions or a start function of the component itself"

#endif
