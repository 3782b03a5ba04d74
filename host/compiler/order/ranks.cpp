#include "compiler/order/ranks.hpp"

#include <bit>

#include "compiler/arithmetic.hpp"
#include "compiler/cost.hpp"
#include "compiler/order/network.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler::order {
namespace {

/// A window of 7 by 7. A network's code grows faster than its keys, and each of them has a copy of the formula.
constexpr std::int64_t most_networked_keys = 49;
constexpr std::size_t most_networked_nodes = 64;
/// Each rank of a window runs the whole network, and picks from what that gives.
constexpr std::int64_t most_picked_keys = 4;
/// A pass of counting finds so many bits of a key.
constexpr int counted_bits = 4;
/// The passes of counting take less time than the merges of so many parts.
constexpr std::int64_t least_counted_parts = 32;
/// Counting goes over the keys again for each rank, but needs no memory for them.
constexpr std::int64_t most_counted_ranks = 2;
constexpr std::int64_t most_counted_ragged_ranks = 64;
/// Shorter blocks leave too large a share of the keys to be sorted.
constexpr std::int64_t least_block = 8;

/// Near the root of the keys for each rank, which makes the blocks as many as the keys in the best of them.
std::int64_t block_for(std::int64_t extent, const Window& window) {
  return std::int64_t{1} << (std::bit_width(static_cast<std::uint64_t>(extent / window.end)) / 2);
}

}  // namespace

Ranks Ranker::find(const Keys& keys, const Window& window) {
  const std::int64_t extent = extent_of(keys);
  if (extent == 1) {
    const Ranked only{at(keys.key, keys.index, program_.integer(0)), program_.integer(0)};
    return [=](ExprId) { return only; };
  }
  if (suits_network(keys, window)) return by_network(keys, window);
  const Expr& first = program_[window.first];
  if (program_[keys.limit].op == Op::constant && first.op == Op::constant && first.integer() > extent / 4 * 3) {
    if (extent - first.integer() < window.end) return from_the_top(keys, window);
  }
  if (target_.workgroups && !is_ragged(program_, keys) && block_for(extent, window) >= least_block) {
    return by_least_of_blocks(keys, window);
  }
  return target_.workgroups && suits_counting(keys, window) ? by_counting(keys, window) : by_kernel(keys, window);
}

bool Ranker::suits_network(const Keys& keys, const Window& window) const {
  const std::int64_t extent = extent_of(keys);
  const bool is_fixed = window.count <= 2 && program_[window.first].op == Op::constant;
  // Its vectors run across rows.
  const bool has_rows = iterations(program_, keys.rows) >= static_cast<double>(extent);
  return !keys.is_paired && extent <= (is_fixed && has_rows ? most_networked_keys : most_picked_keys) &&
         !program_.contains_reduction(keys.key) && node_count(program_, keys.key) <= most_networked_nodes;
}

bool Ranker::suits_counting(const Keys& keys, const Window& window) const {
  const std::int64_t parts = divide_up(extent_of(keys), records_at_once(program_, target_, keys));
  if (is_ragged(program_, keys)) return parts > 1 && window.count <= most_counted_ragged_ranks;
  return parts >= least_counted_parts && window.count <= most_counted_ranks;
}

/// Nothing is made of the comparisons that no rank depends on.
Ranks Ranker::by_network(const Keys& keys, const Window& window) {
  const std::int64_t count = extent_of(keys);
  std::vector<ExprId> wires;
  wires.reserve(count);
  for (std::int64_t j = 0; j < count; ++j)
    wires.push_back(padded(keys, at(keys.key, keys.index, program_.integer(j)), program_.integer(j)));
  for (const auto& [low, high] : odd_even_network(static_cast<int>(count))) {
    const std::vector pair{wires[low], wires[high]};
    wires[low] = program_.apply(Op::min, pair);
    wires[high] = program_.apply(Op::max, pair);
  }
  const std::int64_t least = std::max<std::int64_t>(program_.range(window.first).low, 0);
  return [&program = program_, wires, least, end = window.end](ExprId rank) {
    ExprId key = wires[least];
    for (std::int64_t next = least + 1; next < end; ++next)
      key = program.apply(Op::select, {program.apply(Op::less, {rank, program.integer(next)}), key, wires[next]});
    return Ranked{key};
  };
}

