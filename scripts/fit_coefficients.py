#!/usr/bin/env python3
"""Prints host/compiler/elementwise/coefficients.hpp: the polynomials and split constants of the inlined math.

Each polynomial minimizes the largest relative error of the function that it is part of, by Remez's exchange over a
grid, in 60 digits. Coefficients are rounded lowest first, and the rest fitted again to absorb each rounding.

    scripts/fit_coefficients.py > host/compiler/elementwise/coefficients.hpp
"""

import functools
import itertools
import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal, getcontext
from fractions import Fraction

getcontext().prec = 60

F32, F64 = 24, 53  # Significant bits.
GRID_POINTS = 600
ONE = Decimal(1)

# What a polynomial should give at a point, and how much the function's relative error grows with a miss there.
Goal = Callable[[Decimal], tuple[Decimal, Decimal]]


def series(first: Decimal, ratio: Callable[[int], Decimal]) -> Decimal:
    """The sum of the terms that start at `first`, where term k is `ratio(k)` times the one before."""
    total = term = first
    for k in itertools.count(1):
        term *= ratio(k)
        if total + term == total:
            break
        total += term
    return total


def sin(x: Decimal) -> Decimal:
    return series(x, lambda k: -x * x / (2 * k * (2 * k + 1)))


def cos(x: Decimal) -> Decimal:
    return series(ONE, lambda k: -x * x / (2 * k * (2 * k - 1)))


def atan(x: Decimal) -> Decimal:
    return series(x / (1 + x * x), lambda k: 2 * k * x * x / ((2 * k + 1) * (1 + x * x)))


PI = 4 * atan(ONE)
LN2 = Decimal(2).ln()


def erf(x: Decimal) -> Decimal:
    return 2 / PI.sqrt() * (-x * x).exp() * series(x, lambda k: 2 * x * x / (2 * k + 1))


def asin(x: Decimal) -> Decimal:
    return atan(x / (1 - x * x).sqrt())


def scaled_erfc(x: Decimal) -> Decimal:
    """exp(x^2) erfc(x), by Laplace's continued fraction where the difference from 1 would lose too many digits."""
    if x < 5:
        return (1 - erf(x)) * (x * x).exp()
    fraction = x
    for k in range(200, 0, -1):
        fraction = x + k / (2 * fraction)
    return 1 / (PI.sqrt() * fraction)


@functools.cache
def bernoulli(n: int) -> Fraction:
    return -sum((math.comb(n + 1, k) * bernoulli(k) for k in range(n)), Fraction(0)) / (n + 1) if n else Fraction(1)


def stirling(x: Decimal) -> Decimal:
    return (x - ONE / 2) * x.ln() - x + (2 * PI).ln() / 2


def lgamma(x: Decimal) -> Decimal:
    """By Stirling's series, at an argument that is moved up to where that converges far enough."""
    steps = 60
    far = x + steps
    factors = {n: bernoulli(n) / (n * (n - 1)) for n in range(2, 40, 2)}
    tail = sum(factor.numerator / (factor.denominator * far ** (n - 1)) for n, factor in factors.items())
    return stirling(far) + tail - Decimal(math.prod(x + k for k in range(steps))).ln()


def rounded(x: Decimal, bits: int) -> Decimal:
    unit = Decimal(2) ** (math.frexp(x)[1] - bits)
    return (x / unit).to_integral_value() * unit


def split(x: Decimal, widths: list[int]) -> list[Decimal]:
    """Parts that sum to about `x`, with these numbers of significant bits."""
    parts: list[Decimal] = []
    for bits in widths:
        parts.append(rounded(x - sum(parts), bits))
    return parts


def solve(rows: list[list[Decimal]]) -> list[Decimal]:
    """Gauss-Jordan elimination, with the right side in the last column."""
    for i in range(len(rows)):
        rows[i:] = sorted(rows[i:], key=lambda row: -abs(row[i]))
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[-1] for row in rows]


