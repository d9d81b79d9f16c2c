/* The imports from "env" that AssemblyScript's programs expect of any host. */
#ifndef WS_ENGINE_ENV_IMPORTS_H
#define WS_ENGINE_ENV_IMPORTS_H

#include "engine/library.h"

/* The host function for an imported function, which needs no context; NULL if we have none. */
wasmtime_func_unchecked_callback_t ws_env_import(const ws_module *module, const ws_import *import);

#endif
