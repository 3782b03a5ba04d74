find_path(TCC_INCLUDE_DIR libtcc.h REQUIRED)
find_library(TCC_LIBRARY tcc PATH_SUFFIXES tcc REQUIRED)

arrayjit_plugin(tcc SOURCES plugin.cpp USES ${TCC_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(arrayjit_tcc SYSTEM PRIVATE ${TCC_INCLUDE_DIR})

# Debian's libtcc.a is not position-independent: it expects the C library's variables to lie in its own binary.
# Where that keeps it out of a shared library, the linker points it at copies of them.
include(CheckCSourceCompiles)
include(CMakePushCheckState)
cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_FLAGS -fPIC)
set(CMAKE_REQUIRED_LINK_OPTIONS -shared LINKER:-z,text,--exclude-libs,ALL)
set(CMAKE_REQUIRED_LIBRARIES ${TCC_LIBRARY})
check_c_source_compiles("void* tcc_new(void); int main(void) { return !tcc_new(); }" TCC_IS_POSITION_INDEPENDENT)
cmake_pop_check_state()

target_link_options(arrayjit_tcc PRIVATE LINKER:-z,text,--exclude-libs,ALL)
if(NOT TCC_IS_POSITION_INDEPENDENT)
  target_sources(arrayjit_tcc PRIVATE libc_variables.c)
  target_link_options(arrayjit_tcc PRIVATE LINKER:--wrap=stdout,--wrap=stderr,--wrap=environ)
endif()
