add_executable(launch_cost launch_cost.cpp)
target_link_libraries(launch_cost PRIVATE arrayjit::arrayjit)
set_property(TARGET launch_cost PROPERTY RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_subdirectory(gpu)

add_executable(limits EXCLUDE_FROM_ALL limits.cpp)
target_compile_options(limits PRIVATE -march=native -ffp-contract=fast)
set_property(TARGET limits PROPERTY RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
