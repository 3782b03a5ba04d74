arrayjit_part(api
  SOURCES backend.cpp batch.cpp binding.cpp custom.cpp einsum.cpp function.cpp streams.cpp
  USES arrayjit_io arrayjit_runtime)
