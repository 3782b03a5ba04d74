#include "oracle/oracle.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "core/types.hpp"
#include "oracle/accumulator.hpp"
#include "oracle/ranking.hpp"
#include "oracle/recorder.hpp"

namespace arrayjit::oracle {
namespace {

using namespace language;

using Elements = std::vector<Bounded>;

/// What combines two terms of a reduction.
Op step_of(Reducer reducer) {
  switch (reducer) {
    case Reducer::sum: return Op::add;
    case Reducer::prod: return Op::multiply;
    case Reducer::logsumexp: return Op::logaddexp;
    default: return reducer == Reducer::max || reducer == Reducer::argmax ? Op::max : Op::min;
  }
}

class Interpreter {
public:
  Interpreter(const Program& program, const Arrays& inputs, const Integers& run_indices)
      : program_(program), recorder_(program) {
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

  void execute(const Routine& routine) {
    for (const ArrayId id : program_.arrays.ids()) recorder_.detach(id, arrays_[id]);
    execute(routine.body);
  }

  void execute(const Block& block) {
    for (const Node& node : block) std::visit([&](const auto& part) { this->execute(part); }, node);
  }

  void execute(const For& loop) {
    const std::int64_t start = decide(loop.start);
    const std::int64_t end = decide(loop.end);
    for (std::int64_t at = start; at < end; ++at) {
      loop_variables_[loop.counter] = loop.is_reversed ? end - 1 - (at - start) : at;
      execute(loop.body);
    }
  }

  void execute(const While& loop) {
    while (decide(loop.condition) != 0) execute(loop.body);
  }

  void execute(const If& branch) { execute(decide(branch.condition) != 0 ? branch.body : branch.otherwise); }

  void execute(const Statement& statement) {
    if (std::ranges::any_of(statement.indices, [&](IndexId index) { return program_.indices[index].extent == 0; }))
      return;
    const DType type = program_.arrays[statement.target].type;
    Elements& target = arrays_[statement.target];
    std::map<std::size_t, Bounded> changes;
    std::vector<Binding> bindings;
    bindings.reserve(statement.indices.size());
    for (const IndexId index : statement.indices) bindings.push_back({index, no_limit});
    const Expr& value = program_[statement.value];
    const Expr& update = value.op == Op::cast ? program_[value.operands[0]] : value;
    const bool floats_collide = statement.collides && is_float(update.type);
    updates_.clear();
    complex_updates_.clear();
    std::map<std::size_t, Accumulator> collisions;
    std::map<std::size_t, PairAccumulator> complex_collisions;
    Leeway placement = Leeway::none;
    statement_start_ = ++clock_;
    may_feed_sum_ = program_.arrays[statement.target].role == Role::tmp || program_.contains_reduction(statement.value);
    for_each_point(bindings, [&] {
      if (statement.guard) {
        const Bounded takes_part = evaluate(*statement.guard);
        placement = std::max(placement, takes_part.leeway);
        if (takes_part.value.bits == 0) return;
      }
      const std::size_t position = locate(statement.target, statement.subscripts, placement);
      if (is_complex(type)) return assign_pair(statement, position, changes, complex_collisions);
      Bounded& element = changes.try_emplace(changes.end(), position, target[position])->second;
      previous_ = element;
      if (floats_collide) {
        updates_.try_emplace(position, 1, element).first->second.push_back(evaluate(update.operands[1]));
        // The order of these changes their rounding.
        if (update.op != Op::min && update.op != Op::max) return collide(update, position, collisions);
      }
      element = evaluate(statement.value);
      if (element.value.type != type) throw std::logic_error("a statement's value must have its target's type");
    });
    for (const auto& [position, updates] : collisions) changes[position] = cast(updates.result(), type);
    for (const auto& [position, terms] : updates_)
      changes[position] = recorder_.fold(update.op, terms, changes[position]);
    for (const auto& [position, updates] : complex_collisions)
      put(changes, position, recorder_.fold(update.op, complex_updates_[position], updates.result()), type);
    for (const auto& [position, element] : changes) {
      target[position] = element;
      target[position].is_rounded_product = false;
    }
    if (placement != Leeway::none) {
      for (Bounded& element : target) element = depending_on(placement, element);
    }
    recorder_.assign(statement.target, target);
  }

  Permitted results() && {
    Permitted results;
    for (const ArrayId id : program_.arrays.ids()) {
      const ArrayDecl& array = program_.arrays[id];
      for (Bounded& element : arrays_[id]) element = depending_on(course_, element);
      if (array.role == Role::out || array.role == Role::inout) results.emplace(array.name, std::move(arrays_[id]));
    }
    return results;
  }

private:
  static constexpr auto no_limit = static_cast<ExprId>(-1);

  /// A value, and the time on `clock_` when it was set.
  struct Stamped {
    Bounded value{};
    std::uint64_t time = 0;
  };

  /// The value of a bound or a condition.
  std::int64_t decide(ExprId head) {
    statement_start_ = ++clock_;
    const Bounded value = evaluate(head);
    course_ = std::max(course_, value.leeway);
    return value.value.integer();
  }

  /// Arrays that the program must set start as all ones, so that a missing zero shows.
  static Elements starting_value(const ArrayDecl& array, const Arrays& inputs) {
    constexpr std::uint64_t ones = ~std::uint64_t{0};
    const DType type = part_type(array.type);
    Elements elements(array.elements() * (is_complex(array.type) ? 2 : 1), {load(&ones, type, 0)});
    if (array.role == Role::out || array.role == Role::tmp) return elements;
    const auto given = inputs.find(array.name);
    if (given == inputs.end() || given->second.shape() != array.shape) {
      throw Error("input " + array.name + " must be given, as " + describe(array.type, array.shape));
    }
    const Array dense = as_parts(is_complex(array.type) ? convert(given->second, array.type) : given->second).dense();
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const Scalar element = load(dense.data(), dense.dtype(), i);
      elements[i] = {element.type == type ? element : cast(element, type)};
    }
    return elements;
  }

