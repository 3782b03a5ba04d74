// The backward pass of loops and branches. A loop either saves what each round's backward pass needs, or saves only its
// state and is *replayed* from that. Cut into segments that are replayed, it saves its state only now and then.
// An array that each round reads much of, and writes little of, is *undone*: only what is overwritten is saved.

#include <cmath>

#include "compiler/arithmetic.hpp"
#include "compiler/control/passes.hpp"
#include "compiler/gradient/activity.hpp"
#include "compiler/gradient/adjoints.hpp"
#include "compiler/plan/checks.hpp"
#include "core/types.hpp"
#include "language/limits.hpp"

namespace arrayjit::compiler {
namespace {

/// Running a loop twice must at least halve the memory.
constexpr double least_saving = 2;
/// An array is undone if one load reads this many times what any statement writes.
constexpr double least_reads_to_undo = 4;
/// A loop with no known end is cut into this many segments, and each of those again, as often as it takes.
constexpr std::int64_t most_segments = 256;
constexpr const char* segment_suffix = ".segment";

double bytes_of(const Program& program, ArrayId array) {
  auto bytes = static_cast<double>(size_of(program.arrays[array].type));
  for (const std::int64_t extent : program.arrays[array].shape) bytes *= static_cast<double>(extent);
  return bytes;
}

/// A round that writes past the end of an array is the last.
std::int64_t most_rounds(Program& program, const For& loop) {
  const language::Interval values = program.counters[loop.counter].range;
  const language::Interval span =
      language::Interval{values.high, values.high} - language::Interval{values.low, values.low};
  const ExprId length = program.apply(Op::subtract, {loop.end, loop.start});
  std::int64_t most = std::min({span.high, language::max_iterations}) + 1;
  if (program.range(length) != language::Interval{} || affine_form(program, length).terms.size() < 2)
    most = std::min(most, range_of(program, affine_form(program, length)).high);
  for (const Node& node : loop.body) {
    const auto* statement = std::get_if<Statement>(&node);
    if (statement == nullptr || statement->guard || iterations(program, statement->indices) == 0) continue;
    for (const ExprId subscript : statement->subscripts) {
      if (program[subscript].op != Op::checked) continue;
      const auto terms = affine_form(program, program[subscript].operands[0]).terms;
      if (terms.size() == 1 && terms.contains(program.counter(loop.counter)))
        most = std::min(most, program.checks[program[subscript].check()].extent + 1);
    }
  }
  return std::max<std::int64_t>(most, 1);
}

bool is_worth_undoing(Program& program, const Node& loop, ArrayId array) {
  bool can = is_float(program.arrays[array].type);
  double most_read = 0;
  double most_written = 1;
  for_each_node(loop, [&](const Node& node) {
    if (std::holds_alternative<While>(node)) can = can && !effects_of(program, {&node, 1}).written.contains(array);
    const auto* statement = std::get_if<Statement>(&node);
    if (statement == nullptr) return;
    for (const ExprId load : loads_in(program, *statement)) {
      if (program[load].array() == array)
        most_read = std::max(most_read, iterations(program, program.free_indices(load)));
    }
    if (statement->target != array) return;
    const auto reads_it = [&](ExprId id) { return reads(program, id, array); };
    can = can && !statement->collides && std::ranges::none_of(statement->subscripts, reads_it) &&
          !(statement->guard && reads_it(*statement->guard));
    most_written = std::max(most_written, iterations(program, statement->indices));
  });
  return can && std::min(most_read, static_cast<double>(program.arrays[array].elements())) >=
                    least_reads_to_undo * most_written;
}

void reverse_block(Block& block, Tape& tape, Adjoints& adjoints, Block& backward, bool is_replayed = false) {
  for (auto at = std::ssize(block); at-- > 0;) {
    reverse_node(block[at], tape, adjoints, backward, is_replayed && at + 1 == std::ssize(block));
    const Statements later = std::exchange(tape.later_saves(), {});
    block.insert(block.begin() + at + 1, later.begin(), later.end());
    const Statements saves = std::exchange(tape.saves(), {});
    block.insert(block.begin() + at, saves.begin(), saves.end());
  }
}

class ControlReversal {
public:
  ControlReversal(Node& node, Tape& tape, Adjoints& adjoints)
      : program_(tape.program()), node_(node), tape_(tape), adjoints_(adjoints), effects_(effects_in({&node, 1})) {}

