# The vendors' real compilers, with no device. Nothing here runs a GPU kernel.
add_executable(test_gpu_compilers cuda_test.cpp hip_test.cpp programs_test.cpp real_compiler.cpp)
target_link_libraries(test_gpu_compilers PRIVATE arrayjit_test_harness arrayjit_test_shell)

find_program(ARRAYJIT_OBJDUMP NAMES llvm-objdump llvm-objdump-16 llvm-objdump-15)
target_compile_definitions(test_gpu_compilers PRIVATE OBJDUMP="${ARRAYJIT_OBJDUMP}"
  BENCHMARK_PROGRAMS="${PROJECT_SOURCE_DIR}/benchmarks/programs")

# Where one of the plugins that it NEEDS was left out, ctest reports the test as disabled.
function(compiler_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "SLOW" "" "NEEDS;COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  keep_from_user_files(${name})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT ${test_ENVIRONMENT})
  set_property(TEST ${name} PROPERTY FAIL_REGULAR_EXPRESSION "assertions: +0 ")  # doctest passes if no test matches.
  if(test_SLOW)
    set_property(TEST ${name} PROPERTY LABELS slow)
  endif()
  foreach(plugin IN LISTS test_NEEDS)
    if(NOT TARGET arrayjit_${plugin})
      set_property(TEST ${name} PROPERTY DISABLED ON)
    endif()
  endforeach()
endfunction()

compiler_test(nvrtc NEEDS cuda COMMAND test_gpu_compilers --test-suite=nvrtc)
compiler_test(hiprtc NEEDS hip COMMAND test_gpu_compilers --test-suite=hiprtc)
compiler_test(nvrtc_benchmarks NEEDS cuda COMMAND test_gpu_compilers --test-suite=nvrtc_benchmarks)
compiler_test(hiprtc_benchmarks SLOW NEEDS hip COMMAND test_gpu_compilers --test-suite=hiprtc_benchmarks)
compiler_test(hiprtc_beside_pocl NEEDS hip opencl COMMAND test_gpu_compilers --test-suite=hiprtc_beside_pocl)
compiler_test(hiprtc_machine_code NEEDS hip COMMAND test_gpu_compilers --test-suite=hiprtc_machine_code)
if(NOT ARRAYJIT_OBJDUMP)
  set_property(TEST hiprtc_machine_code PROPERTY DISABLED ON)
endif()

# The language's examples, compiled but not run.
function(compile_examples plugin architecture)
  set(common NEEDS ${plugin} ENVIRONMENT ARRAYJIT_TEST_BACKENDS=sync_${plugin} ARRAYJIT_TEST_ARCHITECTURE=${architecture})
  compiler_test(${architecture}_quick_examples ${common} COMMAND test_conformance --test-suite=quick)
  compiler_test(${architecture}_examples SLOW ${common} COMMAND test_conformance --test-suite-exclude=quick)
endfunction()

compile_examples(cuda sm_80)
compile_examples(cuda sm_90)
compile_examples(hip gfx90a)
