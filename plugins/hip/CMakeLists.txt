option(ARRAYJIT_HIP "Build the hip plugin, if AMD's headers are found" ON)
if(NOT ARRAYJIT_HIP)
  message(NOTICE "arrayjit: leaving out the hip plugin, because ARRAYJIT_HIP is off")
  return()
endif()

# Only the headers are needed here: the libraries are opened at run time.
find_path(ARRAYJIT_HIP_INCLUDE_DIR hip/hiprtc.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
if(NOT EXISTS ${ARRAYJIT_HIP_INCLUDE_DIR}/hip/hip_runtime_api.h)
  message(NOTICE "arrayjit: leaving out the hip plugin, which needs the HIP headers of ROCm 5 or 6")
  return()
endif()

arrayjit_plugin(hip SOURCES compiler.cpp plugin.cpp rocblas.cpp USES arrayjit_driver_sdk)
arrayjit_helper(hip arrayjit-hiprtc SOURCES hiprtc_main.cpp USES arrayjit_driver_sdk)

foreach(target arrayjit_hip arrayjit-hiprtc)
  target_include_directories(${target} SYSTEM PRIVATE ${ARRAYJIT_HIP_INCLUDE_DIR})
endforeach()
