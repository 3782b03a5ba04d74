# What every target of the project is built with.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_DEBUG_POSTFIX "")  # The config names the plugins' files.

# These reach the whole build, so they are left to a project that includes this one.
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries go under the prefix, such as lib64")
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
endif()

set(arrayjit_libdir lib)
if(CMAKE_INSTALL_LIBDIR)
  cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE whole_prefix)
  cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_LIBDIR BASE_DIRECTORY ${whole_prefix} OUTPUT_VARIABLE arrayjit_libdir)
  file(RELATIVE_PATH arrayjit_libdir ${whole_prefix} ${arrayjit_libdir})
  string(REGEX REPLACE "/$" "" arrayjit_libdir "${arrayjit_libdir}")
  if(arrayjit_libdir MATCHES "^(\\.\\.|$)")
    message(FATAL_ERROR "arrayjit: CMAKE_INSTALL_LIBDIR, ${CMAKE_INSTALL_LIBDIR}, must be a folder inside the prefix")
  endif()
endif()

# The build tree mirrors an install, and can be moved like one. $<1:> keeps CMake from adding a folder such as Debug/.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/bin>)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib>)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_options(-Wall -Wextra -Wpedantic -ffp-contract=off $<$<BOOL:${ARRAYJIT_WERROR}>:-Werror>)

# Sets `result` to the targets of `directory` and of those below it.
function(arrayjit_targets_under directory result)
  get_property(targets DIRECTORY ${directory} PROPERTY BUILDSYSTEM_TARGETS)
  get_property(children DIRECTORY ${directory} PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    arrayjit_targets_under(${child} more)
    list(APPEND targets ${more})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()
