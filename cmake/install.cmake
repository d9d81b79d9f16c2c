# What `make install` and `make package` deliver. Build the target `installable` first.
#
# Libraries go to lib/ on every system: the program looks for its engine at ../lib/wasmscope.

add_library(shared SHARED EXCLUDE_FROM_ALL src/api/results.c)
set_target_properties(shared PROPERTIES OUTPUT_NAME wasmscope VERSION ${PROJECT_VERSION} SOVERSION 0
                                        LIBRARY_OUTPUT_DIRECTORY lib)
target_link_libraries(shared PRIVATE libwasmscope)
target_link_options(shared PRIVATE
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/api/exports.map LINKER:-z,defs)

add_executable(hottest EXCLUDE_FROM_ALL examples/hottest.c)
target_include_directories(hottest PRIVATE include)
target_link_libraries(hottest PRIVATE shared)
set_target_properties(hottest PROPERTIES INSTALL_RPATH $ORIGIN/../..)

configure_file(cmake/wasmscope.pc.in wasmscope.pc @ONLY)

# The program writes its own man page and completions, from its table of commands.
set(generated "")
macro(install_generated file folder)
  set(path ${CMAKE_BINARY_DIR}/${file}.generated)
  add_custom_command(OUTPUT ${path} COMMAND wasmscope ${ARGN} > ${path} DEPENDS wasmscope VERBATIM)
  install(FILES ${path} DESTINATION share/${folder} RENAME ${file})
  list(APPEND generated ${path})
endmacro()
install_generated(wasmscope.1 man/man1 manual)
install_generated(wasmscope bash-completion/completions completions bash)
install_generated(_wasmscope zsh/vendor-completions completions zsh)
install_generated(wasmscope.fish fish/vendor_completions.d completions fish)

# The npm package, unpacked and packed. Building it needs no Node.
set(npm ${CMAKE_BINARY_DIR}/npm)
file(GLOB npm_sources CONFIGURE_DEPENDS js/core/* js/index.mjs js/package.json js/wasmscope.d.ts)
add_custom_command(
  OUTPUT ${npm}/wasmscope.tgz
  COMMAND ${WS_ESBUILD} js/index.mjs --bundle --format=esm --log-level=warning
          --outfile=${npm}/package/dist/wasmscope.mjs
  COMMAND ${CMAKE_COMMAND} -E copy js/package.json js/wasmscope.d.ts LICENSE ${npm}/package
  COMMAND ${CMAKE_COMMAND} -E chdir ${npm} ${CMAKE_COMMAND} -E tar czf wasmscope.tgz package
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS ${npm_sources}
  VERBATIM)
install(DIRECTORY ${npm}/ DESTINATION share/wasmscope)

# The extension for VS Code, which `code --install-extension` takes.
set(vsix ${CMAKE_BINARY_DIR}/wasmscope.vsix)
file(GLOB vsix_sources CONFIGURE_DEPENDS editors/vscode/*)
add_custom_command(
  OUTPUT ${vsix}
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_SOURCE_DIR}/editors/vscode extension
  COMMAND ${CMAKE_COMMAND} -E tar cf ${vsix} --format=zip extension
  DEPENDS ${vsix_sources}
  VERBATIM)
add_custom_target(vsix ALL DEPENDS ${vsix})
install(FILES ${vsix} DESTINATION share/wasmscope)

add_custom_target(installable DEPENDS wasmscope shared hottest vsix ${generated} ${npm}/wasmscope.tgz)

set(doc share/doc/wasmscope)
install(TARGETS wasmscope RUNTIME DESTINATION bin)
install(TARGETS shared LIBRARY DESTINATION lib)
install(TARGETS exec-shim LIBRARY DESTINATION lib/wasmscope)
install(TARGETS hottest RUNTIME DESTINATION lib/wasmscope/examples)
install(FILES ${WS_WASMTIME_DIR}/lib/libwasmtime.so DESTINATION lib/wasmscope)
install(FILES include/wasmscope.h DESTINATION include)
install(FILES ${CMAKE_BINARY_DIR}/wasmscope.pc DESTINATION lib/pkgconfig)
install(FILES README.md LICENSE NOTICES.md DESTINATION ${doc})
install(FILES ${WS_WASMTIME_DIR}/LICENSE DESTINATION ${doc} RENAME LICENSE.wasmtime)
install(DIRECTORY docs examples DESTINATION ${doc})

set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "perf and Valgrind for WebAssembly")
set(CPACK_PACKAGE_DESCRIPTION "Profiles, counts, traces and checks any WebAssembly module as it was shipped.")
set(CPACK_PACKAGE_CONTACT "The wasmscope authors")
set(CPACK_PACKAGE_FILE_NAME wasmscope-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_GENERATOR TGZ)
find_program(WS_SHLIBDEPS dpkg-shlibdeps)
if(WS_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "nodejs, chromium")
include(CPack)
