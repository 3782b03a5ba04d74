// What libFuzzer calls. It is compiled once for each TARGET.

#include <cstddef>
#include <cstdint>

#include "targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  arrayjit::fuzz::TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}
