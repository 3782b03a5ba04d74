#include "compiler/gradient/transpose.hpp"

#include <ranges>

#include "compiler/access.hpp"
#include "compiler/gradient/derivatives.hpp"
#include "compiler/ranges.hpp"
#include "language/ir/collisions.hpp"

namespace arrayjit::compiler {
namespace {

/// A gather visits all of an axis, which repays only reads that reach this much of it.
constexpr double least_share_of_axis = 0.25;

bool varies_with_data(const Program& program, ExprId bound) {
  return !program.free_indices(bound).empty() && reads_arrays(program, bound);
}

bool varies_with_round(const Program& program, ExprId root) {
  bool found = false;
  visit(program, root, [&](ExprId id) {
    found = found || program[id].op == Op::counter;
    return !found;
  });
  return found;
}

/// For a condition `index < limit`, or with `Op::less_equal`, `start <= index`: the index and its bound.
std::optional<Binding> as_bound(const Program& program, ExprId condition, Op op) {
  if (program[condition].op != op) return std::nullopt;
  const std::vector<ExprId>& sides = program[condition].operands;
  const std::optional<IndexId> index = as_index(program, sides[op == Op::less ? 0 : 1]);
  const ExprId bound = sides[op == Op::less ? 1 : 0];
  return index && !program.depends_on(bound, *index) ? std::optional(Binding{*index, bound}) : std::nullopt;
}

class Transposition {
public:
  Transposition(Program& program, ExprId place, ExprId term, Points points)
      : program_(program),
        array_(program[place].array()),
        subscripts_(program[place].operands),
        term_(term),
        points_(std::move(points)),
        summed_(points_.indices) {}

  Statement statement() && {
    keep_what_data_moves();
    for (std::size_t axis = 0; axis < subscripts_.size(); ++axis) solve(axis);
    pad_one_factor();

    Statement result{array_, own_, subscripts_, term_};
    result.collides = language::unrecoverable_index(program_, own_, subscripts_).has_value();
    const bool is_whole = covers_target(program_, result);
    std::vector<ExprId> inner;
    std::vector<ExprId> outer;
    std::vector<ExprId> guard;
    for (const ExprId condition : points_.conditions) {
      const bool is_range = as_bound(program_, condition, Op::less) || as_bound(program_, condition, Op::less_equal);
      const bool saves_work = !is_whole || varies_with_round(program_, condition);
      (depends_on_any(program_, condition, summed_) ? inner
       : is_range && saves_work                     ? guard
                                                    : outer)
          .push_back(condition);
    }
    // A point that adds nothing must not stray to an element of another thread's.
    if (points_.has_more || guard.size() < points_.conditions.size()) {
      for (const std::size_t axis : straying_axes(program_, place_of(program_, result)))
        require_below(subscripts_[axis], program_.arrays[array_].shape[axis], guard);
    }
    result.value = masked(summed(std::move(inner)), outer);
    result.guard = conjunction_of(program_, guard);
    return result;
  }

private:
  void keep(const Indices& indices) {
    for (const IndexId index : indices) {
      if (std::erase(summed_, index) > 0) own_.push_back(index);
    }
    // A range may use the indices ahead of it.
    std::ranges::stable_sort(own_, {}, [&](IndexId index) { return std::ranges::find(points_.indices, index); });
  }

  /// Only a search could say which points reach an element through `x[ids[n]]`, or through `row[r] <= p`.
  void keep_what_data_moves() {
    for (const ExprId subscript : subscripts_) {
      for (const auto& [atom, coefficient] : affine_form(program_, subscript).terms) {
        if (!as_index(program_, atom)) keep(program_.free_indices(atom));
      }
    }
    const auto is_subscripted = [&](IndexId index) {
      return std::ranges::any_of(subscripts_, [&](ExprId subscript) { return program_.depends_on(subscript, index); });
    };
    for (const ExprId condition : points_.conditions) {
      const auto is_ragged = [&](const std::optional<Binding>& bound) {
        return bound && varies_with_data(program_, bound->limit) && is_subscripted(bound->index);
      };
      const Indices indices = program_.free_indices(condition);
      if (is_ragged(as_bound(program_, condition, Op::less_equal)) ||
          (is_ragged(as_bound(program_, condition, Op::less)) && !std::ranges::all_of(indices, is_subscripted)))
        keep(indices);
    }
    // An endless index has no end but its limit, so the indices of that cannot be summed over.
    for (const IndexId index : points_.indices | std::views::reverse) {
      if (!is_beyond_any_axis(program_, index) || !(is_subscripted(index) || contains(own_, index))) continue;
      for (const ExprId condition : points_.conditions) {
        const std::optional<Binding> bound = as_bound(program_, condition, Op::less);
        if (bound && bound->index == index) keep(program_.free_indices(bound->limit));
      }
    }
    scattered_ = own_;
  }

