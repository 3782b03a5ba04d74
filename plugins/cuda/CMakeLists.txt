option(ARRAYJIT_CUDA "Build the cuda plugin, if NVIDIA's headers are found" ON)
if(NOT ARRAYJIT_CUDA)
  message(NOTICE "arrayjit: leaving out the cuda plugin, because ARRAYJIT_CUDA is off")
  return()
endif()

# Only the headers are needed here: the libraries are opened at run time.
find_path(ARRAYJIT_CUDA_INCLUDE_DIR nvrtc.h HINTS ENV CUDA_PATH ENV CUDA_HOME PATHS /usr/local/cuda /opt/cuda
  PATH_SUFFIXES include)
if(EXISTS ${ARRAYJIT_CUDA_INCLUDE_DIR}/cuda.h)
  file(STRINGS ${ARRAYJIT_CUDA_INCLUDE_DIR}/cuda.h is_new_enough REGEX CU_CTX_SYNC_MEMOPS)
endif()
if(NOT is_new_enough)
  message(NOTICE "arrayjit: leaving out the cuda plugin, which needs cuda.h and nvrtc.h from CUDA 12.1 or later")
  return()
endif()

arrayjit_plugin(cuda SOURCES compiler.cpp context.cpp cublas.cpp driver.cpp extension.cpp plugin.cpp
  USES arrayjit_driver_sdk)
arrayjit_helper(cuda arrayjit-nvrtc SOURCES nvrtc_main.cpp USES arrayjit_driver_sdk)

foreach(target arrayjit_cuda arrayjit-nvrtc)
  target_include_directories(${target} SYSTEM PRIVATE ${ARRAYJIT_CUDA_INCLUDE_DIR})
endforeach()
