python_test(abi_version_1 test_version_1.py)
python_test(public_surface test_surface.py)

set_property(TEST abi_version_1 public_surface APPEND PROPERTY ENVIRONMENT
  CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER} NM=${CMAKE_NM} LIBRARY=$<TARGET_FILE:arrayjit>)
if(TARGET arrayjit_mpi)
  set_property(TEST public_surface APPEND PROPERTY ENVIRONMENT MPI_LIBRARY=$<TARGET_FILE:arrayjit_mpi>)
endif()
