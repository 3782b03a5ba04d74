arrayjit_test(backends SOURCES cache_test.cpp config_test.cpp plugin_test.cpp USES arrayjit_test_harness)
target_compile_definitions(test_backends PRIVATE FAKES="${CMAKE_CURRENT_BINARY_DIR}")

foreach(kind sound no_entry_point missing_symbol no_table newer_major no_launch half_a_cache shorter longer)
  string(TOUPPER ${kind} macro)
  add_library(fake_${kind} MODULE fake_plugin.c)
  target_compile_definitions(fake_${kind} PRIVATE ${macro})
  target_link_libraries(fake_${kind} PRIVATE arrayjit_plugin_api)
  set_target_properties(fake_${kind} PROPERTIES
    C_STANDARD 99 UNITY_BUILD OFF PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(test_backends fake_${kind})
endforeach()
