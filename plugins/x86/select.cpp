#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "addresses.hpp"
#include "passes.hpp"
#include "sdk/dialect.hpp"

namespace arrayjit::x86 {
namespace {

bool is_comparison(int op) { return op >= AJ_OP_EQ && op <= AJ_OP_LE; }

class Selector {
public:
  Selector(const sdk::Body& body, bool avx512)
      : body_(body), builder_(avx512), results_(builder_, body), addresses_(builder_, body, results_) {}

  Function run() && {
    const auto argument = [&](Register which) {
      return Value{&builder_, {AJ_I64}, builder_.copy(Bank::general, register_operand(which, 8))};
    };
    buffers_ = argument(rdi).operand.base;
    scalars_ = argument(rsi).operand.base;
    const Value begin = argument(rdx);
    const Value end = argument(rcx);
    begin_loop(begin, end, 1);
    for (id_ = 0; id_ < body_.instructions.size(); ++id_) {
      try {
        select(body_[id_]);
      } catch (const std::runtime_error& cause) {
        throw std::runtime_error("cannot compile the instruction " + sdk::op_name(body_[id_].op) + ": " + cause.what());
      }
    }
    if (builder_.depth() != 2) throw std::runtime_error("a loop or branch does not end");
    end_loop();
    // Other threads might not see streamed stores in time.
    if (has_streamed_) builder_.emit(Mnemonic::sfence, {});
    return std::move(builder_).finish();
  }

private:
  struct Loop {
    Value counter;
    Value end;
    std::int64_t step;
    bool may_be_empty;
  };

  void select(const aj_instruction& instruction) {
    const auto op = static_cast<aj_op>(instruction.op);
    const auto [a, b, c, d] = instruction.operands;
    const Shape shape = sdk::shape_of(instruction);
    const auto number = static_cast<int>(instruction.imm);
    switch (op) {
      case AJ_OP_CONSTANT: return give(constant(builder_, shape, instruction.imm));
      case AJ_OP_SCALAR: return give(load(builder_, {AJ_I64}, memory_at(scalars_, 8 * number, 8)));
      case AJ_OP_BUFFER: return give(load(builder_, {AJ_I64}, memory_at(buffers_, 8 * number, 8)));
      case AJ_OP_GROUP: return give(loops_.front().counter);
      case AJ_OP_SCRATCH: return;
      case AJ_OP_LOAD: return select_load(instruction);
      case AJ_OP_GATHER: return give(gather(shape, addresses_.of(instruction), value(c)));
      case AJ_OP_STORE: return select_store(instruction);
      case AJ_OP_STREAM:
        results_.forget_memory();
        has_streamed_ = true;
        return stream(addresses_.of(instruction), value(c));
      case AJ_OP_PREFETCH: return builder_.emit(Mnemonic::prefetcht0, {addresses_.of(instruction)});

      case AJ_OP_VARIABLE: return give({&builder_, shape, builder_.variable(bank_for(shape), value(a).operand)});
      case AJ_OP_GET: return give(make(builder_, shape, Mnemonic::move, {value(a).operand}));
      case AJ_OP_SET: return builder_.emit(Mnemonic::move, {value(a).operand, value(b).operand});
      case AJ_OP_LOOP: give(begin_loop(value(a), value(b), instruction.imm)); return addresses_.enter_loop(id_);
      case AJ_OP_END_LOOP:
        if (loops_.size() == 1) throw std::runtime_error("no loop is open");
        addresses_.leave_loop();
        return end_loop();
      case AJ_OP_BREAK_IF:
        if (loops_.size() == 1) throw std::runtime_error("no loop is open");
        return builder_.emit_if(condition(a), Mnemonic::leave_if, {});
      case AJ_OP_IF: return builder_.begin_if(condition(a), instruction.imm == 1);
      case AJ_OP_ELSE: return builder_.begin_else();
      case AJ_OP_END_IF: return builder_.end_if();

      case AJ_OP_AND:
      case AJ_OP_OR:
      case AJ_OP_XOR:
        if (results_.is_mask(a) && results_.is_mask(b)) return select_logic(op, a, b);
        [[fallthrough]];
      case AJ_OP_ADD:
      case AJ_OP_SUB:
      case AJ_OP_MUL:
      case AJ_OP_DIV: return give(binary(op, source(a), source(b)));
      case AJ_OP_MIN:
      case AJ_OP_MAX:
      case AJ_OP_SHL:
      case AJ_OP_SHR: return give(binary(op, value(a), shape.is_float() ? source(b) : value(b)));
      case AJ_OP_REM: return shape.is_float() ? call("fmod", a, b) : give(binary(op, value(a), value(b)));
      case AJ_OP_NEG:
      case AJ_OP_POPCOUNT:
      case AJ_OP_SQRT:
      case AJ_OP_FLOOR:
      case AJ_OP_CEIL:
      case AJ_OP_TRUNC:
      case AJ_OP_ROUND: return give(unary(op, value(a)));
      case AJ_OP_FMA: return select_multiply_add(a, b, c);

      case AJ_OP_EQ:
      case AJ_OP_NE:
      case AJ_OP_LT:
      case AJ_OP_LE:
        if (shape.lanes > 1) return give_mask(compare(op, source(a), source(b)));
        if (has_test(id_)) return give(flag_of(builder_, test_of(id_)));
        return give(make(builder_, {AJ_U32}, Mnemonic::move, {compare(op, value(a), value(b)).operand.sized(4)}) & 1);
      case AJ_OP_ANY: return give(flag_of(builder_, test_of(id_)));
      case AJ_OP_SELECT: return select_choice(a, b, c);
      case AJ_OP_CONVERT:
        if (builder_.has_avx512 && results_.is_mask(a) && shape == sdk::mask_for(shape)) return give_mask(mask(a));
        return give(convert(shape.lanes > 1 ? results_.reloaded(a) : value(a), shape.type));
      case AJ_OP_BITCAST: return give(value(a).as(shape.type));

      case AJ_OP_BROADCAST: return select_broadcast(a, shape);
      case AJ_OP_IOTA: {
        std::vector<int> lanes(shape.lanes);
        std::iota(lanes.begin(), lanes.end(), 0);
        return give(table(builder_, shape, lanes));
      }
      case AJ_OP_EXTRACT: {
        const int each = piece_bytes / shape.element_bytes();
        return give(extract(results_.piece(a, number / each), number % each));
      }
      case AJ_OP_INSERT: {
        const int each = piece_bytes / shape.element_bytes();
        const Value piece = insert(results_.piece(a, number / each), number % each, results_.reloaded(b));
        return results_.set_piece(id_, a, number / each, piece);
      }
      case AJ_OP_SHUFFLE:
        return give(x86::shuffle(value(a), value(b), std::span(body_.lane_table).subspan(number, shape.lanes)));
      default: return call(sdk::op_name(op), a, b);
    }
  }

