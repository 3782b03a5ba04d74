# What `cmake --install` copies, by component. No installed file holds the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)

set(plugin_folder ${arrayjit_libdir}/arrayjit)
set(package_folder ${arrayjit_libdir}/cmake/arrayjit)
set(abi_headers ${PROJECT_SOURCE_DIR}/plugin_api/include/arrayjit)

# ---- runtime ---------------------------------------------------------------------------------------------------------

set_property(TARGET arrayjit_cli PROPERTY INSTALL_RPATH $ORIGIN/../${arrayjit_libdir})
set_property(TARGET arrayjit APPEND PROPERTY INSTALL_RPATH $ORIGIN)  # An application may put what it needs beside it.
install(TARGETS arrayjit_cli DESTINATION bin COMPONENT runtime)
install(TARGETS arrayjit EXPORT arrayjit
  LIBRARY DESTINATION ${arrayjit_libdir} COMPONENT runtime NAMELINK_COMPONENT development
  INCLUDES DESTINATION include)
install(TARGETS arrayjit_cc arrayjit_tcc arrayjit_x86 DESTINATION ${plugin_folder} COMPONENT runtime)
# What is in etc/ is the site's own, so no file is installed there. The prefix is known only when installing, and the etc
# of /usr is /etc.
install(CODE [[
  string(REGEX REPLACE "^/usr/*$" "" above_etc "${CMAKE_INSTALL_PREFIX}")
  file(INSTALL DESTINATION "${above_etc}/etc/arrayjit/plugins.d" TYPE DIRECTORY FILES "")]]
  COMPONENT runtime)

arrayjit_notice(runtime Boost.DLL BSL-1.0 https://www.boost.org PACKAGES libboost*-dev boost* ONLY_THAT_LICENCE)
arrayjit_notice(runtime CLI11 BSD-3-Clause https://github.com/CLIUtils/CLI11 PACKAGES libcli11-dev cli11*)
arrayjit_notice(runtime fmt MIT https://fmt.dev PACKAGES libfmt-dev fmt)
arrayjit_notice(runtime libzip BSD-3-Clause https://libzip.org PACKAGES libzip-dev libzip)
arrayjit_notice(runtime nlohmann-json MIT https://json.nlohmann.me PACKAGES nlohmann-json3-dev nlohmann-json json-devel)
if(XBYAK_INCLUDE_DIR)
  arrayjit_notice(runtime Xbyak BSD-3-Clause https://github.com/herumi/xbyak PACKAGES libxbyak-dev xbyak*)
endif()
arrayjit_notice(runtime xxHash BSD-2-Clause https://xxhash.com PACKAGES libxxhash-dev xxhash*)
arrayjit_notice(runtime yaml-cpp MIT https://github.com/jbeder/yaml-cpp PACKAGES libyaml-cpp-dev yaml-cpp)
arrayjit_notice(runtime libtcc LGPL-2.1-or-later https://repo.or.cz/tinycc.git PACKAGES libtcc-dev tcc
  REMARK "Only libarrayjit_tcc.so uses it, and holds a copy if the system's libtcc is a static library.
To use another libtcc, build the target arrayjit_tcc with -DTCC_LIBRARY=FILE and replace that plugin.")

# ---- development -----------------------------------------------------------------------------------------------------

install(DIRECTORY host/include/arrayjit DESTINATION include COMPONENT development PATTERN mpi.hpp EXCLUDE)
install(FILES ${abi_headers}/plugin.h ${abi_headers}/driver_hook.h DESTINATION include/arrayjit COMPONENT development)
install(FILES ${abi_headers}/gpu.h DESTINATION include/arrayjit COMPONENT development)

install(TARGETS arrayjit_plugin_api EXPORT arrayjit_plugin_api INCLUDES DESTINATION include)
install(EXPORT arrayjit_plugin_api NAMESPACE arrayjit:: FILE arrayjitPluginTargets.cmake DESTINATION ${package_folder}
  COMPONENT development)
install(EXPORT arrayjit NAMESPACE arrayjit:: FILE arrayjitTargets.cmake DESTINATION ${package_folder}
  COMPONENT development)
write_basic_package_version_file(package/arrayjitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/arrayjitConfig.cmake ${PROJECT_BINARY_DIR}/package/arrayjitConfigVersion.cmake
  DESTINATION ${package_folder} COMPONENT development)

string(REGEX REPLACE "[^/]+" ".." up_to_prefix ${arrayjit_libdir}/pkgconfig)
configure_file(cmake/arrayjit.pc.in package/arrayjit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/arrayjit.pc DESTINATION ${arrayjit_libdir}/pkgconfig COMPONENT development)

# ---- sdk -------------------------------------------------------------------------------------------------------------

install(DIRECTORY plugin_api/sdk DESTINATION share/arrayjit COMPONENT sdk PATTERN driver EXCLUDE)
install(FILES cmake/arrayjit-sdk.cmake DESTINATION ${package_folder} COMPONENT sdk)

# ---- One for each optional plugin ------------------------------------------------------------------------------------

foreach(name IN LISTS arrayjit_optional_plugins)
  install(TARGETS arrayjit_${name} DESTINATION ${plugin_folder} COMPONENT ${name})
  if(EXISTS ${abi_headers}/${name}.h)
    install(FILES ${abi_headers}/${name}.h DESTINATION include/arrayjit COMPONENT ${name})
  endif()
endforeach()

set(only_headers "The plugin was compiled with its headers. It holds no copy of the library, and opens it when used.")
if(TARGET arrayjit_cuda)
  arrayjit_notice(cuda CUDA "NVIDIA's own" https://docs.nvidia.com/cuda/eula
    HEADER ${ARRAYJIT_CUDA_INCLUDE_DIR}/cuda.h REMARK ${only_headers})
endif()
if(TARGET arrayjit_gccjit)
  arrayjit_notice(gccjit libgccjit GPL-3.0-or-later https://gcc.gnu.org PACKAGES libgccjit-*-dev libgccjit* gcc
    REMARK "${only_headers}
The library is then loaded by the process that uses the plugin, and by the program arrayjit-gccjit.")
endif()
if(TARGET arrayjit_hip)
  arrayjit_notice(hip HIP MIT https://github.com/ROCm/HIP
    HEADER ${ARRAYJIT_HIP_INCLUDE_DIR}/hip/hip_runtime_api.h REMARK ${only_headers})
endif()
if(TARGET arrayjit_opencl)
  arrayjit_notice(opencl OpenCL Apache-2.0 https://github.com/KhronosGroup/OpenCL-Headers
    PACKAGES opencl-c-headers opencl-headers REMARK ${only_headers})
endif()

# ---- mpi -------------------------------------------------------------------------------------------------------------

if(TARGET arrayjit_mpi)
  set_property(TARGET arrayjit_mpi PROPERTY INSTALL_RPATH $ORIGIN)
  install(TARGETS arrayjit_mpi EXPORT arrayjit_mpi DESTINATION ${arrayjit_libdir} COMPONENT mpi)
  install(FILES host/include/arrayjit/mpi.hpp DESTINATION include/arrayjit COMPONENT mpi)
  install(EXPORT arrayjit_mpi NAMESPACE arrayjit:: FILE arrayjitMpiTargets.cmake DESTINATION ${package_folder}
    COMPONENT mpi)
  install(FILES cmake/arrayjit-mpi.cmake DESTINATION ${package_folder} COMPONENT mpi)
  arrayjit_notice(mpi fmt MIT https://fmt.dev PACKAGES libfmt-dev fmt)
endif()
