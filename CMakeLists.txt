cmake_minimum_required(VERSION 3.20)
project(wasmscope VERSION 0.1.0 LANGUAGES C)

option(WS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(WS_FUZZ "Build the fuzz targets too; needs clang and WS_SANITIZE" OFF)
option(WS_WERROR "Treat warnings as errors" ON)
set(WS_WASMTIME_DIR "" CACHE PATH "Holds Wasmtime's include/ and lib/libwasmtime.so")

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Assertions stay on in every build: they catch our own mistakes, and cost little.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g1")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

set(WS_WARNINGS -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                -Wno-missing-field-initializers $<$<BOOL:${WS_WERROR}>:-Werror>)
add_compile_options(${WS_WARNINGS} -fno-semantic-interposition)
add_compile_definitions(_GNU_SOURCE WS_VERSION="${PROJECT_VERSION}")
if(WS_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET libdw libelf libzstd zlib jansson libxxhash)
find_library(IBERTY iberty REQUIRED)

include(cmake/guest.cmake)
include(cmake/embed.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(api|cli|guest|shim)/[^/]*(/[^/]*)?$")
add_library(libwasmscope STATIC ${library_sources} ${WS_EMBEDDED_SOURCE})
set_target_properties(libwasmscope PROPERTIES OUTPUT_NAME wasmscope)
target_include_directories(libwasmscope PUBLIC src include)
target_include_directories(libwasmscope SYSTEM PUBLIC ${WS_WASMTIME_DIR}/include)
target_link_libraries(libwasmscope PUBLIC PkgConfig::LIBS ${IBERTY} Threads::Threads m
                                          ${CMAKE_DL_LIBS})

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(wasmscope ${cli_sources})
target_link_libraries(wasmscope PRIVATE libwasmscope)

# Other programs preload this, so it cannot depend on a sanitizer's run-time.
add_library(exec-shim MODULE src/shim/exec.c)
set_target_properties(exec-shim PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY lib/wasmscope)
target_include_directories(exec-shim PRIVATE src)
target_compile_options(exec-shim PRIVATE -fno-sanitize=all)
target_link_options(exec-shim PRIVATE -fno-sanitize=all)
target_link_libraries(exec-shim PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(wasmscope exec-shim)

# The program loads Wasmtime at run time, from lib/wasmscope beside it or one level up.
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/lib/wasmscope)
if(EXISTS ${WS_WASMTIME_DIR}/lib/libwasmtime.so)
  file(CREATE_LINK ${WS_WASMTIME_DIR}/lib/libwasmtime.so
       ${CMAKE_BINARY_DIR}/lib/wasmscope/libwasmtime.so SYMBOLIC)
endif()

include(cmake/install.cmake)
include(cmake/tests.cmake)
include(tests/spec/spec.cmake OPTIONAL)
if(WS_FUZZ)
  include(tests/fuzz/fuzz.cmake)
endif()
