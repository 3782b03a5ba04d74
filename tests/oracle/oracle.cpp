#include "oracle/oracle.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "core/types.hpp"
#include "oracle/scalar.hpp"

namespace arrayjit::oracle {
namespace {

using namespace language;

Array copy_as(const Array& source, DType type) {
  const Array dense = source.dense();
  Array copy(type, source.shape());
  for (std::int64_t i = 0; i < copy.size(); ++i)
    store(copy.writable_data(), i, cast(load(dense.data(), dense.dtype(), i), type));
  return copy;
}

/// Takes in the values of a reduction, in order.
class Accumulator {
public:
  Accumulator(Reducer reducer, DType type)
      : reducer_(reducer), type_(type), precise_(reducer == Reducer::prod ? 1 : 0) {
    const bool seeks_greatest = reducer == Reducer::max || reducer == Reducer::argmax;
    const long double farthest = std::numeric_limits<double>::infinity() * (seeks_greatest ? -1 : 1);
    value_ = cast(real(is_arithmetic() ? precise_ : farthest, DType::f64), type);
  }

  void add(Scalar next) {
    if (is_arithmetic() && is_float(type_)) {
      precise_ = reducer_ == Reducer::sum ? precise_ + next.real() : precise_ * next.real();
    } else if (is_arithmetic()) {
      value_ = operate(reducer_ == Reducer::sum ? Op::add : Op::multiply, std::array{value_, next});
    } else if (beats_best(exact_value(next))) {
      value_ = next;
      best_position_ = count_;
    }
    ++count_;
  }

  Scalar result() const {
    if (reducer_ == Reducer::argmax || reducer_ == Reducer::argmin) return integer(best_position_, DType::i64);
    return is_arithmetic() && is_float(type_) ? real(precise_, type_) : value_;
  }

private:
  bool is_arithmetic() const { return reducer_ == Reducer::sum || reducer_ == Reducer::prod; }

  bool beats_best(long double next) const {
    const long double best = exact_value(value_);
    if (std::isnan(best) || std::isnan(next)) return !std::isnan(best);
    return reducer_ == Reducer::max || reducer_ == Reducer::argmax ? next > best : next < best;
  }

  Reducer reducer_;
  DType type_;
  long double precise_;  ///< A sum or product of floats.
  Scalar value_{};       ///< Any other result.
  std::int64_t count_ = 0;
  std::int64_t best_position_ = 0;
};

class Interpreter {
public:
  Interpreter(const Program& program, const Arrays& inputs, const Integers& run_indices) : program_(program) {
    for (const ArrayDecl& array : program.arrays) arrays_.add(starting_value(array, inputs));
    for (std::size_t i = 0; i < program.indices.size(); ++i) counters_.add({});
    for (const auto& [name, extent] : program.run_indices) {
      const auto given = run_indices.find(name);
      if (given == run_indices.end() || given->second < 0 || given->second >= extent) {
        throw Error("index " + name + " needs a value from 0 up to " + std::to_string(extent));
      }
      run_indices_.add(given->second);
    }
  }

  void execute(const Statement& statement) {
    Array result = copy_as(arrays_[statement.target], arrays_[statement.target].dtype());
    std::vector<Binding> bindings;
    bindings.reserve(statement.indices.size());
    for (const IndexId index : statement.indices) bindings.push_back({index, no_limit});
    statement_start_ = ++clock_;
    for_each_point(bindings, [&] {
      const std::size_t position = locate(statement.target, statement.subscripts);
      previous_ = load(result.data(), result.dtype(), position);
      const Scalar value = evaluate(statement.value);
      if (value.type != result.dtype()) throw std::logic_error("a statement's value must have its target's type");
      store(result.writable_data(), position, value);
    });
    arrays_[statement.target] = result;
  }

  Arrays results() const {
    Arrays results;
    for (const ArrayId id : program_.arrays.ids()) {
      const ArrayDecl& array = program_.arrays[id];
      if (array.role == Role::out || array.role == Role::inout) results.emplace(array.name, arrays_[id]);
    }
    return results;
  }

private:
  static constexpr auto no_limit = static_cast<ExprId>(-1);

  /// A value, and the time on `clock_` when it was set.
  struct Stamped {
    Scalar value{};
    std::uint64_t time = 0;
  };

  /// Arrays that the program must set start as all ones, so that a missing zero shows.
  static Array starting_value(const ArrayDecl& array, const Arrays& inputs) {
    if (array.role == Role::out || array.role == Role::tmp) {
      Array unset(array.type, array.shape);
      std::fill_n(static_cast<std::uint8_t*>(unset.writable_data()), array.bytes(), 0xff);
      return unset;
    }
    const auto given = inputs.find(array.name);
    if (given == inputs.end() || given->second.shape() != array.shape) {
      throw Error("input " + array.name + " must be given, as " + describe(array.type, array.shape));
    }
    return copy_as(given->second, array.type);
  }

