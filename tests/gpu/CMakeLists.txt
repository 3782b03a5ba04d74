add_subdirectory(compilers)
add_subdirectory(stand_in)
