add_library(arrayjit_test_harness STATIC harness.cpp)
target_include_directories(arrayjit_test_harness PUBLIC ..)
target_link_libraries(arrayjit_test_harness PUBLIC arrayjit_conformance doctest::doctest PRIVATE arrayjit_sdk)

arrayjit_test(plugins SOURCES cc_test.cpp conformance_test.cpp gccjit_test.cpp tcc_test.cpp x86_test.cpp
  USES arrayjit_test_harness
  THOROUGH_CASES "* its meaning with only SSE2" "* its meaning under clang")

find_program(ARRAYJIT_CLANG clang)
target_compile_definitions(test_plugins PRIVATE CLANG="${ARRAYJIT_CLANG}" ${has_gccjit})

if(TARGET arrayjit_gccjit AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  command_test(gccjit_sse2 SLOW COMMAND test_plugins --no-skip --test-suite=slow)
endif()

foreach(plugin cc cuda gccjit hip opencl tcc x86)
  if(NOT TARGET arrayjit_${plugin})
    continue()
  endif()
  add_test(NAME ${plugin}_exports_one_symbol
    COMMAND ${CMAKE_NM} --dynamic --defined-only $<TARGET_FILE:arrayjit_${plugin}>)
  set_tests_properties(${plugin}_exports_one_symbol PROPERTIES
    PASS_REGULAR_EXPRESSION "^[0-9a-f]+ T arrayjit_plugin\n$")
endforeach()
