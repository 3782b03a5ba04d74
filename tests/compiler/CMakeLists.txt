arrayjit_test(compiler
  SOURCES execute.cpp generator.cpp gpu_test.cpp plan_test.cpp random_test.cpp scalar_instruction.cpp schedule_test.cpp
    simulator.cpp
  USES arrayjit_compiler arrayjit_oracle arrayjit_test_harness)
target_compile_definitions(test_compiler PRIVATE ${has_gccjit})

arrayjit_test(large SOURCES large_test.cpp USES arrayjit)
set_property(TEST large PROPERTY LABELS slow)
