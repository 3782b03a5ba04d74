arrayjit_part(api
  SOURCES backend.cpp batch.cpp binding.cpp c_api.cpp copied_array.cpp custom.cpp einsum.cpp exchange.cpp function.cpp
    streams.cpp
  USES arrayjit_io arrayjit_runtime ${XXHASH_LIBRARY})
target_include_directories(arrayjit_api SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
