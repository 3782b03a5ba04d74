if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  arrayjit_plugin(x86 SOURCES elsewhere.cpp)
  return()
endif()

find_path(XBYAK_INCLUDE_DIR xbyak/xbyak.h REQUIRED)
arrayjit_plugin(x86 SOURCES
  addresses.cpp allocate.cpp arithmetic.cpp assembler.cpp builder.cpp conditions.cpp convert.cpp divide.cpp encode.cpp
  executable.cpp lanes.cpp lifetimes.cpp listing.cpp memory.cpp plugin.cpp register_file.cpp results.cpp select.cpp
  shuffle.cpp value.cpp)
target_include_directories(arrayjit_x86 SYSTEM PRIVATE ${XBYAK_INCLUDE_DIR})
