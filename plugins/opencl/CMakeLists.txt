# Only the headers are needed here: the loader is opened at run time.
find_path(OPENCL_INCLUDE_DIR CL/cl.h)
if(NOT EXISTS ${OPENCL_INCLUDE_DIR}/CL/cl.h)
  message(NOTICE "arrayjit: leaving out the opencl plugin, which needs CL/cl.h")
  return()
endif()

arrayjit_plugin(opencl SOURCES api.cpp hardware.cpp opencl_c.cpp plugin.cpp program.cpp queue.cpp)
target_include_directories(arrayjit_opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
