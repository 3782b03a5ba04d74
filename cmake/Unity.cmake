# With CMAKE_UNITY_BUILD, makes a target's sources in each folder one translation unit. Much of the time to compile or
# lint a file goes on library headers, which a folder then reads once.
# Left to itself CMake would join files eight at a time, and adding one could make names clash in two others.
function(arrayjit_join_sources_by_folder)
  arrayjit_targets_under(${PROJECT_SOURCE_DIR} targets)
  foreach(target IN LISTS targets)
    set_property(TARGET ${target} PROPERTY UNITY_BUILD_MODE GROUP)
    get_property(directory TARGET ${target} PROPERTY SOURCE_DIR)
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory} NORMALIZE)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      string(MAKE_C_IDENTIFIER "${folder}" group)
      set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY UNITY_GROUP ${group})
    endforeach()
  endforeach()
endfunction()

if(CMAKE_UNITY_BUILD)
  # GCC takes a joined source for a header, and warns of the file-local types in its classes.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  cmake_language(DEFER CALL arrayjit_join_sources_by_folder)
endif()
