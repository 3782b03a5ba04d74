add_subdirectory(compilers)
