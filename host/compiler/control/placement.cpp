#include "compiler/control/placement.hpp"

#include "compiler/control/endless.hpp"
#include "compiler/control/unchosen.hpp"
#include "compiler/control/work.hpp"
#include "compiler/plan/checks.hpp"
#include "compiler/plan/hazards.hpp"
#include "compiler/plan/passes.hpp"
#include "compiler/plan/rows.hpp"
#include "compiler/ranges.hpp"
#include "compiler/running.hpp"
#include "core/types.hpp"
#include "language/limits.hpp"

namespace arrayjit::compiler {
namespace {

double most_work_in_turn(const Target& target) { return on_one_thread(target, target.work_for_launch); }

/// About the rows of a tile whose state fills the first cache.
constexpr double rows_in_cache = 256;

/// A GPU needs this many rows for each processor to be busy.
constexpr double threads_to_fill = 256;

/// Whether each reduction in it could run over the whole of its indices' extents, as tiles do.
bool has_bounded_ranges(const Program& program, ExprId root) {
  bool are_bounded = true;
  visit(program, root, [&](ExprId id) {
    if (program[id].op == Op::reduce) {
      const Indices all = joined(program.free_indices(id), bound_indices(program, id));
      are_bounded = are_bounded && iterations(program, all) < language::max_iterations;
    }
    return are_bounded && program.contains_reduction(id);
  });
  return are_bounded;
}

/// Whether only the planner can give a statement the right time or accuracy.
bool needs_planning(Program& program, const Statement& statement) {
  bool is_needed = has_running_reduction(program, statement);
  visit(program, statement, [&](ExprId id) {
    const Expr& expr = program[id];
    const bool rounds = statement.collides && is_float(expr.type) && expr.op != Op::min && expr.op != Op::max &&
                        expr.operands.size() == 2 && previous_in(program, id);
    is_needed = is_needed || sorts(expr.op) || rounds;
    return !is_needed;
  });
  return is_needed;
}

std::vector<ExprId> segmented_reductions(Program& program, const Statement& statement) {
  std::vector<ExprId> found;
  visit(program, statement, [&](ExprId id) {
    if (!is_segmented(program, id)) return program.contains_reduction(id);
    found.push_back(id);
    return false;
  });
  return found;
}

/// Where a range is a narrow window that moves from run to run, as a block of a matrix does, counts from its start.
void narrow_to_windows(Program& program, Statement& statement) {
  for (IndexId& index : statement.indices) {
    const std::optional<Stretch> stretch = stretch_of(program, margins_of(program, *statement.guard), index);
    const language::Index whole = program.indices[index];
    if (!stretch || !stretch->band || !program.free_indices(stretch->band->start).empty() ||
        2 * stretch->band->width > whole.extent) {
      continue;
    }
    const IndexId offset = program.indices.add({whole.name + ".offset", stretch->band->width});
    const ExprId position = program.apply(Op::add, {stretch->band->start, program.index(offset)});
    const std::map<IndexId, ExprId> moved{{std::exchange(index, offset), position}};
    statement.value = substitute(program, statement.value, moved);
    for (ExprId& subscript : statement.subscripts) subscript = substitute(program, subscript, moved);
    statement.guard = conjunction_of(program, {program.apply(Op::less_equal, {program.integer(0), position}),
                                               program.apply(Op::less, {position, program.integer(whole.extent)}),
                                               substitute(program, *statement.guard, moved)});
  }
}

class Router {
public:
  Router(Program& program, ArrayId status) : program_(program), status_(status) {}

  void add(const Statement& statement) {
    if (!statement.guard && segmented_reductions(program_, statement).empty()) return tile(statement);
    for (const Statement& one : with_checks_apart(program_, statement, status_)) route(one);
  }

