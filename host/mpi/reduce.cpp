// MPI is trusted to add, to multiply, and to compare signed integers. MPICH 4.0 compares unsigned ones as signed too,
// and in any MPI the min or max of a NaN depends on the order of the ranks.

#include "reduce.hpp"

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>

#include "core/float_mode.hpp"
#include "ranks.hpp"

namespace arrayjit::mpi {
namespace {

template <typename Integer, typename Change>
void change_each(std::span<std::byte> elements, Change change) {
  for (std::size_t at = 0; at < elements.size(); at += sizeof(Integer)) {
    Integer bits = 0;
    std::memcpy(&bits, &elements[at], sizeof bits);
    bits = change(bits);
    std::memcpy(&elements[at], &bits, sizeof bits);
  }
}

MPI_Op arithmetic_of(Reduction reduction) { return reduction == Reduction::sum ? MPI_SUM : MPI_PROD; }

/// `Integer` and `Real` are as wide as the elements.
template <typename Integer, typename Real>
void reduce_as(std::span<std::byte> elements, DType type, Reduction reduction, MPI_Comm communicator) {
  constexpr bool is_wide = sizeof(Integer) == 8;
  const bool is_real = type == dtype_of<Real>();
  const auto exchange = [&](bool as_real, MPI_Op operation) {
    MPI_Datatype seen_as = as_real ? (is_wide ? MPI_DOUBLE : MPI_FLOAT) : (is_wide ? MPI_INT64_T : MPI_INT32_T);
    const auto count = static_cast<int>(elements.size() / sizeof(Integer));
    check(MPI_Allreduce(MPI_IN_PLACE, elements.data(), count, seen_as, operation, communicator), "MPI_Allreduce");
  };
  if (reduction == Reduction::sum || reduction == Reduction::prod) return exchange(is_real, arithmetic_of(reduction));

  // Gives bits that are in the elements' order as signed integers. It is its own inverse.
  constexpr Integer sign = std::numeric_limits<Integer>::min();
  const auto ordered = [&](Integer bits) -> Integer {
    if (is_real) return bits < 0 ? bits ^ ~sign : bits;
    return type == dtype_of<Integer>() ? bits : bits ^ sign;
  };
  // In that order a NaN lies beyond the infinity of its sign, so it is given the sign with which it wins.
  constexpr auto infinity = std::bit_cast<Integer>(std::numeric_limits<Real>::infinity());
  const Integer winning_sign = reduction == Reduction::min ? sign : 0;
  change_each<Integer>(elements, [&](Integer bits) {
    const Integer magnitude = bits & ~sign;
    return ordered(is_real && magnitude > infinity ? magnitude | winning_sign : bits);
  });
  exchange(false, reduction == Reduction::min ? MPI_MIN : MPI_MAX);
  change_each<Integer>(elements, ordered);
}

}  // namespace

void reduce(std::span<std::byte> elements, DType type, Reduction reduction, MPI_Comm communicator) {
  const DefaultFloatMode mode;
  if (type == DType::c64 || type == DType::c128) {
    MPI_Datatype seen_as = type == DType::c64 ? MPI_C_FLOAT_COMPLEX : MPI_C_DOUBLE_COMPLEX;
    const auto count = static_cast<int>(elements.size() / size_of(type));
    return check(MPI_Allreduce(MPI_IN_PLACE, elements.data(), count, seen_as, arithmetic_of(reduction), communicator),
                 "MPI_Allreduce");
  }
  if (size_of(type) == 4) return reduce_as<std::int32_t, float>(elements, type, reduction, communicator);
  reduce_as<std::int64_t, double>(elements, type, reduction, communicator);
}

}  // namespace arrayjit::mpi
