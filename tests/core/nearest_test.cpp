#include "core/nearest.hpp"

#include <doctest/doctest.h>

#include <vector>

namespace arrayjit {
namespace {

TEST_CASE("a name is offered for one slip of the fingers, in any case") {
  const std::vector<std::string> known{"weights", "max_size", "N", "x86"};
  for (const char* slip : {"wieghts", "ewights", "weight", "weightss", "weighta", "Weihgts"})
    CHECK(did_you_mean(slip, known) == "; did you mean 'weights'?");
  CHECK(did_you_mean("maxSize", known) == "; did you mean 'max_size'?");
  for (const char* slip : {"x68", "8x6"}) CHECK(did_you_mean(slip, known) == "; did you mean 'x86'?");
  CHECK(did_you_mean("n", known) == "; did you mean 'N'?");
  CHECK(did_you_mean("NN", known) == "; did you mean 'N'?");
}

TEST_CASE("no name is offered for one that may well mean something else") {
  const std::vector<std::string> known{"cos", "max_size", "layer1", "tcc", "dx", "train_x", "train_y"};
  for (const char* other : {"acos", "min_size", "layer2", "layer", "gcc", "dy", "d", "train_z", "zzz", ""}) {
    CAPTURE(other);
    CHECK(did_you_mean(other, known).empty());
  }
}

TEST_CASE("a suggestion is short and printable, whatever a file calls its arrays") {
  CHECK(did_you_mean("ab", std::vector<std::string>{"ab\x1B"}) == "; did you mean 'ab '?");
  CHECK(did_you_mean("a", std::vector{std::string(1000, 'a')}).empty());
}

}  // namespace
}  // namespace arrayjit
