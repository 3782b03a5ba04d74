add_library(arrayjit_plugin_api INTERFACE)
add_library(arrayjit::plugin_api ALIAS arrayjit_plugin_api)
set_property(TARGET arrayjit_plugin_api PROPERTY EXPORT_NAME plugin_api)
target_include_directories(arrayjit_plugin_api INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

# What the host uses too: sdk/system.hpp and sdk/traits.hpp.
add_library(arrayjit_sdk_base STATIC sdk/system.cpp)
target_include_directories(arrayjit_sdk_base PUBLIC .)
target_link_libraries(arrayjit_sdk_base PUBLIC arrayjit_plugin_api ${CMAKE_DL_LIBS})

add_library(arrayjit_sdk STATIC
  sdk/architecture.cpp sdk/boundary.cpp sdk/cblas.cpp sdk/cpu_plugin.cpp sdk/legalize.cpp sdk/library.cpp
  sdk/native_plugin.cpp sdk/plain_c.cpp sdk/gpu_c.cpp sdk/helper.cpp sdk/printer.cpp sdk/process.cpp sdk/table.cpp
  sdk/vendor_library.cpp)
# As an object of its own, it stays out of the CPU plugins.
set_property(SOURCE sdk/gpu_c.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(arrayjit_sdk PUBLIC arrayjit_sdk_base)

# What plugins over a GPU vendor's driver share. It is built only if one of them is.
add_library(arrayjit_driver_sdk STATIC EXCLUDE_FROM_ALL
  sdk/driver/calls.cpp sdk/driver/device.cpp sdk/driver/image.cpp sdk/driver/plugin.cpp sdk/driver/toolkit.cpp)
target_link_libraries(arrayjit_driver_sdk PUBLIC arrayjit_sdk)

# The program in which a plugin compiles (see sdk/helper.hpp). It is built and installed beside the plugin.
function(arrayjit_helper plugin name)
  cmake_parse_arguments(PARSE_ARGV 2 helper "" "" "SOURCES;USES")
  add_executable(${name} ${helper_SOURCES})
  target_link_libraries(${name} PRIVATE arrayjit_sdk ${helper_USES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/arrayjit)
  add_dependencies(arrayjit_${plugin} ${name})
  if(ARRAYJIT_INSTALL)
    install(TARGETS ${name} DESTINATION ${arrayjit_libdir}/arrayjit COMPONENT ${plugin})
  endif()
endfunction()
