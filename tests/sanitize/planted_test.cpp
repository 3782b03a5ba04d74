// Each of these is meant to end the process, with a sanitizer's report.

#include <doctest/doctest.h>

#include "core/memory.hpp"
#include "plugins/harness.hpp"

namespace arrayjit::testing {
namespace {

void store_at_byte(std::size_t offset) {
  const std::shared_ptr<void> block = allocate_zeroed(8);
  launch(Machine("cc").load(storing(1)), 0, {static_cast<char*>(block.get()) + offset});
}

TEST_CASE("planted overrun of an array by a kernel") { store_at_byte(8); }

TEST_CASE("planted misalignment in a kernel") { store_at_byte(1); }

}  // namespace
}  // namespace arrayjit::testing