  std::vector<Part> finish() && {
    std::map<ArrayId, const Part*> first_users;
    for (const Part& part : parts_) {
      for (const Statement& statement : part.statements) {
        for (const ExprId access : accesses_of(program_, statement)) {
          const ArrayId array = program_[access].array();
          Role& role = program_.arrays[array].role;
          if (first_users.try_emplace(array, &part).first->second != &part && role == Role::tmp) role = Role::carried;
        }
      }
    }
    return std::move(parts_);
  }

private:
  void route(Statement statement) {
    empty_unchosen_ranges(program_, statement);
    const bool needs_tiles =
        statement.collides || needs_planning(program_, statement) || has_reuse(program_, statement);
    bool is_ragged = false;
    for (const ExprId reduction : segmented_reductions(program_, statement)) {
      const Indices& free = program_.free_indices(reduction);
      const bool takes_portions =
          !statement.guard && can_take_in_portions(program_, reduction) && !has_sort(program_, reduction);
      const bool is_whole_statement = !needs_tiles && std::ranges::is_permutation(free, statement.indices);
      if ((is_whole_statement && !takes_portions) || iterations(program_, free) > language::max_array_bytes) {
        is_ragged = true;
      } else {
        const ExprId place = set_aside(statement.target, reduction, takes_portions);
        replace(program_, statement, {{reduction, place}});
      }
    }
    if (!needs_tiles && (is_ragged || statement.guard)) return sweep(statement);
    if (statement.target == status_) return tile(check_as_reduction(program_, statement));
    if (!statement.guard) return tile(statement);
    const ExprId guard = *std::exchange(statement.guard, std::nullopt);
    statement.collides ? tile_skipping(std::move(statement), guard) : tile_masked(std::move(statement), guard);
  }

  /// Gives a segmented reduction a statement of its own, and returns the place of its result.
  ExprId set_aside(ArrayId user, ExprId reduction, bool takes_portions) {
    // A sort needs tiles, which an unbounded range beside it must not be part of.
    if (has_sort(program_, reduction) && !has_bounded_ranges(program_, reduction)) {
      for (const ExprId inner : segmented_reductions(program_, {user, {}, {}, program_[reduction].operands[0]})) {
        if (iterations(program_, program_.free_indices(inner)) <= language::max_array_bytes)
          reduction = replace(program_, reduction, {{inner, set_aside(user, inner, false)}});
      }
    }
    const Indices& free = program_.free_indices(reduction);
    const std::string name = program_.arrays[user].name;
    const Statement part = define_intermediate(program_, name + ".segments", free, reduction);
    const bool can_tile = has_bounded_ranges(program_, reduction);
    if (!can_tile && has_sort(program_, reduction))
      throw Error("cannot compute " + name + ": a range around a sort needs a bound, such as min(..., N)");
    if (takes_portions) {
      parts_.push_back({{part}, Part::Kind::endless});
    } else {
      (can_tile && needs_planning(program_, part)) ? tile(part) : sweep(part);
    }
    return place_of(program_, part);
  }

  /// An update at a subscript that is out of range does nothing.
  void tile_skipping(Statement statement, ExprId guard) {
    for (ExprId& subscript : statement.subscripts)
      subscript = program_.apply(Op::select, {guard, subscript, program_.integer(-1)});
    tile(statement);
  }

  /// The costly parts are computed in tiles, as far as the ranges need, and then stored over the ranges exactly.
  void tile_masked(Statement statement, ExprId guard) {
    statement.guard = guard;
    narrow_to_windows(program_, statement);
    guard = *statement.guard;
    const std::string name = program_.arrays[statement.target].name;
    const auto masked = [&](ExprId value) {
      const DType type = compute_type(program_[value].type);
      return program_.apply(Op::select, {guard, program_.cast(value, type), program_.integer(0, type)});
    };
    const auto store_first = [&](ExprId& part, bool is_guarded) {
      tile(define_intermediate(program_, name + ".new", statement.indices, is_guarded ? masked(part) : part));
      const ExprId place = place_of(program_, parts_.back().statements.back());
      if (is_guarded) parts_.back().later[program_[place].array()] = masked(place);
      part = program_.cast(place, program_[part].type);
    };
    store_first(statement.value, true);
    for (ExprId& subscript : statement.subscripts) {
      if (program_.contains_reduction(subscript)) store_first(subscript, true);
    }
    if (program_.contains_reduction(guard)) store_first(*statement.guard, false);
    sweep(statement);
  }

