# Run as a wheel is installed into: copies in the libraries that `library` needs and a user's machine may lack.
# What libzip needs in turn (zlib, bzip2, OpenSSL) is left to the system, where Python's own modules get it too.
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${library} RESOLVED_DEPENDENCIES_VAR needed
  PRE_INCLUDE_REGEXES "^lib(fmt|xxhash|yaml-cpp|zip)\\." PRE_EXCLUDE_REGEXES ".")
file(MAKE_DIRECTORY ${CMAKE_INSTALL_PREFIX}/lib)
foreach(path IN LISTS needed)
  cmake_path(GET path FILENAME name)
  file(COPY_FILE ${path} ${CMAKE_INSTALL_PREFIX}/lib/${name})  # Follows links, which a wheel cannot hold.
endforeach()
