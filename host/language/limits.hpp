#pragma once

#include <cstddef>
#include <cstdint>

/// The limits of a program. Each is far above real use, and past it the program is refused.
namespace arrayjit::language {

/// Keeps the syntax tree of the densest text within a few hundred megabytes.
constexpr std::size_t max_program_bytes = std::size_t{4} << 20;
/// Keeps messages short, and the search for a misspelt name quick.
constexpr std::size_t max_name_bytes = 256;
/// Of brackets and prefix operators, each of which costs the parser several stack frames.
constexpr std::size_t max_nesting = 256;
/// Of loops and branches. Their analyses go over the innermost statements once for each level.
constexpr std::size_t max_control_depth = 32;
/// Of calls inside functions. An error has a note for each.
constexpr std::size_t max_call_depth = 32;
/// That writing out a program's calls may add: thousands of statements, yet a short text that doubles at each level is
/// refused in a moment.
constexpr std::size_t max_expanded_terms = 250'000;
/// Of an expression, where `a + b + c` has depth 3. Every pass recurses this deep.
constexpr std::size_t max_depth = 1024;
/// Solving for sizes that depend on each other may take a pass over all of them for each.
constexpr std::size_t max_sizes = 4096;
/// Over the whole program, to find the types of arrays that later assignments widen. Two nearly always do.
constexpr std::size_t max_widening_passes = 16;
/// As in NumPy 1.
constexpr std::size_t max_rank = 32;
/// At one point of a statement: enough to contract two arrays of the highest rank.
constexpr std::size_t max_indices = 2 * max_rank;
/// More than a process can address, yet offsets and sums of sizes stay far from overflow.
constexpr std::int64_t max_array_bytes = std::int64_t{1} << 48;
/// Of nested indices taken together, so that any product of their extents fits i64.
constexpr std::int64_t max_iterations = std::int64_t{1} << 62;

}  // namespace arrayjit::language
