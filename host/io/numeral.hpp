#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "arrayjit/dtype.hpp"

namespace arrayjit {

/// A number respelt as C spells it: "-1.234,5" with the decimal mark ',' gives "-1234.5". Takes signs, exponents,
/// digits in groups of three, and nan, inf, true and false in any case. A complex one, as in "(1+2j)", "2j" or
/// "1-2i", gets both parts and a "j". Nothing, if `text` is not such a number.
std::optional<std::string> plain_numeral(std::string_view text, char decimal_mark);

/// Whether `text` is a number with either decimal mark.
bool is_numeral(std::string_view text);

/// Whether a number is complex, going by its last characters alone.
bool ends_as_complex(std::string_view text);

/// Whether a plain numeral is an integer that i64 or u64 would hold, but f64 would round.
bool is_integer_beyond_f64(std::string_view plain);

/// Stores a plain numeral as one element, which is zero so far. False if `type` would lose more of it than float
/// rounding does.
bool store_numeral(std::string_view plain, DType type, void* element);

}  // namespace arrayjit
