#pragma once

#include <map>
#include <span>
#include <vector>

#include "language/ir/program.hpp"
#include "oracle/complex.hpp"
#include "oracle/tape.hpp"

namespace arrayjit::oracle {

/// Puts what the interpreter does on a tape, as far as it depends on an array that a `grad` names. The functions that
/// are given a `result` return it with its node.
class Recorder {
public:
  explicit Recorder(const language::Program& program);

  /// Forgets where an array's values came from, as at the start of a routine.
  void detach(language::ArrayId array, std::span<Bounded> elements);
  /// Notes that an array has a new value, even if only some elements changed.
  void assign(language::ArrayId array, std::span<Bounded> elements);

  /// Any function of floats but `min` and `max`.
  Bounded follow(language::Op op, std::span<const Bounded> operands, const Bounded& result);
  Pair follow(language::Op op, std::span<const Pair> operands, Pair result);
  /// A complex reduction, or the updates of one element.
  Pair fold(language::Op op, std::span<const Pair> terms, Pair result);
  /// `op` from left to right over any number of terms. Those that tie in a `min` or `max` share as `tie` says.
  Bounded fold(language::Op op, std::span<const Bounded> terms, const Bounded& result,
               language::Tie tie = language::Tie::shared);
  /// `value`, unless rounding may have changed the way to it.
  Bounded depending_on(Leeway cause, const Bounded& value);

  /// By an element of the latest value of `array` that `loss` was computed from.
  Bounded gradient(language::ArrayId loss, language::ArrayId array, std::size_t position);

private:
  /// The nodes of a value of a loss, and of the first element of the value that it is differentiated by.
  struct Request {
    std::uint32_t loss = 0;
    std::uint32_t first = 0;
  };

  Variable extreme(language::Op op, std::span<const Bounded> terms, language::Tie tie);

  const language::Program& program_;
  Tape tape_;
  /// For each value that an array has had, the node of its first element. The others follow that.
  std::map<language::ArrayId, std::vector<std::uint32_t>> versions_;
  std::map<std::pair<language::ArrayId, language::ArrayId>, Request> requests_;  ///< The latest, by loss and array.
};

}  // namespace arrayjit::oracle
