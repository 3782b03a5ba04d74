#include "compiler/gpu/fold.hpp"

#include <fmt/format.h>

#include <bit>

#include "compiler/arithmetic.hpp"
#include "compiler/gpu/access.hpp"
#include "compiler/gpu/stage.hpp"
#include "compiler/print.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler::gpu {
namespace {

using ir::Value;

/// Below this many readers of each element, the caches serve as well as workgroup memory, and need no barriers.
constexpr std::int64_t reuse_to_stage = 8;
/// Staged values wait in registers for a barrier.
constexpr std::int64_t most_staged_bytes_per_thread = 72;
constexpr int longest_chunk = 256;
/// A shorter chunk does not repay its two barriers.
constexpr int shortest_chunk = 4;
/// The loads that a thread needs in flight to hide the latency of memory.
constexpr int terms_in_flight = 4;

using Partials = std::map<Item, Partial>;

class Folder {
public:
  Folder(Workgroup& group, const Layout& layout, ExprId reduction, const Terms& terms)
      : group_(group),
        frame_(group.frame),
        program_(frame_.program),
        results_(layout),
        id_(reduction),
        body_(program_[reduction].operands[0]),
        reduction_(frame_, reduction),
        terms_(has(program_[reduction], ReduceFlag::pinned) ? Terms{} : terms),
        items_(items_of(program_, layout, reduction)),
        step_{axis_of(program_, term_order(program_, reduction)), terms_.team.threads} {
    if (!terms_.first) {
      terms_.first = frame_.builder.index(0);
      terms_.count = step_.axis.extent;
    }
    if (group.may_stage && terms_.team.threads == 1) choose_staging();
    if (staged_.empty()) step_.items = terms_.items != 0 ? terms_.items : items_to_unroll();
  }

  Partials emit() {
    note();
    const Value end = min(terms_.first + terms_.count, limit());
    Partials partials = over(terms_.first, end, terms_.count);
    for (auto& [item, partial] : partials) partial = group_.merge_across(terms_.team, reduction_, partial);
    return partials;
  }

private:
  using Accumulators = std::map<Item, Accumulator>;

  Layout with_terms(Value start, Value thread) const {
    Layout layout = results_;
    layout.push_back({step_, start, thread});
    return layout;
  }

  /// Sets the operands to stage and, as the threads of a step, the terms of a chunk.
  void choose_staging() {
    std::vector<ExprId> operands = reused_operands(program_, id_, [&](ExprId part) {
      std::int64_t reuse = 1;
      for (const Spread& spread : results_) {
        const bool shares = varies_along(program_, id_, spread.axis) && !varies_along(program_, part, spread.axis);
        reuse *= shares ? spread.tile() : 1;
      }
      return reuse >= std::min<std::int64_t>(reuse_to_stage, std::max(group_.size / 2, 2));
    });
    // What is left is for the reductions further in, and for those that come later.
    const std::int64_t room = std::min(group_.bytes_left() * 2 / 3, group_.size * most_staged_bytes_per_thread);
    const auto enough =
        static_cast<int>(std::bit_ceil<std::uint64_t>(std::min<std::int64_t>(terms_.count, longest_chunk)));
    for (step_.threads = enough; !operands.empty() && step_.threads >= shortest_chunk; step_.threads /= 2) {
      std::int64_t bytes = 0;
      for (const ExprId operand : operands) bytes += staged_bytes(program_, with_terms({}, {}), operand);
      if (bytes > room) continue;
      staged_ = std::move(operands);
      return;
    }
    step_.threads = 1;
  }

  int items_to_unroll() const {
    const bool is_light =
        items_.size() == 1 && !program_.contains_reduction(body_) && cost_of(program_, body_) <= 2 * cheap_cost;
    return is_light && terms_.count >= std::int64_t{terms_in_flight} * step_.threads ? terms_in_flight : 1;
  }

  /// A bound on the terms that matter. The body masks those past its own limit, so this need not be tight.
  Value limit() {
    const Value extent = frame_.builder.index(step_.axis.extent);
    const std::vector<Binding> bindings = program_.bindings(id_);
    const ExprId stated = bindings[0].limit;
    const bool has_barriers = !staged_.empty() || program_.contains_reduction(body_);
    if (bindings.size() > 1 || program_[stated].op == Op::constant || program_.contains_reduction(stated) ||
        (has_barriers && !program_.free_indices(stated).empty())) {
      return extent;
    }
    Value highest = frame_.builder.index(0);
    for (const Item& item : items_of(program_, results_, stated)) {
      highest = max(highest, evaluator_at(frame_, results_, item, {})(stated));
    }
    return min(highest, extent);
  }

