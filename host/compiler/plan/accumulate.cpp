#include <cmath>
#include <limits>
#include <numeric>

#include "compiler/arithmetic.hpp"
#include "compiler/plan/passes.hpp"
#include "compiler/plan/slots.hpp"
#include "core/types.hpp"
#include "language/ir/collisions.hpp"
#include "language/limits.hpp"

namespace arrayjit::compiler {
namespace {

/// A sum adds several times this many terms one after another, so these need no more care than that.
constexpr double most_plain_collisions = 64;

/// How many values of an index can reach one element. In `256 * f + k`, only one in 256 of those of `k` can, and as
/// many of those of `f` as the range of `k` has steps of 256.
std::int64_t values_at_one_element(Program& program, const Statement& statement, IndexId index) {
  const std::int64_t extent = program.indices[index].extent;
  std::int64_t least = extent;
  for (const ExprId subscript : statement.subscripts) {
    language::Affine rest = affine_form(program, subscript);
    const auto own = rest.terms.extract(program.index(index));
    const language::Interval reach = range_of(program, rest);
    const language::Interval usable{-language::max_array_bytes, language::max_array_bytes};
    if (!own || !reach.within(usable) || !language::Interval{own.mapped(), own.mapped()}.within(usable)) continue;
    std::int64_t period = 0;
    for (const auto& term : rest.terms) period = std::gcd(period, term.second);
    least = std::min(least, (reach.high - reach.low) / std::abs(own.mapped()) + 1);
    if (period != 0) least = std::min(least, divide_up(extent, period / std::gcd(own.mapped(), period)));
  }
  return least;
}

/// The most updates that may land on one element, if the subscripts say. The shortest indices are the first suspects.
double most_collisions(Program& program, const Statement& statement) {
  Indices rest = statement.indices;
  std::ranges::stable_sort(rest, std::greater{}, [&](IndexId index) { return program.indices[index].extent; });
  double most = 1;
  for (; language::unrecoverable_index(program, rest, statement.subscripts); rest.pop_back()) {
    most *= static_cast<double>(values_at_one_element(program, statement, rest.back()));
  }
  return most;
}

bool is_accurate_in_place(Program& program, const Statement& statement, const Update& update) {
  const DType type = program.arrays[statement.target].type;
  if (!is_float(program[update.term].type)) return true;
  if (!is_float(type) || type != compute_type(type)) return false;
  if (update.reducer == Reducer::prod && type == DType::f64) return true;
  const bool follows_data = loads_in(program, place_of(program, statement)).size() > 1;
  return most_collisions(program, statement) <= (follows_data ? 1 : most_plain_collisions);
}

/// Writes the statements that combine the terms of each slot. Each method gives the formula of a slot's total.
class Totals {
public:
  Totals(Program& program, Statements& output, const Slots& slots, std::string name)
      : program_(program), output_(output), slots_(slots), name_(std::move(name)) {}

  /// One after another, in the terms' own type.
  ExprId in_series(const std::string& suffix, Reducer reducer, ExprId term) {
    const ArrayId totals = start(suffix, slots_, reducer, program_[term].type);
    const ExprId so_far = previous_of(program_, totals, slots_.of_update);
    update(totals, slots_.of_update, apply(combining_op(reducer), so_far, term));
    return program_.load(totals, slots_.of_element);
  }

  /// Beside each sum, the sum of its rounding errors. Only one thread at a time may add to a slot.
  ExprId compensated(ExprId term) {
    const auto part = [&](std::vector<ExprId> subscripts, ExprId which) {
      subscripts.insert(subscripts.begin() + slots_.row_axes_from, which);
      return subscripts;
    };
    Slots pairs = slots_;
    pairs.shape.insert(pairs.shape.begin() + slots_.row_axes_from, 2);
    pairs.indices.push_back(program_.indices.add({"part", 2}));
    pairs.of_element = part(slots_.of_element, program_.index(pairs.indices.back()));

    const DType type = program_[term].type;
    const ArrayId totals = start(".sums", pairs, Reducer::sum, type);
    const auto so_far = [&](int which) {
      return previous_of(program_, totals, part(slots_.of_update, program_.integer(which)));
    };
    update(totals, program_[so_far(0)].operands, program_.apply(Op::compensated_add, {so_far(0), term, so_far(1)}));

    const ExprId sum = program_.load(totals, part(slots_.of_element, program_.integer(0)));
    const ExprId error = program_.load(totals, part(slots_.of_element, program_.integer(1)));
    // An error of zero could change the sign of a zero, and that of an infinite sum is NaN.
    const ExprId counts = apply(Op::logical_and, apply(Op::not_equal, error, program_.real(0, type)), is_finite(error));
    return choose(counts, apply(Op::add, sum, error), sum);
  }

