// Gives each target its seeds, which include past findings, and their beginnings too, as files that were cut short.
// A whole seed must be accepted, or else it would test little; one whose name starts with "refused" must not be.

#include <algorithm>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "properties.hpp"
#include "targets.hpp"

namespace {

/// Of each seed. Every byte of a header is worth cutting at, but a program takes a while to lower.
constexpr std::size_t most_cuts = 16;

bool replay(const char* name, bool (*target)(std::string_view)) {
  int passed = 0;
  int failed = 0;
  for (const auto& seed : std::filesystem::directory_iterator(std::filesystem::path(SEEDS) / name)) {
    std::ifstream file(seed.path(), std::ios::binary);
    const std::string bytes{std::istreambuf_iterator<char>(file), {}};
    try {
      for (std::size_t cut = 0; cut < most_cuts; ++cut) target(bytes.substr(0, bytes.size() * cut / most_cuts));
      const bool is_valid = !seed.path().filename().string().starts_with("refused");
      arrayjit::fuzz::require(target(bytes) == is_valid, is_valid ? "the seed is accepted" : "the seed is refused");
      ++passed;
    } catch (const std::exception& error) {
      std::printf("%s: %s\n", seed.path().c_str(), error.what());
      ++failed;
    }
  }
  std::printf("%s: %d passed, %d failed\n", name, passed, failed);
  return passed > 0 && failed == 0;
}

}  // namespace

int main() {
  using namespace arrayjit::fuzz;
  const auto results = {replay("language", language), replay("einsum", einsum), replay("npy", npy),
                        replay("safetensors", safetensors), replay("csv", csv)};
  return static_cast<int>(std::count(results.begin(), results.end(), false));
}
