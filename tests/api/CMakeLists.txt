# What a test needs to use the builds of deferring_plugin.cpp. The config that names them lies beside them.
add_library(arrayjit_test_plugins INTERFACE)
configure_file(config.yaml config.yaml COPYONLY)
target_compile_definitions(arrayjit_test_plugins INTERFACE TEST_PLUGINS="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(arrayjit_test_plugins INTERFACE arrayjit_plugin_api ${CMAKE_DL_LIBS})
add_dependencies(arrayjit_test_plugins arrayjit_plugins)

function(deferring_plugin name native_queues device_memory)
  add_library(test_plugin_${name} MODULE deferring_plugin.cpp)
  target_link_libraries(test_plugin_${name} PRIVATE arrayjit_plugin_api ${CMAKE_DL_LIBS})
  target_compile_definitions(test_plugin_${name}
    PRIVATE WRAPPED="$<TARGET_FILE:arrayjit_tcc>" NATIVE_QUEUES=${native_queues} DEVICE_MEMORY=${device_memory})
  set_target_properties(test_plugin_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(arrayjit_test_plugins test_plugin_${name})
endfunction()

deferring_plugin(queued true false)
deferring_plugin(discrete true true)
deferring_plugin(blocking false true)

arrayjit_test(api
  SOURCES
    binding_test.cpp built_test.cpp einsum_random_test.cpp einsum_test.cpp fork_test.cpp function_test.cpp
    recent_test.cpp strides_test.cpp vjp_test.cpp
  USES arrayjit_api arrayjit_test_plugins)

find_package(Threads REQUIRED)
add_executable(test_c_api c_test.c)
target_link_libraries(test_c_api PRIVATE arrayjit::arrayjit Threads::Threads)
set_target_properties(test_c_api PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF UNITY_BUILD OFF)
command_test(c_api COMMAND test_c_api)

add_subdirectory(streams)
