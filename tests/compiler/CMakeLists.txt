arrayjit_test(compiler
  SOURCES bounds_test.cpp dice.cpp execute.cpp generator.cpp gpu_test.cpp paths.cpp plan_test.cpp random_test.cpp
    scalar_instruction.cpp scatter_test.cpp schedule_test.cpp simulator.cpp
  USES arrayjit_api arrayjit_oracle arrayjit_test_harness)
target_compile_definitions(test_compiler PRIVATE ${has_gccjit})
add_dependencies(test_compiler arrayjit_plugins)

# Adds the test random_NAME, which runs a suite of random_test.cpp with some variables set.
function(random_test name suite)
  add_test(NAME random_${name} COMMAND test_compiler --no-skip --test-suite=random_${suite})
  keep_from_user_files(random_${name})
  set_property(TEST random_${name} APPEND PROPERTY ENVIRONMENT ${ARGN})
  # doctest passes when a filter matches nothing.
  set_property(TEST random_${name} PROPERTY FAIL_REGULAR_EXPRESSION "assertions: +0 ")
endfunction()

random_test(made_up_cpus cpus)
random_test(simulated_gpus gpus)
foreach(plugin tcc cc gccjit)
  if(TARGET arrayjit_${plugin})
    random_test(${plugin} runtime ARRAYJIT_TEST_BACKENDS=${plugin})
  endif()
endforeach()
if(ARRAYJIT_CLANG)
  file(CONFIGURE OUTPUT clang.yaml CONTENT "plugins: [{name: cc, options: {compiler: '${ARRAYJIT_CLANG}'}}]\n")
  random_test(clang runtime ARRAYJIT_TEST_BACKENDS=cc ARRAYJIT_CONFIG=${CMAKE_CURRENT_BINARY_DIR}/clang.yaml)
endif()

arrayjit_test(large SOURCES large_test.cpp USES arrayjit)
set_property(TEST large PROPERTY LABELS slow)
