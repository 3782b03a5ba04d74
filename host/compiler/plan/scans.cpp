#include "compiler/running.hpp"

#include <limits>

#include "compiler/access.hpp"
#include "compiler/arithmetic.hpp"
#include "compiler/plan/passes.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// The vectors that a scan takes in one after another. A float sum adds as many chunks in series.
constexpr std::int64_t most_steps_in_scan = 512;
/// A GPU's thread folds its own part of a block, so blocks are short: their terms are a cache line or two.
constexpr std::int64_t block_on_gpu = 16;

/// The results of a running reduction for all values of `indices`: each takes in the terms up to its own place along
/// `index`, or those from there on.
struct Series {
  Reducer reducer;
  ExprId term;
  Indices indices;  ///< In the order of memory.
  IndexId index;
  bool is_reversed;
  std::optional<ExprId> reach = {};  ///< The results from here on are never used.

  Series of(Reducer other, ExprId other_term) const { return {other, other_term, indices, index, is_reversed, reach}; }
};

/// Rewrites one statement, and appends it to `output` after those that it then needs.
class Scanner {
public:
  Scanner(Program& program, const Target& target, Statements& output, std::string name)
      : program_(program), target_(target), output_(output), name_(std::move(name)) {}

  void emit(Statement statement) {
    if (!scan_in_place(statement)) {
      const ExprId value = statement.value;
      rewrite(program_, statement, [&](ExprId id) {
        std::optional<ExprId> total;
        for (const Running& part : parts_of(id)) {
          const ExprId result = looked_up(part, reach_of(part, id, statement.collides ? id : value));
          total = total ? program_.apply(combining_op(part.reducer), {*total, result}) : result;
        }
        return total.value_or(id);
      });
    }
    output_.push_back(std::move(statement));
  }

private:
  std::int64_t extent(IndexId index) const { return program_.indices[index].extent; }
  ExprId less(ExprId a, ExprId b) { return program_.apply(Op::less, {a, b}); }
  ExprId choose(ExprId condition, ExprId yes, ExprId no) { return program_.apply(Op::select, {condition, yes, no}); }
  ExprId plus(ExprId value, std::int64_t constant) {
    language::Affine sum = affine_form(program_, value);
    sum.constant += constant;
    return expression_of(program_, sum);
  }

  std::vector<Running> parts_of(ExprId id) {
    std::vector<Running> parts = running_parts(program_, id);
    if (target_.workgroups && !parts.empty() && extent(parts[0].index) <= block_on_gpu) parts.clear();
    return parts;
  }

  /// The greatest bound that the masks around a reduction in `root` let it have, if that is known only as it runs.
  std::optional<ExprId> reach_of(const Running& running, ExprId reduction, ExprId root) {
    const language::Affine form = affine_form(program_, running.bound);
    if (running.is_reversed || form.terms.size() != 1 || form.terms.begin()->second != 1) return std::nullopt;
    const auto index = as_index(program_, form.terms.begin()->first);
    const std::map<ExprId, Margins> around = margins_around(program_, root);
    const auto stretch =
        index && around.contains(reduction) ? stretch_of(program_, around.at(reduction), *index) : std::nullopt;
    if (!stretch || !stretch->end || !program_.free_indices(*stretch->end).empty()) return std::nullopt;
    return plus(*stretch->end, form.constant);
  }

  /// `value` where `index` is `position`, or the identity if it has no such value.
  ExprId at(ExprId value, IndexId index, ExprId position, Reducer reducer) {
    const ExprId idle = identity_of(program_, reducer, program_[value].type);
    const language::Interval reach = range_of(program_, affine_form(program_, position));
    ExprId result = substitute(program_, value, {{index, position}});
    if (reach.low < 0) result = choose(less(program_.integer(-1), position), result, idle);
    return reach.high < extent(index) ? result : choose(less(position, program_.integer(extent(index))), result, idle);
  }

  ExprId store(const std::string& suffix, const Indices& indices, ExprId value) {
    Statement definition = define_intermediate(program_, name_ + suffix, indices, value);
    const ExprId place = place_of(program_, definition);
    emit(std::move(definition));
    return place;
  }

