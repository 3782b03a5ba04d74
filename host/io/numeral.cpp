#include "io/numeral.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <limits>
#include <utility>

#include "core/convert.hpp"
#include "core/text.hpp"
#include "core/types.hpp"

namespace arrayjit {
namespace {

constexpr std::string_view unicode_minus = "\u2212";

/// What people and spreadsheets put between thousands. The last four are a typeset apostrophe, two no-break spaces, and
/// the no-break space of Latin-1.
constexpr std::array<std::string_view, 8> group_marks{",", ".", "'", " ", "\u2019", "\u00A0", "\u202F", "\xA0"};

constexpr std::array<std::pair<std::string_view, std::string_view>, 6> numeral_words{
    {{"nan", "nan"}, {"inf", "inf"}, {"infinity", "inf"}, {"\u221E", "inf"}, {"true", "1"}, {"false", "0"}}};

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  return std::exchange(text, text.substr(count)).substr(0, count);
}

std::string_view take_sign(std::string_view& text) {
  if (take_prefix(text, "-") || take_prefix(text, unicode_minus)) return "-";
  take_prefix(text, "+");
  return "";
}

/// Stops before a group that has not three digits, or whose mark differs from the others'.
std::string take_whole_part(std::string_view& text, char decimal_mark) {
  std::string digits(take_digits(text));
  if (text.empty() || text[0] == decimal_mark || digits.empty() || digits.size() > 3 || digits[0] == '0') return digits;
  const auto* const mark =
      std::find_if(group_marks.begin(), group_marks.end(), [&](auto known) { return text.starts_with(known); });
  for (std::string_view rest = text; mark != group_marks.end() && take_prefix(rest, *mark); text = rest) {
    const std::string_view group = take_digits(rest);
    if (group.size() != 3) break;
    digits += group;
  }
  return digits;
}

template <typename Number>
std::optional<Number> parse_all(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// A finite magnitude, exactly: `digits` times ten to the `exponent`. No digit at either end is a zero.
struct Decimal {
  std::string digits;
  std::int64_t exponent = 0;

  std::int64_t whole_digits() const { return std::ssize(digits) + exponent; }
};

std::optional<Decimal> exact_magnitude(std::string_view plain) {
  take_sign(plain);
  Decimal value{std::string(take_digits(plain))};
  const std::string_view fraction = take_prefix(plain, ".") ? take_digits(plain) : "";
  value.digits += fraction;
  if (value.digits.empty()) return std::nullopt;
  if (take_prefix(plain, "e")) {
    // An exponent too long for an int is as far out of every type's range as the longest that fits.
    using Limits = std::numeric_limits<int>;
    value.exponent = parse_all<int>(plain).value_or(plain.starts_with('-') ? Limits::min() : Limits::max());
  }
  value.exponent -= std::ssize(fraction);
  value.digits.erase(0, value.digits.find_first_not_of('0'));
  if (value.digits.empty()) return Decimal{};
  for (; value.digits.back() == '0'; ++value.exponent) value.digits.pop_back();
  return value;
}

template <typename Wide>
bool store_if_any(std::optional<Wide> value, DType type, void* element) {
  return value && store_converted<Wide>({&*value, 1}, type, element) == 1;
}

/// Never by way of a double, which would round 64-bit integers and hide small fractions.
bool store_whole(std::string_view plain, DType type, void* element) {
  const std::optional<Decimal> value = exact_magnitude(plain);
  constexpr int most_digits = std::numeric_limits<std::uint64_t>::digits10 + 1;
  if (!value || value->exponent < 0 || value->whole_digits() > most_digits) return false;
  const std::string whole = '0' + value->digits + std::string(static_cast<std::size_t>(value->exponent), '0');
  if (plain.starts_with('-')) return store_if_any(parse_all<std::int64_t>('-' + whole), type, element);
  return store_if_any(parse_all<std::uint64_t>(whole), type, element);
}

template <typename Float>
std::optional<double> nearest_float(std::string_view plain) {
  if (const std::optional<Float> value = parse_all<Float>(plain)) return *value;
  // from_chars refuses underflow and overflow alike, but only overflow is more than rounding.
  const std::optional<Decimal> magnitude = exact_magnitude(plain);
  if (!magnitude || magnitude->whole_digits() > 0) return std::nullopt;
  return plain.starts_with('-') ? -0.0 : 0.0;
}

std::optional<std::string> plain_real(std::string_view text, char decimal_mark) {
  std::string plain(take_sign(text));
  const std::string whole = take_whole_part(text, decimal_mark);
  const bool has_mark = take_prefix(text, {&decimal_mark, 1});
  const std::string_view fraction = take_digits(text);
  // "5." and ".5" are numbers, but a comma with nothing on one side is a separator.
  if (has_mark && decimal_mark == ',' && (whole.empty() || fraction.empty())) return std::nullopt;
  if (whole.empty() && fraction.empty()) {
    const std::string lower = ascii_lower(text);
    for (const auto& [word, value] : numeral_words) {
      if (!has_mark && lower == word) return plain.append(value);
    }
    return std::nullopt;
  }
  plain += whole;
  if (!fraction.empty()) plain.append(".").append(fraction);
  if (take_prefix(text, "e") || take_prefix(text, "E")) {
    plain.append("e").append(take_sign(text));
    const std::string_view exponent = take_digits(text);
    if (exponent.empty()) return std::nullopt;
    plain += exponent;
  }
  if (!text.empty()) return std::nullopt;
  return plain;
}

/// Where the sign of the imaginary part is, or zero if there is no real part before it.
std::size_t start_of_imaginary(std::string_view text) {
  for (std::size_t at = text.size(); at-- > 1;) {
    const bool is_sign = text[at] == '+' || text[at] == '-' || text.substr(at).starts_with(unicode_minus);
    if (is_sign && text[at - 1] != 'e' && text[at - 1] != 'E') return at;
  }
  return 0;
}

std::string_view without_parentheses(std::string_view text) {
  return text.starts_with('(') && text.ends_with(')') ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

bool ends_as_complex(std::string_view text) {
  text = without_parentheses(text);
  if (text.size() < 2) return false;
  const char before = text[text.size() - 2];
  return text.ends_with('j') || text.ends_with('J') || (text.ends_with('i') && before >= '0' && before <= '9');
}

std::optional<std::string> plain_numeral(std::string_view text, char decimal_mark) {
  if (!ends_as_complex(text)) return plain_real(text, decimal_mark);
  text = without_parentheses(text);
  text.remove_suffix(1);
  const std::size_t split = start_of_imaginary(text);
  const std::optional<std::string> real = split == 0 ? "0" : plain_real(text.substr(0, split), decimal_mark);
  const std::optional<std::string> imaginary = plain_real(text.substr(split), decimal_mark);
  if (!real || !imaginary) return std::nullopt;
  return *real + (imaginary->starts_with('-') ? "" : "+") + *imaginary + 'j';
}

bool is_numeral(std::string_view text) { return plain_numeral(text, '.') || plain_numeral(text, ','); }

bool is_integer_beyond_f64(std::string_view plain) {
  using Limits = std::numeric_limits<double>;
  if (plain.size() <= Limits::digits10) return false;
  take_sign(plain);
  const std::uint64_t magnitude = parse_all<std::uint64_t>(plain).value_or(0);
  return magnitude != 0 && (magnitude >> std::countr_zero(magnitude)) >> Limits::digits != 0;
}

bool store_numeral(std::string_view plain, DType type, void* element) {
  const DType part = part_type(type);
  if (plain.ends_with('j')) {
    plain.remove_suffix(1);
    std::string_view imaginary = plain.substr(start_of_imaginary(plain));
    plain.remove_suffix(imaginary.size());
    take_prefix(imaginary, "+");
    if (!is_complex(type) || !store_numeral(imaginary, part, static_cast<std::byte*>(element) + size_of(part)))
      return false;
  }
  if (!is_float(part)) return store_whole(plain, part, element);
  return store_if_any(part == DType::f32 ? nearest_float<float>(plain) : nearest_float<double>(plain), part, element);
}

}  // namespace arrayjit
