#include <tuple>

#include "compiler/order/keys.hpp"
#include "compiler/plan/passes.hpp"

namespace arrayjit::compiler {
namespace {

/// For each load in a formula, how many statements have written its array so far.
using Writes = std::vector<int>;

/// A rank as a formula of the rows, plus a number that is within a range.
struct SplitRank {
  ExprId base;
  Writes writes;
  language::Interval offset;
};

struct SortUse {
  std::size_t statement;
  ExprId sort;
  std::map<IndexId, ExprId> rows;  ///< Its own index for each of the set's.
  SplitRank rank;                  ///< By the set's indices.
};

/// The values that some sorts have in common, as the first of them spells those.
struct SortedSet {
  ExprId sort;
  Indices mentioned;  ///< Each index, in order of first mention.
  Indices rows;
  std::vector<SortUse> uses = {};
};

/// Without the test of a check that has been taken out.
ExprId rank_of(const Program& program, ExprId sort) {
  const ExprId rank = program[sort].operands[3];
  const std::vector<ExprId>& operands = program[rank].operands;
  return program[rank].op == Op::select && operands[1] == operands[2] ? operands[1] : rank;
}

/// Gathers the sorts that have no other inside them.
class SetFinder {
public:
  explicit SetFinder(Program& program) : program_(program) {}

  std::vector<SortedSet> in(const Statements& statements) && {
    for (std::size_t at = 0; at < statements.size(); ++at) {
      visit(program_, statements[at], [&](ExprId id) {
        const auto is_nested = [&](ExprId operand) { return has_sort(program_, operand); };
        if (language::sorts(program_[id].op) && std::ranges::none_of(program_[id].operands, is_nested)) add(at, id);
        return program_.contains_reduction(id);
      });
      ++writes_[statements[at].target];
    }
    return std::move(sets_);
  }

private:
  void add(std::size_t statement, ExprId sort) {
    std::vector<ExprId> operands = program_[sort].operands;
    operands[3] = program_.integer(0);
    const ExprId values = program_.add({Op::sort, program_[operands[0]].type, operands});
    Indices mentioned;
    std::map<ExprId, ExprId> renamed;
    visit(program_, values, [&](ExprId id) {
      if (const auto index = as_index(program_, id)) {
        renamed[id] = program_.index(common_index(mentioned.size(), program_.indices[*index].extent));
        mentioned.push_back(*index);
      }
      return true;
    });
    const Indices& rows = program_.free_indices(values);
    const auto [entry, is_new] =
        known_.try_emplace({replace(program_, values, std::move(renamed)), writes_in(values)}, sets_.size());
    if (is_new) sets_.push_back({values, mentioned, rows});

    SortedSet& set = sets_[entry->second];
    SortUse use{statement, sort, {}, split(rank_of(program_, sort), rows)};
    std::map<IndexId, ExprId> as_in_set;
    for (std::size_t at = 0; at < mentioned.size(); ++at) {
      if (!contains(rows, mentioned[at])) continue;
      use.rows[set.mentioned[at]] = program_.index(mentioned[at]);
      as_in_set[mentioned[at]] = program_.index(set.mentioned[at]);
    }
    use.rank.base = substitute(program_, use.rank.base, as_in_set);
    set.uses.push_back(std::move(use));
  }

  SplitRank split(ExprId rank, const Indices& rows) {
    const language::Affine form = affine_form(program_, rank);
    language::Affine base;
    language::Interval offset{form.constant, form.constant};
    for (const auto& [atom, coefficient] : form.terms) {
      language::Interval rest = program_.range(atom);
      if (rest.low != rest.high && except(program_.free_indices(atom), rows).empty())
        base.add({{{without_shift(atom, rest), coefficient}}});
      offset = offset + rest * language::Interval{coefficient, coefficient};
    }
    const ExprId sum = expression_of(program_, base);
    return {sum, writes_in(sum), offset};
  }

  /// Gives `n // 2` for `(n - 1) // 2`, so that the two halves of a median share it, and the range of the difference.
  ExprId without_shift(ExprId atom, language::Interval& difference) {
    constexpr language::Interval far_from_overflow{-(std::int64_t{1} << 61), std::int64_t{1} << 61};
    difference = {0, 0};
    const Expr& quotient = program_[atom];
    if (quotient.op != Op::floor_divide || program_[quotient.operands[1]].op != Op::constant) return atom;
    const std::int64_t divisor = program_[quotient.operands[1]].integer();
    language::Affine dividend = affine_form(program_, quotient.operands[0]);
    const std::int64_t shift = std::exchange(dividend.constant, 0);
    if (divisor <= 0 || !language::Interval{shift, shift}.within(far_from_overflow)) return atom;
    difference = {shift / divisor - (shift % divisor < 0 ? 1 : 0), shift / divisor + (shift % divisor > 0 ? 1 : 0)};
    return program_.apply(Op::floor_divide, {expression_of(program_, dividend), quotient.operands[1]});
  }

