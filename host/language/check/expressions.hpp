#pragma once

#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "language/check/domain.hpp"
#include "language/check/environment.hpp"
#include "language/check/ranges.hpp"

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

  /// The size that an index of the target gives to a new array's axis, if it counts from zero to a constant.
  std::optional<std::int64_t> axis_size(std::uint32_t slot) const { return ranges_[slot].axis_size; }

  /// For `Statement::guard`, once the rest of the statement is complete.
  std::optional<ExprId> guard_of(const Statement& statement);

  Value value(const Term& term);

  /// An i64. `role` says what it is for, in errors.
  ExprId integer(const Term& term, std::string_view role);
  /// The first value of an index or a loop's variable whose range is written, and the first beyond it.
  std::pair<ExprId, ExprId> bounds(const Term& ranged);
  /// `value`, which `term` came to, as it meets a typed value. An integer that a scalar names is an i64 there.
  Value beside_typed(const Term& term, const Value& value);
  /// An integer as the type of the array `target`, with a check that it fits.
  ExprId checked_cast(ExprId value, DType type, const Term& target);
  /// The subscripts of an element as i64, not yet known to be inside the array.
  std::vector<ExprId> subscripts(const Term& element);
  /// Adds a check to each subscript that may leave the array, and throws for one that must.
  std::vector<ExprId> kept_inside(const Term& element, ArrayId array, std::vector<ExprId> subscripts);

private:
  /// The values of an index, which are `binding.index`, or that plus a constant or a bound.
  struct Range {
    Binding binding{};
    ExprId value{};
    std::optional<ExprId> start = {};   ///< The values of `binding.index` below this are masked.
    std::optional<ExprId> checks = {};  ///< What must be evaluated for the range to be known inside an axis.
    std::optional<std::int64_t> axis_size = {};
  };

  ExprId as_integer(const Term& term, const Value& result, std::string_view role);
  Value call(const Term& call);
  Value guarded(const Term& term, const Value& condition, bool holds);
  Value pad(const Term& call);
  Value merged(const Term& argument);
  Value gradient(const Term& call);
  Value converted(const Term& argument, const Value& inner);
  ArrayId array_to_read(const Term& element);
  std::vector<ExprId> subscripts_to_read(const Term& element, ArrayId array);
  Value checked_exponent(const Value& base, const Value& exponent, Location place);
  ExprId keep_inside(ExprId subscript, ArrayId array, std::size_t axis, Location place);
  ExprId add_check(ExprId value, Check check);

  // In bounds.cpp.
  ExprId bound(const Term& term);
  void enter_target(const Assignment& assignment);
  /// Makes a new index, and enters it. `written` is where it is introduced, if it may have a range there.
  Range enter(std::uint32_t slot, const Term* written, bool may_be_contracted = false, bool may_be_masked = true);
  std::optional<ExprId> check_range(ExprId start, ExprId end, const Axis& axis);
  void leave(std::span<const Range> ranges, std::span<const ExprId> used_in);
  ExprId checked_limit(const Range& range);

  // In reductions.cpp.
  ExprId as_position(ExprId value);
  ExprId reduce(Reducer reducer, std::span<const Range> ranges, ExprId body);
  Value reduction_once(const Term& term);
  Value ranked(const Term& term);
  Value reduction(const Term& reduction);
  ExprId mean(std::span<const Range> ranges, const Value& body, Location place);
  ExprId variance(std::span<const Range> ranges, const Value& body, Location place);
  Value count(std::span<const Range> ranges, Location place);
  ExprId position(const Term& reduction, Range range, ExprId body);

  Environment& environment_;
  Program& program_;
  Numbers& numbers_;
  Domain domain_;
  std::span<const Mention> mentions_;  ///< This and the next two are by slot.
  std::vector<std::optional<Axis>> axes_;
  std::vector<Range> ranges_;
  std::vector<Range> target_ranges_;
  std::vector<IndexId> target_indices_;
  std::size_t conditions_ = 0;  ///< How many `where`, `and`, `or` and `pad` may not need the term in hand.
  std::string_view target_name_;
  std::vector<Reference> reads_of_target_;
  /// By array, axis and subscript: the unguarded checks, so that equal gathers are equal expressions.
  std::map<std::tuple<ArrayId, std::size_t, ExprId>, ExprId> checked_;
  std::map<std::uint32_t, std::pair<Value, Domain::Mark>> reductions_;  ///< By the slot of the first index.
};

}  // namespace arrayjit::language
