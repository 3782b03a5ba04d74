add_test(NAME mpi COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/quick.sh ${PROJECT_BINARY_DIR})
add_test(NAME mpi_fashion_mnist COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fashion_mnist.sh)
set_property(TEST mpi_fashion_mnist PROPERTY LABELS slow)
set_property(TEST mpi mpi_fashion_mnist PROPERTY PROCESSORS 2)
keep_from_user_files(mpi mpi_fashion_mnist)

if(NOT TARGET arrayjit_mpi)
  message(STATUS "arrayjit: skipping the tests of MPI: it was not found")
  set_property(TEST mpi mpi_fashion_mnist PROPERTY DISABLED ON)
  return()
endif()

add_executable(test_mpi collectives_test.cpp)
target_link_libraries(test_mpi PRIVATE arrayjit::mpi arrayjit_test_plugins arrayjit_test_main)