  /// The terms from `first` up to `end`, which are at most `count`.
  Partials over(Value first, Value end, std::int64_t count) {
    Accumulators accumulators;
    for (const Item& item : items_) accumulators.try_emplace(item, frame_.builder, reduction_.empty(1, first));

    std::int64_t series = most_terms_in_series * terms_.team.threads;
    if (count > series && program_[id_].reducer() == Reducer::sum && is_float(program_[id_].type)) {
      while (count / series > most_terms_in_series) series *= most_terms_in_series;
      frame_.builder.loop(first, end, series, [&](Value start) {
        for (const auto& [item, subtotal] : over(start, min(start + series, end), series)) {
          accumulators.at(item).set(reduction_.merge(accumulators.at(item).get(), subtotal));
        }
      });
    } else {
      frame_.builder.loop(first, end, step_.tile(), [&](Value start) {
        if (staged_.empty()) {
          take_step(with_terms(start, group_.member(terms_.team)), {}, accumulators);
        } else {
          take_chunk(start, accumulators);
        }
      });
    }
    Partials partials;
    for (const auto& [item, accumulator] : accumulators) partials[item] = accumulator.get();
    return partials;
  }

  /// A chunk is a step whose threads are the turns of a loop.
  void take_chunk(Value start, const Accumulators& accumulators) {
    ir::Builder& builder = frame_.builder;
    const std::vector<Supply> operands = stage(group_, with_terms(start, {}), staged_);
    const std::int64_t extent = step_.axis.extent;
    const Value length = extent % step_.tile() == 0 ? builder.index(step_.tile()) : min(extent - start, step_.tile());
    builder.phase([&] {
      builder.loop(builder.index(0), length, 1,
                   [&](Value term) { take_step(with_terms(start, term), operands, accumulators); });
    });
  }

  void take_step(const Layout& layout, const std::vector<Supply>& operands, const Accumulators& accumulators) {
    const std::vector<Supply> supplies = fold_all(group_, layout, body_, {}, operands);
    for (int term = 0; term < step_.items; ++term) {
      const Value is_inside = staged_.empty() ? layout.back().is_inside(term) : Value{};
      for (const auto& [result, accumulator] : accumulators) {
        Item item = result;
        item.push_back(term);
        Evaluator at = evaluator_at(frame_, layout, item, supplies);
        const Partial before = accumulator.get();
        const Partial after = reduction_.step(before, at, body_);
        accumulator.set(is_inside ? select(is_inside, after, before) : after);
      }
    }
  }

  void note() {
    std::string text = fmt::format("{}[{}]: ", name_of(program_[id_].reducer()), print(program_, step_.axis.indices));
    text += terms_.team.threads > 1 ? fmt::format("{} threads share the terms", terms_.team.threads)
                                    : "each thread takes all terms";
    if (items_.size() > 1) text += fmt::format(", for {} results in its registers", items_.size());
    if (!staged_.empty()) text += fmt::format("; workgroup memory holds {} terms at a time of ", step_.tile());
    for (const ExprId operand : staged_) text += (operand == staged_[0] ? "" : " and ") + print(program_, operand);
    frame_.note(std::move(text));
  }

  Workgroup& group_;
  Frame& frame_;
  const Program& program_;
  const Layout& results_;
  ExprId id_;
  ExprId body_;
  Reduction reduction_;
  Terms terms_;
  std::vector<Item> items_;
  Cut step_;  ///< The terms that one turn of the loop takes in.
  std::vector<ExprId> staged_;
};

}  // namespace

Partials fold(Workgroup& group, const Layout& layout, ExprId reduction, const Terms& terms) {
  return Folder(group, layout, reduction, terms).emit();
}

std::vector<Supply> fold_all(Workgroup& group, const Layout& layout, ExprId value, const Terms& terms,
                             std::vector<Supply> known) {
  const Program& program = group.frame.program;
  visit(program, value, [&](ExprId id) {
    const bool is_known = std::any_of(known.begin(), known.end(), [&](const Supply& s) { return s.expr == id; });
    if (is_known || program[id].op != Op::reduce) return !is_known && program.contains_reduction(id);
    known.push_back({id, [&program, id, partials = fold(group, layout, id, terms)](const Layout& at, const Item& item) {
                       const Partial& partial = partials.at(item_for(program, at, id, item));
                       return partial.position ? convert(partial.position, DType::i64) : partial.value;
                     }});
    return false;
  });
  return known;
}

}  // namespace arrayjit::compiler::gpu
