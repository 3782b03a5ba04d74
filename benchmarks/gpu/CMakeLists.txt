add_executable(gpu_bench blas.cpp main.cpp measure.cpp)
target_link_libraries(gpu_bench PRIVATE arrayjit::arrayjit arrayjit_sdk)
set_property(TARGET gpu_bench PROPERTY RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(gpu_bench arrayjit_plugins)
