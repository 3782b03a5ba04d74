arrayjit_plugin(cc SOURCES gnu_c.cpp plugin.cpp)
