find_package(doctest REQUIRED)

# Tests take longer to compile than to run, so they are not optimized. The code under test is.
add_compile_options($<$<CONFIG:Release>:-O0>)
add_compile_definitions(DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
arrayjit_precompile(arrayjit_test_headers)

# As an object of its own, `main` is left out of a test that has another.
add_library(arrayjit_test_main STATIC main.cpp run_tests.cpp)
set_property(TARGET arrayjit_test_main PROPERTY UNITY_BUILD OFF)
target_include_directories(arrayjit_test_main PUBLIC .)
target_link_libraries(arrayjit_test_main PUBLIC arrayjit_internal doctest::doctest)

# Tests neither see the user's config nor fill their cache.
function(keep_from_user_files)
  set_property(TEST ${ARGN} PROPERTY ENVIRONMENT ARRAYJIT_CONFIG= ARRAYJIT_BACKEND= ARRAYJIT_THREADS= ARRAYJIT_CACHE_DIR=
    ARRAYJIT_PLUGIN_PATH= XDG_CONFIG_HOME=${CMAKE_CURRENT_BINARY_DIR} XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# ThreadSanitizer cannot follow threads that start in the child of a process that has several.
if(CMAKE_CXX_FLAGS_DEBUG MATCHES "-fsanitize=thread")
  set(excluded_cases "the child of a fork*")
endif()
# GCC 12's AddressSanitizer does not take its locks for a fork, so a child hangs in `new` if another thread held one.
if(CMAKE_CXX_FLAGS_DEBUG MATCHES "-fsanitize=address")
  set(excluded_cases "the child of a fork*whatever other threads*")
endif()

# One executable, test_NAME, for each folder. It lies in bin/, so it finds the config and plugins as arrayjit does.
# The cases that match a pattern in THOROUGH_CASES are the test NAME_thorough.
function(arrayjit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;USES;THOROUGH_CASES")
  add_executable(test_${name} ${test_SOURCES})
  target_link_libraries(test_${name} PRIVATE arrayjit_test_main ${test_USES})
  if(test_THOROUGH_CASES)
    list(JOIN test_THOROUGH_CASES , thorough_cases)
    command_test(${name}_thorough THOROUGH COMMAND test_${name} --test-case=${thorough_cases})
  endif()
  list(APPEND excluded_cases ${test_THOROUGH_CASES})
  if(excluded_cases)
    list(JOIN excluded_cases , excluded_cases)
    set(filter --test-case-exclude=${excluded_cases})
  endif()
  command_test(${name} COMMAND test_${name} ${filter})
endfunction()

# A test that is reported as skipped, with the reason.
function(skipped_test name missing)
  add_test(NAME ${name} COMMAND sh -c "echo 'skipped: this build lacks ${missing}'; exit 77")
  set_property(TEST ${name} PROPERTY SKIP_RETURN_CODE 77)
endfunction()

# A test that runs COMMAND, WITH some variables set, if the build has the targets that it NEEDS.
# The quick run leaves out a test that is THOROUGH or SLOW. The sanitizers leave out only one that is SLOW.
function(command_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "SLOW;THOROUGH" "" "NEEDS;COMMAND;WITH")
  foreach(needed IN LISTS test_NEEDS)
    if(NOT TARGET ${needed})
      skipped_test(${name} ${needed})
      return()
    endif()
  endforeach()
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  keep_from_user_files(${name})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT ${test_WITH})
  set_property(TEST ${name} PROPERTY SKIP_RETURN_CODE 77)
  if(test_SLOW)
    set_property(TEST ${name} PROPERTY LABELS slow)
  elseif(test_THOROUGH)
    set_property(TEST ${name} PROPERTY LABELS thorough)
  endif()
endfunction()

# Python is not built with the sanitizers, so it must be given their libraries. It frees little at exit.
if(CMAKE_CXX_FLAGS_DEBUG MATCHES "-fsanitize=address")
  set(has_asan ON)
  foreach(library asan ubsan)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=lib${library}.so
      OUTPUT_VARIABLE lib${library} OUTPUT_STRIP_TRAILING_WHITESPACE)
  endforeach()
  set(python_sanitizer "LD_PRELOAD=${libasan} ${libubsan}" LSAN_OPTIONS=detect_leaks=0)
endif()

# Runs pytest with these arguments, on the package that was built.
function(python_test name)
  add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -B -m pytest --quiet ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  keep_from_user_files(${name})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python
    ARRAYJIT_BINARY=$<TARGET_FILE:arrayjit_cli> ${python_sanitizer})
  set_property(TEST ${name} PROPERTY SKIP_RETURN_CODE 5)  # pytest's status when a whole file skips itself.
endfunction()

# A definition for the tests that use this plugin, which a build may have left out.
set(has_gccjit HAS_GCCJIT=$<TARGET_EXISTS:arrayjit_gccjit>)
# And one that names the CPU plugins that run here.
file(STRINGS /proc/cpuinfo has_x86 REGEX "^flags.* avx2 " LIMIT_COUNT 1)
set(cpu_plugins "CPU_PLUGINS=\"tcc cc$<$<BOOL:${has_x86}>: x86>$<$<TARGET_EXISTS:arrayjit_gccjit>: gccjit>\"")

add_subdirectory(core)
add_subdirectory(io)
add_subdirectory(plugins)
add_subdirectory(backends)
add_subdirectory(oracle)
add_subdirectory(language)
add_subdirectory(runtime)
add_subdirectory(api)
add_subdirectory(cli)
add_subdirectory(conformance)
add_subdirectory(compiler/elementwise)
add_subdirectory(compiler)
add_subdirectory(fuzz)
add_subdirectory(examples)
add_subdirectory(gpu)
add_subdirectory(install)
add_subdirectory(mpi)
if(has_asan)
  add_subdirectory(sanitize)
endif()

if(TARGET arrayjit_python)
  add_subdirectory(python)
  add_subdirectory(faults)
  add_subdirectory(abi)
else()
  # Reported as not run. scripts/test sets up a Python, and turns ARRAYJIT_PYTHON on.
  add_test(NAME python COMMAND false)
  set_property(TEST python PROPERTY DISABLED true)
endif()
