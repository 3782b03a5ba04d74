arrayjit_part(language
  SOURCES affine.cpp expr.cpp interval.cpp program.cpp source.cpp
  USES arrayjit_core)
