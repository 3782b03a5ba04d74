#pragma once

#include <array>
#include <initializer_list>

/// The forms that the terms of random programs take. In a form, each of these stands for something random:
///
///     $x  a term             $k  a constant        $i  an index
///     $l  a load             $c  a condition       $j  the innermost index
///     $y  a term of any type $m  a mask            $o  an index outside that
///     $n  an integer term    $T  the type's name   $d  a length along $j, from the data
///     $z  a complex term     $r  a real term, beside a complex one
namespace arrayjit::testing::grammar {

using Forms = std::initializer_list<const char*>;

// clang-format off
inline constexpr Forms arithmetic_forms{
    "($x + $x)", "($x + $x)", "($x - $x)", "($x * $x)", "($x * $l + $x)", "($x - $l * $k)", "($x * $k)", "(-$x)",
    "($x ** 2)", "max($x, $x)", "min($x, $x)", "abs($x)", "relu($x)", "sign($x)", "clamp($x, $k, $l)",
    "where($c, $x, $x)", "where($m, $x, $k)", "($x + $T($i))", "$T($c)"};
inline constexpr Forms integer_forms{
    "($x // $x)", "($x % $x)", "($x // $k)", "($x % $k)", "($k // $x)", "($x ** relu($l))", "($x ** 11)",
    "$T(($i - $i * 3) // 2 % 7)", "$T($i * 1000000007 * $i)", "($x & $x)", "($x | $x)", "($x ^ $x)", "(~$x)",
    "($x & 15)", "($x << $l)", "($x >> $l)", "($x << $k)", "($x >> ($n & 31))", "$T(popcount($x))",
    "$T(popcount($l ^ $l))", "($l >> 4 * ($j % 2) & 15)", "$T(($i - 3 ^ $i) >> 1 << $i)"};
/// Each has just one right result.
inline constexpr Forms float_forms{
    "($x / $x)", "($x / 4)", "($x / $k)", "($x // $x)", "($x % $x)", "($x % $k)", "floor($x)", "ceil($x / 2)",
    "round($x / 2)", "trunc($x)", "fma($x, $x, $x)", "sqrt(abs($x))", "sqrt($l)", "rsqrt(abs($x) + 1)", "($x ** -2)",
    "($l ** 5)", "$T(uniform($n, $i))"};
inline constexpr Forms math_forms{
    "exp($x)", "exp(-abs($x))", "exp2($l)", "expm1($l)", "log(abs($x) + 1)", "log($l)", "log2(abs($x))",
    "log1p(abs($x))", "sin($x)", "cos($x)", "tan($l)", "atan2($x, $l)", "tanh($x)", "erf($x)", "sigmoid($x)",
    "(abs($x) ** $l)", "($l ** $l)", "(abs($x) ** 1.5)", "($l ** -0.5)", "$T(normal($i, $n))",
    "asin(tanh($x))", "acos($l / 4)", "atan($x)", "sinh($l)", "cosh($x)", "asinh($x)", "acosh(abs($x) + 1)",
    "atanh($l / 4)", "log10(abs($x))", "cbrt($x)", "hypot($x, $l)", "erfc($x)", "lgamma($l)", "lgamma(abs($x) + 2)",
    "softplus($x)", "logaddexp($x, $l)", "copysign($x, $l)"};
inline constexpr Forms complex_forms{
    "($x + $x)", "($x - $x)", "($x * $x)", "($l * $l)", "($x * $r)", "($r + $x)", "(-$x)", "conj($x)", "($x * 2j)", "$T($r)",
    "complex($r, $r)", "($x / $l)", "($x / $r)", "($r / $l)", "($x ** 3)", "($l ** -2)", "($l ** $l)", "exp($l)",
    "exp(1j * $r)", "log($l)", "sqrt($l)", "sqrt($x)", "where($r > 0, $x, $x)", "where($m, $x, 0)"};
inline constexpr Forms complex_body_forms{"$x", "$l", "$l * $l", "$l * $l", "$l * conj($l)", "$l * $r", "$l * $l * $l"};
inline constexpr Forms complex_updates{"+=", "+=", "+=", "-=", "*=", "/="};
inline constexpr Forms part_forms{"real($z)", "imag($z)", "abs($z)", "angle($z)", "$T($z == $z)", "$T(bool($z))"};
inline constexpr Forms condition_forms{
    "($x < $x)", "($x >= $k)", "($l > 0)", "($x == $l)", "($x != $k)", "isnan($x)", "bool($y)", "($m)", "($m)",
    "($i % 2 == 0)", "($c and $c)", "($c or $c)", "(not $c)", "($c ^ $c)", "($c & ~$c | $c)", "($n & 1 == 0)"};
inline constexpr Forms mask_forms{
    "$i <= $i", "$i < $i + 3", "$i > $i", "$i >= 2 * $i - 5", "$i < 4 * step + 2", "$i == $i", "$j < $d", "$j >= $d"};
/// The bodies of reductions that schedules have special ways with.
inline constexpr Forms body_forms{
    "$x", "$x", "$x", "$l", "$l * $l", "$l * $l", "$l * $l", "$x * $x", "$x * $l", "$l * $l * $l", "($l - $l) ** 2",
    "$l + $l", "where($j <= $o, $x, 0) * $l", "where($j < 9 * step + 1, $x, 0) * $l", "where($j > $o, $k, $x)",
    "where($j < $d, $x, 0)", "where($j <= $d, $x, 0) * $l", "where($j < $d, $x, $k)"};
inline constexpr Forms limit_forms{
    "$i + 1", "$i + 1", "$i", "$i - 2", "2 * $i + 1", "40 - $i", "$i // 2", "7 * step"};
inline constexpr Forms reducers{
    "sum", "sum", "sum", "sum", "sum", "sum", "sum", "sum", "max", "max", "min", "argmax", "argmin", "mean", "prod",
    "any", "all", "logsumexp", "var"};
/// In these, {0} is an index, {1} the size that it stays below, and {2} an index outside it.
inline constexpr Forms range_forms{
    "1 <= {0} < {1} - 1", "1 <= {0} < {1}", "2 < {0} < {1}", "{1} // 2 <= {0} < {1}", "{2} <= {0} < {1}",
    "{2} < {0} < {1}", "{2} < {0} < {1}", "{0} < min({2} + 1, {1})", "2 * {2} <= {0} < {1} - 1",
    "max({2} - 4, 0) <= {0} < min({2} + 1, {1})", "max({2} - 20, 0) <= {0} < min({2} + 20, {1})",
    "{2} // 2 <= {0} < min({2}, {1})", "min({2} * 3, {1}) <= {0} < min({2} * 3 + 3, {1})", "step <= {0} < {1}",
    "{0} < {1} - step", "step < {0} < min(9 * step + 4, {1})", "{0} < {1} * step // 2"};
/// For a {2} whose size is no larger.
inline constexpr Forms triangle_forms{
    "{0} < {2}", "{0} < {2} + 1", "1 <= {0} < {2}", "{0} < {1} - {2}", "{1} - 1 - {2} <= {0} < {1}"};
inline constexpr Forms never_empty_forms{
    "{1} // 2 <= {0} < {1}", "clamp({2}, 0, {1} - 1) <= {0} < {1}", "min(step, {1} - 1) <= {0} < {1}",
    "clamp({2} - 3, 0, {1} - 1) <= {0} < min({2} + 2, {1})"};
/// For a {2} of the same size. All but the last two are never empty.
inline constexpr std::array running_forms{
    "{0} < {2} + 1", "{0} < {2} + 1", "{2} <= {0} < {1}", "{0} < {1} - {2}", "{0} < {2}", "{2} < {0} < {1}"};
inline constexpr Forms range_masks{
    "{0} <= {2} and {0} > {2} - 5", "{0} >= {2}", "{0} > {2} and {0} < {1} - 1", "{2} - 2 <= {0} and {0} <= {2} + 2",
    "{0} >= step and {0} < $d", "{0} >= $d and {0} < $d", "not ({0} < {2} or {0} >= {2} + 17)", "{0} >= 3"};
/// The next value of something whose last is {0}. Most keep floats finite over many rounds.
inline constexpr Forms step_forms{
    "{0} + $x", "{0} + $l", "$l - {0}", "{0} * $T(-1) + $l * $l", "max({0}, $x)", "min({0} + $l, $x)",
    "where($c, {0}, $x)", "where({0} > $l, {0} - 1, {0} + 2)", "{0} // 2 + $l", "{0} * $T(0.5) + $x"};
/// What an element {0} adds to a loss, with a weight {1}.
inline constexpr Forms loss_forms{"{0} * {1}", "{0} * {1}", "{0}", "({0} - {1}) ** 2", "{0} * {0} * {1}", "hypot({0}, 2)"};
/// The bodies of functions of p and q.
inline constexpr Forms formula_forms{
    "p + q * p", "max(p, q) - p", "where(p > q, p, q)", "where(q > 0, p, -p)", "p", "$T(sum[k < 3](p * $T(k) + q))"};
inline constexpr Forms usual_constants{"0", "1", "2", "3", "-1", "-2", "5", "7", "8", "0.5", "-0.0", "-1.25"};
inline constexpr Forms extreme_constants{
    "inf", "-inf", "-inf", "nan", "0.1", "1e-40", "1e30", "255", "-128", "65536", "2147483647", "-2147483648",
    "4294967295", "9223372036854775807", "-9223372036854775807 - 1"};
// clang-format on

}  // namespace arrayjit::testing::grammar
