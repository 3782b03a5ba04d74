# find_package(arrayjit COMPONENTS mpi) gives arrayjit::mpi.
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND AND TARGET arrayjit::arrayjit)
  include("${CMAKE_CURRENT_LIST_DIR}/arrayjitMpiTargets.cmake")
endif()