  Bounded depending_on(Leeway cause, const Bounded& value) { return recorder_.depending_on(cause, value); }
  Bounded converted(const Bounded& x, DType type) { return recorder_.follow(Op::cast, {&x, 1}, cast(x, type)); }

  /// The updates of one element are a reduction, whose first term is what it held.
  void collide(const Expr& update, std::size_t position, std::map<std::size_t, Accumulator>& collisions) {
    const Reducer reducer = update.op == Op::multiply || update.op == Op::divide ? Reducer::prod : Reducer::sum;
    const DType type = previous_.value.type == DType::f32 ? DType::f32 : update.type;
    const auto [entry, is_first] = collisions.try_emplace(position, reducer, type);
    if (is_first) entry->second.add(cast(previous_, DType::f64));
    const Bounded term = evaluate(update.operands[1]);
    entry->second.add(update.op == Op::subtract ? operate(Op::negate, std::array{as_addend(term)})
                      : update.op == Op::divide ? as_factor(term)
                                                : term);
  }

  void put(std::map<std::size_t, Bounded>& changes, std::size_t position, const Pair& value, DType type) {
    for (const int part : {0, 1}) changes[2 * position + part] = converted(value[part], part_type(type));
  }

  void assign_pair(const Statement& statement, std::size_t position, std::map<std::size_t, Bounded>& changes,
                   std::map<std::size_t, PairAccumulator>& collisions) {
    const Expr& value = program_[statement.value];
    if (!statement.collides) return put(changes, position, pair(statement.value), value.type);
    const Expr& update = value.op == Op::cast ? program_[value.operands[0]] : value;
    const Reducer reducer = update.op == Op::multiply || update.op == Op::divide ? Reducer::prod : Reducer::sum;
    const auto [entry, is_first] = collisions.try_emplace(position, reducer, part_type(value.type));
    const Elements& target = arrays_[statement.target];
    std::vector<Pair>& terms = complex_updates_[position];
    if (is_first) entry->second.add(terms.emplace_back(Pair{target[2 * position], target[2 * position + 1]}));
    const Pair term = terms.emplace_back(pair(update.operands[1]));
    const Pair one{{{real(1, term[0].value.type)}, {real(0, term[0].value.type)}}};
    entry->second.add(update.op == Op::subtract ? operate_on_pairs(Op::negate, {&term, 1})
                      : update.op == Op::divide ? operate_on_pairs(Op::divide, std::array{one, term})
                                                : term);
  }

