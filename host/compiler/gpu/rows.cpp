#include "compiler/gpu/rows.hpp"

#include <set>

#include "compiler/elementwise/elementwise.hpp"
#include "compiler/gpu/access.hpp"
#include "compiler/gpu/atomic.hpp"
#include "compiler/gpu/fold.hpp"
#include "compiler/gpu/grid.hpp"
#include "compiler/gpu/stage.hpp"
#include "compiler/print.hpp"

namespace arrayjit::compiler::gpu {
namespace {

using ir::Value;

/// The elements that a thread loads before it stores any. Buffers may overlap, so no compiler can arrange that.
constexpr int elements_in_flight = 4;

class RowEmitter {
public:
  RowEmitter(Program& program, const Target& target, const Group& group)
      : program_(program),
        group_(group),
        mapping_(map_group(program, target, group)),
        team_(team_of(mapping_)),
        workgroup_(program, target, mapping_.threads()),
        frame_(workgroup_.frame) {
    workgroup_.may_stage = group.statements.size() == 1;
  }

  ScheduledKernel emit() {
    const std::int64_t groups = for_each_tile(workgroup_, mapping_, [&](const Layout& rows) {
      for (const ArrayId local : group_.locals) {
        if (!is_held(local)) place_local(local, rows[0]);
      }
      for (const Statement& statement : group_.statements) {
        wait_for_team(statement);
        frame_.builder.phase([&] { emit_statement(statement, rows); });
      }
      // The group may go on to another tile, and fill its locals again.
      if (team_.threads > 1 && local_bytes_per_row(program_, group_) > 0) frame_.builder.barrier();
    });
    return workgroup_.finish(program_.arrays[group_.statements.back().target].name, groups);
  }

private:
  /// Whether an array has one element for each row, which every member of the team works out and keeps in a register.
  bool is_held(ArrayId array) const {
    return contains(group_.locals, array) && local_row_stride(program_, group_, array) == 1;
  }

  void place_local(ArrayId local, const Spread& rows) {
    const auto writes_it = [&](const Statement& statement) { return statement.target == local; };
    const Statement& writer = *std::find_if(group_.statements.begin(), group_.statements.end(), writes_it);
    const language::ArrayDecl& declared = program_.arrays[local];
    const std::size_t rank = declared.shape.size();
    View view{{}, Strides(rank), std::vector(rank, frame_.builder.index(0)), 0, false, false};
    std::int64_t stride = 1;
    for (std::size_t axis = rank; axis-- > 0;) {
      const auto index = as_index(program_, writer.subscripts[axis]);
      if (index && contains(group_.rows, *index)) continue;
      view.strides[axis] = stride;
      stride *= declared.shape[axis];
    }
    const std::int64_t row_stride = local_row_stride(program_, group_, local);
    view.size = stride;
    view.start = rows.thread * row_stride;
    view.buffer = workgroup_.allocate(storage_type(declared.type), rows.threads * row_stride);
    frame_.set_view(local, std::move(view));
  }

  /// Adds a barrier if a statement touches what another member of the team may have touched since the last one.
  void wait_for_team(const Statement& statement) {
    std::set<ArrayId> reads;
    for (const ExprId load : loads_in(program_, statement)) reads.insert(program_[load].array());
    const bool stores = !is_held(statement.target);
    const bool conflicts = (stores && touched_.contains(statement.target)) ||
                           std::any_of(reads.begin(), reads.end(), [&](ArrayId a) { return written_.contains(a); });
    if (conflicts && team_.threads > 1) {
      frame_.builder.barrier();
      touched_.clear();
      written_.clear();
    }
    touched_.merge(reads);
    if (!stores) return;
    touched_.insert(statement.target);
    written_.insert(statement.target);
  }

  void emit_statement(const Statement& statement, const Layout& rows) {
    Indices own = statement.indices;
    std::erase_if(own, [&](IndexId index) { return contains(group_.rows, index); });
    if (own.empty()) {
      emit_once_a_row(statement, rows);
      return;
    }
    Cut cut{axis_of(program_, with_last(own, finest_index(program_, place_of(program_, statement)))), team_.threads};
    if (!program_.contains_reduction(statement.value) && cut.axis.extent >= cut.tile() * elements_in_flight) {
      cut.items = elements_in_flight;
    }
    frame_.builder.loop(frame_.builder.index(0), frame_.builder.index(cut.axis.extent), cut.tile(), [&](Value start) {
      Layout layout = rows;
      layout.push_back({cut, start, workgroup_.member(team_)});
      store(statement, layout, fold_all(workgroup_, layout, statement.value, {}));
    });
  }

  void emit_once_a_row(const Statement& statement, const Layout& rows) {
    const std::vector<Supply> supplies =
        fold_all(workgroup_, rows, statement.value, {team_, mapping_.terms_in_step}, turn_loads(rows));
    if (is_held(statement.target)) {
      const Value value = evaluator_at(frame_, rows, Item(rows.size()), supplies)(statement.value);
      frame_.set_view(statement.target, {{}, {}, {}, 0, false, false, {}, value});
      return;
    }
    // A fold may have read the element that is now to be written, in a thread that has taken no part in the result.
    if (team_.threads > 1 && reads(program_, statement.value, statement.target)) frame_.builder.barrier();
    frame_.builder.branch(equal(workgroup_.member(team_), 0),
                          [&] { frame_.builder.phase([&] { store(statement, rows, supplies); }); });
  }

  std::vector<Supply> turn_loads(const Layout& rows) {
    std::vector<ExprId> loads;
    std::int64_t room = workgroup_.bytes_left();
    for (const ExprId load : mapping_.turned) {
      room -= staged_bytes(program_, rows, load);
      if (room < 0) break;
      loads.push_back(load);
      frame_.note("transposes " + print(program_, load) + " through workgroup memory");
    }
    return loads.empty() ? std::vector<Supply>{} : stage(workgroup_, rows, loads);
  }

  void store(const Statement& statement, const Layout& layout, const std::vector<Supply>& supplies) {
    if (statement.collides) {
      const Value is_inside = layout[0].is_inside(0);
      frame_.builder.branch(is_inside ? is_inside : frame_.builder.integer({DType::boolean}, 1), [&] {
        emit_atomic_update(frame_, evaluator_at(frame_, layout, Item(layout.size()), supplies), statement);
      });
      return;
    }
    const ExprId place = place_of(program_, statement);
    const std::vector<Item> items = items_of(program_, layout, place);
    for (std::size_t first = 0; first < items.size(); first += elements_in_flight) {
      std::vector<std::pair<Evaluator, Value>> pending;
      for (std::size_t at = first; at < std::min(first + elements_in_flight, items.size()); ++at) {
        Evaluator evaluator = evaluator_at(frame_, layout, items[at], supplies);
        const Value value = evaluator(statement.value);
        pending.emplace_back(std::move(evaluator), value);
      }
      for (auto& [evaluator, value] : pending) evaluator.store(place, value);
    }
  }

  Program& program_;
  const Group& group_;
  Mapping mapping_;
  Team team_;
  Workgroup workgroup_;
  Frame& frame_;
  std::set<ArrayId> touched_;  ///< In memory, since the last barrier between statements.
  std::set<ArrayId> written_;
};

}  // namespace

ScheduledKernel emit_rows(Program& program, const Target& target, const Group& group) {
  return RowEmitter(program, target, group).emit();
}

}  // namespace arrayjit::compiler::gpu
