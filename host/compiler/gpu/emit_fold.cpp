#include "compiler/elementwise/elementwise.hpp"
#include "compiler/gpu/emit.hpp"

namespace arrayjit::compiler::gpu {
namespace {

using ir::Value;

class FoldEmitter {
public:
  FoldEmitter(Workgroup& group, const Tiles& results, const Fold& fold)
      : group_(group),
        frame_(group.frame),
        builder_(frame_.builder),
        results_(results),
        fold_(fold),
        reduction_(frame_, fold.reduction) {}

  std::map<Item, Partial> emit(Value first) {
    Value end = min(first + fold_.terms, fold_.step.axis.extent);
    if (fold_.stretch && fold_.stretch->start) wanted_from_ = outermost(*fold_.stretch->start, false);
    if (fold_.stretch && fold_.stretch->end) end = min(end, outermost(*fold_.stretch->end, true));
    if (!fold_.margins.empty()) end = select(hull_of(frame_, results_).may_hold(fold_.margins), end, first);
    std::map<Item, Partial> partials = over(first, end, fold_.subtotals);
    for (auto& [item, partial] : partials) partial = group_.merge_across(fold_.team, reduction_, partial);
    return partials;
  }

private:
  using Accumulators = std::map<Item, Accumulator>;

  Tiles with_terms(Value start, Value thread) const {
    Tiles tiles = results_;
    tiles.push_back({fold_.step, start, thread});
    return tiles;
  }

  /// The outermost that one side of the stretch is, for any of the results that share this thread's loop.
  Value outermost(ExprId side, bool is_end) {
    if (fold_.may_wait()) {
      const Hull hull = hull_of(frame_, results_);
      return is_end ? hull.highest(side) : hull.lowest(side);
    }
    Value found;
    for (const Item& item : items_of(frame_.program, results_, side)) {
      const Value own = evaluator_at(frame_, results_, item, {})(side);
      found = !found ? own : is_end ? max(found, own) : min(found, own);
    }
    return found;
  }

  std::map<Item, Partial> over(Value first, Value end, std::span<const std::int64_t> subtotals) {
    Accumulators accumulators;
    for (const Item& item : items_of(frame_.program, results_, fold_.reduction)) {
      accumulators.try_emplace(item, reduction_.empty(1, first));
    }
    const std::int64_t step = subtotals.empty() ? fold_.step.tile() : subtotals[0];
    const Value begin = wanted_from_ ? first + max(wanted_from_ - first, 0) / step * step : first;
    builder_.loop(begin, end, step, [&](Value start) {
      if (!subtotals.empty()) {
        for (const auto& [item, subtotal] : over(start, min(start + subtotals[0], end), subtotals.subspan(1))) {
          accumulators.at(item).set(reduction_.merge(accumulators.at(item).get(), subtotal));
        }
      } else if (fold_.staged.empty()) {
        take_step(with_terms(start, group_.member(fold_.team)), {}, accumulators);
      } else {
        take_chunk(start, accumulators);
      }
    });
    std::map<Item, Partial> partials;
    for (const auto& [item, accumulator] : accumulators) partials[item] = accumulator.get();
    return partials;
  }

  void take_chunk(Value start, const Accumulators& accumulators) {
    const std::vector<Cached> operands = emit_staging(group_, with_terms(start, {}), fold_.staged);
    const std::int64_t extent = fold_.step.axis.extent;
    const std::int64_t chunk = fold_.step.tile();
    const Value length = extent % chunk == 0 ? builder_.index(chunk) : min(extent - start, chunk);
    builder_.phase([&] {
      builder_.loop(builder_.index(0), length, 1,
                    [&](Value term) { take_step(with_terms(start, term), operands, accumulators); });
    });
  }

