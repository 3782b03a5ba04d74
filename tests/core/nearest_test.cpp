#include "core/nearest.hpp"

#include <doctest/doctest.h>

#include <vector>

namespace arrayjit {
namespace {

TEST_CASE("the nearest name is offered, in any case, unless it has nothing in common") {
  const std::vector<std::string> known{"weights", "bias", "N"};
  CHECK(did_you_mean("wieghts", known) == "; did you mean 'weights'?");
  CHECK(did_you_mean("n", known) == "; did you mean 'N'?");
  CHECK(did_you_mean("zzz", known).empty());
}

TEST_CASE("a suggestion is short and printable, whatever a file calls its arrays") {
  CHECK(did_you_mean("ab", std::vector<std::string>{"ab\x1B"}) == "; did you mean 'ab '?");
  CHECK(did_you_mean("a", std::vector{std::string(1000, 'a')}).empty());
}

}  // namespace
}  // namespace arrayjit