  void tile(const Statement& statement) {
    if (parts_.empty() || parts_.back().kind != Part::Kind::tiled) parts_.push_back({{}, Part::Kind::tiled});
    parts_.back().statements.push_back(statement);
  }

  void sweep(const Statement& whole) {
    Statements safe{whole};
    break_hazards(program_, safe);
    for (const Statement& statement : safe) {
      const auto is_its_check = [&](const Statement& other) {
        return other.target == status_ && other.indices == statement.indices && other.guard == statement.guard;
      };
      if (parts_.empty() || parts_.back().kind != Part::Kind::nest || !is_its_check(parts_.back().statements.back()))
        parts_.push_back({{}, Part::Kind::nest});
      parts_.back().statements.push_back(statement);
    }
  }

  Program& program_;
  ArrayId status_;
  std::vector<Part> parts_;
};

/// Whether a statement sets a scalar to what is the same in all rows, so that each of them may work it out.
bool is_uniform(const Program& program, const Statement& statement, const Arrays& varying) {
  const auto varies = [&](ExprId load) { return varying.contains(program[load].array()); };
  return statement.subscripts.empty() && program.arrays[statement.target].role == Role::tmp &&
         std::ranges::none_of(loads_in(program, statement), varies);
}

}  // namespace

bool suits_one_thread(Program& program, const Target& target, std::span<const Node> nodes) {
  return std::ranges::all_of(statements_in(nodes), [&](const Statement& statement) {
    return !needs_planning(program, statement) && likely_work_of(program, statement) <= most_work_in_turn(target);
  });
}

Indices share_rows(Program& program, const Target& target, For& loop) {
  Arrays varying = effects_of(program, loop.body).written;
  std::erase_if(varying, [&](ArrayId array) {
    return program.arrays[array].shape.empty() && program.arrays[array].role == Role::tmp;
  });
  std::vector<Statement*> places;
  Statements statements;
  bool is_possible = true;
  double most_work = 0;
  for_each_statement(loop.body, [&](Statement& statement) {
    const double work = likely_work_of(program, statement);
    is_possible = is_possible && !needs_planning(program, statement) && !may_copy_target(program, statement) &&
                  (work <= most_work_in_turn(target) || !(statement.indices.empty() || has_reuse(program, statement)));
    most_work = std::max(most_work, work);
    if (is_uniform(program, statement, varying)) return;
    places.push_back(&statement);
    statements.push_back(statement);
  });
  if (!is_possible || statements.empty()) return {};

  Indices rows = share_row_indices(program, statements, true);
  // Where each round has its own segment of a row, every tile would have to try all the rounds.
  const auto starts_from_data = [&](const Statement& statement, IndexId row) {
    std::vector<ExprId> conditions = statement.guard ? conjuncts_of(program, *statement.guard) : std::vector<ExprId>{};
    return reads_arrays(program, take_range(program, conditions, row).start);
  };
  std::erase_if(rows, [&](IndexId row) {
    return program.indices[row].extent <= 1 ||
           std::ranges::all_of(statements, [&](const Statement& one) { return starts_from_data(one, row); });
  });
  const double count = iterations(program, rows);
  const double turn = most_work / (target.workgroups ? count : 1);
  const bool fills_machine = count >= target.processors * (target.workgroups ? threads_to_fill : 2);
  const bool ends_soon = most_work_of(program, loop.body) / count <= target.work_before_return;
  if (rows.empty() || !ends_soon || (!fills_machine && turn > most_work_in_turn(target))) return {};
  for (std::size_t at = 0; at < places.size(); ++at) *places[at] = std::move(statements[at]);
  return rows;
}

std::int64_t rounds_in_launch(const Program& program, const Target& target, const For& loop, const Indices& rows) {
  const double share = std::min(rows_in_cache / iterations(program, rows), 1.0);
  return static_cast<std::int64_t>(
      std::max(target.work_before_return / (share * most_work_of(program, loop.body) + 1), 1.0));
}

std::vector<Part> parts_of(Program& program, const Statements& run, ArrayId status) {
  Router router(program, status);
  for (const Statement& statement : run) router.add(statement);
  return std::move(router).finish();
}

}  // namespace arrayjit::compiler