  void reverse(Block& backward, bool is_last) {
    Arrays after;
    std::ranges::copy_if(effects_.written, std::inserter(after, after.end()),
                         [&](ArrayId array) { return adjoints_.has(array); });
    if (!after.empty() && std::holds_alternative<For>(node_)) offer_to_undo();
    tape_.step_back(effects_.written);
    if (after.empty() && !is_being_undone()) return;
    if (std::holds_alternative<While>(node_)) throw ThroughWhile{};

    // Adjoints that pass from one round to another, or out of a branch, stay in one place.
    const auto slopes = [&](const Statement& statement) { return slopes_of(program_, statement.value); };
    for (const ArrayId array : spread_backward(node_, after, slopes)) {
      if (adjoints_.is_varied(array) && (after.contains(array) || effects_.exposed.contains(array)))
        places_[adjoints_.original(array)] = adjoints_.stored(array, backward);
    }
    auto* loop = std::get_if<For>(&node_);
    backward.push_back(loop != nullptr ? reverse_loop(*loop, backward, is_last) : reverse_branch(std::get<If>(node_)));
  }

private:
  /// Nodes that both fill an earlier pass's copy and read it need nothing that it held, though they fill it in parts.
  Effects effects_in(std::span<const Node> nodes) const {
    Effects effects = effects_of(program_, nodes);
    std::erase_if(effects.exposed,
                  [&](ArrayId array) { return tape_.copies().contains(array) && effects.written.contains(array); });
    return effects;
  }

  /// Whether a loop around this node needs it to take back its writes.
  bool is_being_undone() const {
    return std::ranges::any_of(effects_.written, [&](ArrayId array) { return tape_.undone().contains(array); });
  }

  void offer_to_undo() {
    for (const ArrayId array : carried()) {
      if (tape_.undone().contains(array) || !is_worth_undoing(program_, node_, array)) continue;
      Statement copy = copy_of(program_, add_like(program_, array, Role::tmp, ".undone"));
      program_.arrays[copy.target].mode.reset();
      copy.value = tape_.save_result(array).at(program_, copy.subscripts);
      undoing_.emplace(array, std::move(copy));
    }
  }

  /// Names a head that could come out otherwise if it were computed again.
  ExprId recalled(ExprId& head) {
    const auto changes = [&](ExprId load) {
      return effects_.written.contains(program_[load].array()) || is_float(program_[load].type);
    };
    if (program_.contains_reduction(head) || has_checks(program_, head) ||
        std::ranges::any_of(loads_in(program_, head), changes)) {
      tape_.saves().push_back(name_head(program_, head, Role::tmp));
      return tape_.save("head", head).second;
    }
    return Recall(tape_, "head", {head})(head).id();
  }

  Block reverse_body(Block& body, Tape tape, Block backward = {}, bool is_replayed = false) {
    const std::map<ArrayId, ArrayId> outside = adjoints_.held;
    Block reversed;
    reverse_block(body, tape, adjoints_, reversed, is_replayed);
    adjoints_.settle(places_, reversed);
    adjoints_.held = outside;
    if (is_replayed) std::ranges::move(body, std::back_inserter(backward));
    std::ranges::move(reversed, std::back_inserter(backward));
    return backward;
  }

  Node reverse_branch(If& branch) {
    const ExprId condition = recalled(branch.condition);
    Block body = reverse_body(branch.body, {tape_, effects_.written, std::nullopt});
    return If{condition, std::move(body), reverse_body(branch.otherwise, {tape_, effects_.written, std::nullopt})};
  }

  Node reverse_loop(For& loop, Block& backward, bool is_last) {
    const std::int64_t rounds = most_rounds(program_, loop);
    For reversed{loop.counter, recalled(loop.start), recalled(loop.end), !loop.is_reversed, {}};
    // These are made to be replayed. Trying both ways at each level of them would take exponential time.
    if (program_.counters[loop.counter].name.ends_with(segment_suffix) && !is_being_undone()) {
      replay(loop, reversed, rounds, is_last);
      return reversed;
    }
    For trial = loop;
    Tape rounds_tape = tape_for(loop, reversed, rounds);
    for (const auto& [array, copy] : undoing_) rounds_tape.undone()[array] = copy.target;
    reversed.body = reverse_body(trial.body, std::move(rounds_tape));
    const Arrays written = effects_of(program_, trial.body).written;
    double taped = 0;
    for (const ArrayId array : values_used(program_, reversed.body)) {
      if (tape_.copies().contains(array) && written.contains(array)) taped += bytes_of(program_, array) / tape_.runs();
    }
    double state = 1;
    for (const ArrayId array : carried()) state += bytes_of(program_, array);
    const double replayed = state * static_cast<double>(rounds);
    const double each = std::min(taped / static_cast<double>(rounds), state);
    const double length = std::ceil(std::sqrt(replayed / std::max(each, 1.0)));
    const double least = std::min(taped, least_saving * replayed);
    const double modest_bytes = is_being_undone() ? INFINITY : tape_.target().modest_bytes;

    if (least > modest_bytes && least_saving * 2 * length * each <= least && length < static_cast<double>(rounds)) {
      const std::int64_t segment =
          rounds > most_segments * most_segments ? divide_up(rounds, most_segments) : static_cast<std::int64_t>(length);
      cut_into_segments(loop, reversed, rounds, segment);
      replay(loop, reversed, divide_up(rounds, segment), is_last);
    } else if (taped > modest_bytes && least < taped) {
      replay(loop, reversed, rounds, is_last);
    } else {
      loop = std::move(trial);
      for (const auto& [array, copy] : undoing_) backward.emplace_back(copy);
    }
    return reversed;
  }

