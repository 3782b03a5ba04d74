cmake_minimum_required(VERSION 3.22)
project(arrayjit VERSION 0.1.0 DESCRIPTION "A JIT array compiler and runtime" LANGUAGES C CXX)

option(ARRAYJIT_TESTS "Build the tests" OFF)
option(ARRAYJIT_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Settings.cmake)
include(cmake/Unity.cmake)

add_subdirectory(plugin_api)
add_subdirectory(plugins)
add_subdirectory(host)
if(ARRAYJIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
