#include <bit>

#include "compiler/access.hpp"
#include "compiler/arithmetic.hpp"
#include "compiler/control/work.hpp"
#include "compiler/nest/schedule.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler::nest {
namespace {

/// Below this much work, about 10 µs, a second thread would arrive too late to help.
constexpr double least_work_in_tile = 200'000;

/// Rows whose ranges vary differ in their work, so many small tiles are needed to balance it.
constexpr double tiles_for_each_processor = 32;

/// Rows that lie far apart often fall into one set of the first cache, which has about this many ways.
constexpr double most_distant_rows = 8;

/// However costly a round may be, this many are taken between pauses: the worst case is far from the usual one.
constexpr double fewest_rounds_between_pauses = 256;

constexpr double most_tiles = 0x1p28;

class NestChooser {
public:
  NestChooser(Program& program, const Target& target, Block& body, ArrayId status)
      : program_(program), target_(target), body_(body), status_(status), statements_(statements_in(body)) {}

  Schedule choose(const Indices& rows) && {
    std::set<ExprId> distinct;
    for (const Statement& statement : statements_)
      std::ranges::copy(accesses_of(program_, statement), std::inserter(distinct, distinct.end()));
    accesses_.assign(distinct.begin(), distinct.end());
    schedule_.rows = in_memory_order(program_, rows, accesses_);
    choose_tile();
    place_arrays();
    schedule_.steps = steps_of(body_);
    drop_unread_stores();
    if (pauses_ > 0) schedule_.progress = program_.arrays.add({"progress", Role::carried, DType::i64, {1 + pauses_}});
    return std::move(schedule_);
  }

private:
  /// Halves the outermost row that can be, until a tile is small enough.
  void choose_tile() {
    const Indices& rows = schedule_.rows;
    Lengths& tile = schedule_.tile;
    for (const IndexId row : rows) tile[row] = target_.workgroups ? 1 : program_.indices[row].extent;
    if (rows.empty() || target_.workgroups) return;

    const bool has_loops = !std::ranges::all_of(body_, is_statement);
    const double count = iterations(program_, rows);
    double most_work = most_work_of(program_, body_);
    double likely_work = most_work;
    if (has_loops) {
      most_work = most_work_of(program_, std::get<For>(body_.at(0)).body);
    } else {
      likely_work = 0;
      for (const Statement& statement : statements_) likely_work += likely_work_of(program_, statement);
    }
    const double wanted = target_.processors == 1 ? 1
                                                  : std::min(likely_work / least_work_in_tile,
                                                             tiles_for_each_processor * target_.processors);
    const double for_threads =
        std::max(count / std::max(wanted, 1.0), std::min<double>(count / target_.processors, target_.most_lanes()));
    const double most_rows = std::min(
        {for_threads, count * 10 * target_.work_before_return / most_work, has_loops ? rows_in_cache() : count});
    for (const IndexId row : rows) {
      while (tile[row] > 1 && points_in(tile) > std::max(most_rows, count / most_tiles)) {
        const std::int64_t half = divide_up(tile[row], 2);
        tile[row] = half > 2 * target_.most_lanes() ? round_up(half, target_.most_lanes())
                                                    : static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(half));
      }
    }
  }

  /// How many rows have their state in half of the first cache.
  double rows_in_cache() const {
    std::map<ArrayId, double> bytes;
    for (const ExprId access : accesses_) {
      const ArrayId array = program_[access].array();
      if (!depends_on_any(program_, access, schedule_.rows)) continue;
      const double own = iterations(program_, except(program_.free_indices(access), schedule_.rows));
      const auto step = step_of(program_, access, schedule_.rows.back());
      if (own == 1 && step && std::abs(*step) >= cache_line_bytes) return most_distant_rows;
      bytes[array] = std::max(bytes[array], own * static_cast<double>(size_of(program_.arrays[array].type)));
    }
    double total = 1;
    for (const auto& entry : bytes) total += entry.second;
    return static_cast<double>(target_.l1_bytes) / 2 / total;
  }

  void place_arrays() {
    schedule_.written = effects_of(program_, body_).written;
    Arrays used = schedule_.written;
    visit_all(program_, body_, [&](ExprId id) {
      if (program_[id].op == Op::load) used.insert(program_[id].array());
    });
    for (const ArrayId array : used) {
      if (program_.arrays[array].shape.empty()) {
        schedule_.scalars.push_back(array);
      } else if (program_.arrays[array].role == Role::tmp && schedule_.written.contains(array) && !target_.workgroups) {
        place_in_scratch(array);
      }
    }
  }