  template <typename Visit>
  void for_each_point(std::span<const Binding> bindings, const Visit& visit) {
    if (bindings.empty()) return visit();
    const auto [index, limit] = bindings.front();
    const std::int64_t extent = program_.indices[index].extent;
    const Bounded end = limit == no_limit ? Bounded{integer(extent, DType::i64)} : evaluate(limit);
    const std::int64_t count = std::min(extent, end.value.integer());
    course_ = std::max(course_, end.leeway);
    for (std::int64_t i = 0; i < count; ++i) {
      counters_[index] = {{integer(i, DType::i64)}, ++clock_};
      for_each_point(bindings.subspan(1), visit);
    }
  }

  /// A subscript that is needed and has no check must be inside: anything else is a false proof.
  /// `leeway` is raised to that of the subscripts.
  std::size_t locate(ArrayId array, std::span<const ExprId> subscripts, Leeway& leeway) {
    const Shape& shape = program_.arrays[array].shape;
    std::size_t position = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const Bounded value = evaluate(subscripts[axis]);
      const std::int64_t subscript = value.value.integer();
      leeway = std::max(leeway, value.leeway);
      if (subscript < 0 || subscript >= shape[axis])
        throw std::logic_error("an unchecked subscript left " + program_.arrays[array].name);
      position = position * shape[axis] + subscript;
    }
    return position;
  }

  bool is_unchanged(ExprId id, std::uint64_t since) const {
    return since >= statement_start_ && std::ranges::all_of(program_.free_indices(id), [&](IndexId index) {
             return counters_[index].time <= since;
           });
  }

  /// Remembers a value until one of its indices moves, so shared and invariant parts are computed once.
  Bounded evaluate(ExprId id) {
    if (const Expr& expr = program_[id]; expr.op == Op::index) return counters_[expr.index()].value;
    const auto slot = static_cast<std::size_t>(id);
    if (slot >= memory_.size()) memory_.resize(slot + 1);
    if (is_unchanged(id, memory_[slot].time)) return memory_[slot].value;

    const bool outer_read_previous = std::exchange(read_previous_, false);
    const Bounded value = compute(id);
    // The compiler drops checks and comparisons on the word of these ranges.
    if (const std::int64_t whole = value.value.integer();
        is_integer(value.value.type) && !Interval{whole, whole}.within(program_.range(id))) {
      throw std::logic_error(std::string(name_of(program_[id].op)) + " gave a value outside its proved range");
    }
    // What the target holds changes with no index moving.
    if (!read_previous_) memory_[slot] = {value, clock_};
    read_previous_ = read_previous_ || outer_read_previous;
    return value;
  }

  Pair pair(ExprId id) {
    const Bounded real_part = evaluate(id);
    return {real_part, imaginary_parts_.at(id)};
  }

  double modulus(ExprId id) {
    const Pair z = pair(id);
    return std::hypot(z[0].value.real(), z[1].value.real());
  }

