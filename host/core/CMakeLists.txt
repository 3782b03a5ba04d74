find_package(Threads REQUIRED)

arrayjit_part(core
  SOURCES
    array.cpp convert.cpp copy.cpp fork.cpp interruption.cpp layout.cpp machine.cpp memory.cpp narrow.cpp nearest.cpp
    stack.cpp text.cpp types.cpp
  USES Threads::Threads)

find_package(Boost CONFIG REQUIRED)
target_link_libraries(arrayjit_core PRIVATE Boost::headers)
