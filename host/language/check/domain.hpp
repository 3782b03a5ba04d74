#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "language/ir/affine.hpp"
#include "language/ir/rewrite.hpp"

namespace arrayjit::language {

/// The points at which an expression is evaluated: the indices around it, and the conditions that guard it.
class Domain {
public:
  explicit Domain(Program& program) : program_(program) {}

  /// Adds an innermost index, whose value in the text is `value`.
  void enter(Binding binding, ExprId value) {
    bindings_.push_back(binding);
    values_[binding.index] = value;
  }
  /// Throws, pointing at `place`, if the indices together take too many values.
  void require_finite(Location place) const;
  void leave(std::size_t indices) { bindings_.resize(bindings_.size() - indices); }

  /// Until `release`, keeps only the points where `condition` is `holds`.
  void guard(ExprId condition, bool holds) { guards_.push_back({condition, holds}); }
  void release() { guards_.pop_back(); }
  bool is_guarded() const { return !guards_.empty(); }
  /// Whether an index that has been entered has no values.
  bool is_empty() const {
    return std::ranges::any_of(bindings_, [&](const auto& bound) { return program_.indices[bound.index].extent == 0; });
  }

  struct Guard {
    ExprId condition;
    bool holds;
    bool operator==(const Guard&) const = default;
  };

  /// The indices and guards at some moment.
  struct Mark {
    std::vector<IndexId> indices;
    std::vector<Guard> guards;
  };

  Mark mark() const;
  /// Whether all of those are still here, so that what was proved then still holds.
  bool is_within(const Mark& earlier) const;

  /// Whether an i64 is at least `low`, or less than `limit`, at every point. False may mean unknown.
  bool proves_at_least(ExprId value, std::int64_t low) const;
  bool proves_below(ExprId value, std::int64_t limit) const;

  struct Counterexample {
    Interval value;
    std::string point;  ///< " when i = 3, j = 0", or nothing for a constant.
  };

  /// A point that every run reaches, at which `subscript` is outside an axis of size `extent`; if one is found.
  std::optional<Counterexample> find_counterexample(ExprId subscript, std::int64_t extent) const;

private:
  bool proves(ExprId value, std::int64_t sign, std::int64_t offset) const;
  std::optional<std::map<IndexId, ExprId>> corner(const Affine& form, bool highest) const;

  Program& program_;
  std::vector<Binding> bindings_;
  std::map<IndexId, ExprId> values_;
  std::vector<Guard> guards_;
};

/// Whether a bound comes from data or a loop's variable, so that its highest value may be far from any that it has.
bool is_open_ended(const Program& program, ExprId bound);

/// The tighter of the bounds that the tree of an i64 and its affine form give.
Interval tight_range(const Program& program, ExprId value);

}  // namespace arrayjit::language