  void give(const Value& result) { results_.set(id_, result); }
  void give_mask(const Value& result) { results_.set_mask(id_, result); }
  Value value(Id id) { return results_.value(id); }
  Value source(Id id) { return results_.source(id); }
  Value mask(Id id) { return results_.mask(id); }

  Value begin_loop(const Value& begin, const Value& end, std::int64_t step) {
    const bool may_be_empty = !begin.known || !end.known || *end.known <= *begin.known;
    if (may_be_empty) builder_.begin_if(condition_of(AJ_OP_LT, begin, end));
    const Value counter{&builder_, {AJ_I64}, builder_.variable(Bank::general, begin.operand)};
    builder_.begin_loop();
    return loops_.emplace_back(Loop{counter, end, step, may_be_empty}).counter;
  }

  void end_loop() {
    const auto [counter, end, step, may_be_empty] = loops_.back();
    loops_.pop_back();
    builder_.emit(Mnemonic::add, {counter.operand, counter.bits(step).operand});
    builder_.end_loop(condition_of(AJ_OP_LT, counter, end));
    if (may_be_empty) builder_.end_if();
  }

  /// Whether one test gives a BOOL. Floats are equal only if a second flag says that neither is NaN.
  bool has_test(Id id) const {
    const aj_instruction& made = body_[id];
    if (!is_comparison(made.op)) return made.op == AJ_OP_ANY;
    return made.op == AJ_OP_LT || made.op == AJ_OP_LE || !body_.shape(made.operands[0]).is_float();
  }

  Condition test_of(Id id) {
    const auto [a, b, c, d] = body_[id].operands;
    if (body_[id].op == AJ_OP_ANY) return is_any(mask(a));
    return condition_of(static_cast<aj_op>(body_[id].op), value(a), value(b));
  }

  bool is_local(Id id) const { return results_.depth(id) == builder_.depth(); }

  /// A test nearby is made again, so that its BOOL need not be.
  Condition condition(Id id) {
    const auto [a, b, c, d] = body_[id].operands;
    const bool is_negation = body_[id].op == AJ_OP_XOR && body_[b].op == AJ_OP_CONSTANT && body_[b].imm != 0;
    if (is_negation && is_local(id) && body_[a].op != AJ_OP_XOR) return !condition(a);
    return has_test(id) && is_local(id) ? test_of(id) : is_true(value(id));
  }

  /// Whether AVX-512 can do an instruction under the mask of the one that uses it, and so need not do it alone.
  bool may_go_under_mask(Id id) const {
    return builder_.has_avx512 && body_[id].lanes > 1 && is_local(id) && results_.is_used_once(id);
  }

  void select_logic(aj_op op, Id a, Id b) {
    const aj_instruction& second = body_[b];
    if (op != AJ_OP_AND || !is_comparison(second.op) || !may_go_under_mask(b)) {
      return give_mask(combine(op, mask(a), mask(b)));
    }
    give_mask(compare(static_cast<aj_op>(second.op), source(second.operands[0]), source(second.operands[1]),
                      mask(a).operand));
  }

