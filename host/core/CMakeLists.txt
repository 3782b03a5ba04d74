find_package(Threads REQUIRED)

arrayjit_part(core
  SOURCES
    array.cpp convert.cpp copy.cpp fork.cpp interruption.cpp layout.cpp machine.cpp memory.cpp narrow.cpp nearest.cpp
    stack.cpp text.cpp types.cpp
  USES Threads::Threads)
