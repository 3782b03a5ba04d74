add_library(arrayjit_plugin_api INTERFACE)
target_include_directories(arrayjit_plugin_api INTERFACE include)
install(DIRECTORY include/arrayjit DESTINATION include COMPONENT plugin_api)

add_library(arrayjit_sdk STATIC
  sdk/boundary.cpp sdk/cpu_plugin.cpp sdk/legalize.cpp sdk/library.cpp sdk/native_compiler.cpp sdk/plain_c.cpp
  sdk/gpu_c.cpp sdk/printer.cpp sdk/system.cpp sdk/vendor_library.cpp)
target_include_directories(arrayjit_sdk PUBLIC .)
target_link_libraries(arrayjit_sdk PUBLIC arrayjit_plugin_api ${CMAKE_DL_LIBS})

# What plugins over a GPU vendor's driver share. It is built only if one of them is.
add_library(arrayjit_driver_sdk STATIC EXCLUDE_FROM_ALL
  sdk/driver/calls.cpp sdk/driver/compiling.cpp sdk/driver/devices.cpp sdk/driver/memory.cpp sdk/driver/modules.cpp
  sdk/driver/plugin.cpp sdk/driver/queues.cpp)
target_link_libraries(arrayjit_driver_sdk PUBLIC arrayjit_sdk)
