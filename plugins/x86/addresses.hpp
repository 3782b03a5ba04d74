#pragma once

#include <functional>
#include <map>
#include <tuple>

#include "results.hpp"

namespace arrayjit::x86 {

/// Turns a buffer and an offset into `[base + index * scale + displacement]`. The parts of the offset that do not vary
/// in the innermost loop are added to the base outside it, and a multiple of its counter is kept up by adding:
/// for vectors and prefetches, to the base itself.
class Addresses {
public:
  Addresses(Builder& builder, const sdk::Body& body, Results& results)
      : builder_(builder), body_(body), results_(results) {}

  /// Called just inside a loop, at its start and at its end.
  void enter_loop(Id counter);
  void leave_loop();

  /// Of an instruction that takes a buffer and an offset.
  Operand of(const aj_instruction& access);

private:
  /// Arithmetic wraps, as that of offsets does.
  struct Term {
    Id atom;
    std::uint64_t factor;
  };
  struct Sum {
    std::vector<Term> terms;
    std::uint64_t constant = 0;
    int steps = 0;
  };
  struct Loop {
    Id counter;
    int depth;
    std::vector<std::pair<Value, std::uint64_t>> multiples = {};  ///< Each with its factor.
  };

  void collect(Sum& sum, Id id, std::uint64_t factor);
  /// Sets the index and scale.
  Operand indexed(Register base, const Term& term);
  Register multiple_of(const Term& term);
  /// As `indexed`, for a multiple of the innermost counter and a base from outside its loop.
  Operand pointed_at(Register base, const Term& term);
  /// A register that grows by `factor` times the innermost counter's step in each round.
  Register stepped(const std::function<Operand()>& first, std::uint64_t factor);

  Builder& builder_;
  const sdk::Body& body_;
  Results& results_;
  std::vector<Loop> loops_;
  /// Registers that hold a base plus a term. With `no_register` for the base, just the term.
  std::map<std::tuple<Register, Id, std::uint64_t>, Register> known_;
};

}  // namespace arrayjit::x86
