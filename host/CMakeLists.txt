find_package(fmt REQUIRED)

add_library(arrayjit SHARED)
add_library(arrayjit::arrayjit ALIAS arrayjit)
target_include_directories(arrayjit PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(arrayjit PUBLIC arrayjit_plugin_api)  # For the headers of extensions.
target_compile_features(arrayjit PUBLIC cxx_std_20)
target_link_options(arrayjit PRIVATE LINKER:--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_property(TARGET arrayjit PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# Only a new major version may make users rebuild, as a field added to a public struct does.
set_property(TARGET arrayjit PROPERTY SOVERSION ${PROJECT_VERSION_MAJOR})
if(NOT SKBUILD)  # A wheel cannot hold a link, and would get a second copy.
  set_property(TARGET arrayjit PROPERTY VERSION ${PROJECT_VERSION})
endif()

# For the front ends and the tests: the header of what is exported and is not public.
add_library(arrayjit_internal INTERFACE)
target_include_directories(arrayjit_internal INTERFACE internal)

# Each folder is a static library, arrayjit_NAME, that goes whole into libarrayjit.so. Tests link the parts directly,
# to reach what the shared library hides. USES lists all that a folder may depend on.
function(arrayjit_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "" "SOURCES;USES")
  add_library(arrayjit_${name} STATIC ${part_SOURCES})
  target_include_directories(arrayjit_${name} PUBLIC ${PROJECT_SOURCE_DIR}/host ${PROJECT_SOURCE_DIR}/host/include)
  target_link_libraries(arrayjit_${name} PUBLIC arrayjit_internal fmt::fmt ${part_USES})
  target_sources(arrayjit PRIVATE $<TARGET_OBJECTS:arrayjit_${name}>)
  target_link_libraries(arrayjit PRIVATE arrayjit_${name})
endfunction()

add_subdirectory(core)
add_subdirectory(language)
add_subdirectory(compiler)
add_subdirectory(backends)
add_subdirectory(io)
add_subdirectory(runtime)
add_subdirectory(api)
add_subdirectory(conformance)
add_subdirectory(cli)
if(ARRAYJIT_PYTHON)
  add_subdirectory(python)
endif()
add_subdirectory(mpi)