  void take_step(const Tiles& tiles, const std::vector<Cached>& operands, const Accumulators& accumulators) {
    const std::vector<Cached> cached = emit_folds(group_, tiles, fold_.folds, operands);
    for (int term = 0; term < fold_.step.items; ++term) {
      const Value is_inside = fold_.staged.empty() ? tiles.back().is_inside(term) : Value{};
      for (const auto& [result, accumulator] : accumulators) {
        Item item = result;
        item.push_back(term);
        Evaluator at = evaluator_at(frame_, tiles, item, cached);
        const Partial before = accumulator.get();
        const Partial after = reduction_.step(before, at, frame_.program[fold_.reduction].operands[0]);
        accumulator.set(is_inside ? select(is_inside, after, before) : after);
      }
    }
  }

  Workgroup& group_;
  Frame& frame_;
  ir::Builder& builder_;
  const Tiles& results_;
  const Fold& fold_;
  Reduction reduction_;
  Value wanted_from_;  ///< Empty unless the loop may start late.
};

/// Where one of a thread's items lies in a staged tile.
Value staged_offset(const Layout& layout, const Tiles& tiles, const Item& item) {
  Value base = tiles.front().start.builder().index(0);
  std::int64_t constant = 0;
  for (std::size_t at = 0; at < layout.strides.size(); ++at) {
    const Coordinate place = tiles[at].place_of(item[at]);
    base = base + place.base * layout.strides[at];
    constant += place.offset * layout.strides[at];
  }
  return base + constant;
}

}  // namespace

std::map<Item, Partial> emit_fold(Workgroup& group, const Tiles& tiles, const Fold& fold, Value first) {
  return FoldEmitter(group, tiles, fold).emit(first);
}

std::vector<Cached> emit_folds(Workgroup& group, const Tiles& tiles, const std::vector<Fold>& folds,
                               std::vector<Cached> cached) {
  Frame& frame = group.frame;
  for (const Fold& fold : folds) {
    const auto result = [&frame, id = fold.reduction, partials = emit_fold(group, tiles, fold, frame.builder.index(0))](
                            const Tiles& reader, const Item& item) {
      return Reduction(frame, id).result(partials.at(item_for(frame.program, reader, id, item)));
    };
    cached.push_back({fold.reduction, result});
  }
  return cached;
}

std::vector<Cached> emit_staging(Workgroup& group, const Tiles& tiles, const std::vector<Staging>& staged) {
  if (staged.empty()) return {};
  Frame& frame = group.frame;
  std::vector<Cached> cached;
  std::vector<std::array<Value, 4>> stores;
  // Loads are issued ahead of the first barrier, so that they travel while other threads finish with the last tiles.
  for (const Staging& staging : staged) {
    const DType type = frame.program[staging.operand].type;
    const Value buffer = frame.builder.workgroup_buffer(storage_type(type), staging.layout.size);
    cached.push_back({staging.operand, [=, &staging](const Tiles& reader, const Item& item) {
                        const Value stored =
                            buffer.builder().read(buffer, staged_offset(staging.layout, reader, item), 1);
                        return type == DType::boolean ? not_equal(convert(stored, DType::i32), 0) : stored;
                      }});
    Tiles copy;
    int threads = 1;
    for (const Split& split : staging.copy) {
      copy.push_back(group.tile(split, tiles[copy.size()].start));
      threads *= split.threads;
    }
    const std::vector<Cached> reductions = emit_folds(group, copy, staging.folds);
    const Value takes_part = threads < group.size ? group.thread() < threads : Value{};
    for (const Item& item : items_of(frame.program, copy, staging.operand)) {
      const Value value = evaluator_at(frame, copy, item, reductions)(staging.operand);
      stores.push_back({buffer, staged_offset(staging.layout, copy, item),
                        value.type().is_condition() ? convert(value, DType::u8) : value, takes_part});
    }
  }
  frame.builder.barrier();
  for (const auto& [buffer, offset, value, guard] : stores) frame.builder.store(buffer, offset, value, guard);
  frame.builder.barrier();
  return cached;
}

}  // namespace arrayjit::compiler::gpu
