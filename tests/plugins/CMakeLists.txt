add_library(arrayjit_test_harness STATIC harness.cpp)
target_include_directories(arrayjit_test_harness PUBLIC ..)
target_link_libraries(arrayjit_test_harness PUBLIC arrayjit_backends)

arrayjit_test(plugins SOURCES conformance_test.cpp operations.cpp USES arrayjit_test_harness)

find_program(ARRAYJIT_CLANG clang)
target_compile_definitions(test_plugins PRIVATE CLANG="${ARRAYJIT_CLANG}")
