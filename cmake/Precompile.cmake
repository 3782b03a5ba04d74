# With ARRAYJIT_PRECOMPILE, C++ targets share a compiled copy of precompiled.hpp.

# Adds the target `name`, a copy with the current directory's options, for the targets in that directory and below it.
function(arrayjit_precompile name)
  if(ARRAYJIT_PRECOMPILE)
    file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
    add_library(${name} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    target_precompile_headers(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp)
    set(arrayjit_precompiled ${name} PARENT_SCOPE)
  endif()
endfunction()

# A copy suits only the language and options that it was made with, so a target that has others goes without.
function(arrayjit_reuse_precompiled)
  arrayjit_targets_under(${PROJECT_SOURCE_DIR} targets)
  foreach(target IN LISTS targets)
    get_property(directory TARGET ${target} PROPERTY SOURCE_DIR)
    get_directory_property(copy DIRECTORY ${directory} DEFINITION arrayjit_precompiled)
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    get_property(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
    get_property(options_of_copy TARGET ${copy} PROPERTY COMPILE_OPTIONS)
    get_property(visibility TARGET ${target} PROPERTY CXX_VISIBILITY_PRESET)
    if(sources MATCHES "\\.cpp(;|$)" AND NOT sources MATCHES "\\.c(;|$)" AND options STREQUAL options_of_copy
        AND visibility STREQUAL CMAKE_CXX_VISIBILITY_PRESET AND NOT target STREQUAL copy)
      target_precompile_headers(${target} REUSE_FROM ${copy})
    endif()
  endforeach()
endfunction()

if(ARRAYJIT_PRECOMPILE)
  # Keeps GCC from collecting garbage in its first gigabyte.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=1000000>)
  add_compile_options(-fPIC)  # Programs would get -fPIE, and could not share the libraries' copy.
  arrayjit_precompile(arrayjit_headers)
  cmake_language(DEFER CALL arrayjit_reuse_precompiled)
endif()
