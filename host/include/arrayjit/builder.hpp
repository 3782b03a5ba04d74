#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "arrayjit/dtype.hpp"
#include "arrayjit/export.hpp"

/// Programs made of C++ expressions in place of text. Every part means what it does in the language.
namespace arrayjit::build {
namespace detail {
struct Access;
struct Draft;
struct Node;
}  // namespace detail

/// A formula. A handle to something immutable, so copies are cheap and any thread may use them.
class ARRAYJIT_API Expr {
public:
  /// A constant, which takes the type of what it meets. A whole number too large for an i64 is a u64.
  template <typename T>
    requires std::is_arithmetic_v<T> && (sizeof(T) <= 8)
  Expr(T number) : Expr(constant(static_cast<Widest<T>>(number))) {}
  template <std::floating_point T>
    requires(sizeof(T) <= 8)
  Expr(std::complex<T> number) : Expr(constant(std::complex<double>(number))) {}

  // With no moves, there is no empty state.
  Expr(const Expr&) = default;
  Expr& operator=(const Expr&) & = default;

private:
  friend detail::Access;

  template <typename T>
  using Whole = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
  template <typename T>
  using Widest =
      std::conditional_t<std::same_as<T, bool>, bool, std::conditional_t<std::integral<T>, Whole<T>, double>>;

  explicit Expr(std::shared_ptr<const detail::Node> node) : node_(std::move(node)) {}

  static Expr constant(bool value);
  static Expr constant(std::int64_t value);
  static Expr constant(std::uint64_t value);
  static Expr constant(double value);
  static Expr constant(std::complex<double> value);

  std::shared_ptr<const detail::Node> node_;
};

/// A formula that may be the extent of an axis: whole numbers and named sizes, under `+`, `-`, `*`, `floor_div` and
/// `pow`.
class Size : public Expr {
public:
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Size(T number) : Expr(number) {}

private:
  friend detail::Access;
  explicit Size(const Expr& formula) : Expr(formula) {}
};

/// Counts in each assignment, reduction or loop that introduces it. Only its copies are the same index: the name is for
/// messages.
class ARRAYJIT_API Index : public Expr {
public:
  /// Its range is that of the axes that it subscripts.
  explicit Index(std::string name);
  /// It stays below `limit`.
  explicit Index(std::string name, const Expr& limit);
  /// It counts from `start`, and not from 0.
  explicit Index(std::string name, const Expr& start, const Expr& limit);
};

/// An array with its subscripts.
class Element : public Expr {
public:
  Element(const Element&) = default;
  Element& operator=(const Element&) & = default;

private:
  friend detail::Access;
  explicit Element(const Expr& element) : Expr(element) {}
};

/// An element of an array that may be written. Assigning to it adds a statement to the array's program.
class ARRAYJIT_API Target : public Element {
public:
  Target(const Target&) = default;

  // Only on a temporary, so that `e = e + 1` for some `auto e = y(i)` cannot add a statement by accident.
  // NOLINTBEGIN(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment)
  void operator=(const Expr& value) && { assign("", value); }
  void operator=(const Target& value) && { assign("", value); }
  // NOLINTEND(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment)
  void operator+=(const Expr& value) && { assign("+", value); }
  void operator-=(const Expr& value) && { assign("-", value); }
  void operator*=(const Expr& value) && { assign("*", value); }
  void operator/=(const Expr& value) && { assign("/", value); }
  void operator&=(const Expr& value) && { assign("&", value); }
  void operator|=(const Expr& value) && { assign("|", value); }
  void operator^=(const Expr& value) && { assign("^", value); }
  void operator<<=(const Expr& value) && { assign("<<", value); }
  void operator>>=(const Expr& value) && { assign(">>", value); }
  /// The language's `max=` and `min=`.
  void assign_max(const Expr& value) && { assign("max", value); }
  void assign_min(const Expr& value) && { assign("min", value); }

private:
  friend detail::Access;
  Target(const Element& element, std::shared_ptr<detail::Draft> draft) : Element(element), draft_(std::move(draft)) {}

