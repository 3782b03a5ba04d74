#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "backends/device.hpp"
#include "compiler/elementwise/elementwise.hpp"
#include "oracle/scalar.hpp"

/// Runs emitted element code through the real plugins.
namespace arrayjit::test {

/// An element of any type: its bytes in memory, extended with zeros.
using Bits = std::uint64_t;
using Column = std::vector<Bits>;

/// A function of single elements.
struct Formula {
  std::string name;
  std::vector<DType> inputs;
  DType output;
  std::function<ir::Value(std::span<const ir::Value>, const compiler::Target&)> emit;
};

Formula operation(language::Op op, const std::vector<DType>& inputs, DType output);

/// One of the ways in which a formula becomes code.
struct Form {
  const char* name;
  const char* plugin;
  bool fused;
  bool vectors;
};

inline constexpr Form fused_vectors{"cc, vectors with FMA", "cc", true, true};
inline constexpr Form fused_scalars{"cc, scalars with FMA", "cc", true, false};
inline constexpr Form plain_vectors{"cc, vectors without FMA", "cc", false, true};
inline constexpr Form plain_scalars{"cc, scalars without FMA", "cc", false, false};
inline constexpr Form scalar_target{"tcc", "tcc", false, false};

/// A kernel for each formula, compiled as one module.
class Kernels {
public:
  Kernels(const Form& form, std::vector<Formula> formulas);

  const std::vector<Formula>& formulas() const { return formulas_; }
  /// The formula at `position`, for each row of the columns.
  Column run(std::size_t position, std::span<const Column> inputs) const;

private:
  std::vector<Formula> formulas_;
  backends::Image image_;
};

/// A column for each of `choices`, whose rows are all the ways to choose one value from each.
std::vector<Column> combinations(std::span<const Column> choices);

oracle::Scalar scalar_of(DType type, Bits bits);
Bits bits_of(oracle::Scalar scalar);
/// The float or integer of that type nearest to `number`.
Bits bits_of(DType type, double number);
/// The value of a float.
double real_of(DType type, Bits bits);

/// Whether two results are the same bits, or both NaN.
bool is_same(DType type, Bits a, Bits b);

/// Checks that the formula at `position` gives `expected` for every row, and names the first one where it does not.
void check_rows(const Kernels& kernels, std::size_t position, std::span<const Column> inputs,
                const std::function<oracle::Scalar(std::span<const oracle::Scalar>)>& expected);

/// The values at which operations on the type tend to go wrong.
Column edge_values(DType type);

/// The `n`th of a sequence that spreads evenly over the type's bit patterns, however much of it is taken.
Bits scattered_bits(DType type, std::uint64_t n);

/// One row in hexadecimal, for a failure's message.
std::string describe_row(std::span<const Column> columns, std::size_t row);

}  // namespace arrayjit::test
