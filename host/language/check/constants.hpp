#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "language/ir/expr.hpp"
#include "language/syntax/syntax.hpp"

namespace arrayjit::language {

__extension__ using Int128 = __int128;

/// An integer constant that has left i64.
struct LargeInteger {
  double real;
  std::optional<Int128> exact;  ///< While there is room, so that `2 ** 63 - 1` finds its way back.
  Location place;               ///< Of the operation that gave it.

  bool fits_u64() const { return exact && *exact == static_cast<std::uint64_t>(*exact); }
  bool operator==(const LargeInteger& other) const { return real == other.real && exact == other.exact; }
};

/// A number with no type yet: it takes the type of what it meets.
using Constant = std::variant<bool, std::int64_t, double, LargeInteger, std::complex<double>>;

/// Of a complex number, its real part.
double as_real(const Constant& constant);
std::complex<double> as_complex(const Constant& constant);
/// The value of a bool or an integer, if it is known to the last digit.
std::optional<Int128> as_exact(const Constant& constant);

/// For messages.
std::string spelling(const Constant& constant);

/// Whether a finite constant is infinite in the float `type`.
bool overflows(const Constant& constant, DType type);
/// Whether a constant overflows f32, or loses digits to underflow there.
bool needs_f64(const Constant& constant);

/// As in NumPy.
constexpr int most_multiplied_complex_power = 100;

/// Evaluates a selection, logic, a comparison or any function, exactly or in f64. An integer's exponent is not
/// negative. Errors point at `place`.
Constant fold(Op op, std::span<const Constant> operands, const Source& source, Location place);

}  // namespace arrayjit::language
