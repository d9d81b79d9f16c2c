# Compiles each folder src/guest/NAME to guest/NAME.wasm, and lists the results in WS_GUEST_MODULES.
# src/probes/link.h says what such a run-time may do.

find_program(WS_CLANG NAMES clang-19 clang-20 clang-21 clang-22 clang-18 clang-17 clang REQUIRED)
find_program(WS_WASM_LD NAMES wasm-ld-19 wasm-ld-20 wasm-ld-21 wasm-ld-22 wasm-ld-18 wasm-ld-17
                              wasm-ld REQUIRED)

set(guest_root ${PROJECT_SOURCE_DIR}/src/guest)
file(GLOB guest_sources CONFIGURE_DEPENDS ${guest_root}/*/*.c)
set(guest_names "")
foreach(source ${guest_sources})
  get_filename_component(folder ${source} DIRECTORY)
  get_filename_component(name ${folder} NAME)
  get_filename_component(stem ${source} NAME_WE)
  set(object ${CMAKE_BINARY_DIR}/guest/${name}/${stem}.o)
  file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/guest/${name})
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${WS_CLANG} --target=wasm32 -mcpu=mvp -mbulk-memory -msign-ext -matomics
            -mnontrapping-fptoint -mmutable-globals -std=c17 -O2 -flto -ffreestanding -nostdlib
            -fvisibility=hidden -fno-delete-null-pointer-checks ${WS_WARNINGS}
            -I${PROJECT_SOURCE_DIR}/src -MD -MF ${object}.d -c ${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND guest_names ${name})
  list(APPEND guest_objects_${name} ${object})
endforeach()
list(REMOVE_DUPLICATES guest_names)

# This folder is no run-time, but a part of two.
list(REMOVE_ITEM guest_names ledger)
list(APPEND guest_objects_heap ${guest_objects_ledger})
list(APPEND guest_objects_collected ${guest_objects_ledger})

set(WS_GUEST_MODULES "")
foreach(name ${guest_names})
  # WS_PROBE_HOST_RUNTIME and WS_PROBE_RUNTIME of src/probes/probe.h.
  if(name MATCHES "^host_")
    set(base 4096)
  else()
    set(base 65536)
  endif()
  set(module ${CMAKE_BINARY_DIR}/guest/${name}.wasm)
  add_custom_command(
    OUTPUT ${module}
    COMMAND ${WS_WASM_LD} --no-entry --export-dynamic --export=__heap_base --global-base=${base}
            -z stack-size=16384 --strip-debug ${guest_objects_${name}} -o ${module}
    DEPENDS ${guest_objects_${name}}
    VERBATIM)
  list(APPEND WS_GUEST_MODULES ${module})
endforeach()
