# A user's project, which builds the arrayjit in ARRAYJIT_SOURCE as a part of itself.
cmake_minimum_required(VERSION 3.22)
project(parent VERSION 7 LANGUAGES CXX)
enable_testing()

# Both ways build in the same folder, so that the second has little to compile.
if(FETCH)
  include(FetchContent)
  FetchContent_Declare(arrayjit SOURCE_DIR ${ARRAYJIT_SOURCE} BINARY_DIR ${PROJECT_BINARY_DIR}/arrayjit)
  FetchContent_MakeAvailable(arrayjit)
else()
  add_subdirectory(${ARRAYJIT_SOURCE} arrayjit)
endif()

add_executable(softmax ../softmax.cpp)
target_link_libraries(softmax PRIVATE arrayjit::arrayjit)
