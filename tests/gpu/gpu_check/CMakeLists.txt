# scripts/gpu-check and its benchmark. Each case of cases.sh is a test.
function(gpu_check_test case)
  command_test(gpu_check_${case} ${ARGN} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cases.sh ${case} ${PROJECT_BINARY_DIR})
endfunction()

if(TARGET arrayjit_cuda AND EXISTS ${ARRAYJIT_CUDA_INCLUDE_DIR}/cublas_v2.h)
  # Its version is one that is tried before any real one.
  add_library(stand_in_cublas SHARED cublas.c)
  target_include_directories(stand_in_cublas SYSTEM PRIVATE ${ARRAYJIT_CUDA_INCLUDE_DIR})
  set_target_properties(stand_in_cublas PROPERTIES OUTPUT_NAME cublas SOVERSION 15 C_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  file(CREATE_LINK libcublas.so.15 ${CMAKE_CURRENT_BINARY_DIR}/libcudart.so.15 SYMBOLIC)
endif()

gpu_check_test(no_gpu)
gpu_check_test(packed)
gpu_check_test(wrong_result)
gpu_check_test(blas NEEDS stand_in_cublas WITH LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR})
gpu_check_test(pocl SLOW NEEDS arrayjit_opencl WITH POCL_WORK_GROUP_METHOD=loops)
set(stand_ins LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/../stand_in/libraries:${CMAKE_CURRENT_BINARY_DIR})
gpu_check_test(stand_ins SLOW NEEDS stand_in_cuda WITH ${stand_ins})