  Pair compute_pair(ExprId id) {
    const Expr& expr = program_[id];
    const DType type = part_type(expr.type);
    const std::vector<ExprId>& operands = expr.operands;
    const auto both_depending_on = [&](Leeway cause, const Pair& z) {
      return Pair{depending_on(cause, z[0]), depending_on(cause, z[1])};
    };
    switch (expr.op) {
      case Op::complex: return {evaluate(operands[0]), evaluate(operands[1])};
      case Op::cast: {
        // A real part that is not converted may yet be fused with an add.
        if (program_[operands[0]].type == type) return {evaluate(operands[0]), {real(0, type)}};
        if (!is_complex(program_[operands[0]].type)) return {converted(evaluate(operands[0]), type), {real(0, type)}};
        const Pair z = pair(operands[0]);
        return {converted(z[0], type), converted(z[1], type)};
      }
      case Op::load: {
        Leeway placement = Leeway::none;
        const Bounded* const parts = &arrays_[expr.array()][2 * locate(expr.array(), operands, placement)];
        return both_depending_on(placement, {parts[0], parts[1]});
      }
      case Op::select: {
        const Bounded condition = evaluate(operands[0]);
        return both_depending_on(condition.leeway, pair(operands[condition.value.bits != 0 ? 1 : 2]));
      }
      case Op::reduce: {
        PairAccumulator accumulator(expr.reducer(), type);
        std::vector<Pair> terms;
        const std::vector<Factor> factors = is_regrouped(id) ? factors_of(operands[0]) : std::vector<Factor>{};
        for_each_point(program_.bindings(id), [&] {
          const Pair& term = terms.emplace_back(pair(operands[0]));
          const bool are_tame = std::ranges::all_of(
              factors, [&](Factor factor) { return is_tame(modulus(factor.id), factors.size(), type); });
          accumulator.add(are_tame ? term : Pair{anything(term[0].value), anything(term[1].value)});
        });
        return recorder_.fold(step_of(expr.reducer()), terms, accumulator.result());
      }
      default: {
        const std::array values{pair(operands.front()), pair(operands.back())};
        return recorder_.follow(expr.op, values, operate_on_pairs(expr.op, values));
      }
    }
  }

  /// A part of a complex number, or whether it is another, which for a cast is zero.
  Bounded from_pair(const Expr& expr) {
    const Pair a = pair(expr.operands[0]);
    if (expr.op == Op::real || expr.op == Op::imag) return a[expr.op == Op::real ? 0 : 1];
    const Bounded zero{real(0, a[0].value.type)};
    const Pair b = expr.op == Op::cast ? Pair{zero, zero} : pair(expr.operands[1]);
    const Bounded are_equal = operate(Op::logical_and, std::array{operate(Op::equal, std::array{a[0], b[0]}),
                                                                  operate(Op::equal, std::array{a[1], b[1]})});
    return expr.op == Op::equal ? are_equal : operate(Op::logical_not, std::array{are_equal});
  }

  /// Of a complex value, the real part.
  Bounded compute(ExprId id) {
    const Expr& expr = program_[id];
    if (is_complex(expr.type)) {
      const Pair value = compute_pair(id);
      imaginary_parts_[id] = value[1];
      return value[0];
    }
    if (!expr.operands.empty() && is_complex(program_[expr.operands[0]].type)) return from_pair(expr);
    const auto operand = [&](std::size_t i) { return evaluate(expr.operands[i]); };
    const auto choose = [&](std::size_t if_true, std::size_t if_false) {
      const Bounded condition = operand(0);
      return depending_on(condition.leeway, operand(condition.value.bits != 0 ? if_true : if_false));
    };
    switch (expr.op) {
      case Op::constant: return {{expr.type, expr.payload}};
      case Op::run_index: return {integer(run_indices_[expr.run_index()], DType::i64)};
      case Op::counter: return {integer(loop_variables_.at(expr.counter()), DType::i64)};
      case Op::after: operand(0); return operand(1);
      case Op::sort:
      case Op::argsort: return ranked(id);
      case Op::load: return read(expr);
      case Op::previous: read_previous_ = true; return previous_;
      case Op::checked: return pass_check(expr.check(), operand(0));
      case Op::reduce: return reduce(id);
      case Op::gradient: return gradient(program_[expr.operands[0]], program_[expr.operands[1]]);
      case Op::cast: return converted(operand(0), expr.type);
      case Op::select: return choose(1, 2);
      case Op::logical_and: return choose(1, 0);
      case Op::logical_or: return choose(0, 1);
      default: break;
    }
    std::array<Bounded, 3> operands{};
    for (std::size_t i = 0; i < expr.operands.size(); ++i) operands[i] = operand(i);
    const auto given = std::span(operands).first(expr.operands.size());
    Bounded result = operate(expr.op, given);
    if (expr.op == Op::exp && may_be_weight(expr.operands[0])) result = or_zero_if_subnormal(result);
    if (expr.op != Op::min && expr.op != Op::max) return recorder_.follow(expr.op, given, result);
    return recorder_.fold(expr.op, rivals_in(expr), result, static_cast<Tie>(expr.payload));
  }

