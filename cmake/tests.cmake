# The C tests, built by the target `tests`: one cmocka program for each tests/unit/test_*.c.

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
add_custom_target(tests)
if(CMOCKA_FOUND)
  enable_testing()
  file(GLOB unit_sources CONFIGURE_DEPENDS tests/unit/test_*.c)
  foreach(source ${unit_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
    target_link_libraries(${name} PRIVATE libwasmscope PkgConfig::CMOCKA)
    target_compile_definitions(${name} PRIVATE WS_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
    add_dependencies(tests ${name})
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()

# wasmscope with one more tool, which shows how a tool is added.
add_executable(wasmscope-example EXCLUDE_FROM_ALL examples/tool/entries.c src/tools/tools.c
                                 $<TARGET_OBJECTS:wasmscope>)
target_include_directories(wasmscope-example BEFORE PRIVATE examples/tool)
target_link_libraries(wasmscope-example PRIVATE libwasmscope)
add_dependencies(tests wasmscope-example)

# Small programs over the library, which the command tests run.
file(GLOB tool_sources CONFIGURE_DEPENDS tests/tools/*.c)
foreach(source ${tool_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
  target_link_libraries(${name} PRIVATE libwasmscope)
  add_dependencies(tests ${name})
endforeach()
