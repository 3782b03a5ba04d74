foreach(name launch_cost warm_call)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE arrayjit::arrayjit)
  set_property(TARGET ${name} PROPERTY RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

add_subdirectory(gpu)

add_executable(limits EXCLUDE_FROM_ALL limits.cpp)
target_compile_options(limits PRIVATE -march=native -ffp-contract=fast)
set_property(TARGET limits PROPERTY RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
