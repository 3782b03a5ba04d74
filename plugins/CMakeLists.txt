# A plugin sees plugin_api and nothing else of the project, and exports one symbol.
function(arrayjit_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "" "" "SOURCES;USES")
  add_library(arrayjit_${name} MODULE ${plugin_SOURCES})
  target_link_libraries(arrayjit_${name} PRIVATE arrayjit_sdk ${plugin_USES})
  target_link_options(arrayjit_${name} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/plugin_api/sdk/exports.map)
  set_target_properties(arrayjit_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/arrayjit)
  add_dependencies(arrayjit_plugins arrayjit_${name})
endfunction()

add_custom_target(arrayjit_plugins)

add_subdirectory(cc)
add_subdirectory(tcc)
add_subdirectory(x86)

# These ship separately. The host finds each by the name of its library.
set(built "")
foreach(name cuda gccjit hip opencl)
  add_subdirectory(${name})
  if(TARGET arrayjit_${name})
    list(APPEND built ${name})
  endif()
endforeach()
set(arrayjit_optional_plugins ${built} PARENT_SCOPE)
