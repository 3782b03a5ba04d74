arrayjit_test(compiler
  SOURCES execute.cpp generator.cpp plan_test.cpp random_test.cpp schedule_test.cpp
  USES arrayjit_compiler arrayjit_oracle arrayjit_test_harness)
