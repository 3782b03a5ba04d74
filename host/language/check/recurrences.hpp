#pragma once

#include <map>
#include <span>
#include <vector>

#include "language/ir/program.hpp"

namespace arrayjit::language {

/// An element that a statement reads or writes.
struct Reference {
  std::vector<ExprId> subscripts;  ///< Without their checks.
  Location place;
};

/// Refuses a statement that reads like a recurrence, but would see only the zeros that its target starts as.
class Recurrences {
public:
  explicit Recurrences(const Program& program) : program_(program) {}

  /// Forgets every array, since a routine may run again on what it wrote before.
  void begin_routine() { written_.clear(); }
  /// Notes that an array holds nothing but zeros.
  void begin_array(ArrayId array) { written_[array]; }
  /// Notes a write, and throws if one of the statement's `reads` of the same array is such a mistake.
  void write(ArrayId array, const Reference& target, std::span<const Reference> reads);

  /// How many loops are around the statement in hand. In one, it may read what it wrote in an earlier round.
  std::size_t loops = 0;

private:
  const Program& program_;
  std::map<ArrayId, std::vector<std::vector<Interval>>> written_;  ///< Bounds on what each statement wrote.
};

}  // namespace arrayjit::language
