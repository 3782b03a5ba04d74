#include <ranges>

#include <limits>
#include <utility>

#include "compiler/access.hpp"
#include "compiler/plan/inliner.hpp"
#include "compiler/plan/passes.hpp"
#include "compiler/ranges.hpp"
#include "compiler/running.hpp"

namespace arrayjit::compiler {
namespace {

bool is_logsumexp(const Expr& expr) { return expr.op == Op::reduce && expr.reducer() == Reducer::logsumexp; }

/// `exp(term - shift)`, under the masks that the term had, so that they still say a range.
ExprId shifted_exp(Program& program, ExprId term, ExprId shift) {
  const Expr& expr = program[term];
  const ExprId idle = identity_of(program, Reducer::logsumexp, expr.type);
  if (term == idle) return identity_of(program, Reducer::sum, expr.type);
  if (expr.op != Op::select || (expr.operands[1] != idle && expr.operands[2] != idle))
    return program.apply(Op::exp, {program.apply(Op::subtract, {term, shift})});
  return program.apply(Op::select, {expr.operands[0], shifted_exp(program, expr.operands[1], shift),
                                    shifted_exp(program, expr.operands[2], shift)});
}

/// The greatest term, but finite, so that infinite terms give an infinity and not NaN.
ExprId shift_for(Program& program, ExprId logsumexp) {
  const DType type = program[logsumexp].type;
  const double largest = type == DType::f32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  const ExprId greatest = program.reduce(Reducer::max, program.bindings(logsumexp), program[logsumexp].operands[0]);
  const ExprId at_least = program.apply(Op::max, {substitute(program, greatest, {}), program.real(-largest, type)});
  return program.apply(Op::min, {at_least, program.real(largest, type)});
}

ExprId as_log_of_sum(Program& program, ExprId logsumexp, ExprId shift) {
  const ExprId term = shifted_exp(program, program[logsumexp].operands[0], shift);
  const ExprId sum = program.reduce(Reducer::sum, program.bindings(logsumexp), term);
  return program.apply(Op::add, {program.apply(Op::log, {sum}), shift});
}

/// The sum in a `var`, with `term` for its terms. They are measured from the first, so that their mean rounds no more
/// coarsely than they spread, and equal terms give zero.
ExprId from_first_term(Program& program, ExprId sum, const Deviations& deviations, ExprId term) {
  const Expr& mean = program[deviations.mean];
  if (mean.op != Op::divide) return sum;
  const auto apply = [&](Op op, ExprId a, ExprId b) { return program.apply(op, {a, b}); };
  const std::vector<ExprId> conditions = masked_terms(program, sum).conditions;
  const std::optional<ExprId> is_term = conjunction_of(program, conditions);
  ExprId origin = is_term ? program.apply(Op::select, {*is_term, term, program.real(0, mean.type)}) : term;
  Indices inner;
  for (const IndexId index : bound_indices(program, sum) | std::views::reverse) {
    std::vector<ExprId> rest = conditions;
    inner.push_back(index);
    origin = substitute(program, origin, {{index, take_range(program, rest, index, inner).start}});
  }
  const ExprId offset = apply(Op::subtract, term, origin);
  const ExprId total = substitute(program, replace(program, sum, {{deviations.square, offset}}), {});
  const ExprId deviation = apply(Op::subtract, offset, apply(Op::divide, total, mean.operands[1]));
  return replace(program, sum, {{deviations.square, apply(Op::multiply, deviation, deviation)}});
}

ExprId uncentred(Program& program, ExprId sum) {
  return program.reduce(Reducer::sum, program.bindings(sum), program[sum].operands[0]);
}

/// Rewrites the reductions of one statement, and appends to `output` the statements that it then needs.
class StatisticsExpander {
public:
  StatisticsExpander(Program& program, const Statement& statement, Statements& output, bool will_scan)
      : program_(program),
        loops_(statement.indices),
        name_(program.arrays[statement.target].name),
        output_(output),
        will_scan_(will_scan) {}

  ExprId operator()(ExprId id) {
    if (is_logsumexp(program_[id])) {
      if (will_scan_ && !running_parts(program_, id).empty()) return id;
      const ExprId term = masked_terms(program_, id).value;
      id = replace(program_, id, {{term, kept(id, term)}});
      return as_log_of_sum(program_, id, store(".shift", shift_for(program_, id), {}, term));
    }
    if (!program_[id].is_centred) return id;
    const ExprId plain = uncentred(program_, id);
    const std::optional<Deviations> deviations = deviations_in(program_, id);
    if (!deviations) return plain;
    const std::vector<Running> running = running_parts(program_, id);
    return running.empty() ? from_first_term(program_, plain, *deviations, kept(plain, deviations->term))
                           : by_welford(running[0], *deviations);
  }

private:
  ExprId apply(Op op, ExprId a, ExprId b) { return program_.apply(op, {a, b}); }

