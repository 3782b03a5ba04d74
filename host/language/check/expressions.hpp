#pragma once

#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "language/check/domain.hpp"
#include "language/check/environment.hpp"

namespace arrayjit::language {

/// Whether `subscript`, which `term` came to, is a bool that varies with an index and is not written as a cast.
bool is_varying_condition(const Program& program, const Term& term, ExprId subscript);

/// Turns the terms of one statement into typed expressions.
class Expressions {
public:
  /// For terms that use no index.
  explicit Expressions(Environment& environment);
  /// Also enters the indices of the target.
  Expressions(Environment& environment, const Assignment& assignment);

  const std::vector<IndexId>& target_indices() const { return target_indices_; }
  /// The elements of the target's array that the terms so far read.
  const std::vector<Reference>& reads_of_target() const { return reads_of_target_; }

  Value value(const Term& term);
  /// `value`, which `term` came to, as it meets a typed value. An integer that a scalar names is an i64 there.
  Value beside_typed(const Term& term, const Value& value);
  /// An integer as the type of the array `target`, with a check that it fits.
  ExprId checked_cast(ExprId value, DType type, const Term& target);
  /// The subscripts of an element as i64, not yet known to be inside the array.
  std::vector<ExprId> subscripts(const Term& element);
  /// Adds a check to each subscript that may leave the array, and throws for one that must.
  std::vector<ExprId> kept_inside(const Term& element, ArrayId array, std::vector<ExprId> subscripts);

private:
  const Term* target_limit(const Term& target, std::uint32_t slot);
  Value call(const Term& call);
  Value guarded(const Term& term, const Value& condition, bool holds);
  Value pad(const Term& call);
  Value merged(const Term& element);
  ArrayId array_to_read(const Term& element);
  std::vector<ExprId> subscripts_to_read(const Term& element, ArrayId array);
  Value checked_exponent(const Value& base, const Value& exponent, Location place);
  ExprId keep_inside(ExprId subscript, ArrayId array, std::size_t axis, Location place);
  ExprId add_check(ExprId value, Check check);
  ExprId integer(const Term& term, std::string_view role);

  // In reductions.cpp.
  Binding bind(std::uint32_t slot, const Term* limit, bool may_be_contracted = false);
  Value reduction(const Term& reduction);
  ExprId mean(std::span<const Binding> bindings, const Value& body, Location place);
  Value count(std::span<const Binding> bindings, Location place);
  ExprId position(const Term& reduction, Binding binding, ExprId body);

  Environment& environment_;
  Program& program_;
  Numbers& numbers_;
  Domain domain_;
  std::span<const Mention> mentions_;                 ///< This and the next two are by slot.
  std::vector<std::optional<std::int64_t>> extents_;  ///< Where no range is written.
  std::vector<IndexId> indices_;
  std::vector<IndexId> target_indices_;
  std::string_view target_name_;
  std::vector<Reference> reads_of_target_;
  /// By array, axis and subscript: the unguarded checks, so that equal gathers are equal expressions.
  std::map<std::tuple<ArrayId, std::size_t, ExprId>, ExprId> checked_;
};

}  // namespace arrayjit::language