  void assign(std::string_view update, const Expr& value) const;

  std::shared_ptr<detail::Draft> draft_;
};

/// An array of a program, for reading. A scalar takes no subscripts: `total()`.
class ARRAYJIT_API Operand {
public:
  Element operator()(const std::convertible_to<Expr> auto&... subscripts) const { return at({subscripts...}); }
  /// For a rank that is known only at run time.
  Element at(const std::vector<Expr>& subscripts) const;

private:
  friend detail::Access;
  explicit Operand(const Expr& array) : array_(array) {}

  Expr array_;
};

/// An array of a program, for reading and writing.
class ARRAYJIT_API Variable : public Operand {
public:
  Target operator()(const std::convertible_to<Expr> auto&... subscripts) const { return at({subscripts...}); }
  Target at(const std::vector<Expr>& subscripts) const;

private:
  friend detail::Access;
  Variable(const Operand& array, std::shared_ptr<detail::Draft> draft) : Operand(array), draft_(std::move(draft)) {}

  std::shared_ptr<detail::Draft> draft_;
};

/// A program in the making, for `jit`. A handle: copies share it. One thread at a time may add to it.
///
/// A name is any string. Calls use the names of inputs, results, sizes and run-time indices, so these must all differ.
class ARRAYJIT_API Program {
public:
  Program();
  Program(const Program&) = default;
  Program& operator=(const Program&) = default;

  // Without a type, an input takes its type and shape from the data, and any other array from its first assignment.
  Operand in(std::string name);
  Operand in(std::string name, DType type, const std::vector<Size>& shape = {});
  Variable out(std::string name);
  Variable out(std::string name, DType type, const std::vector<Size>& shape = {});
  Variable inout(std::string name);
  Variable inout(std::string name, DType type, const std::vector<Size>& shape = {});
  Variable tmp(std::string name);
  Variable tmp(std::string name, DType type, const std::vector<Size>& shape = {});

  /// A scalar input. Its default is a formula of numbers and sizes.
  Expr scalar(std::string name, DType type, const std::optional<Expr>& by_default = {});
  Size size(std::string name, const std::optional<Size>& by_default = {});
  /// An integer that is given at each run, from 0 to below `limit`.
  Expr run_index(std::string name, const Size& limit);

  /// Starts a routine, which takes the assignments that follow.
  void routine(std::string name);

  // The language's `for`, `while` and `if`. Each calls its bodies once, now, and takes the statements that they add.
  // If one throws, it adds nothing.
  /// `counter` has a limit.
  void loop(const Index& counter, const std::function<void()>& body);
  void loop_reversed(const Index& counter, const std::function<void()>& body);
  void loop_while(const Expr& condition, const std::function<void()>& body);
  void branch(const Expr& condition, const std::function<void()>& body, const std::function<void()>& otherwise = {});

  /// The lines that errors point into. For people to read: its form may change, and it need not parse.
  std::string text() const;

private:
  friend detail::Access;

