arrayjit_test(io
  SOURCES archive_test.cpp file_test.cpp npy_test.cpp table_test.cpp
  USES arrayjit_io)
