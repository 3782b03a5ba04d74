add_library(arrayjit_oracle STATIC accumulator.cpp bounds.cpp complex.cpp
  operations.cpp oracle.cpp ranking.cpp recorder.cpp scalar.cpp slopes.cpp tape.cpp threefry.cpp)
target_include_directories(arrayjit_oracle PUBLIC ..)
target_link_libraries(arrayjit_oracle PUBLIC arrayjit_language)
# Tests put millions of operations through it, in debug builds too.
target_compile_options(arrayjit_oracle PRIVATE -O1)
# It recurses as deep as an expression, and under AddressSanitizer a frame holds the locals of all that is inlined.
target_compile_options(arrayjit_oracle PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-inline-functions-called-once>)
