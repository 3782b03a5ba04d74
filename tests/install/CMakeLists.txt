# Each case of cases.sh is a test.
function(install_test case)
  command_test(install_${case} ${ARGN} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cases.sh ${case} ${PROJECT_BINARY_DIR}
    WITH CMAKE=${CMAKE_COMMAND} CPACK=${CMAKE_CPACK_COMMAND} CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER}
      LIBDIR=${arrayjit_libdir})
endfunction()

if(NOT ARRAYJIT_INSTALL)
  skipped_test(install ARRAYJIT_INSTALL)
  return()
endif()

install_test(moved THOROUGH)
install_test(cpu_only)
install_test(beside)
install_test(development_only THOROUGH)
install_test(sdk SLOW)
install_test(exports)
install_test(notices)
install_test(usr)
install_test(site_config NEEDS arrayjit_gccjit)
install_test(added_plugin NEEDS arrayjit_gccjit)
install_test(deb THOROUGH NEEDS arrayjit_gccjit)
install_test(archives SLOW)
install_test(mpi SLOW NEEDS arrayjit_mpi)
install_test(subproject SLOW)
set_property(TEST install_subproject PROPERTY PROCESSORS 2)
