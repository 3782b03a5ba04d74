# Only the header is needed here: the library is opened at run time. Debian keeps it among gcc's own headers.
execute_process(COMMAND gcc -print-file-name=include OUTPUT_VARIABLE gcc_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
find_path(GCCJIT_INCLUDE_DIR libgccjit.h HINTS ${gcc_headers})
if(EXISTS ${GCCJIT_INCLUDE_DIR}/libgccjit.h)
  file(STRINGS ${GCCJIT_INCLUDE_DIR}/libgccjit.h has_bitcast REGEX gcc_jit_context_new_bitcast)
endif()
if(NOT has_bitcast)
  message(NOTICE "arrayjit: leaving out the gccjit plugin, which needs libgccjit.h from gcc 12 or later")
  return()
endif()

arrayjit_plugin(gccjit SOURCES plugin.cpp)
arrayjit_helper(gccjit arrayjit-gccjit SOURCES avx2.cpp emitter.cpp gccjit_main.cpp operations.cpp walk.cpp)
# Searched last, so that gcc's other headers do not hide another compiler's.
target_compile_options(arrayjit-gccjit PRIVATE -idirafter${GCCJIT_INCLUDE_DIR})
