#include "api/recent.hpp"

#include <doctest/doctest.h>

namespace arrayjit::runtime {
namespace {

TEST_CASE("a cache drops the value that has gone unused longest, which lives on while it is held") {
  Recent<const std::string> cache(2);
  std::string made;
  const auto get = [&](const std::string& key) {
    return cache.get(key, [&] {
      made += key;
      return std::make_shared<const std::string>(key);
    });
  };
  get("a");
  std::shared_ptr<const std::string> held = get("b");
  get("a");
  get("c");
  CHECK(held.use_count() == 1);
  CHECK(*get("a") == "a");
  CHECK(*get("b") == *held);
  CHECK(made == "abcb");
}

}  // namespace
}  // namespace arrayjit::runtime