  /// Exactly, as whole multiples of a unit far below the slot's largest term. What is left of each term is too small
  /// for its rounding to matter. This takes only atomic adds, which stay quick when all threads meet on one element.
  ExprId in_fixed_point(ExprId term) {
    const DType type = program_[term].type;
    const ArrayId largest = program_[in_series(".largest", Reducer::max, program_.apply(Op::abs, {term}))].array();
    const auto worth = [&](ExprId units, const std::vector<ExprId>& slot) {
      return apply(Op::multiply, program_.cast(units, type), unit_below(program_.load(largest, slot)));
    };
    const ExprId unit = unit_below(program_.load(largest, slots_.of_update));
    const ExprId units = program_.cast(apply(Op::divide, term, unit), DType::i64);
    const ExprId whole = in_series(".units", Reducer::sum, units);
    const ExprId rest = in_series(".rests", Reducer::sum, apply(Op::subtract, term, worth(units, slots_.of_update)));
    const ExprId is_all_rest = apply(Op::equal, whole, program_.integer(0));
    return choose(is_all_rest, rest, apply(Op::add, worth(whole, slots_.of_element), rest));
  }

private:
  /// A float sum starts from -0.0, which changes no element that it is added to.
  ArrayId start(const std::string& suffix, const Slots& slots, Reducer reducer, DType type) {
    const ArrayId totals = program_.arrays.add({name_ + suffix, Role::tmp, type, slots.shape});
    const bool sums_floats = reducer == Reducer::sum && is_float(type);
    const ExprId nothing = sums_floats ? program_.real(-0.0, type) : identity_of(program_, reducer, type);
    output_.push_back({totals, slots.indices, slots.of_element, nothing});
    return totals;
  }

  void update(ArrayId totals, const std::vector<ExprId>& subscripts, ExprId value) {
    output_.push_back({totals, slots_.updates, subscripts, value, true});
  }

  /// The power of two in which any sum of terms up to `largest` fits an i64.
  ExprId unit_below(ExprId largest) {
    const DType type = program_[largest].type;
    const double bits = 61 - std::ceil(std::log2(iterations(program_, slots_.updates)));
    const int least =
        type == DType::f64 ? std::numeric_limits<double>::min_exponent : std::numeric_limits<float>::min_exponent;
    const ExprId top = program_.apply(Op::ceil, {program_.apply(Op::log2, {largest})});
    const ExprId exponent =
        apply(Op::max, apply(Op::subtract, top, program_.real(bits, type)), program_.real(least, type));
    return choose(is_finite(largest), program_.apply(Op::exp2, {exponent}), program_.real(1, type));
  }

  ExprId is_finite(ExprId x) {
    const ExprId infinity = program_.real(std::numeric_limits<double>::infinity(), program_[x].type);
    return apply(Op::less, program_.apply(Op::abs, {x}), infinity);
  }

  ExprId apply(Op op, ExprId a, ExprId b) { return program_.apply(op, {a, b}); }
  ExprId choose(ExprId condition, ExprId yes, ExprId no) { return program_.apply(Op::select, {condition, yes, no}); }

  Program& program_;
  Statements& output_;
  const Slots& slots_;
  std::string name_;
};

ExprId total_of(Program& program, Totals totals, const Update& update, DType stored, const Target& target) {
  const ExprId wide = target.f64 ? program.cast(update.term, DType::f64) : update.term;
  if (update.reducer == Reducer::prod) return totals.in_series(".products", Reducer::prod, wide);
  if (!target.f64) return totals.in_fixed_point(wide);
  if (size_of(stored) < size_of(DType::f64)) return totals.in_series(".sums", Reducer::sum, wide);
  return target.workgroups ? totals.in_fixed_point(wide) : totals.compensated(wide);
}

/// `element` once `total` has been added to it, or it has been multiplied or divided by that.
ExprId updated(Program& program, ExprId element, Reducer reducer, ExprId total, bool divides) {
  const DType stored = program[element].type;
  const DType wide = program[total].type;
  const ExprId result = program.cast(
      program.apply(divides ? Op::divide : combining_op(reducer), {program.cast(element, wide), total}), stored);
  if (is_float(stored)) return result;
  // An integer that nothing changes keeps the digits that a float cannot hold.
  const auto computed = [&](ExprId value) { return program.cast(value, compute_type(stored)); };
  const ExprId is_idle = program.apply(Op::equal, {total, identity_of(program, reducer, wide)});
  return program.cast(program.apply(Op::select, {is_idle, computed(element), computed(result)}), stored);
}

}  // namespace

void accumulate_collisions(Program& program, Statements& statements, const Target& target) {
  Statements output;
  for (Statement& statement : statements) {
    const Expr& value = program[statement.value];
    const ExprId step = value.op == Op::cast ? value.operands[0] : statement.value;
    const bool divides = program[step].op == Op::divide;
    std::optional<Update> update;
    if (statement.collides)
      update = divides ? Update{Reducer::prod, program[step].operands[1]} : as_update(program, step);
    if (!update || is_accurate_in_place(program, statement, *update)) {
      output.push_back(std::move(statement));
      continue;
    }
    const language::ArrayDecl array = program.arrays[statement.target];
    const Slots slots = assign_slots(program, statement, output);
    const ExprId total = total_of(program, {program, output, slots, array.name}, *update, array.type, target);
    const auto apply = [&](const Indices& indices, const std::vector<ExprId>& subscripts, ExprId amount) {
      const ExprId element = program.load(statement.target, subscripts);
      output.push_back(
          {statement.target, indices, subscripts, updated(program, element, update->reducer, amount, divides)});
    };
    if (slots.lone_element) apply(slots.updates, *slots.lone_element, program.cast(update->term, program[total].type));
    apply(slots.indices, slots.element, total);
  }
  statements = std::move(output);
}

}  // namespace arrayjit::compiler
