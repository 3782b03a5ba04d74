arrayjit_plugin(cc
  SOURCES architecture.cpp gnu_c.cpp library.cpp plugin.cpp system.cpp
  USES ${CMAKE_DL_LIBS})
