#include "addresses.hpp"

#include <algorithm>
#include <utility>

namespace arrayjit::x86 {
namespace {

/// How many instructions of an offset are looked into. The bound keeps the time linear, and costs only speed.
constexpr int most_steps = 24;

/// Each takes a register and an addition in every round. Past this many, arrays share an index.
constexpr std::size_t most_pointers = 6;

constexpr Shape index_shape{AJ_I64};

}  // namespace

void Addresses::enter_loop(Id counter) { loops_.push_back({counter, builder_.depth()}); }

void Addresses::leave_loop() {
  const Loop& loop = loops_.back();
  for (const auto& [multiple, factor] : loop.multiples) {
    builder_.emit(Mnemonic::add, {multiple.operand, multiple.bits(factor * body_[loop.counter].imm).operand});
  }
  loops_.pop_back();
}

void Addresses::collect(Sum& sum, Id id, std::uint64_t factor) {
  const aj_instruction& made = body_[id];
  const auto [a, b, c, d] = made.operands;
  const auto is_constant = [&](Id operand) { return body_[operand].op == AJ_OP_CONSTANT; };
  if (is_constant(id)) {
    sum.constant += factor * made.imm;
    return;
  }
  // What is already outside the loop is left as it is, but for a constant that costs nothing to add.
  const bool varies = loops_.empty() || results_.depth(id) >= loops_.back().depth;
  if (++sum.steps <= most_steps) {
    if ((made.op == AJ_OP_ADD || made.op == AJ_OP_SUB) && (varies || is_constant(b))) {
      collect(sum, a, factor);
      return collect(sum, b, made.op == AJ_OP_ADD ? factor : -factor);
    }
    if (made.op == AJ_OP_MUL && varies && is_constant(b)) return collect(sum, a, factor * body_[b].imm);
  }
  const auto same = std::ranges::find(sum.terms, id, &Term::atom);
  (same != sum.terms.end() ? *same : sum.terms.emplace_back(Term{id, 0})).factor += factor;
}

Register Addresses::multiple_of(const Term& term) {
  const auto [known, is_new] = known_.try_emplace({no_register, term.atom, term.factor});
  if (!is_new) return known->second;
  const Value atom = results_.value(term.atom);
  const auto product = [&] { return builder_.in_register(Bank::general, (atom * atom.bits(term.factor)).operand); };
  if (loops_.empty() || loops_.back().counter != term.atom) {
    return known->second = builder_.at_depth(results_.depth(term.atom), product).base;
  }
  return known->second = stepped(product, term.factor);
}

Register Addresses::stepped(const std::function<Operand()>& first, std::uint64_t factor) {
  // In front of the loop, the counter has its first value.
  Loop& loop = loops_.back();
  const Operand kept = builder_.at_depth(loop.depth - 1, [&] { return builder_.variable(Bank::general, first()); });
  loop.multiples.emplace_back(Value{&builder_, index_shape, kept}, factor);
  return kept.base;
}

/// Vectors stream faster through a plain pointer than through a base and an index: by a fifth, on AMD's Zen 5.
Operand Addresses::pointed_at(Register base, const Term& term) {
  if (const auto known = known_.find({base, term.atom, term.factor}); known != known_.end()) {
    return memory_at(known->second, 0, 8);
  }
  if (loops_.back().multiples.size() >= most_pointers) return indexed(base, term);
  const auto first = [&] {
    const Value atom = results_.value(term.atom);
    return (atom * atom.bits(term.factor) + Value{&builder_, index_shape, register_operand(base, 8)}).operand;
  };
  return memory_at(known_[{base, term.atom, term.factor}] = stepped(first, term.factor), 0, 8);
}

Operand Addresses::indexed(Register base, const Term& term) {
  Operand address = memory_at(base, 0, 8);
  const Operand atom = results_.value(term.atom).operand;
  const bool is_scale = term.factor == 1 || term.factor == 2 || term.factor == 4 || term.factor == 8;
  if (is_scale && atom.kind == Operand::in_register) {
    address.index = atom.base;
    address.scale = term.factor;
  } else {
    address.index = multiple_of(term);
  }
  return address;
}

Operand Addresses::of(const aj_instruction& access) {
  const Id buffer = access.operands[0];
  const bool is_scratch = body_[buffer].op == AJ_OP_SCRATCH;
  Sum sum{.terms = {}, .constant = static_cast<std::uint64_t>(is_scratch ? body_[buffer].imm : 0)};
  collect(sum, access.operands[1], body_.shape(buffer).element_bytes());
  std::erase_if(sum.terms, [](const Term& term) { return term.factor == 0; });
  const auto order = [&](const Term& term) { return std::pair(results_.depth(term.atom), term.atom); };
  std::ranges::sort(sum.terms, {}, order);

  // The last term is the index, if it varies. A base that is complete takes a register less.
  const bool has_index =
      !sum.terms.empty() && (loops_.empty() || results_.depth(sum.terms.back().atom) >= loops_.back().depth);
  Register base = is_scratch ? frame : results_.value(buffer).operand.base;
  int depth = is_scratch ? 0 : results_.depth(buffer);
  for (const Term& term : std::span(sum.terms).first(sum.terms.size() - (has_index ? 1 : 0))) {
    depth = std::max(depth, results_.depth(term.atom));
    const auto [known, is_new] = known_.try_emplace({base, term.atom, term.factor});
    if (is_new) {
      const Operand total = indexed(base, term);
      known->second =
          builder_.at_depth(depth, [&] { return make(builder_, index_shape, Mnemonic::lea, {total}); }).operand.base;
    }
    base = known->second;
  }

  // Half of a displacement's range is left for the lanes of a vector.
  auto displacement = static_cast<std::int64_t>(sum.constant);
  if (constexpr std::int64_t farthest = 1 << 30; displacement < -farthest || displacement > farthest) {
    const Value pointer{&builder_, index_shape, register_operand(base, 8)};
    const Value distance = pointer.bits(std::exchange(displacement, 0));
    base = builder_.at_depth(depth, [&] { return pointer + distance; }).operand.base;
  }
  Operand address = memory_at(base, 0, 8);
  if (has_index) {
    const Term& last = sum.terms.back();
    const bool steps_evenly = !loops_.empty() && last.atom == loops_.back().counter && depth < loops_.back().depth;
    const bool streams = access.lanes > 1 || access.op == AJ_OP_PREFETCH;
    address = steps_evenly && streams ? pointed_at(base, last) : indexed(base, last);
  }
  return address.sized(sdk::shape_of(access).bytes()) + static_cast<std::int32_t>(displacement);
}

}  // namespace arrayjit::x86