/// The highest keys are the lowest of their complements.
Ranks Ranker::from_the_top(const Keys& keys, const Window& window) {
  const auto taken_from = [&program = program_](std::int64_t whole, ExprId part) {
    return program.apply(Op::subtract, {program.integer(whole, program[part].type), part});
  };
  const std::int64_t last = extent_of(keys) - 1;
  Keys opposite = keys;
  if (keys.is_paired) opposite.key = at(keys.key, keys.index, taken_from(last, program_.index(keys.index)));
  opposite.key = taken_from(-1, opposite.key);
  const std::int64_t end = last + 1 - program_[window.first].integer();
  const Ranks ranks = find(opposite, {program_.integer(end - window.count), window.count, end});
  return [=, is_paired = keys.is_paired](ExprId rank) {
    const Ranked found = ranks(taken_from(last, rank));
    return Ranked{taken_from(-1, found.key), is_paired ? taken_from(last, found.position) : ExprId{}};
  };
}

/// Finds a key a few bits at a time, by sums, which all of a GPU's threads can share.
Ranks Ranker::by_counting(const Keys& keys, const Window& window) {
  const bool is_costly = program_.contains_reduction(keys.key) || cost_of(program_, keys.key) > 2 * cheap_cost;
  const ExprId key =
      is_costly && !is_ragged(program_, keys) ? define("keys", joined(keys.rows, {keys.index}), keys.key) : keys.key;
  const DType type = program_[key].type;
  const IndexId place = program_.indices.add({"rank", window.count});
  const Indices results = joined(keys.rows, {place});
  const ExprId rank = program_.apply(Op::add, {window.first, program_.index(place)});
  const auto is_below = [&](ExprId bound) { return program_.apply(Op::less, {key, bound}); };
  Ranked found{search(keys, results, rank, program_.integer(language::range_of(type).low, type),
                      8 * static_cast<int>(size_of(type)), is_below)};
  if (keys.is_paired) {
    const auto bits = round_up(std::bit_width(static_cast<std::uint64_t>(extent_of(keys) - 1)), counted_bits);
    found.position = search(keys, results, rank, program_.integer(0), static_cast<int>(bits), [&](ExprId bound) {
      const ExprId is_earlier = program_.apply(Op::less, {program_.index(keys.index), bound});
      return program_.apply(Op::select,
                            {is_earlier, program_.apply(Op::less_equal, {key, found.key}), is_below(found.key)});
    });
  }
  return [=, this, is_paired = keys.is_paired](ExprId wanted) {
    const ExprId offset = place_in(window, wanted);
    return Ranked{at(found.key, place, offset), is_paired ? at(found.position, place, offset) : ExprId{}};
  };
}

ExprId Ranker::search(const Keys& keys, const Indices& results, ExprId rank, ExprId least, int bits,
                      const std::function<ExprId(ExprId)>& precedes) {
  const DType type = program_[least].type;
  for (int shift = bits - counted_bits; shift >= 0; shift -= counted_bits) {
    const auto raised_by = [&](ExprId digit) {
      const ExprId step = program_.integer(std::int64_t{1} << shift, type);
      return program_.apply(Op::add, {least, program_.apply(Op::multiply, {program_.cast(digit, type), step})});
    };
    const auto count = [&](Binding binding, ExprId holds) {
      return substitute(program_, program_.reduce(Reducer::sum, {&binding, 1}, program_.cast(holds, DType::i64)), {});
    };
    constexpr int digits = (1 << counted_bits) - 1;
    const IndexId digit = program_.indices.add({"digit", digits});
    const ExprId bound = raised_by(program_.apply(Op::add, {program_.index(digit), program_.integer(1)}));
    const ExprId below =
        define("below", joined(results, {digit}), count({keys.index, keys.limit}, precedes(bound)), MemoryMode::local);
    const ExprId reached = count({digit, program_.integer(digits)}, program_.apply(Op::less_equal, {below, rank}));
    least = define("least", results, raised_by(reached), MemoryMode::local);
  }
  return least;
}

