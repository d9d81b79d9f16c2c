# Generates the table of src/base/embedded.h, and leaves its path in WS_EMBEDDED_SOURCE.

file(GLOB_RECURSE embedded_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} js/* viewer/*)
list(FILTER embedded_sources INCLUDE REGEX "\\.(js|cjs|mjs|css|html|svg)$")
list(FILTER embedded_sources EXCLUDE REGEX "node_modules")

set(embedded_files "")
set(definitions "")
set(rows "")
macro(embed path file)
  string(MAKE_C_IDENTIFIER "ws_embedded_${path}" symbol)
  string(APPEND definitions "EMBED(${symbol}, \"${file}\")\n")
  string(APPEND rows "    {\"${path}\", ${symbol}, ${symbol}_end},\n")
  list(APPEND embedded_files ${file})
endmacro()

foreach(module ${WS_GUEST_MODULES})
  file(RELATIVE_PATH path ${CMAKE_BINARY_DIR} ${module})
  embed(${path} ${module})
endforeach()
foreach(path ${embedded_sources})
  embed(${path} ${PROJECT_SOURCE_DIR}/${path})
endforeach()

set(WS_EMBEDDED_SOURCE ${CMAKE_BINARY_DIR}/embedded_files.c)
configure_file(${CMAKE_CURRENT_LIST_DIR}/embedded_files.c.in ${WS_EMBEDDED_SOURCE} @ONLY)
set_source_files_properties(${WS_EMBEDDED_SOURCE} PROPERTIES OBJECT_DEPENDS "${embedded_files}")