  /// Makes one subscript a new index, of which some of the old ones become formulas.
  void solve(std::size_t axis) {
    const std::int64_t size = program_.arrays[array_].shape[axis];
    Indices unknown = used_by(program_, subscripts_[axis], summed_);
    if (unknown.empty()) return;
    const auto is_endless = [&](IndexId index) { return is_beyond_any_axis(program_, index); };
    const language::Affine form = affine_form(program_, subscripts_[axis]);
    const auto stride = [&](IndexId index) { return step_along(program_, form, index).value_or(0); };
    if (depends_on_any(program_, subscripts_[axis], scattered_) || std::ranges::any_of(unknown, is_endless) ||
        std::ranges::count(unknown, 0, stride) > 0 ||
        iterations(program_, unknown) < least_share_of_axis * static_cast<double>(size)) {
      scattered_ = joined(scattered_, unknown);
      return keep(unknown);
    }

    const IndexId position = program_.indices.add({program_.indices[unknown.front()].name, size});
    language::Affine rest{{{program_.index(position), 1}}};  // What the unknown terms must add up to.
    rest.add(form, -1);
    for (const IndexId index : unknown) rest.terms.erase(program_.index(index));
    std::ranges::stable_sort(unknown, std::greater{}, [&](IndexId index) { return std::abs(stride(index)); });
    std::map<IndexId, ExprId> solved;
    while (!unknown.empty()) {
      language::Affine finer;
      for (const IndexId index : std::span(unknown).subspan(1)) finer.terms[program_.index(index)] = stride(index);
      const language::Interval reach = range_of(program_, finer);
      const IndexId first = unknown.front();
      const std::int64_t step = std::abs(stride(first));
      if (static_cast<double>(reach.high) - static_cast<double>(reach.low) >= static_cast<double>(step)) {
        // Windows overlap, so the shorter indices stay in the sum.
        const IndexId longest = longest_of(program_, unknown);
        for (const IndexId index : without(unknown, longest)) rest.add({{{program_.index(index), stride(index)}}}, -1);
        unknown = {longest};
        continue;
      }
      // The finer terms are the digits below this one.
      rest.constant -= reach.low;
      const ExprId whole = expression_of(program_, rest);
      const ExprId digit = step == 1 ? whole : program_.apply(Op::floor_divide, {whole, program_.integer(step)});
      solved[first] = stride(first) > 0 ? digit : program_.apply(Op::negate, {digit});
      rest = {{}, reach.low};
      if (step > 1) rest.terms[program_.apply(Op::modulo, {whole, program_.integer(step)})] = 1;
      unknown.erase(unknown.begin());
    }

    const auto solve_in = [&](ExprId& id) {
      id = with_like_terms_cancelled(program_, substitute(program_, id, solved));
    };
    solve_in(term_);
    std::ranges::for_each(subscripts_, solve_in);
    std::ranges::for_each(points_.conditions, solve_in);
    subscripts_[axis] = program_.index(position);
    own_.push_back(position);
    std::ranges::for_each(borders_, solve_in);
    if (!rest.terms.empty())
      borders_.push_back(program_.apply(Op::equal, {expression_of(program_, rest), program_.integer(0)}));
    for (const auto& [index, value] : solved) {
      std::erase(summed_, index);
      require_below(with_like_terms_cancelled(program_, value), program_.indices[index].extent, borders_);
    }
  }

