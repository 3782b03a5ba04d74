find_package(Boost CONFIG REQUIRED)
find_package(yaml-cpp REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

arrayjit_part(backends
  SOURCES cache.cpp config.cpp device.cpp library.cpp log.cpp plugin.cpp plugin_config.cpp setting.cpp
  USES arrayjit_compiler arrayjit_io arrayjit_sdk_base)
target_include_directories(arrayjit_backends SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(arrayjit_backends PRIVATE BOOST_DLL_USE_STD_FS ARRAYJIT_LIBDIR="${arrayjit_libdir}")
# yaml-cpp's target gained its namespace in version 0.8.
target_link_libraries(arrayjit_backends PRIVATE
  Boost::headers $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp> ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})
add_dependencies(arrayjit_backends arrayjit_plugins)