  /// Where a statement's own index is the bound, as in `y[i] = sum[j < i + 1](x[j]) / 2`, no table is needed.
  bool scan_in_place(Statement& statement) {
    const std::vector<ExprId> reductions = outer_reductions(program_, statement.value);
    const ExprId place = place_of(program_, statement);
    if (statement.collides || reductions.size() != 1 || program_.contains_reduction(place) ||
        scan_in(program_, statement.value) || program_.arrays[statement.target].mode == MemoryMode::virtual_array ||
        !depends_on_all(program_, reductions[0], statement.indices)) {
      return false;
    }
    const std::vector<Running> parts = parts_of(reductions[0]);
    if (parts.size() != 1 || gives_position(parts[0].reducer)) return false;
    const auto& [reducer, bound_index, term, bound, is_reversed] = parts[0];
    const language::Affine form = affine_form(program_, bound);
    if (form.terms.size() != 1 || form.terms.begin()->second != 1) return false;
    const auto index = as_index(program_, form.terms.begin()->first);
    // The scan must meet every term.
    if (!index || (is_reversed ? extent(*index) + form.constant < extent(bound_index) : form.constant > 1))
      return false;

    const ExprId own = at(term, bound_index, is_reversed ? bound : plus(bound, -1), reducer);
    const std::optional<ExprId> reach = reach_of(parts[0], reductions[0], statement.value);
    const Indices order = in_memory_order(program_, statement.indices, {place});
    statement.value =
        replace(program_, statement.value,
                {{reductions[0], scanned({reducer, own, order, *index, is_reversed,
                                          reach ? std::optional(plus(*reach, -form.constant)) : reach})}});
    return true;
  }

  /// A result, from a table of those for every bound.
  ExprId looked_up(const Running& running, std::optional<ExprId> reach) {
    const auto& [reducer, bound_index, term, bound, is_reversed] = running;
    const ExprId last = is_reversed ? bound : plus(bound, -1);
    const bool seeks_extreme = reducer == Reducer::max || reducer == Reducer::min;
    if (seeks_extreme && !program_.depends_on(term, bound_index)) return at(term, bound_index, last, reducer);

    const IndexId index = program_.indices.add(program_.indices[bound_index]);
    const ExprId own = substitute(program_, term, {{bound_index, program_.index(index)}});
    const Indices all = joined(without(program_.free_indices(own), index), {index});
    Series series{reducer, own,         in_memory_order(program_, all, data_accesses(program_, own)),
                  index,   is_reversed, reach};
    if (!gives_position(reducer)) return at(table_of(series), index, last, reducer);

    series.term = store(".terms", series.indices, own);
    const Reducer finder = reducer == Reducer::argmax ? Reducer::max : Reducer::min;
    const ExprId extremes = table_of(series.of(finder, series.term));
    const ExprId found =
        program_.cast(substitute(program_, positions_of(series, extremes), {{index, last}}), DType::i64);
    // If no term beats those that the mask has made idle, the first of all wins.
    const ExprId idle = identity_of(program_, finder, program_[own].type);
    const ExprId is_idle = program_.apply(Op::equal, {at(extremes, index, last, finder), idle});
    return choose(is_idle, program_.integer(0), clamped(program_, found, 0, extent(index) - 1));
  }

  /// The first extreme is at the latest term to have set a record, where going backwards a tie also sets one.
  ExprId positions_of(const Series& series, ExprId extremes) {
    const ExprId here = program_.index(series.index);
    const auto beats = [&](ExprId challenger, ExprId holder) {
      const bool seeks_most = series.reducer == Reducer::argmax;
      const ExprId loses =
          program_.apply(Op::less_equal, {seeks_most ? challenger : holder, seeks_most ? holder : challenger});
      return program_.apply(Op::logical_and,
                            {program_.apply(Op::logical_not, {loses}), program_.apply(Op::equal, {holder, holder})});
    };
    const DType type = extent(series.index) <= std::numeric_limits<int>::max() ? DType::i32 : DType::i64;
    const ExprId position = program_.cast(here, type);
    if (series.is_reversed) {
      const ExprId none = program_.integer(extent(series.index), type);
      return table_of(series.of(Reducer::min, choose(beats(extremes, series.term), none, position)));
    }
    const ExprId before = at(extremes, series.index, plus(here, -1), series.reducer);
    return table_of(series.of(Reducer::max, choose(beats(series.term, before), position, program_.integer(0, type))));
  }

