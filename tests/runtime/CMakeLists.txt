arrayjit_test(runtime
  SOURCES backend_test.cpp machine_test.cpp routine_test.cpp thread_pool_test.cpp
  USES arrayjit_api)
add_dependencies(test_runtime arrayjit_plugins)