  std::shared_ptr<detail::Draft> draft_;
};

/// Applies the function, operator or cast that the language spells as `name`.
ARRAYJIT_API Expr call(std::string_view name, const std::vector<Expr>& arguments);

ARRAYJIT_API Size operator+(const Size& a, const Size& b);
ARRAYJIT_API Size operator-(const Size& a, const Size& b);
ARRAYJIT_API Size operator*(const Size& a, const Size& b);
ARRAYJIT_API Size floor_div(const Size& a, const Size& b);
ARRAYJIT_API Size pow(const Size& a, const Size& b);

inline Expr operator+(const Expr& x) { return call("+", {x}); }
inline Expr operator-(const Expr& x) { return call("-", {x}); }
inline Expr operator!(const Expr& x) { return call("not", {x}); }
inline Expr operator~(const Expr& x) { return call("~", {x}); }
inline Expr operator+(const Expr& a, const Expr& b) { return call("+", {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return call("-", {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return call("*", {a, b}); }
/// Gives a float, even of integers: see `floor_div`.
inline Expr operator/(const Expr& a, const Expr& b) { return call("/", {a, b}); }
/// Has the sign of `b`.
inline Expr operator%(const Expr& a, const Expr& b) { return call("%", {a, b}); }
inline Expr operator&(const Expr& a, const Expr& b) { return call("&", {a, b}); }
inline Expr operator|(const Expr& a, const Expr& b) { return call("|", {a, b}); }
inline Expr operator^(const Expr& a, const Expr& b) { return call("^", {a, b}); }
inline Expr operator<<(const Expr& a, const Expr& b) { return call("<<", {a, b}); }
inline Expr operator>>(const Expr& a, const Expr& b) { return call(">>", {a, b}); }
inline Expr operator<(const Expr& a, const Expr& b) { return call("<", {a, b}); }
inline Expr operator<=(const Expr& a, const Expr& b) { return call("<=", {a, b}); }
inline Expr operator>(const Expr& a, const Expr& b) { return call(">", {a, b}); }
inline Expr operator>=(const Expr& a, const Expr& b) { return call(">=", {a, b}); }
inline Expr operator==(const Expr& a, const Expr& b) { return call("==", {a, b}); }
inline Expr operator!=(const Expr& a, const Expr& b) { return call("!=", {a, b}); }
inline Expr operator&&(const Expr& a, const Expr& b) { return call("and", {a, b}); }
inline Expr operator||(const Expr& a, const Expr& b) { return call("or", {a, b}); }
inline Expr floor_div(const Expr& a, const Expr& b) { return call("//", {a, b}); }
inline Expr pow(const Expr& base, const Expr& exponent) { return call("**", {base, exponent}); }

inline Expr abs(const Expr& x) { return call("abs", {x}); }
inline Expr sign(const Expr& x) { return call("sign", {x}); }
inline Expr sqrt(const Expr& x) { return call("sqrt", {x}); }
inline Expr rsqrt(const Expr& x) { return call("rsqrt", {x}); }
inline Expr exp(const Expr& x) { return call("exp", {x}); }
inline Expr exp2(const Expr& x) { return call("exp2", {x}); }
inline Expr expm1(const Expr& x) { return call("expm1", {x}); }
inline Expr log(const Expr& x) { return call("log", {x}); }
inline Expr log2(const Expr& x) { return call("log2", {x}); }
inline Expr log1p(const Expr& x) { return call("log1p", {x}); }
inline Expr sin(const Expr& x) { return call("sin", {x}); }
inline Expr cos(const Expr& x) { return call("cos", {x}); }
inline Expr tan(const Expr& x) { return call("tan", {x}); }
inline Expr tanh(const Expr& x) { return call("tanh", {x}); }
inline Expr erf(const Expr& x) { return call("erf", {x}); }
inline Expr sigmoid(const Expr& x) { return call("sigmoid", {x}); }
inline Expr asin(const Expr& x) { return call("asin", {x}); }
inline Expr acos(const Expr& x) { return call("acos", {x}); }
inline Expr atan(const Expr& x) { return call("atan", {x}); }
inline Expr sinh(const Expr& x) { return call("sinh", {x}); }
inline Expr cosh(const Expr& x) { return call("cosh", {x}); }
inline Expr asinh(const Expr& x) { return call("asinh", {x}); }
inline Expr acosh(const Expr& x) { return call("acosh", {x}); }
inline Expr atanh(const Expr& x) { return call("atanh", {x}); }
inline Expr log10(const Expr& x) { return call("log10", {x}); }
inline Expr cbrt(const Expr& x) { return call("cbrt", {x}); }
inline Expr erfc(const Expr& x) { return call("erfc", {x}); }
inline Expr lgamma(const Expr& x) { return call("lgamma", {x}); }
inline Expr softplus(const Expr& x) { return call("softplus", {x}); }
inline Expr floor(const Expr& x) { return call("floor", {x}); }
inline Expr ceil(const Expr& x) { return call("ceil", {x}); }
inline Expr round(const Expr& x) { return call("round", {x}); }
inline Expr trunc(const Expr& x) { return call("trunc", {x}); }
inline Expr isnan(const Expr& x) { return call("isnan", {x}); }
inline Expr isinf(const Expr& x) { return call("isinf", {x}); }
inline Expr isfinite(const Expr& x) { return call("isfinite", {x}); }
inline Expr popcount(const Expr& x) { return call("popcount", {x}); }
inline Expr real(const Expr& x) { return call("real", {x}); }
inline Expr imag(const Expr& x) { return call("imag", {x}); }
inline Expr conj(const Expr& x) { return call("conj", {x}); }
inline Expr angle(const Expr& x) { return call("angle", {x}); }
inline Expr relu(const Expr& x) { return call("relu", {x}); }
inline Expr atan2(const Expr& y, const Expr& x) { return call("atan2", {y, x}); }
inline Expr hypot(const Expr& a, const Expr& b) { return call("hypot", {a, b}); }
inline Expr logaddexp(const Expr& a, const Expr& b) { return call("logaddexp", {a, b}); }
inline Expr copysign(const Expr& a, const Expr& b) { return call("copysign", {a, b}); }
inline Expr complex(const Expr& a, const Expr& b) { return call("complex", {a, b}); }
inline Expr max(const Expr& a, const Expr& b) { return call("max", {a, b}); }
inline Expr min(const Expr& a, const Expr& b) { return call("min", {a, b}); }
inline Expr fma(const Expr& a, const Expr& b, const Expr& c) { return call("fma", {a, b, c}); }
inline Expr clamp(const Expr& x, const Expr& low, const Expr& high) { return call("clamp", {x, low, high}); }
inline Expr where(const Expr& condition, const Expr& a, const Expr& b) { return call("where", {condition, a, b}); }
inline Expr uniform(const Expr& key, const Expr& counter) { return call("uniform", {key, counter}); }
inline Expr normal(const Expr& key, const Expr& counter) { return call("normal", {key, counter}); }
inline Expr pad(const Element& element, const Expr& other) { return call("pad", {element, other}); }
inline Expr merged(const Element& element) { return call("merged", {element}); }
inline Expr grad(const Expr& loss, const Expr& element) { return call("grad", {loss, element}); }
inline Expr cast(DType type, const Expr& x) { return call(name_of(type), {x}); }

/// The indices of a reduction, outermost first: `k`, `{i, j}` or a vector.
class Indices {
public:
  Indices(const Index& index) : all_{index} {}
  Indices(std::initializer_list<Index> indices) : all_(indices) {}
  Indices(std::vector<Index> indices) : all_(std::move(indices)) {}

private:
  friend detail::Access;

  std::vector<Index> all_;
};

/// Applies the reduction that the language spells as `name`.
ARRAYJIT_API Expr reduction(std::string_view name, const Indices& over, const Expr& body);

inline Expr sum(const Indices& over, const Expr& body) { return reduction("sum", over, body); }
inline Expr prod(const Indices& over, const Expr& body) { return reduction("prod", over, body); }
inline Expr mean(const Indices& over, const Expr& body) { return reduction("mean", over, body); }
inline Expr var(const Indices& over, const Expr& body) { return reduction("var", over, body); }
inline Expr logsumexp(const Indices& over, const Expr& body) { return reduction("logsumexp", over, body); }
inline Expr any(const Indices& over, const Expr& body) { return reduction("any", over, body); }
inline Expr all(const Indices& over, const Expr& body) { return reduction("all", over, body); }
inline Expr max_over(const Indices& over, const Expr& body) { return reduction("max", over, body); }
inline Expr min_over(const Indices& over, const Expr& body) { return reduction("min", over, body); }
inline Expr argmax(const Index& over, const Expr& body) { return reduction("argmax", over, body); }
inline Expr argmin(const Index& over, const Expr& body) { return reduction("argmin", over, body); }

/// The value of `body` that has `rank` in ascending order, counted from 0.
ARRAYJIT_API Expr sort(const Index& over, const Expr& body, const Expr& rank);
/// The value of `over` that gives it.
ARRAYJIT_API Expr argsort(const Index& over, const Expr& body, const Expr& rank);

}  // namespace arrayjit::build
