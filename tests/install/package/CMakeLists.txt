# A user's project, on an installed arrayjit.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES C CXX)

find_package(arrayjit 1.0 REQUIRED ${COMPONENTS})

add_executable(softmax ../softmax.cpp)
target_link_libraries(softmax PRIVATE arrayjit::arrayjit)

add_library(interpreter MODULE ../../../examples/plugin/interpreter.c)
target_link_libraries(interpreter PRIVATE arrayjit::plugin_api m)

if(arrayjit_mpi_FOUND)
  add_executable(collective collective.cpp)
  target_link_libraries(collective PRIVATE arrayjit::mpi)
endif()