  /// All the arguments of a `min` or a `max`.
  Elements rivals_in(const Expr& choice) {
    const Expr& first = program_[choice.operands[0]];
    const bool pools =
        static_cast<Tie>(choice.payload) == Tie::pooled && first.op == choice.op && first.payload == choice.payload;
    Elements rivals = pools ? rivals_in(first) : Elements{evaluate(choice.operands[0])};
    rivals.push_back(evaluate(choice.operands[1]));
    return rivals;
  }

  Bounded gradient(const Expr& loss, const Expr& element) {
    Leeway placement = Leeway::none;
    const std::size_t position = locate(element.array(), element.operands, placement);
    return depending_on(placement, recorder_.gradient(loss.array(), element.array(), position));
  }

  /// Whether this could be the exponent of a softmax whose weights are only summed.
  bool may_be_weight(ExprId exponent) const {
    const Expr& expr = program_[exponent];
    if (expr.op == Op::multiply || expr.op == Op::divide)
      return may_be_weight(expr.operands[0]) || may_be_weight(expr.operands[1]);
    return may_feed_sum_ && expr.op == Op::subtract;
  }

  static Bounded or_zero_if_subnormal(const Bounded& x) {
    const Precision precision(x.value.type);
    const bool is_subnormal = x.low() < std::ldexp(1.0, precision.least_exponent + precision.digits - 1);
    return x.leeway != Leeway::any && is_subnormal ? between(x.value, 0, x.high()) : x;
  }

  Bounded read(const Expr& load) {
    Leeway placement = Leeway::none;
    const std::size_t position = locate(load.array(), load.operands, placement);
    return depending_on(placement, arrays_[load.array()][position]);
  }

  Bounded pass_check(CheckId check, const Bounded& checked) const {
    const std::int64_t value = checked.value.integer();
    if (value < 0 || value >= program_.checks[check].extent) throw failed_check(program_, check, value);
    return checked;
  }

  Bounded reduce(ExprId id) {
    const ExprId body = program_[id].operands[0];
    const DType type = program_[body].type;
    Accumulator accumulator(program_[id].reducer(), type);
    if (program_[id].reducer() == Reducer::sum) accumulator.add({cast(integer(0, DType::i64), type)});
    const std::vector<Factor> factors = is_regrouped(id) ? factors_of(body) : std::vector<Factor>{};
    Elements values(factors.size());
    Elements terms;
    for_each_point(program_.bindings(id), [&] {
      for (std::size_t i = 0; i < factors.size(); ++i) values[i] = evaluate(factors[i]);
      terms.push_back(evaluate(body));
      accumulator.add(factors.empty() ? terms.back() : regrouped(terms.back(), values));
    });
    Bounded total = accumulator.result();
    // A factor that is taken out of the sum gives its sign to a zero.
    const bool is_either_zero = !factors.empty() && total.leeway != Leeway::any && total.low() == 0;
    if (program_[id].is_centred) {
      total = with_running_means(total, static_cast<double>(terms.size()));
    } else if (is_either_zero) {
      total = between(total.value, -0.0, total.high());
    }
    return recorder_.fold(step_of(program_[id].reducer()), terms, total);
  }

  Bounded ranked(ExprId id) {
    const Expr& expr = program_[id];
    const Bounded rank = evaluate(expr.operands[3]);
    auto& [ranking, time] = rankings_[id];
    if (!is_unchanged(expr.operands[0], time) || !is_unchanged(expr.operands[2], time)) {
      Elements values;
      for_each_point(program_.bindings(id), [&] { values.push_back(evaluate(expr.operands[0])); });
      ranking = Ranking(std::move(values));
      time = clock_;
    }
    const std::int64_t at = rank.value.integer();
    if (expr.op == Op::argsort) return depending_on(rank.leeway, ranking.position(at));
    const Bounded source = depending_on(ranking.position(at).leeway, ranking.term(at));
    return depending_on(rank.leeway, recorder_.follow(Op::cast, {&source, 1}, ranking.value(at)));
  }

