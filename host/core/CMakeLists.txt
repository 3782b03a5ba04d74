arrayjit_part(core SOURCES nearest.cpp types.cpp)