  void place_in_scratch(ArrayId array) {
    const Statement& writer = *std::ranges::find(statements_, array, &Statement::target);
    Local local{array, {}};
    Shape shape = program_.arrays[array].shape;
    auto bytes = static_cast<double>(size_of(program_.arrays[array].type));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const auto index = as_index(program_, writer.subscripts[axis]);
      local.rows.push_back(index && schedule_.tile.contains(*index) ? index : std::nullopt);
      if (local.rows.back()) shape[axis] = schedule_.tile.at(*index);
      bytes *= static_cast<double>(shape[axis]);
    }
    if (bytes > static_cast<double>(target_.l2_bytes)) return;
    program_.arrays[array].layout = row_major(shape);
    schedule_.locals.push_back(std::move(local));
  }

  /// Those of the intermediates that only ever pass in registers.
  void drop_unread_stores() {
    Arrays unread;
    for (const Local& local : schedule_.locals) unread.insert(local.array);
    for_each_step(schedule_.steps, [&](const Step& step) {
      const auto* store = std::get_if<Store>(&step.action);
      for (const ExprId root : expressions_of(step)) {
        for (const ExprId load : loads_in(program_, root)) {
          if (store == nullptr || load != store->place || root == store->value) unread.erase(program_[load].array());
        }
      }
    });
    std::erase_if(schedule_.locals, [&](const Local& local) { return unread.contains(local.array); });
    const auto drop = [&](const auto& self, Steps& steps) -> void {
      std::erase_if(steps, [&](const Step& step) {
        const auto* store = std::get_if<Store>(&step.action);
        return store != nullptr && unread.contains(program_[store->place].array());
      });
      for (Step& step : steps) {
        self(self, step.body);
        self(self, step.otherwise);
      }
    };
    drop(drop, schedule_.steps);
  }

  Steps steps_of(Block& block) {
    Steps steps;
    for (const std::span<Node> run : runs_of(block)) {
      if (is_statement(run[0])) {
        add_sweeps(statements_in(run), steps);
      } else if (auto* branch = std::get_if<If>(run.data())) {
        steps.push_back({Branch{branch->condition}, steps_of(branch->body), steps_of(branch->otherwise)});
      } else if (auto* loop = std::get_if<For>(run.data())) {
        const std::int64_t cost = may_pause(run[0]) ? cost_of_round(loop->body) : 0;
        steps.push_back({Count{loop->counter, loop->start, loop->end, loop->is_reversed, cost}, steps_of(loop->body)});
      } else {
        auto& repeated = std::get<While>(run[0]);
        steps.push_back({Repeat{repeated.condition, cost_of_round(repeated.body)}, steps_of(repeated.body)});
      }
    }
    return steps;
  }

  bool may_pause(const Node& node) const {
    return schedule_.rows.empty() && most_work_of(program_, {&node, 1}) > target_.work_before_return;
  }

  /// A power of two. The loops inside that may pause count their own rounds.
  std::int64_t cost_of_round(const Block& body) {
    ++pauses_;
    double cost = 1;
    for (const Node& node : body)
      cost += may_pause(node) && !is_statement(node) && !std::holds_alternative<If>(node)
                  ? 1
                  : most_work_of(program_, {&node, 1});
    return static_cast<std::int64_t>(std::bit_ceil(
        static_cast<std::uint64_t>(std::min(cost, target_.work_before_return / fewest_rounds_between_pauses))));
  }

  /// A statement shares its loops with its checks, and with the statements before it that stay in their own rows.
  void add_sweeps(const Statements& statements, Steps& steps) const {
    for (auto first = statements.begin(); first != statements.end();) {
      auto last = first + 1;
      for (bool has_stored = first->target != status_; last != statements.end(); ++last) {
        const bool stays_in_rows = !last->indices.empty() && except(last->indices, schedule_.rows).empty() &&
                                   !program_.contains_reduction(last->value);
        if (last->indices != first->indices || last->guard != first->guard ||
            (has_stored && (!stays_in_rows || last->guard)))
          break;
        has_stored = has_stored || last->target != status_;
      }
      steps.push_back(choose_sweep(program_, target_, {first, last}, schedule_.tile, status_));
      first = last;
    }
  }

  Program& program_;
  const Target& target_;
  Block& body_;
  ArrayId status_;
  Statements statements_;
  std::vector<ExprId> accesses_;
  Schedule schedule_;
  std::int64_t pauses_ = 0;
};

}  // namespace

Schedule choose_schedule(Program& program, const Target& target, Block& body, Indices rows, ArrayId status) {
  std::erase_if(rows, [&](IndexId row) { return program.indices[row].extent <= 1; });
  return NestChooser(program, target, body, status).choose(rows);
}

}  // namespace arrayjit::compiler::nest
