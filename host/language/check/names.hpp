#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "language/syntax/syntax.hpp"

namespace arrayjit::language {

/// The arrays, sizes and run-time indices that a statement can see, kept up to date as a program is read in order.
class Names {
public:
  /// Throws if a name has two meanings. `syntax` must outlive this, and have its `sizes` and `subscripts`.
  /// If it is the scope of a function, `program` has the names outside it.
  explicit Names(const Syntax& syntax, const Names* program = nullptr);

  const Source& source() const { return *syntax_.source; }

  void begin_routine(const RoutineSyntax& routine);

  /// Makes the variable of a `for` known. Throws if its name is taken.
  void begin_counter(const Term& counter);
  void end_counter(const Term& counter) { counters_.erase(counter.name); }

  std::size_t loops = 0;  ///< How many are around the statement in hand.

  /// The kind of term that a bare name is, if it is a scalar, a size, a run-time index or a loop's variable.
  std::optional<Term::Kind> meaning(const std::string& name) const;
  /// Whether an array of this name has a shape by now.
  bool is_array(const std::string& name) const { return has_axes_.contains(name); }
  bool has_axes(const std::string& name) const { return is_array(name) && has_axes_.at(name); }
  /// Whether any statement of the program writes it.
  bool is_written(const std::string& name) const { return writer_.contains(name); }
  /// Whether it is an input, or an earlier statement has written it.
  bool has_values(const std::string& name) const;
  /// "; did you mean ...", among the names that could stand where this one does.
  std::string suggestion(const Term& term) const;

  /// Throws if the array has no value here.
  void check_read(const Term& element) const;
  /// Throws if it is a function's parameter, and has not as many axes as these subscripts and `more`.
  void check_subscripts(const Term& element, std::size_t more) const;
  /// Throws if a function uses a name that has a meaning only outside it.
  void check_visible(const Term& term) const;
  /// Throws if the target cannot be written in this way.
  void check_write(const Assignment& assignment) const;
  /// Makes the target known to later statements.
  void record_write(const Term& target);
  /// Throws for an `out` that was never written.
  void check_results() const;

private:
  const Declaration* declaration(const std::string& name) const;
  bool is_size(const std::string& name) const;
  bool is_intermediate(const std::string& name) const;

  const Syntax& syntax_;
  const Names* program_;
  std::map<std::string, const Declaration*> declared_;
  std::set<std::string> sizes_;
  std::set<std::string> counters_;
  std::map<std::string, bool> has_axes_;       ///< For each array that has a shape by now.
  std::set<std::string> assigned_;             ///< So far; intermediates only in this routine.
  std::set<std::string> targets_;              ///< Of this whole routine.
  std::map<std::string, std::string> writer_;  ///< The first routine that writes each array.
};

}  // namespace arrayjit::language
