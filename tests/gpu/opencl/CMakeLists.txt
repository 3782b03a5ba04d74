# The opencl plugin on two real drivers that need no GPU: PoCL, which compiles for the CPU, and Oclgrind, a simulator
# that finds races and stray accesses.

find_library(ARRAYJIT_OPENCL_LOADER libOpenCL.so.1)
find_file(ARRAYJIT_POCL_ICD pocl.icd PATHS /etc/OpenCL/vendors)
find_library(ARRAYJIT_OCLGRIND_ICD oclgrind-rt-icd PATH_SUFFIXES oclgrind)

if(NOT TARGET arrayjit_opencl OR NOT ARRAYJIT_OPENCL_LOADER)
  skipped_test(pocl "the opencl plugin or libOpenCL")
  skipped_test(oclgrind "the opencl plugin or libOpenCL")
  return()
endif()

add_executable(test_opencl faults_test.cpp plugin_test.cpp)
target_link_libraries(test_opencl PRIVATE arrayjit_test_main arrayjit_test_harness arrayjit_test_shell)
add_dependencies(test_opencl arrayjit_plugins failing_opencl_loader)
target_compile_definitions(test_opencl PRIVATE FAILING_LOADER="$<TARGET_FILE:failing_opencl_loader>")

add_library(failing_opencl_loader MODULE failing_loader.cpp)
target_link_libraries(failing_opencl_loader PRIVATE ${ARRAYJIT_OPENCL_LOADER})
target_include_directories(failing_opencl_loader SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
set_target_properties(failing_opencl_loader PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} CXX_VISIBILITY_PRESET default)

# Adds the test DRIVER_NAME, in which the loader sees only that driver, whatever else this machine has.
function(driver_test driver name)
  command_test(${driver}_${name} ${ARGN} WITH OCL_ICD_VENDORS=${CMAKE_CURRENT_BINARY_DIR}/${driver}.d/ OCL_ICD_FILENAMES=)
endfunction()

set(conformance $<TARGET_FILE:test_conformance>)
set(check_plugin $<TARGET_FILE:arrayjit_cli> check-plugin $<TARGET_FILE:arrayjit_opencl>)

if(ARRAYJIT_POCL_ICD)
  configure_file(${ARRAYJIT_POCL_ICD} pocl.d/pocl.icd COPYONLY)
  # Otherwise PoCL compiles each kernel twice: for the cache, and again for the size of its launch.
  set(everywhere ARRAYJIT_TEST_BACKENDS=opencl POCL_WORK_GROUP_SPECIALIZATION=0)
  driver_test(pocl plugin COMMAND test_opencl --test-suite-exclude=instructions)
  driver_test(pocl streams THOROUGH
    COMMAND test_streams --source-file-exclude=*/exit_test.cpp,*/queue_test.cpp,*/tiered_test.cpp WITH ${everywhere})
  driver_test(pocl conformance_quick THOROUGH COMMAND ${conformance} --test-suite=quick WITH ${everywhere})
  driver_test(pocl random COMMAND test_compiler --no-skip --test-suite=random_runtime WITH ${everywhere})
  driver_test(pocl conformance SLOW COMMAND ${conformance}
    WITH ARRAYJIT_TEST_BACKENDS=opencl POCL_WORK_GROUP_METHOD=loops)
  driver_test(pocl exit SLOW COMMAND test_streams --source-file=*/exit_test.cpp
    WITH ARRAYJIT_TEST_BACKENDS=opencl)
  driver_test(pocl check_plugin SLOW COMMAND ${check_plugin} WITH "POCL_DEVICES=pthread pthread")
else()
  skipped_test(pocl PoCL)
endif()

if(ARRAYJIT_OCLGRIND_ICD)
  file(CONFIGURE OUTPUT oclgrind.d/oclgrind.icd CONTENT "${ARRAYJIT_OCLGRIND_ICD}\n")
  set(watched ${CMAKE_CURRENT_SOURCE_DIR}/watched.sh)
  driver_test(oclgrind conformance_quick COMMAND ${watched} ${conformance} --test-suite=quick
    WITH ARRAYJIT_TEST_BACKENDS=native_opencl)
  driver_test(oclgrind conformance SLOW COMMAND ${watched} ${conformance} --test-suite-exclude=large
    WITH ARRAYJIT_TEST_BACKENDS=native_opencl)
  driver_test(oclgrind instructions COMMAND ${watched} $<TARGET_FILE:test_opencl> --test-suite=instructions)

  # The proof that the tests above can fail.
  function(planted_fault name complaint)
    driver_test(oclgrind finds_${name} COMMAND sh -c [["$@" 2>&1 || echo "status $?"]] sh
      ${watched} $<TARGET_FILE:test_opencl> --no-skip --test-case=planted\ ${name}*)
    set_property(TEST oclgrind_finds_${name} PROPERTY PASS_REGULAR_EXPRESSION "SUCCESS.*${complaint}.*status 1")
  endfunction()
  planted_fault(race "data race at local memory")
  planted_fault(overrun "Invalid write of size 4")
else()
  skipped_test(oclgrind Oclgrind)
endif()