  template <typename Visit>
  void for_each_point(std::span<const Binding> bindings, const Visit& visit) {
    if (bindings.empty()) return visit();
    const auto [index, limit] = bindings.front();
    const std::int64_t extent = program_.indices[index].extent;
    const std::int64_t count = limit == no_limit ? extent : std::min(extent, evaluate(limit).integer());
    for (std::int64_t i = 0; i < count; ++i) {
      counters_[index] = {integer(i, DType::i64), ++clock_};
      for_each_point(bindings.subspan(1), visit);
    }
  }

  /// A subscript that is needed and has no check must be inside: anything else is a false proof.
  std::size_t locate(ArrayId array, std::span<const ExprId> subscripts) {
    const Shape& shape = program_.arrays[array].shape;
    std::size_t position = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t subscript = evaluate(subscripts[axis]).integer();
      if (subscript < 0 || subscript >= shape[axis])
        throw std::logic_error("an unchecked subscript left " + program_.arrays[array].name);
      position = position * shape[axis] + subscript;
    }
    return position;
  }

  /// Remembers a value until one of its indices moves, so shared and invariant parts are computed once.
  Scalar evaluate(ExprId id) {
    const auto slot = static_cast<std::size_t>(id);
    if (slot >= memory_.size()) memory_.resize(slot + 1);
    bool is_fresh = memory_[slot].time >= statement_start_;
    for (const IndexId index : program_.free_indices(id))
      is_fresh = is_fresh && counters_[index].time <= memory_[slot].time;
    if (is_fresh) return memory_[slot].value;

    const bool outer_read_previous = std::exchange(read_previous_, false);
    const Scalar value = compute(id);
    // What the target holds changes with no index moving.
    if (!read_previous_) memory_[slot] = {value, clock_};
    read_previous_ = read_previous_ || outer_read_previous;
    return value;
  }

  Scalar compute(ExprId id) {
    const Expr& expr = program_[id];
    const auto operand = [&](std::size_t i) { return evaluate(expr.operands[i]); };
    switch (expr.op) {
      case Op::constant: return {expr.type, expr.payload};
      case Op::index: return counters_[expr.index()].value;
      case Op::run_index: return integer(run_indices_[expr.run_index()], DType::i64);
      case Op::load: return load(arrays_[expr.array()].data(), expr.type, locate(expr.array(), expr.operands));
      case Op::previous: read_previous_ = true; return previous_;
      case Op::checked: return pass_check(expr.check(), operand(0));
      case Op::reduce: return reduce(id);
      case Op::cast: return cast(operand(0), expr.type);
      case Op::select: return operand(operand(0).bits != 0 ? 1 : 2);
      case Op::logical_and: return operand(operand(0).bits != 0 ? 1 : 0);
      case Op::logical_or: return operand(operand(0).bits != 0 ? 0 : 1);
      default: break;
    }
    std::array<Scalar, 3> operands{};
    for (std::size_t i = 0; i < expr.operands.size(); ++i) operands[i] = operand(i);
    return operate(expr.op, std::span(operands).first(expr.operands.size()));
  }

  Scalar pass_check(CheckId check, Scalar value) const {
    if (value.integer() < 0 || value.integer() >= program_.checks[check].extent)
      throw failed_check(program_, check, value.integer());
    return value;
  }

  Scalar reduce(ExprId id) {
    const ExprId body = program_[id].operands[0];
    Accumulator accumulator(program_[id].reducer(), program_[body].type);
    for_each_point(program_.bindings(id), [&] { accumulator.add(evaluate(body)); });
    return accumulator.result();
  }

  const Program& program_;
  Table<ArrayId, Array> arrays_;
  Table<RunIndexId, std::int64_t> run_indices_;
  Table<IndexId, Stamped> counters_;
  std::vector<Stamped> memory_;  ///< By expression.
  std::uint64_t clock_ = 0;
  std::uint64_t statement_start_ = 0;
  Scalar previous_{};
  bool read_previous_ = false;
};

}  // namespace

Signature signature_of(const Arrays& inputs, const Integers& sizes) {
  Signature signature{{}, sizes};
  for (const auto& [name, array] : inputs) signature.inputs[name] = {array.dtype(), array.shape()};
  return signature;
}

Arrays interpret(const Program& program, const Arrays& inputs, const Integers& run_indices) {
  Interpreter interpreter(program, inputs, run_indices);
  for (const Routine& routine : program.routines) {
    for (const Statement& statement : routine.statements) interpreter.execute(statement);
  }
  return interpreter.results();
}

Arrays interpret(const std::string& text, const Arrays& inputs, const Integers& integers) {
  const auto [program, defaults] = check(*parse({"p.aj", text}), signature_of(inputs, integers));

  Arrays complete = inputs;
  for (const auto& [array, value] : defaults) {
    const auto as_array = [](const auto& number) { return view(&number, {}); };
    complete.emplace(program.arrays[array].name, std::visit(as_array, value));
  }
  return interpret(program, complete, integers);
}

}  // namespace arrayjit::oracle
