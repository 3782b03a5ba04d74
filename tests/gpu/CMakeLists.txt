add_subdirectory(compilers)
add_subdirectory(stand_in)
add_subdirectory(gpu_check)
add_subdirectory(opencl)
