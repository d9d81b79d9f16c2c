# With -DWS_FUZZ=ON and clang: a libFuzzer program for each tests/fuzz/fuzz_*.c, built by the target
# `fuzzers`.

set(fuzz_commands ${cli_sources})
list(FILTER fuzz_commands EXCLUDE REGEX "/main\\.c$")
add_library(fuzz_support OBJECT tests/fuzz/support.c ${fuzz_commands})
target_link_libraries(fuzz_support PUBLIC libwasmscope)
foreach(target libwasmscope fuzz_support)
  target_compile_options(${target} PRIVATE -O1 -fsanitize=fuzzer-no-link)
endforeach()

add_custom_target(fuzzers)
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/fuzz_*.c)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzz_support)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