  /// The adjoint of a convolution is the convolution of a padded array, and is scheduled best if it is written so.
  void pad_one_factor() {
    std::vector<ExprId> factors = program_[term_].operands;
    const auto is_bordered = [&](ExprId factor) {
      return std::ranges::any_of(borders_, [&](ExprId border) {
        return depends_on_any(program_, factor, except(program_.free_indices(border), summed_));
      });
    };
    const auto is_summed = [&](ExprId border) { return depends_on_any(program_, border, summed_); };
    if (program_[term_].op == Op::multiply && !is_keeping_zeros(program_[term_]) &&
        std::ranges::count_if(factors, is_bordered) == 1) {
      const auto others = std::ranges::stable_partition(borders_, is_summed);
      ExprId& padded = *std::ranges::find_if(factors, is_bordered);
      padded = masked(padded, {borders_.begin(), others.begin()});
      term_ = program_.apply(Op::multiply, std::move(factors));
      borders_.erase(borders_.begin(), others.begin());
      points_.has_more = true;
    }
    points_.conditions.insert(points_.conditions.end(), borders_.begin(), borders_.end());
  }

  void require_below(ExprId value, std::int64_t end, std::vector<ExprId>& conditions) {
    const auto [low, high] = program_.range(value);
    const auto require = [&](Op op, ExprId a, ExprId b) {
      if (const ExprId test = program_.apply(op, {a, b}); !contains(conditions, test)) conditions.push_back(test);
    };
    if (low < 0) require(Op::less_equal, program_.integer(0), value);
    if (high >= end) require(Op::less, value, program_.integer(end));
  }

  ExprId masked(ExprId value, const std::vector<ExprId>& conditions) {
    const std::optional<ExprId> mask = conjunction_of(program_, conditions);
    return mask ? program_.apply(Op::select, {*mask, value, program_.real(0, program_[value].type)}) : value;
  }

  /// A condition that can be a limit again becomes one.
  ExprId summed(std::vector<ExprId> conditions) {
    std::vector<Binding> bindings;
    Indices later = summed_;
    for (const IndexId index : summed_) {
      const auto limit = std::ranges::find_if(conditions, [&](ExprId condition) {
        const std::optional<Binding> bound = as_bound(program_, condition, Op::less);
        return bound && bound->index == index && !depends_on_any(program_, bound->limit, later) &&
               program_[bound->limit].op != Op::constant && !program_.contains_reduction(bound->limit);
      });
      const bool is_limited = limit != conditions.end();
      bindings.push_back(
          {index, is_limited ? program_[*limit].operands[1] : program_.integer(program_.indices[index].extent)});
      if (is_limited) conditions.erase(limit);
      std::erase(later, index);
    }
    return bindings.empty() ? term_ : program_.reduce(Reducer::sum, bindings, masked(term_, conditions));
  }

  Program& program_;
  ArrayId array_;
  std::vector<ExprId> subscripts_;
  ExprId term_;
  Points points_;
  std::vector<ExprId> borders_;  ///< The conditions under which the solved indices are in their ranges.
  Indices summed_;
  Indices own_;        ///< Those of the statement.
  Indices scattered_;  ///< Those among them that it takes over from the points.
};

}  // namespace

Statement transposed(Program& program, ExprId place, ExprId term, Points points) {
  return Transposition(program, place, term, std::move(points)).statement();
}

Block in_turn_if_ragged(Program& program, Statement update) {
  // Tiles or threads would be given every value that an endless index could have.
  const auto is_endless = [&](IndexId index) { return is_beyond_any_axis(program, index); };
  if (!update.guard || !(update.collides || std::ranges::any_of(update.indices, is_endless)))
    return {std::move(update)};
  const Indices sparse = sparse_indices(program, {update.indices, conjuncts_of(program, *update.guard)});
  if (sparse.empty() && !varies_with_round(program, *update.guard)) return {std::move(update)};
  // An index that is a whole subscript can stay in the statement, unless a range depends on it.
  Indices looped = update.indices;
  std::erase_if(looped, [&](IndexId index) {
    return contains(update.subscripts, program.index(index)) && !program.depends_on(*update.guard, index);
  });
  return in_turn(program, std::move(update), looped, 0);
}

Indices sparse_indices(const Program& program, const Points& points) {
  Indices sparse;
  for (const ExprId condition : points.conditions) {
    for (const Op op : {Op::less, Op::less_equal}) {
      const std::optional<Binding> bound = as_bound(program, condition, op);
      if (bound && varies_with_data(program, bound->limit)) sparse.push_back(bound->index);
    }
  }
  std::ranges::copy_if(points.indices, std::back_inserter(sparse),
                       [&](IndexId index) { return is_beyond_any_axis(program, index); });
  return sparse;
}

}  // namespace arrayjit::compiler
