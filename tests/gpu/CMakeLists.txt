# A test that is reported as skipped, with the reason.
function(skipped_test name missing)
  add_test(NAME ${name} COMMAND sh -c "echo 'skipped: this build lacks ${missing}'; exit 77")
  set_property(TEST ${name} PROPERTY SKIP_RETURN_CODE 77)
endfunction()

# A test that runs COMMAND, WITH some variables set, if the build has the targets that it NEEDS.
function(gpu_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test SLOW "" "NEEDS;COMMAND;WITH")
  foreach(needed IN LISTS test_NEEDS)
    if(NOT TARGET ${needed})
      skipped_test(${name} ${needed})
      return()
    endif()
  endforeach()
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  keep_from_user_files(${name})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT ${test_WITH})
  # doctest passes when a filter matches nothing.
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 FAIL_REGULAR_EXPRESSION "assertions: +0 ")
  if(test_SLOW)
    set_property(TEST ${name} PROPERTY LABELS slow)
  endif()
endfunction()

add_subdirectory(compilers)
add_subdirectory(stand_in)
add_subdirectory(gpu_check)
add_subdirectory(opencl)
