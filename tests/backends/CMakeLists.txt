arrayjit_test(backends
  SOURCES cache_test.cpp check_plugin_test.cpp config_test.cpp drop_in_test.cpp plugin_test.cpp
  USES arrayjit_test_harness arrayjit_test_shell
  THOROUGH_CASES "cc passes check-plugin*" "programs run on a shorter table*" "check-plugin finds which opcode fails*")
target_compile_definitions(test_backends PRIVATE
  FAKES="${CMAKE_CURRENT_BINARY_DIR}" SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" BUILD_FOLDER="${PROJECT_BINARY_DIR}"
  CMAKE_COMMAND="${CMAKE_COMMAND}"
  QUEUED_PLUGIN="$<TARGET_FILE:test_plugin_queued>" DISCRETE_PLUGIN="$<TARGET_FILE:test_plugin_discrete>")
add_dependencies(test_backends test_plugin_queued test_plugin_discrete)

function(plugin_in_c name source)
  add_library(${name} MODULE ${source})
  target_link_libraries(${name} PRIVATE arrayjit_plugin_api m)
  set_target_properties(${name} PROPERTIES
    C_STANDARD 99 UNITY_BUILD OFF PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(test_backends ${name})
endfunction()

plugin_in_c(altered altered_plugin.c)
foreach(kind sound no_entry_point missing_symbol no_table newer_major no_launch half_a_cache)
  string(TOUPPER ${kind} macro)
  plugin_in_c(fake_${kind} fake_plugin.c)
  target_compile_definitions(fake_${kind} PRIVATE ${macro})
endforeach()
