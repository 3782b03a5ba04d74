#include "core/nearest.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/text.hpp"

namespace arrayjit {
namespace {

/// Nobody types a longer name.
constexpr std::size_t longest_suggestion = 256;
/// Among shorter names, one letter is the whole difference between two meanings.
constexpr std::size_t shortest_misspelling = 3;

/// Without its case and separators, which are easy to misremember.
std::string bare_name(std::string_view name) {
  std::string bare = ascii_lower(name);
  std::erase_if(bare, [](char c) { return c == '_' || c == '-'; });
  return bare;
}

/// Whether two names differ by two characters swapped, or by one letter added, dropped or mistyped. Digits and first
/// letters tell names apart, as in `layer2` and `acos`, and are seldom typed wrong.
bool is_one_slip(std::string_view a, std::string_view b) {
  if (a.size() < b.size()) std::swap(a, b);
  const auto same = static_cast<std::size_t>(std::mismatch(b.begin(), b.end(), a.begin()).first - b.begin());
  const std::string_view x = a.substr(same);
  const std::string_view y = b.substr(same);
  if (x.size() == y.size() && x.size() >= 2 && x[0] == y[1] && x[1] == y[0] && x.substr(2) == y.substr(2))
    return a.size() >= shortest_misspelling;
  const auto has_letter = [](std::string_view rest) { return !rest.empty() && (rest[0] < '0' || rest[0] > '9'); };
  if (!has_letter(x)) return false;
  const bool is_plausible = same > 0 && a.size() >= shortest_misspelling;
  if (x.substr(1) == y) return is_plausible || (same > 0 && x[0] == a[same - 1]);
  return is_plausible && has_letter(y) && x.substr(1) == y.substr(1);
}

}  // namespace

std::string did_you_mean(std::string_view name, std::span<const std::string> known) {
  const std::string bare = bare_name(name);
  std::set<std::string_view> alike;
  std::set<std::string_view> slips;
  for (const std::string& candidate : known) {
    if (candidate.size() > longest_suggestion) continue;
    const std::string other = bare_name(candidate);
    if (other == bare) alike.insert(candidate);
    if (is_one_slip(bare, other)) slips.insert(candidate);
  }
  const std::set<std::string_view>& best = alike.empty() ? slips : alike;
  return best.size() == 1 ? "; did you mean " + excerpt(*best.begin(), longest_suggestion) + "?" : "";
}

}  // namespace arrayjit
