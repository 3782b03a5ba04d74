arrayjit_test(core
  SOURCES array_test.cpp convert_test.cpp nearest_test.cpp text_test.cpp
  USES arrayjit_core)