  ExprId table_of(const Series& series) { return store(".running", series.indices, scanned(series)); }

  std::int64_t block_of(const Series& series) const {
    if (target_.workgroups) return block_on_gpu;
    const auto lanes = target_.vector_bytes / static_cast<std::int64_t>(size_of(program_[series.term].type));
    // And no more lines than L1 holds, where a reader in the same kernel then finds them.
    const auto lines = std::bit_floor(static_cast<std::uint64_t>(target_.l1_bytes / cache_line_bytes));
    const std::int64_t steps = std::clamp(static_cast<std::int64_t>(lines), block_on_gpu, most_steps_in_scan);
    return series.indices.back() == series.index ? steps * std::max<std::int64_t>(lanes, 1) : steps;
  }

  /// Each block is scanned by itself, from what those before it come to.
  ExprId scanned(Series series) {
    if (program_.contains_reduction(series.term) || cost_of(program_, series.term) > cheap_cost)
      series.term = store(".terms", used_by(program_, series.term, series.indices), series.term);
    const std::int64_t block = block_of(series);
    const ExprId idle = identity_of(program_, series.reducer, program_[series.term].type);
    const ExprId start = extent(series.index) > block ? carried_into(series, block) : idle;
    if (!target_.workgroups)
      return scan_of(program_, {series.reducer, series.term, start, series.index, block, series.is_reversed});

    const ExprId here = program_.index(series.index);
    const ExprId offset = program_.apply(Op::modulo, {here, program_.integer(block)});
    const Binding each{program_.indices.add({"near", block}), program_.integer(block)};
    const ExprId distance = program_.index(each.index);
    const ExprId is_in_block = series.is_reversed ? less(program_.apply(Op::add, {offset, distance}), each.limit)
                                                  : program_.apply(Op::less_equal, {distance, offset});
    const ExprId position = program_.apply(series.is_reversed ? Op::add : Op::subtract, {here, distance});
    const ExprId near = series.is_reversed ? at(series.term, series.index, position, series.reducer)
                                           : substitute(program_, series.term, {{series.index, position}});
    const ExprId term = choose(is_in_block, near, idle);
    const ExprId in_block = program_.reduce(series.reducer, {&each, 1}, term);
    return start == idle ? in_block : program_.apply(combining_op(series.reducer), {start, in_block});
  }

  /// What the earlier blocks come to, from a scan over the total of each block but the last to be met.
  ExprId carried_into(const Series& series, std::int64_t block) {
    const std::string name = program_.indices[series.index].name;
    const IndexId which = program_.indices.add({name + ".high", divide_up(extent(series.index), block) - 1});
    const Binding each{program_.indices.add({name + ".low", block}), program_.integer(block)};
    const ExprId position = expression_of(
        program_, {{{program_.index(which), block}, {program_.index(each.index), 1}}, series.is_reversed ? block : 0});
    Series blocks = series;
    blocks.index = which;
    std::ranges::replace(blocks.indices, series.index, which);
    blocks.reach.reset();
    ExprId term = at(series.term, series.index, position, series.reducer);
    if (series.reach) {
      const ExprId idle = identity_of(program_, series.reducer, program_[term].type);
      term = choose(less(position, *series.reach), term, idle);
    }
    const ExprId total = program_.reduce(series.reducer, {&each, 1}, term);
    const bool has_several = extent(which) > 1;
    blocks.term = has_several ? store(".totals", blocks.indices, total)
                              : store(".total", without(blocks.indices, which),
                                      substitute(program_, total, {{which, program_.integer(0)}}));
    const ExprId own = program_.apply(Op::floor_divide, {program_.index(series.index), each.limit});
    const ExprId carried = has_several ? table_of(blocks) : blocks.term;
    return at(carried, which, series.is_reversed ? own : plus(own, -1), series.reducer);
  }

  Program& program_;
  const Target& target_;
  Statements& output_;
  std::string name_;
};

}  // namespace

bool scan_running_reductions(Program& program, Statements& statements, const Target& target) {
  Statements output;
  for (const Statement& statement : statements)
    Scanner(program, target, output, program.arrays[statement.target].name).emit(statement);
  const bool has_added = output.size() > statements.size();
  statements = std::move(output);
  return has_added;
}

}  // namespace arrayjit::compiler
