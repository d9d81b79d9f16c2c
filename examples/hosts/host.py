"""A host on Wasmtime that makes an instance for each request, and saves what wasmscope counted.

Usage: python3 host.py plugin.counted.wasm RECORDING REQUESTS
"""

import os
import sys

from wasmtime import Engine, Func, Instance, Memory, Module, Store, Trap


def save(store: Store, instance: Instance, recording: int) -> None:
    """Appends what the instance has recorded since it was last saved."""
    exports = instance.exports(store)
    function, memory = exports["wasmscope_save"], exports["wasmscope_memory"]
    assert isinstance(function, Func) and isinstance(memory, Memory)
    piece = function(store)
    address, length = piece & 0xFFFFFFFF, piece >> 32
    # One write to a file that is open for appending does not mix with those of other processes.
    os.write(recording, memory.read(store, address, address + length))


def serve(engine: Engine, module: Module, request: int, recording: int) -> str:
    store = Store(engine)
    instance = Instance(store, module, [])
    handle = instance.exports(store)["handle"]
    assert isinstance(handle, Func)
    try:
        return str(handle(store, request))
    except Trap:
        return "trap"
    finally:
        save(store, instance, recording)


def main(plugin: str, path: str, requests: str) -> None:
    engine = Engine()
    module = Module.from_file(engine, plugin)
    recording = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    for request in range(1, int(requests) + 1):
        print(serve(engine, module, request, recording))


if __name__ == "__main__":
    main(*sys.argv[1:])
