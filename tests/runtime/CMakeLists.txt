arrayjit_test(runtime
  SOURCES
    backend_test.cpp binding_test.cpp built_test.cpp einsum_random_test.cpp einsum_test.cpp function_test.cpp
    processors_test.cpp recent_test.cpp routine_test.cpp strides_test.cpp thread_pool_test.cpp
  USES arrayjit_api)

# The config that names these plugins lies beside them.
configure_file(config.yaml config.yaml COPYONLY)
target_compile_definitions(test_runtime PRIVATE TEST_CONFIG="${CMAKE_CURRENT_BINARY_DIR}/config.yaml")

function(deferring_plugin name device_memory)
  add_library(test_plugin_${name} MODULE deferring_plugin.cpp)
  target_link_libraries(test_plugin_${name} PRIVATE arrayjit_plugin_api ${CMAKE_DL_LIBS})
  target_compile_definitions(test_plugin_${name}
    PRIVATE WRAPPED="$<TARGET_FILE:arrayjit_tcc>" DEVICE_MEMORY=${device_memory})
  set_target_properties(test_plugin_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(test_runtime test_plugin_${name})
endfunction()

deferring_plugin(queued false)
deferring_plugin(discrete true)
add_dependencies(test_runtime arrayjit_plugins)