  struct Factor {
    ExprId id;
    bool divides = false;
  };

  std::vector<Factor> factors_of(ExprId id) const {
    const Expr& expr = program_[id];
    const bool widens = expr.op == Op::cast && expr.type == DType::f64 && program_[expr.operands[0]].type == DType::f32;
    if (widens || expr.op == Op::negate) return factors_of(expr.operands[0]);
    if (expr.op != Op::multiply && expr.op != Op::divide) return {{id}};
    std::vector<Factor> factors = factors_of(expr.operands[0]);
    const auto more =
        expr.op == Op::divide ? std::vector<Factor>{{expr.operands[1], true}} : factors_of(expr.operands[1]);
    factors.insert(factors.end(), more.begin(), more.end());
    return factors;
  }

  Bounded evaluate(Factor factor) {
    const Bounded value = evaluate(factor.id);
    return factor.divides ? operate(Op::divide, std::array{Bounded{real(1, value.value.type)}, value}) : value;
  }

  /// Whether this is a sum of three or more inexact factors, which may be split into pairwise contractions.
  bool is_regrouped(ExprId id) const {
    const Expr& expr = program_[id];
    if (expr.op != Op::reduce || expr.reducer() != Reducer::sum || !is_float(part_type(expr.type))) return false;
    const std::vector<Factor> factors = factors_of(expr.operands[0]);
    return factors.size() >= 3 ||
           std::any_of(factors.begin(), factors.end(), [&](Factor f) { return is_regrouped(f.id); });
  }

  const Program& program_;
  Recorder recorder_;
  Table<ArrayId, Elements> arrays_;
  Table<RunIndexId, std::int64_t> run_indices_;
  Table<IndexId, Stamped> counters_;
  std::map<CounterId, std::int64_t> loop_variables_;
  Leeway course_ = Leeway::none;  ///< Whether rounding may have changed which statements or terms were taken.
  std::vector<Stamped> memory_;   ///< By expression.
  std::map<ExprId, std::pair<Ranking, std::uint64_t>> rankings_;  ///< By sort: the latest, and when it was made.
  std::map<ExprId, Bounded> imaginary_parts_;                     ///< Of the complex values in `memory_`.
  // By position in a colliding statement's target: what it held, and then its updates.
  std::map<std::size_t, Elements> updates_;
  std::map<std::size_t, std::vector<Pair>> complex_updates_;
  std::uint64_t clock_ = 0;
  std::uint64_t statement_start_ = 0;
  Bounded previous_;
  bool read_previous_ = false;
  bool may_feed_sum_ = false;
};

}  // namespace

Signature signature_of(const Arrays& inputs, const Integers& sizes) {
  Signature signature{{}, sizes};
  for (const auto& [name, array] : inputs) signature.inputs[name] = {array.dtype(), array.shape()};
  return signature;
}

Permitted permitted_results(const Program& program, const Arrays& inputs, const Integers& run_indices) {
  Interpreter interpreter(program, inputs, run_indices);
  for (const Routine& routine : program.routines) interpreter.execute(routine);
  return std::move(interpreter).results();
}

Arrays interpret(const Program& program, const Arrays& inputs, const Integers& run_indices) {
  const Permitted permitted = permitted_results(program, inputs, run_indices);
  Arrays results;
  for (const ArrayDecl& array : program.arrays) {
    const auto found = permitted.find(array.name);
    if (found == permitted.end()) continue;
    void* const data = results.try_emplace(array.name, array.type, array.shape).first->second.writable_data();
    for (std::size_t i = 0; i < found->second.size(); ++i) store(data, i, found->second[i].value);
  }
  return results;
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