  /// The arrays whose values a round may get from an earlier one.
  Arrays carried() const {
    Arrays both;
    std::ranges::set_intersection(effects_.written, effects_.exposed, std::inserter(both, both.end()));
    return both;
  }

  Tape tape_for(const For& loop, const For& reversed, std::int64_t rounds) {
    const auto position = [&](const For& of) {
      return with_like_terms_cancelled(program_,
                                       program_.apply(Op::subtract, {program_.counter(of.counter), of.start}));
    };
    return {tape_, effects_.written, RoundAxis{rounds, position(loop), position(reversed)}};
  }

  /// The inner loop keeps the counter.
  void cut_into_segments(For& loop, For& reversed, std::int64_t rounds, std::int64_t segment) {
    const auto apply = [&](Op op, ExprId a, ExprId b) { return program_.apply(op, {a, b}); };
    const ExprId size = program_.integer(segment);
    const language::Counter inner = program_.counters[loop.counter];
    const CounterId counter =
        program_.counters.add({inner.name + segment_suffix, {0, divide_up(rounds, segment) - 1}, inner.depth});
    const auto head_of = [&](const For& whole) {
      const ExprId length = apply(Op::subtract, apply(Op::max, whole.end, whole.start), whole.start);
      const ExprId count =
          apply(Op::floor_divide,
                apply(Op::add, apply(Op::min, length, program_.integer(rounds)), program_.integer(segment - 1)), size);
      return For{counter, program_.integer(0), count, whole.is_reversed, {}};
    };
    For segments = head_of(loop);
    loop.start = apply(Op::add, loop.start, apply(Op::multiply, program_.counter(counter), size));
    loop.end = apply(Op::add, loop.start, apply(Op::min, size, apply(Op::subtract, loop.end, loop.start)));
    segments.body.emplace_back(std::move(loop));
    loop = std::move(segments);
    reversed = head_of(reversed);
  }

  /// Each backward round first runs the body again, in arrays of its own.
  void replay(For& loop, For& reversed, std::int64_t rounds, bool is_last) {
    Tape checkpoints = tape_for(loop, reversed, rounds);
    Block again = loop.body;
    Block restoring;
    const Effects effects = effects_in(again);
    for (const ArrayId array : effects.exposed) {
      if (effects.written.contains(array)) continue;
      const Tape::Place place = tape_.save_whole(array);
      if (place.array != array) restoring.emplace_back(restored(again, array, place));
    }
    for (const ArrayId array : effects.written) {
      if (effects.exposed.contains(array)) {
        restoring.emplace_back(restored(again, array, checkpoints.save_whole(array)));
      } else {
        stand_in(again, array);
      }
    }
    reversed.body = reverse_body(again, tape_.afresh(), std::move(restoring), true);

    if (is_last) {
      const ExprId final =
          loop.is_reversed ? loop.start : program_.apply(Op::subtract, {loop.end, program_.integer(1)});
      loop.body = {
          If{program_.apply(Op::not_equal, {program_.counter(loop.counter), final}), std::move(loop.body), {}}};
    }
    loop.body.insert(loop.body.begin(), checkpoints.saves().begin(), checkpoints.saves().end());
  }

  ArrayId stand_in(Block& block, ArrayId array) {
    const ArrayId own = add_like(program_, array, Role::tmp, ".again");
    program_.arrays[own].mode.reset();
    if (tape_.copies().contains(array)) tape_.copies().insert(own);
    adjoints_.originals[own] = adjoints_.original(array);
    redirect(program_, block, array, own);
    return own;
  }

  Statement restored(Block& block, ArrayId array, const Tape::Place& place) {
    Statement copy = copy_of(program_, stand_in(block, array));
    copy.value = place.at(program_, copy.subscripts);
    return copy;
  }

  Program& program_;
  Node& node_;
  Tape& tape_;
  Adjoints& adjoints_;
  Effects effects_;
  std::map<ArrayId, ArrayId> places_;
  std::map<ArrayId, Statement> undoing_;  ///< For each array that this loop would undo, the making of its copy.
};

}  // namespace

void reverse_node(Node& node, Tape& tape, Adjoints& adjoints, Block& backward, bool is_last) {
  if (auto* statement = std::get_if<Statement>(&node)) return reverse_statement(*statement, tape, adjoints, backward);
  ControlReversal(node, tape, adjoints).reverse(backward, is_last);
}

}  // namespace arrayjit::compiler
