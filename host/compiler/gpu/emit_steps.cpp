#include "compiler/arithmetic.hpp"
#include "compiler/elementwise/elementwise.hpp"
#include "compiler/gpu/emit.hpp"

namespace arrayjit::compiler::gpu {
namespace {

using ir::Value;

class StepEmitter {
public:
  StepEmitter(Workgroup& group, const Schedule& schedule)
      : group_(group),
        frame_(group.frame),
        builder_(frame_.builder),
        schedule_(schedule),
        team_(schedule.mapping.team()) {}

  void emit_tile(Value number) {
    Tiles rows;
    std::int64_t stride = 1;
    for (const Split& split : schedule_.mapping.rows) {
      const std::int64_t pieces = divide_up(split.axis.extent, split.tile());
      rows.push_back(group_.tile(split, digit_of(number, schedule_.mapping.tiles(), stride, pieces) * split.tile()));
      stride *= pieces;
    }
    builder_.phase([&] { schedule_.partials.empty() ? emit_rows(rows) : emit_block(rows); });
  }

private:
  void emit_rows(const Tiles& rows) {
    for (const auto& [array, row_stride] : schedule_.locals) {
      const language::ArrayDecl& declared = frame_.program.arrays[array];
      const Value buffer = builder_.workgroup_buffer(storage_type(declared.type), rows[0].threads * row_stride);
      const std::vector origin(declared.shape.size(), builder_.index(0));
      frame_.set_view(array, {declared.layout.value(), buffer, origin, rows[0].thread * row_stride});
    }
    for (const Step& step : schedule_.steps) {
      if (step.waits) builder_.barrier();
      builder_.phase([&] { step.own ? emit_along_row(step, rows) : emit_once_a_row(step, rows); });
    }
    // The group may go on to another tile, and fill its locals again.
    if (team_.threads > 1 && !schedule_.locals.empty()) builder_.barrier();
  }

  void emit_block(const Tiles& rows) {
    const Fold& fold = schedule_.steps[0].folds[0];
    const std::map<Item, Partial> partials = emit_fold(group_, rows, fold, rows.back().start * fold.terms);
    builder_.branch(equal(group_.member(team_), 0), [&] {
      for (const auto& [item, partial] : partials) {
        Evaluator at = evaluator_at(frame_, rows, item, {});
        Reduction(frame_, fold.reduction).accumulate(at, schedule_.partials, partial, true);
      }
    });
  }

  void emit_along_row(const Step& step, const Tiles& rows) {
    builder_.loop(builder_.index(0), builder_.index(step.own->axis.extent), step.own->tile(), [&](Value start) {
      Tiles tiles = rows;
      tiles.push_back(group_.tile(*step.own, start));
      store_if_needed(step, tiles, emit_folds(group_, tiles, step.folds));
    });
  }

  void emit_once_a_row(const Step& step, const Tiles& rows) {
    const std::vector<Cached> cached =
        emit_folds(group_, rows, step.folds, emit_staging(group_, rows, step.transposed));
    if (step.store == Step::Store::held) {
      const Value value = evaluator_at(frame_, rows, Item(rows.size()), cached)(step.statement.value);
      frame_.set_view(step.statement.target, {{}, {}, {}, {}, value});
      return;
    }
    if (step.waits_to_store) builder_.barrier();
    builder_.branch(equal(group_.member(team_), 0),
                    [&] { builder_.phase([&] { store_if_needed(step, rows, cached); }); });
  }

  void store_if_needed(const Step& step, const Tiles& tiles, const std::vector<Cached>& cached) {
    if (step.needed.empty()) return store(step, tiles, cached);
    builder_.branch(hull_of(frame_, tiles).may_hold(step.needed), [&] { store(step, tiles, cached); });
  }

  void store(const Step& step, const Tiles& tiles, const std::vector<Cached>& cached) {
    if (step.store != Step::Store::plain) {
      const Value is_inside = tiles[0].is_inside(0);
      builder_.branch(is_inside ? is_inside : builder_.integer({DType::boolean}, 1), [&] {
        const bool adds = step.store == Step::Store::atomic_add;
        emit_atomic_update(frame_, evaluator_at(frame_, tiles, Item(tiles.size()), cached), step.statement, adds);
      });
      return;
    }
    const ExprId place = place_of(frame_.program, step.statement);
    const std::vector<Item> items = items_of(frame_.program, tiles, place);
    for (std::size_t first = 0; first < items.size(); first += elements_in_flight) {
      std::vector<std::pair<Evaluator, Value>> pending;
      for (std::size_t at = first; at < std::min(first + elements_in_flight, items.size()); ++at) {
        Evaluator evaluator = evaluator_at(frame_, tiles, items[at], cached);
        const Value value = evaluator(step.statement.value);
        pending.emplace_back(std::move(evaluator), value);
      }
      for (auto& [evaluator, value] : pending) evaluator.store(place, value);
    }
  }

  Workgroup& group_;
  Frame& frame_;
  ir::Builder& builder_;
  const Schedule& schedule_;
  Team team_;
};

}  // namespace

EmittedKernel emit_kernel(Program& program, const Target& target, const Schedule& schedule) {
  Workgroup group(program, target, schedule.mapping.threads());
  ir::Builder& builder = group.frame.builder;
  StepEmitter emitter(group, schedule);
  const Value first = builder.pure(AJ_OP_GROUP, {DType::i64}, {});
  if (schedule.groups == schedule.mapping.tiles()) {
    emitter.emit_tile(first);
  } else {
    builder.loop(first, builder.index(schedule.mapping.tiles()), schedule.groups,
                 [&](Value number) { emitter.emit_tile(number); });
  }
  EmittedKernel kernel = group.frame.finish(schedule.groups);
  kernel.code.workgroup = static_cast<std::uint32_t>(group.size);
  return kernel;
}

}  // namespace arrayjit::compiler::gpu
