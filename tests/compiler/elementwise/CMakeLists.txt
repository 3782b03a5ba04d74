arrayjit_test(elementwise
  SOURCES arithmetic_test.cpp cast_test.cpp harness.cpp math_test.cpp random_test.cpp
  USES arrayjit_backends arrayjit_oracle)
add_dependencies(test_elementwise arrayjit_plugins)
