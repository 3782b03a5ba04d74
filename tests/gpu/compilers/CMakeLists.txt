# The vendors' real compilers, with no device. Nothing here runs a GPU kernel.
add_executable(test_gpu_compilers cuda_test.cpp hip_test.cpp programs_test.cpp real_compiler.cpp)
target_link_libraries(test_gpu_compilers PRIVATE arrayjit_test_harness arrayjit_test_shell)

find_program(ARRAYJIT_OBJDUMP NAMES llvm-objdump llvm-objdump-16 llvm-objdump-15)
target_compile_definitions(test_gpu_compilers PRIVATE OBJDUMP="${ARRAYJIT_OBJDUMP}"
  BENCHMARK_PROGRAMS="${PROJECT_SOURCE_DIR}/benchmarks/programs")

command_test(nvrtc NEEDS arrayjit_cuda COMMAND test_gpu_compilers --test-suite=nvrtc)
command_test(hiprtc NEEDS arrayjit_hip COMMAND test_gpu_compilers --test-suite=hiprtc)
command_test(nvrtc_benchmarks THOROUGH NEEDS arrayjit_cuda COMMAND test_gpu_compilers --test-suite=nvrtc_benchmarks)
command_test(hiprtc_benchmarks SLOW NEEDS arrayjit_hip COMMAND test_gpu_compilers --test-suite=hiprtc_benchmarks)
command_test(hiprtc_beside_pocl THOROUGH NEEDS arrayjit_hip arrayjit_opencl
  COMMAND test_gpu_compilers --test-suite=hiprtc_beside_pocl)
if(ARRAYJIT_OBJDUMP)
  command_test(hiprtc_machine_code NEEDS arrayjit_hip COMMAND test_gpu_compilers --test-suite=hiprtc_machine_code)
else()
  skipped_test(hiprtc_machine_code llvm-objdump)
endif()

# The language's examples, compiled but not run.
function(compile_examples plugin architecture)
  set(common NEEDS arrayjit_${plugin}
    WITH ARRAYJIT_TEST_BACKENDS=sync_${plugin} ARRAYJIT_TEST_ARCHITECTURE=${architecture})
  command_test(${architecture}_quick_examples ${ARGN} ${common} COMMAND test_conformance --test-suite=quick)
  command_test(${architecture}_examples SLOW ${common} COMMAND test_conformance --test-suite-exclude=quick)
endfunction()

compile_examples(cuda sm_80 THOROUGH)
compile_examples(cuda sm_90)
compile_examples(hip gfx90a THOROUGH)
