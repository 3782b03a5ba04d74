#include "core/nearest.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "core/text.hpp"

namespace arrayjit {
namespace {

/// Nobody types a longer name, and comparing two takes the product of their lengths.
constexpr std::size_t longest_suggestion = 256;

/// Levenshtein distance.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j] ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({replaced, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view name, std::span<const std::string> known) {
  const std::string* nearest = nullptr;
  std::size_t least = 0;
  for (const std::string& candidate : known) {
    if (std::max(name.size(), candidate.size()) > longest_suggestion) continue;
    const std::size_t distance = edit_distance(ascii_lower(name), ascii_lower(candidate));
    const bool shares_something = distance < std::max(name.size(), candidate.size());
    if (shares_something && (nearest == nullptr || distance < least)) {
      nearest = &candidate;
      least = distance;
    }
  }
  return nearest == nullptr ? "" : "; did you mean " + excerpt(*nearest, longest_suggestion) + "?";
}

}  // namespace arrayjit
