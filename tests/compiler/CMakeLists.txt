# Tests put millions of instructions through it, in debug builds too.
add_library(arrayjit_simulator STATIC scalar_instruction.cpp simulator.cpp)
target_include_directories(arrayjit_simulator PUBLIC ..)
target_link_libraries(arrayjit_simulator PUBLIC arrayjit_compiler)
target_compile_options(arrayjit_simulator PRIVATE -O2)

arrayjit_test(compiler
  SOURCES bits_test.cpp bounds_test.cpp complex_test.cpp dice.cpp execute.cpp generator.cpp generator_functions.cpp
    generator_gradients.cpp generator_loops.cpp generator_ranges.cpp generator_terms.cpp gpu_test.cpp
    gradient_test.cpp loops_test.cpp memory_test.cpp order_test.cpp paths.cpp plan_test.cpp products_test.cpp
    random_test.cpp ranges_test.cpp running_test.cpp scatter_test.cpp schedule_test.cpp spellings_test.cpp
  USES arrayjit_api arrayjit_oracle arrayjit_simulator arrayjit_test_harness
  THOROUGH_CASES "a mask skips the same work*" "colliding updates are right when they compute*")
target_compile_definitions(test_compiler PRIVATE ${has_gccjit})
add_dependencies(test_compiler arrayjit_plugins)

command_test(compiler_optimized THOROUGH
  COMMAND test_compiler --source-file=*/schedule_test.cpp WITH ARRAYJIT_TEST_OPTIMIZED=1)

# Adds the test random_NAME, which runs a suite of random_test.cpp.
function(random_test name suite)
  command_test(random_${name} ${ARGN} COMMAND test_compiler --no-skip --test-suite=random_${suite})
endfunction()

random_test(made_up_cpus cpus)
random_test(simulated_gpus gpus)
if(has_x86)
  random_test(x86 runtime WITH ARRAYJIT_TEST_BACKENDS=x86)
  random_test(spills spills)
else()
  skipped_test(random_x86 "a processor with AVX2")
endif()
foreach(plugin tcc cc gccjit)
  random_test(${plugin} runtime NEEDS arrayjit_${plugin} WITH ARRAYJIT_TEST_BACKENDS=${plugin})
endforeach()
if(ARRAYJIT_CLANG)
  file(CONFIGURE OUTPUT clang.yaml CONTENT "plugins: [{name: cc, options: {compiler: '${ARRAYJIT_CLANG}'}}]\n")
  random_test(clang runtime THOROUGH
    WITH ARRAYJIT_TEST_BACKENDS=cc ARRAYJIT_CONFIG=${CMAKE_CURRENT_BINARY_DIR}/clang.yaml)
endif()

arrayjit_test(large SOURCES large_test.cpp USES arrayjit)
set_property(TEST large PROPERTY LABELS slow)