@dataclass(frozen=True)
class Sample:
    x: Decimal
    value: Decimal
    weight: Decimal

    def error(self, coefficients: list[Decimal]) -> Decimal:
        total = Decimal(0)
        for coefficient in reversed(coefficients):
            total = total * self.x + coefficient
        return (total - self.value) * self.weight


def largest_alternation(peaks: list[int], errors: list[Decimal], count: int) -> list[int]:
    """Drops the smallest peaks, in such a way that the signs of those left still alternate."""
    while len(peaks) > count:
        sizes = [abs(errors[peak]) for peak in peaks]
        if len(peaks) == count + 1:
            return peaks[1:] if sizes[0] < sizes[-1] else peaks[:-1]
        at = sizes.index(min(sizes))
        if 0 < at < len(peaks) - 1:
            at -= sizes[at - 1] < sizes[at + 1]
            del peaks[at]
        del peaks[at]
    return peaks


def minimax(samples: list[Sample], terms: int) -> list[Decimal]:
    nodes = [(2 * i + 1) * len(samples) // (2 * terms + 2) for i in range(terms + 1)]
    while True:
        chosen = [samples[node] for node in nodes]
        rows = [[s.x**k for k in range(terms)] + [(-1) ** i / s.weight, s.value] for i, s in enumerate(chosen)]
        *coefficients, level = solve(rows)
        errors = [sample.error(coefficients) for sample in samples]
        if max(map(abs, errors)) <= abs(level) * Decimal("1.001"):
            return coefficients
        runs = itertools.groupby(range(len(samples)), key=lambda i: errors[i] > 0)
        peaks = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
        nodes = largest_alternation(peaks, errors, terms + 1)


def fit(goal: Goal, low: Decimal, high: Decimal, terms: int, bits: int) -> tuple[list[Decimal], float]:
    """Rounded coefficients, and their error in units of 2^-bits."""
    fractions = ((1 - cos(PI * (2 * i + 1) / (2 * GRID_POINTS))) / 2 for i in range(GRID_POINTS))
    samples = [Sample(x, *goal(x)) for x in (low + (high - low) * fraction for fraction in fractions)]
    coefficients: list[Decimal] = []
    rest = samples
    for left in range(terms, 0, -1):
        coefficients.append(rounded(minimax(rest, left)[0], bits))
        rest = [Sample(s.x, (s.value - coefficients[-1]) / s.x, s.weight * abs(s.x)) for s in rest]
    return coefficients, float(max(abs(sample.error(coefficients)) for sample in samples) * 2**bits)


def exp_goal(r: Decimal) -> tuple[Decimal, Decimal]:
    return (r.exp() - 1 - r) / r**2, r**2 / r.exp()


def exp2_goal(r: Decimal) -> tuple[Decimal, Decimal]:
    return (2**r - 1) / r, abs(r) / 2**r


def coth_goal(z: Decimal) -> tuple[Decimal, Decimal]:
    r = z.sqrt()
    return (r * ((2 * r).exp() + 1) / ((2 * r).exp() - 1) - 1) / (2 * z), 2 * z


def log_goal(z: Decimal) -> tuple[Decimal, Decimal]:
    s = z.sqrt()
    return (((1 + s) / (1 - s)).ln() / s - 2) / z, z / 2


def precise_log_goal(z: Decimal) -> tuple[Decimal, Decimal]:
    value, weight = log_goal(z)
    return (value - Decimal(2) / 3) / z, weight * z


def sin_goal(z: Decimal) -> tuple[Decimal, Decimal]:
    ratio = sin(z.sqrt()) / z.sqrt()
    return (ratio - 1) / z, z / ratio


def cos_goal(z: Decimal) -> tuple[Decimal, Decimal]:
    return (cos(z.sqrt()) - 1) / z, z / cos(z.sqrt())


def cot_goal(z: Decimal) -> tuple[Decimal, Decimal]:
    product = z.sqrt() * cos(z.sqrt()) / sin(z.sqrt())
    return (product - 1) / z, z / product


def atan_goal(z: Decimal) -> tuple[Decimal, Decimal]:
    ratio = atan(z.sqrt()) / z.sqrt()
    return (ratio - 1) / z, z / ratio


def erf_goal(z: Decimal) -> tuple[Decimal, Decimal]:
    ratio = erf(z.sqrt()) / z.sqrt()
    return ratio - 1, 1 / ratio


def erfc_goal(t: Decimal) -> tuple[Decimal, Decimal]:
    value = erf(1 + t)
    return (1 - value).ln(), (1 - value) / value


def asin_goal(z: Decimal) -> tuple[Decimal, Decimal]:
    ratio = asin(z.sqrt()) / z.sqrt()
    return (ratio - 1) / z, z / ratio


def sinh_goal(z: Decimal) -> tuple[Decimal, Decimal]:
    ratio = (z.sqrt().exp() - (-z.sqrt()).exp()) / (2 * z.sqrt())
    return (ratio - 1) / z, z / ratio


def sin_pi_goal(z: Decimal) -> tuple[Decimal, Decimal]:
    ratio = sin(PI * z.sqrt()) / (PI * z.sqrt())
    return (ratio - 1) / z, z / ratio


def cbrt_goal(f: Decimal) -> tuple[Decimal, Decimal]:
    value = (1 + f) ** (Decimal(-2) / 3)
    return value, 1 / value


def scaled_erfc_goal(q: Decimal) -> tuple[Decimal, Decimal]:
    t = q + ONE / 2
    x = 3 * t / (1 - t)
    value = (1 + 2 * x) * scaled_erfc(x)
    return (value - 1) / t, t / value


def lgamma_goal(t: Decimal) -> tuple[Decimal, Decimal]:
    value = lgamma(2 + t) / (t * (t + 1))
    return value, 1 / value


def stirling_goal(z: Decimal) -> tuple[Decimal, Decimal]:
    x = 1 / z.sqrt()
    return (lgamma(x) - stirling(x)) * x, 1 / (x * lgamma(x))


def declare(name: str, meaning: str, f32: list[Decimal], f64: list[Decimal]) -> str:
    def listed(numbers: list[Decimal]) -> str:
        spelled = (float(number).hex().split("p") for number in numbers)
        text = ", ".join(f"{digits.rstrip('0').rstrip('.')}p{exponent}" for digits, exponent in spelled)
        return textwrap.fill(f"{{{text}}},", 120, initial_indent=" " * 4, subsequent_indent=" " * 5)

    return f"/// {meaning}\ninline constexpr Table {name}{{\n{listed(f32)}\n{listed(f64)}\n}};\n"


def polynomial(
    name: str, meaning: str, goal: Goal, span: tuple[Decimal, Decimal], terms: tuple[int, int], f64_end: float = 0
) -> str:
    f32, f32_error = fit(goal, *span, terms[0], F32)
    f64, f64_error = fit(goal, span[0], Decimal(f64_end) or span[1], terms[1], F64)
    return declare(name, f"{meaning} Error: {f32_error:.2g}, {f64_error:.2g}.", f32, f64)


def constant(name: str, meaning: str, x: Decimal, f32_widths: list[int], f64_widths: list[int]) -> str:
    return declare(name, meaning, split(x, f32_widths), split(x, f64_widths))


HEADER = """\
// Written by scripts/fit_coefficients.py.
#pragma once

#include "compiler/elementwise/floats.hpp"

/// Polynomials P, lowest power first, and constants as sums of parts. An error is that of the fit alone, relative to
/// the function's value, in units of 2^-24 for f32 and 2^-53 for f64.
namespace arrayjit::compiler::coefficients {

// clang-format off
"""
FOOTER = """\
// clang-format on

}  // namespace arrayjit::compiler::coefficients"""


def main() -> None:
    zero, half = Decimal(0), ONE / 2
    # A multiple is chosen in rounded arithmetic, so what is left can be a little over half a step.
    exp_span = (-LN2 * Decimal("0.5001"), LN2 * Decimal("0.5001"))
    coth_span = (zero, (exp_span[1] / 2) ** 2)
    angle_span = (zero, (PI / 4 * Decimal("1.01")) ** 2)
    log_span = (zero, (3 - 2 * Decimal(2).sqrt()) ** 2)
    mantissas = (half.sqrt() - 1, Decimal(2).sqrt() - 1)
    tables = [
        constant("ln2", "The first part times any exponent is exact.", LN2, [16, F32], [41, F64]),
        constant("log10_of_2", "The same, and both are positive.", Decimal(2).log10(), [15, F32], [42, F64]),
        constant("two_thirds", "To twice the precision.", Decimal(2) / 3, [F32] * 2, [F64] * 2),
        constant("half_pi", "For fused steps.", PI / 2, [F32] * 3, [F64] * 3),
        constant(
            "short_half_pi",
            "All parts but the last times a number below 2^13 (f32) or 2^20 (f64) are exact.",
            PI / 2,
            [11] * 4 + [F32],
            [33] * 3 + [F64],
        ),
        polynomial("exp", "exp(r) = 1 + r + r^2 P(r) for |r| <= log(2) / 2.", exp_goal, exp_span, (4, 9)),
        polynomial("precise_exp", "The same, where more roundings follow.", exp_goal, exp_span, (5, 10)),
        polynomial("exp2", "2^r = 1 + r P(r) for |r| <= 1/2.", exp2_goal, (-half, half), (5, 10)),
        polynomial("coth", "r coth(r) = 1 + 2 r^2 P(r^2) for |r| <= log(2) / 4.", coth_goal, coth_span, (2, 5)),
        polynomial("log", "2 atanh(s) = 2 s + s^3 P(s^2) for |s| <= 3 - sqrt(8).", log_goal, log_span, (3, 7)),
        polynomial("precise_log", "2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2).", precise_log_goal, log_span, (3, 7)),
        polynomial("sin", "sin(r) = r + r^3 P(r^2) for |r| <= pi / 4.", sin_goal, angle_span, (3, 6)),
        polynomial("cos", "cos(r) = 1 + r^2 P(r^2).", cos_goal, angle_span, (3, 6)),
        polynomial("cot", "r cot(r) = 1 + r^2 P(r^2).", cot_goal, angle_span, (4, 9)),
        polynomial("atan", "atan(t) = t + t^3 P(t^2) for |t| <= 1.", atan_goal, (zero, ONE), (8, 20)),
        polynomial("erf", "erf(x) = x + x P(x^2) for |x| <= 1.", erf_goal, (zero, ONE), (7, 12)),
        polynomial(
            "erfc",
            "erf(1 + t) = 1 - exp(P(t)) for t from 0 to 3 (f32) or 5 (f64).",
            erfc_goal,
            (zero, Decimal(3)),
            (7, 17),
            f64_end=5,
        ),
        polynomial("asin", "asin(s) = s + s^3 P(s^2) for |s| <= 1/2.", asin_goal, (zero, half**2), (5, 12)),
        polynomial("sinh", "sinh(x) = x + x^3 P(x^2) for |x| <= 1.", sinh_goal, (zero, ONE), (3, 7)),
        polynomial("sin_pi", "sin(pi r) / pi = r + r^3 P(r^2) for |r| <= 1/2.", sin_pi_goal, (zero, half**2), (4, 8)),
        polynomial(
            "cbrt", "m^(-2/3) = P(m - 1) for a mantissa m, to half the precision.", cbrt_goal, mantissas, (6, 12)
        ),
        polynomial(
            "scaled_erfc",
            "(1 + 2 x) exp(x^2) erfc(x) = 1 + t P(t - 1/2) for t = x / (x + 3), until erfc vanishes.",
            scaled_erfc_goal,
            (-half, Decimal("0.28")),
            (10, 22),
            f64_end=0.41,
        ),
        polynomial("lgamma", "lgamma(2 + t) = t (t + 1) P(t) for |t| <= 1.", lgamma_goal, (-ONE, ONE), (13, 28)),
        polynomial(
            "stirling",
            "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x for x >= 3.",
            stirling_goal,
            (zero, ONE / 9),
            (3, 10),
        ),
    ]
    print(HEADER, *tables, FOOTER, sep="\n")


if __name__ == "__main__":
    main()
