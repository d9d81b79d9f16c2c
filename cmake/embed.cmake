# Generates the table of src/base/embedded.h, and leaves its path in WS_EMBEDDED_SOURCE.

file(GLOB_RECURSE embedded_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} js/* viewer/*)
list(FILTER embedded_sources INCLUDE REGEX "\\.(js|cjs|mjs|css|html|svg)$|/bin/")
list(FILTER embedded_sources EXCLUDE REGEX "node_modules")

# The viewer's modules become one script. esbuild escapes any "</script" in it.
find_program(WS_ESBUILD esbuild REQUIRED)
set(viewer_modules ${embedded_sources})
list(FILTER viewer_modules INCLUDE REGEX "^viewer/.*\\.js$")
list(REMOVE_ITEM embedded_sources ${viewer_modules})
list(TRANSFORM viewer_modules PREPEND ${PROJECT_SOURCE_DIR}/)
set(viewer_bundle ${CMAKE_BINARY_DIR}/viewer/bundle.js)
add_custom_command(
  OUTPUT ${viewer_bundle}
  COMMAND ${WS_ESBUILD} viewer/main.js --bundle --format=esm --log-level=warning
          --outfile=${viewer_bundle}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS ${viewer_modules}
  VERBATIM)

# So does the agent that runs in each page and worker of a browser.
set(agent_modules ${embedded_sources})
list(FILTER agent_modules INCLUDE REGEX "^js/(browser|core)/")
list(FILTER embedded_sources EXCLUDE REGEX "^js/browser/")
list(TRANSFORM agent_modules PREPEND ${PROJECT_SOURCE_DIR}/)
set(agent_bundle ${CMAKE_BINARY_DIR}/browser/agent.js)
add_custom_command(
  OUTPUT ${agent_bundle}
  COMMAND ${WS_ESBUILD} js/browser/main.cjs --bundle --format=iife --global-name=agent
          --inject:js/browser/text.mjs --log-level=warning --outfile=${agent_bundle}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS ${agent_modules}
  VERBATIM)

set(embedded_files "")
set(definitions "")
set(rows "")
macro(embed path file)
  string(MAKE_C_IDENTIFIER "ws_embedded_${path}" symbol)
  string(APPEND definitions "EMBED(${symbol}, \"${file}\")\n")
  string(APPEND rows "    {\"${path}\", ${symbol}, ${symbol}_end},\n")
  list(APPEND embedded_files ${file})
endmacro()

foreach(module ${WS_GUEST_MODULES} ${viewer_bundle} ${agent_bundle})
  file(RELATIVE_PATH path ${CMAKE_BINARY_DIR} ${module})
  embed(${path} ${module})
endforeach()
foreach(path ${embedded_sources})
  embed(${path} ${PROJECT_SOURCE_DIR}/${path})
endforeach()

set(WS_EMBEDDED_SOURCE ${CMAKE_BINARY_DIR}/embedded_files.c)
configure_file(${CMAKE_CURRENT_LIST_DIR}/embedded_files.c.in ${WS_EMBEDDED_SOURCE} @ONLY)
set_source_files_properties(${WS_EMBEDDED_SOURCE} PROPERTIES OBJECT_DEPENDS "${embedded_files}")