/// The k lowest keys lie in the k blocks whose own lowest are lowest. Those come from an ordinary reduction, and the
/// keys are an ordinary intermediate, which is computed twice if it is too large to store.
Ranks Ranker::by_least_of_blocks(const Keys& keys, const Window& window) {
  const std::int64_t length = block_for(extent_of(keys), window);
  const ExprId all = define("keys", joined(keys.rows, {keys.index}), keys.key);
  const auto whole = [&](IndexId index) { return program_.integer(program_.indices[index].extent); };
  const auto position_in = [=, this](ExprId block, ExprId offset) {
    return program_.apply(Op::add, {program_.apply(Op::multiply, {block, program_.integer(length)}), offset});
  };
  const auto key_at = [&](ExprId position) { return padded(keys, at(all, keys.index, position), position); };

  const IndexId block = program_.indices.add({"block", divide_up(extent_of(keys), length)});
  const IndexId inner = program_.indices.add({"offset", length});
  const Binding over_block{inner, whole(inner)};
  const ExprId lowest = program_.reduce(Reducer::min, {&over_block, 1},
                                        key_at(position_in(program_.index(block), program_.index(inner))));
  const Window best{program_.integer(0), window.end, window.end};
  const IndexId choice = program_.indices.add({"choice", window.end});
  ExprId chosen = by_kernel({keys.rows, block, whole(block), lowest, true}, best)(program_.index(choice)).position;
  // Ties must keep their order.
  if (keys.is_paired)
    chosen = find({keys.rows, choice, whole(choice), chosen, false}, best)(program_.index(choice)).key;
  chosen = define("blocks", joined(keys.rows, {choice}), chosen, MemoryMode::local);

  const auto position_of = [=, this](ExprId candidate) {
    const ExprId which = program_.apply(Op::floor_divide, {candidate, program_.integer(length)});
    return position_in(at(chosen, choice, which), program_.apply(Op::modulo, {candidate, program_.integer(length)}));
  };
  const IndexId candidate = program_.indices.add({"candidate", window.end * length});
  Ranks ranks = by_kernel(
      {keys.rows, candidate, whole(candidate), key_at(position_of(program_.index(candidate))), keys.is_paired}, window);
  if (!keys.is_paired) return ranks;
  return [=](ExprId rank) { return Ranked{ranks(rank).key, position_of(ranks(rank).position)}; };
}

Ranks Ranker::by_kernel(const Keys& keys, const Window& window) {
  Ordering ordering = choose_ordering(program_, target_, name_ + ".sorted", keys, window);
  const auto origin_of = [&](ArrayId array) {
    return program_.load(array, std::vector(program_.arrays[array].shape.size(), program_.integer(0)));
  };
  // Passes do not see an ordering's formulas, so what those read must stay where it is.
  std::vector<ExprId> inputs;
  for (const auto& [part, formula] : {std::pair{"limit", &ordering.keys.limit}, {"first", &ordering.window.first}}) {
    if (!reads_arrays(program_, *formula) && !program_.contains_reduction(*formula)) continue;
    *formula = define(part, used_by(program_, *formula, keys.rows), *formula, MemoryMode::local);
    inputs.push_back(*formula);
  }
  ordering.keys.key = define("keys", joined(keys.rows, {keys.index}), keys.key, MemoryMode::local);
  ExprId touched = origin_of(program_[ordering.keys.key].array());
  for (const ExprId input : inputs) {
    const ExprId element = program_.cast(origin_of(program_[input].array()), program_[touched].type);
    touched = program_.apply(Op::min, {touched, element});
  }
  output_.push_back({ordering.result, {}, program_[origin_of(ordering.result)].operands, touched});
  orderings_.emplace(ordering.result, ordering);

  return [ordering, this](ExprId rank) {
    const auto word = [&](int number) {
      std::vector subscripts{program_.integer(number)};
      for (const IndexId row : ordering.keys.rows) subscripts.push_back(program_.index(row));
      subscripts.push_back(place_in(ordering.window, rank));
      return program_.load(ordering.result, std::move(subscripts));
    };
    return Ranked{word(0), ordering.keys.is_paired ? program_.cast(word(1), DType::i64) : ExprId{}};
  };
}

ExprId Ranker::define(const std::string& part, const Indices& indices, ExprId value, std::optional<MemoryMode> mode) {
  output_.push_back(define_intermediate(program_, name_ + "." + part, indices, value));
  program_.arrays[output_.back().target].mode = mode;
  return place_of(program_, output_.back());
}

ExprId Ranker::padded(const Keys& keys, ExprId key, ExprId position) {
  const DType type = program_[key].type;
  const ExprId limit = clamped(program_, keys.limit, language::Interval{}.low, extent_of(keys));
  return program_.apply(Op::select, {program_.apply(Op::less, {position, limit}), key,
                                     program_.integer(language::range_of(type).high, type)});
}

ExprId Ranker::place_in(const Window& window, ExprId rank) {
  if (window.count == 1) return program_.integer(0);
  return with_like_terms_cancelled(program_, program_.apply(Op::subtract, {rank, window.first}));
}

}  // namespace arrayjit::compiler::order
