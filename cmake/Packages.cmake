# `cpack` makes an archive and a .deb of each component.

set(CPACK_GENERATOR TGZ)
find_program(ARRAYJIT_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(ARRAYJIT_DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PackageFormats.cmake)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME arrayjit-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The arrayjit maintainers" CACHE STRING "The Maintainer field of .deb files")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_ENABLE_COMPONENT_DEPENDS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/lib)

set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME arrayjit)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_RECOMMENDS "gcc | clang, libc6-dev")
# An upgrade keeps edits to the config. A drop-in is not listed, so that it is removed with its plugin.
file(WRITE ${PROJECT_BINARY_DIR}/package/conffiles "/etc/arrayjit/config.yaml\n")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/package/conffiles)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME arrayjit-dev)

# dpkg-shlibdeps cannot see what plugins open at run time. GPU vendors' libraries often come from outside apt.
set(CPACK_DEBIAN_GCCJIT_PACKAGE_DEPENDS "libgccjit0 (>= 12), binutils")
set(CPACK_DEBIAN_OPENCL_PACKAGE_DEPENDS "ocl-icd-libopencl1 | libopencl1")
set(CPACK_DEBIAN_OPENCL_PACKAGE_SUGGESTS opencl-icd)
set(CPACK_DEBIAN_CUDA_PACKAGE_SUGGESTS "libcuda1, nvidia-cuda-toolkit | cuda-toolkit")
set(CPACK_DEBIAN_HIP_PACKAGE_SUGGESTS "libamdhip64-dev | hip-runtime-amd")

set(CPACK_COMPONENTS_ALL runtime development ${arrayjit_optional_plugins})
if(TARGET arrayjit_mpi)
  list(APPEND CPACK_COMPONENTS_ALL mpi)
endif()
include(CPack)

cpack_add_component(runtime DESCRIPTION "The library, the command line, and the cc and tcc backends.")
cpack_add_component(development DESCRIPTION "Headers, the CMake package and the pkg-config file." DEPENDS runtime)
cpack_add_component(mpi DESCRIPTION "Broadcasts and reductions over MPI." DEPENDS runtime)
foreach(name IN LISTS arrayjit_optional_plugins)
  cpack_add_component(${name} DESCRIPTION "The ${name} backend." DEPENDS runtime)
endforeach()
