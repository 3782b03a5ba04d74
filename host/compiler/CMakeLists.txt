arrayjit_part(compiler
  SOURCES
    elementwise/arithmetic.cpp elementwise/cast.cpp elementwise/elementwise.cpp elementwise/exponent.cpp
    elementwise/exponential.cpp elementwise/floats.cpp elementwise/logarithm.cpp elementwise/power.cpp
    elementwise/random.cpp elementwise/trigonometry.cpp
    ir/builder.cpp ir/value.cpp
  USES arrayjit_language arrayjit_plugin_api)