  /// The axes follow the statement's loops and then `inner`, or the memory of `model` if that has them all.
  ExprId store(const std::string& suffix, ExprId value, const Indices& inner, ExprId model) {
    const Indices around = except(program_.free_indices(value), joined(loops_, inner));
    Indices indices = used_by(program_, value, joined(joined(loops_, around), inner));
    std::vector<ExprId> accesses = data_accesses(program_, model);
    std::erase_if(accesses, [&](ExprId access) { return !depends_on_all(program_, access, indices); });
    if (!accesses.empty()) indices = in_memory_order(program_, indices, accesses);
    output_.push_back(define_intermediate(program_, name_ + suffix, indices, value));
    return place_of(program_, output_.back());
  }

  /// `term`, from an intermediate if it is costly. A window, whose ends both move, would read little of that.
  ExprId kept(ExprId reduction, ExprId term) {
    const Indices bound = bound_indices(program_, reduction);
    const auto moves = [&](ExprId condition) { return !except(program_.free_indices(condition), bound).empty(); };
    const bool pays = (program_.contains_reduction(term) || cost_of(program_, term) > cheap_cost) &&
                      iterations(program_, bound) <= oversize_of(program_) &&
                      std::ranges::count_if(masked_terms(program_, reduction).conditions, moves) < 2;
    return pays ? store(".terms", term, bound, term) : term;
  }

  /// Each step adds `(x - old mean) * (x - new mean)` for its terms. They are measured from those of the first step, so
  /// that the means round no more coarsely than the terms spread.
  ExprId by_welford(const Running& running, const Deviations& deviations) {
    const DType type = program_[deviations.term].type;
    const ExprId zero = program_.integer(0, type);
    const ExprId one = program_.integer(1, type);
    const ExprId here = program_.index(running.index);
    const Binding all{running.index, whole_range(program_, running.index).end};
    const auto renamed = [&](ExprId value) { return substitute(program_, value, {}); };
    const auto in_step = [&](ExprId value) { return replace(program_, running.term, {{deviations.uncentred, value}}); };
    const auto so_far = [&](ExprId step, ExprId bound) {
      const Binding each{program_.indices.add(program_.indices[running.index]), all.limit};
      const ExprId at = program_.index(each.index);
      const ExprId is_met = running.is_reversed ? apply(Op::less_equal, bound, at) : apply(Op::less, at, bound);
      const ExprId term = substitute(program_, step, {{running.index, at}});
      return program_.reduce(Reducer::sum, {&each, 1}, program_.apply(Op::select, {is_met, term, zero}));
    };
    const auto table = [&](const char* suffix, ExprId value) {
      return store(suffix, value, {running.index}, deviations.term);
    };
    const auto mean = [&](ExprId total, ExprId count) { return apply(Op::divide, total, apply(Op::max, count, one)); };

    const ExprId count = renamed(in_step(one));
    const ExprId last = program_.integer(program_.indices[running.index].extent - 1);
    ExprId first = running.is_reversed ? last : program_.integer(0);
    if (count != one) {
      const ExprId farthest = running.is_reversed ? program_.integer(0) : last;
      const ExprId if_used = program_.apply(Op::select, {apply(Op::less, zero, count), here, farthest});
      first = table(".first",
                    renamed(program_.reduce(running.is_reversed ? Reducer::max : Reducer::min, {&all, 1}, if_used)));
    }
    const ExprId origin = substitute(program_, mean(in_step(deviations.term), count), {{running.index, first}});
    const ExprId x = apply(Op::subtract, deviations.term, table(".origin", origin));

    const ExprId total = renamed(in_step(x));
    const ExprId border = running.is_reversed ? apply(Op::add, here, program_.integer(1)) : here;
    const ExprId old_total = table(".total", so_far(total, border));
    const ExprId old_count = count == one
                                 ? program_.cast(running.is_reversed ? apply(Op::subtract, last, here) : here, type)
                                 : table(".count", so_far(count, border));
    const ExprId from_old = apply(Op::subtract, x, mean(old_total, old_count));
    const ExprId from_new =
        apply(Op::subtract, x, mean(apply(Op::add, old_total, total), apply(Op::add, old_count, count)));
    return so_far(in_step(apply(Op::multiply, from_old, from_new)), running.bound);
  }

  Program& program_;
  Indices loops_;
  std::string name_;
  Statements& output_;
  bool will_scan_;
};

}  // namespace

void expand_statistics(Program& program, Statements& statements, bool will_scan) {
  for (Statement& statement : std::exchange(statements, {})) {
    rewrite(program, statement, StatisticsExpander(program, statement, statements, will_scan));
    statements.push_back(std::move(statement));
  }
}

void expand_statistics_in_place(Program& program, Statements& statements) {
  for (Statement& statement : statements)
    rewrite(program, statement, [&](ExprId id) {
      if (const auto deviations = deviations_in(program, id))
        return from_first_term(program, uncentred(program, id), *deviations, deviations->term);
      return is_logsumexp(program[id]) ? as_log_of_sum(program, id, shift_for(program, id)) : id;
    });
}

}  // namespace arrayjit::compiler