  IndexId common_index(std::size_t number, std::int64_t extent) {
    const auto [entry, is_new] = common_.try_emplace({number, extent});
    if (is_new) entry->second = program_.indices.add({"common", extent});
    return entry->second;
  }

  Writes writes_in(ExprId formula) {
    Writes writes;
    for (const ExprId load : loads_in(program_, formula)) writes.push_back(writes_[program_[load].array()]);
    return writes;
  }

  Program& program_;
  std::vector<SortedSet> sets_;
  std::map<std::pair<ExprId, Writes>, std::size_t> known_;
  std::map<std::pair<std::size_t, std::int64_t>, IndexId> common_;
  std::map<ArrayId, int> writes_;
};

language::Interval hull_of(language::Interval a, language::Interval b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

/// The fewest consecutive ranks that hold all those in use.
order::Window window_of(Program& program, const SortedSet& set, std::int64_t extent) {
  const SplitRank& lead = set.uses[0].rank;
  language::Interval ranks{extent - 1, 0};
  language::Interval offsets = lead.offset;
  for (const SortUse& use : set.uses) {
    const ExprId rank = rank_of(program, use.sort);
    ranks = hull_of(ranks, intersection(program.range(rank), range_of(program, affine_form(program, rank))));
    const bool is_alike = use.rank.base == lead.base && use.rank.writes == lead.writes;
    offsets = is_alike ? hull_of(offsets, use.rank.offset) : language::Interval{};
  }
  ranks = intersection(ranks, {0, extent - 1});
  const std::int64_t end = ranks.high + 1;
  const std::int64_t spread = (offsets - offsets).high;
  if (spread >= ranks.high - ranks.low) return {program.integer(ranks.low), end - ranks.low, end};
  const ExprId first = program.apply(Op::add, {lead.base, program.integer(offsets.low)});
  return {clamped(program, first, 0, end - spread - 1), spread + 1, end};
}

/// Appends what orders a set to `output`, and gives a formula for each of its uses.
std::vector<ExprId> order_set(Program& program, const SortedSet& set, order::Ranker ranker) {
  const ExprId body = program[set.sort].operands[0];
  const auto [index, limit] = program.bindings(set.sort)[0];
  const std::int64_t extent = program.indices[index].extent;
  std::vector<ExprId> results;
  if (extent == 0 || iterations(program, set.rows) == 0) {
    for (const SortUse& use : set.uses) results.push_back(program.integer(0, program[use.sort].type));
    return results;
  }
  const bool wants_positions =
      std::ranges::any_of(set.uses, [&](const SortUse& use) { return program[use.sort].op == Op::argsort; });
  const order::Encoding encoding(program, program[body].type, extent, wants_positions);
  const order::Keys keys{set.rows, index, limit, encoding.key(body, program.index(index)),
                         wants_positions && !encoding.is_tagged()};
  const order::Ranks ranks = ranker.find(keys, window_of(program, set, extent));

  // A rank may use, as an index of its own, one that the set has for a row.
  const IndexId rank = program.indices.add({"rank", extent});
  const order::Ranked ranked = ranks(program.index(rank));
  for (const SortUse& use : set.uses) {
    const ExprId formula = program[use.sort].op == Op::sort ? encoding.value(ranked.key)
                           : keys.is_paired                 ? ranked.position
                                                            : encoding.position(ranked.key);
    std::map<IndexId, ExprId> values = use.rows;
    values[rank] = rank_of(program, use.sort);
    const ExprId result = substitute(program, formula, values);
    // Subscripts have been proved inside by the range of an argsort.
    results.push_back(program[use.sort].op == Op::sort ? result : clamped(program, result, 0, extent - 1));
  }
  return results;
}

}  // namespace

order::Orderings lower_sorts(Program& program, Statements& statements, const Target& target) {
  order::Orderings orderings;
  while (true) {
    const std::vector<SortedSet> sets = SetFinder(program).in(statements);
    if (sets.empty()) return orderings;
    std::vector<std::map<ExprId, ExprId>> replacements(statements.size());
    Statements output;
    auto set = sets.begin();
    for (std::size_t at = 0; at < statements.size(); ++at) {
      for (; set != sets.end() && set->uses[0].statement == at; ++set) {
        const std::string name = program.arrays[statements[at].target].name;
        const std::vector<ExprId> results = order_set(program, *set, {program, target, name, output, orderings});
        for (std::size_t use = 0; use < results.size(); ++use)
          replacements[set->uses[use].statement][set->uses[use].sort] = results[use];
      }
      if (!replacements[at].empty()) replace(program, statements[at], std::move(replacements[at]));
      output.push_back(std::move(statements[at]));
    }
    statements = std::move(output);
  }
}

}  // namespace arrayjit::compiler