  void select_choice(Id which, Id yes, Id no) {
    const Shape shape = body_.shape(yes);
    if (const auto op = static_cast<aj_op>(body_[yes].op); shape.is_float() && may_go_under_mask(yes)) {
      const auto [a, b, c, d] = body_[yes].operands;
      if ((op >= AJ_OP_ADD && op <= AJ_OP_MAX && op != AJ_OP_REM) || (op == AJ_OP_FMA && c == no)) {
        return give(binary_where(mask(which), op, source(a), source(b), value(no)));
      }
    }
    if (bank_for(shape) == Bank::general) return give(choose(condition(which), value(yes), value(no)));
    const aj_instruction& made = body_[which];
    const bool compares_alike =
        shape.lanes == 1 && is_comparison(made.op) && body_.shape(made.operands[0]) == shape && is_local(which);
    const Value lanes = compares_alike
                            ? compare(static_cast<aj_op>(made.op), value(made.operands[0]), value(made.operands[1]))
                            : mask(which);
    give(blend(lanes, source(yes), value(no)));
  }

  void select_multiply_add(Id a, Id b, Id c) {
    bool negates = false;
    for (Id* factor : {&a, &b}) {
      if (body_[*factor].op != AJ_OP_NEG || !is_local(*factor)) continue;
      negates = !negates;
      *factor = body_[*factor].operands[0];
    }
    const auto is_spent = [&](Id id) { return results_.ends_at(id, id_) && !value(id).known; };
    const auto is_free = [&](Id id) { return is_spent(id) && source(id).operand.kind == Operand::in_register; };
    if (is_free(c) || (!is_free(a) && !is_free(b))) {
      return give(multiply_add(source(a), source(b), source(c), Overwritten::addend, negates));
    }
    if (!is_free(a)) std::swap(a, b);
    give(multiply_add(value(a), source(b), source(c), Overwritten::factor_a, negates));
  }

  void select_broadcast(Id scalar, Shape shape) {
    const Value element = results_.reloaded(scalar);
    give(broadcast(element, shape.lanes));
    if (builder_.has_avx512 && element.operand.kind == Operand::in_memory && shape.element_bytes() >= 4) {
      Operand address = element.operand.sized(shape.bytes());
      address.repeated = shape.element_bytes();
      results_.set_address(id_, address);
    }
    // This is how the host makes a mask of a BOOL.
    const auto under = [&](Id id, aj_op op) {
      return id != AJ_NO_OPERAND && body_[id].op == op ? body_[id].operands[0] : AJ_NO_OPERAND;
    };
    const Id flag = under(under(scalar, AJ_OP_NEG), AJ_OP_CONVERT);
    if (builder_.has_avx512 && flag != AJ_NO_OPERAND && body_[flag].type == AJ_BOOL && !shape.is_float()) {
      give_mask(mask(flag));
    }
  }

  void select_load(const aj_instruction& access) {
    const Shape shape = sdk::shape_of(access);
    const Operand address = addresses_.of(access);
    const Id guard = access.operands[2];
    if (guard == AJ_NO_OPERAND) {
      give(load(builder_, shape, address));
      results_.set_address(id_, address);
    } else {
      give(body_[guard].lanes > 1 ? load_masked(mask(guard), shape, address)
                                  : load_if(condition(guard), builder_, shape, address));
    }
  }

  void select_store(const aj_instruction& access) {
    const Operand address = addresses_.of(access);
    const Value stored = value(access.operands[2]);
    const Id guard = access.operands[3];
    results_.forget_memory();
    if (guard == AJ_NO_OPERAND) return store(address, stored);
    if (body_[guard].lanes > 1) return store_masked(mask(guard), address, stored);
    builder_.begin_if(condition(guard));
    store(address, stored);
    builder_.end_if();
  }

  /// A function of the C library.
  void call(std::string name, Id a, Id b) {
    const Shape shape = body_.shape(id_);
    if (shape.type == AJ_F32) name += 'f';
    const std::vector<sdk::MathFunction>& all = sdk::math_functions();
    const auto found = std::ranges::find(all, name, &sdk::MathFunction::name);
    if (found == all.end() || shape.lanes > 1 || !shape.is_float()) throw std::runtime_error("x86 has none like it");
    const Operand function =
        builder_.constant(Bank::general, {reinterpret_cast<const char*>(&found->address), sizeof found->address});
    const Operand second = value(found->arity == 2 ? b : a).operand;
    give(make(builder_, shape, Mnemonic::call_function, {value(a).operand, second, builder_.home_of(function)}));
  }

  const sdk::Body& body_;
  Builder builder_;
  Results results_;
  Addresses addresses_;
  std::vector<Loop> loops_;  ///< The first is over the groups.
  Register buffers_ = no_register;
  Register scalars_ = no_register;
  Id id_ = 0;
  bool has_streamed_ = false;
};

}  // namespace

Function select_instructions(const sdk::Body& body, bool avx512) { return Selector(body, avx512).run(); }

}  // namespace arrayjit::x86
