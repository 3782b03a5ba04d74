# A library of its own, on the public API alone, so that nothing else needs MPI.

# Debian ships the wrapper compiler with mpirun, apart from the headers, and FindMPI stops the build if it meets it alone.
find_program(arrayjit_mpicxx mpicxx)
if(arrayjit_mpicxx AND NOT MPI_CXX_COMPILER AND NOT MPI_HOME)
  execute_process(COMMAND ${arrayjit_mpicxx} -E -include mpi.h -x c++ /dev/null
    RESULT_VARIABLE lacks_headers OUTPUT_QUIET ERROR_QUIET)
  if(lacks_headers)
    message(STATUS "arrayjit: leaving out the mpi component: ${arrayjit_mpicxx} does not find mpi.h")
    return()
  endif()
endif()

set(MPI_CXX_SKIP_MPICXX ON)  # The C++ bindings left the standard in MPI 3.
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(STATUS "arrayjit: leaving out the mpi component: MPI was not found")
  return()
endif()

add_library(arrayjit_mpi SHARED collectives.cpp ranks.cpp reduce.cpp)
add_library(arrayjit::mpi ALIAS arrayjit_mpi)
target_link_libraries(arrayjit_mpi PUBLIC arrayjit MPI::MPI_CXX PRIVATE fmt::fmt)
target_include_directories(arrayjit_mpi PRIVATE ${PROJECT_SOURCE_DIR}/host)  # For headers that need no linking.
target_link_options(arrayjit_mpi PRIVATE LINKER:--no-undefined,--version-script=${PROJECT_SOURCE_DIR}/host/exports.map)
set_target_properties(arrayjit_mpi PROPERTIES
  EXPORT_NAME mpi VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
