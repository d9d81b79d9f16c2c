# The spec harness's driver, built by the target `spec-driver`.

file(GLOB spec_sources CONFIGURE_DEPENDS tests/spec/driver/*.c)
add_executable(spec-driver EXCLUDE_FROM_ALL ${spec_sources})
target_link_libraries(spec-driver PRIVATE libwasmscope)
# It calls more of Wasmtime's API than the program loads, so it links the library too.
target_link_directories(spec-driver PRIVATE ${CMAKE_BINARY_DIR}/lib/wasmscope)
target_link_libraries(spec-driver PRIVATE wasmtime)
