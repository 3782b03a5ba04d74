# The proof that a build with sanitizers can fail, in generated kernels too.
add_executable(test_planted planted_test.cpp)
target_link_libraries(test_planted PRIVATE arrayjit_test_main arrayjit_test_harness)
add_dependencies(test_planted arrayjit_plugins)

function(planted_fault name complaint)
  add_test(NAME sanitizer_finds_${name} COMMAND sh -c [["$@" 2>&1 || echo "status $?"]] sh
    $<TARGET_FILE:test_planted> --test-case=planted\ ${name}*)
  set_property(TEST sanitizer_finds_${name} PROPERTY PASS_REGULAR_EXPRESSION "${complaint}.*status [1-9]")
endfunction()

planted_fault(overrun "AddressSanitizer.*WRITE of size 4")
planted_fault(misalignment "kernels0.c.*store to misaligned address")
