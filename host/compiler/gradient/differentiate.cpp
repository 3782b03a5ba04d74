// Finds what each `grad` asks for, and puts one backward pass after each loss.

#include <ranges>

#include "compiler/gradient/activity.hpp"
#include "compiler/gradient/adjoints.hpp"
#include "compiler/gradient/derivatives.hpp"
#include "compiler/gradient/shifts.hpp"
#include "compiler/transform/transforms.hpp"
#include "core/types.hpp"
#include "language/fail.hpp"

namespace arrayjit::compiler {
namespace {

/// A node that runs before some point of a routine.
struct Step {
  Block* block;
  std::size_t at;
  bool is_around = false;  ///< A loop around that point, of which only the earlier rounds do.

  Node& node() const { return (*block)[at]; }
  bool operator==(const Step&) const = default;
};

/// Latest last.
using History = std::vector<Step>;

/// Calls `take` for each node, with all that runs before it, until that returns true.
bool search(Block& block, History& history, const std::function<bool(Node&, const History&)>& take) {
  const std::size_t outside = history.size();
  for (std::size_t at = 0; at < block.size(); ++at) {
    const bool repeats = std::holds_alternative<While>(block[at]);
    if (repeats) history.push_back({&block, at, true});
    bool found = take(block[at], history);
    if (std::holds_alternative<For>(block[at])) history.push_back({&block, at, true});
    for_each_body(block[at], [&](Block& body) { found = found || search(body, history, take); });
    if (found) return true;
    history.resize(outside + at);
    history.push_back({&block, at});
  }
  history.resize(outside);
  return false;
}

bool writes(const Node& node, ArrayId array) {
  bool found = false;
  for_each_statement(node, [&](const Statement& statement) { found = found || statement.target == array; });
  return found;
}

/// Rewrites a statement, or the heads of any other node.
void rewrite_own(Program& program, Node& node, const std::function<ExprId(ExprId)>& rule) {
  if (auto* statement = std::get_if<Statement>(&node)) rewrite(program, *statement, rule);
  for_each_head(node, [&](ExprId& head) { head = rewrite(program, head, rule); });
}

/// An array that derivatives are taken by.
struct Variable {
  ExprId request;  ///< The first `grad` by it.
  ArrayId result;
  std::optional<std::size_t> born = {};  ///< How many steps lead to its value. Nothing if the loss has no slope by it.
};

/// One loss, as one statement or loop leaves it.
class BackwardPass {
public:
  /// `results` holds the arrays that earlier `grad`s have become.
  BackwardPass(Program& program, Arrays& results) : program_(program), results_(results) {}

  /// Takes the first `grad` of a routine and the others that share its pass. False if there is none.
  bool take_requests(Block& routine) {
    History history;
    search(routine, history, [&](Node& node, const History& before) {
      rewrite_own(program_, node, [&](ExprId id) { return program_[id].op == Op::gradient ? take(id, before) : id; });
      return false;
    });
    return !variables_.empty();
  }

  /// `copies` holds the arrays in which passes save values.
  void insert(const Target& target, Arrays& copies) {
    for (auto& [array, variable] : variables_) variable.born = birth_of(array);
    Adjoints adjoints(program_);
    const std::vector<Arrays> newly_varied = find_varied(adjoints.varied);
    Tape tape(program_, target, copies);
    Block backward;
    adjoints.add(loss_, {}, program_.real(1, compute_type(program_.arrays[loss_].type)), {}, backward);

    std::vector<std::pair<Statements, Statements>> saves;  // Ahead of each step, and after it.
    for (std::size_t steps = history_.size();; --steps) {
      bool is_done = true;
      for (const auto& [array, variable] : variables_) {
        if (variable.born.value_or(history_.size()) == steps) give(array, variable, adjoints, backward);
        is_done = is_done && variable.born.value_or(steps) >= steps;
      }
      if (is_done) break;
      for (const ArrayId array : newly_varied[2 * steps]) adjoints.varied.erase(array);
      std::erase_if(adjoints.held, [&](const auto& entry) { return !adjoints.varied.contains(entry.first); });
      reverse_step(history_[steps - 1], tape, adjoints, backward);
      saves.emplace_back(std::exchange(tape.saves(), {}), std::exchange(tape.later_saves(), {}));
      for (const ArrayId array : newly_varied[2 * steps - 1]) adjoints.varied.erase(array);
    }

    // Inner blocks and later places come first, so no step moves before its turn.
    const auto insert_at = [](const Step& step, std::size_t offset, auto& nodes) {
      step.block->insert(step.block->begin() + static_cast<std::ptrdiff_t>(step.at + offset), nodes.begin(),
                         nodes.end());
    };
    insert_at(history_.back(), 1, backward);
    for (std::size_t i = 0; i < saves.size(); ++i) {
      insert_at(history_[history_.size() - 1 - i], 1, saves[i].second);
      insert_at(history_[history_.size() - 1 - i], 0, saves[i].first);
    }
  }

private:
  ArrayId array_of(ExprId request, std::size_t operand) const {
    return program_[program_[request].operands[operand]].array();
  }
  const std::string& name(ArrayId array) const { return program_.arrays[array].name; }

  template <typename... Arguments>
  [[noreturn]] void refuse(ExprId request, fmt::format_string<const Arguments&...> cause,
                           const Arguments&... arguments) const {
    language::fail(*program_.source, program_.gradients[program_[request].gradient()].place, cause, arguments...);
  }

  ExprId take(ExprId request, const History& before) {
    const ArrayId loss = array_of(request, 0);
    const auto last = std::ranges::find_if(before | std::views::reverse, [&](const Step& step) {
                        return writes(step.node(), loss);
                      }).base();
    if (last == before.begin())
      refuse(request, "{} is not assigned before this in its routine, so it does not depend on {}", name(loss),
             name(array_of(request, 1)));
    if (last[-1].is_around)
      refuse(request,
             "the loop around this assigns {0} only later; take the grad after that assignment, and give it a name",
             name(loss));
    if (variables_.empty()) {
      loss_ = loss;
      history_.assign(before.begin(), last);
    }
    if (loss != loss_ || last[-1] != history_.back()) return request;

    const ArrayId array = array_of(request, 1);
    if (!variables_.contains(array)) {
      const language::ArrayDecl like = program_.arrays[array];
      const ArrayId result = program_.arrays.add(
          {fmt::format("grad({}, {})", name(loss), like.name), Role::tmp, program_[request].type, like.shape});
      variables_.emplace(array, Variable{request, *results_.insert(result).first});
    }
    return program_.load(variables_.at(array).result, program_[program_[request].operands[1]].operands);
  }

  /// The arrays from whose values before a step those in `needed` are computed. `met` gets those from inside it too.
  Arrays trace(const Step& step, Arrays needed, const Sources& sources, Arrays& met) const {
    const Effects effects = effects_of(program_, {&step.node(), 1});
    Arrays produced;
    std::ranges::copy_if(effects.written, std::inserter(produced, produced.end()),
                         [&](ArrayId array) { return needed.contains(array); });
    if (produced.empty()) return needed;
    if (!step.is_around) std::erase_if(needed, [&](ArrayId array) { return effects.replaced.contains(array); });
    const auto* statement = std::get_if<Statement>(&step.node());
    for (const ArrayId array :
         statement != nullptr ? sources(*statement) : spread_backward(step.node(), produced, sources)) {
      met.insert(array);
      if (effects.exposed.contains(array)) needed.insert(array);
    }
    return needed;
  }

  Sources slopes(bool through_gradients) const {
    return [this, through_gradients](const Statement& statement) {
      const bool stops = !through_gradients && results_.contains(statement.target);
      return stops ? Arrays{} : slopes_of(program_, statement.value, through_gradients);
    };
  }

  std::optional<std::size_t> birth_of(ArrayId array) const {
    const ExprId request = variables_.at(array).request;
    Arrays needed{loss_};
    std::size_t steps = history_.size();
    for (; steps > 0 && !(needed.contains(array) && writes(history_[steps - 1].node(), array)); --steps) {
      const Step& step = history_[steps - 1];
      Arrays met;
      needed = trace(step, std::move(needed), slopes(true), met);
      if (met.contains(array) && !is_statement(step.node()) && writes(step.node(), array) && !step.is_around) {
        refuse(request,
               "{0} is computed from values of {1} that a loop or a branch replaces, and a grad is by one value; copy "
               "{1} from another array ahead of it, and take the grad by that",
               name(loss_), name(array));
      }
    }
    if (needed.erase(array) == 0) {
      if (!program_.gradients[program_[request].gradient()].may_be_unrelated && !is_related(array))
        refuse(request, "{} does not depend on {}", name(loss_), name(array));
      return std::nullopt;
    }
    // An optimizer's update by a gradient is no such path, or no loop could train two arrays.
    Arrays met;
    for (const Step& step : std::span(history_).first(steps) | std::views::reverse)
      needed = trace(step, std::move(needed), slopes(false), met);
    if (met.contains(array)) {
      refuse(
          request,
          "{0} also depends on an earlier value of {1}, and a grad is by one value; give each value a name of its own",
          name(loss_), name(array));
    }
    return steps;
  }

  /// Whether the loss depends on an array in any way, such as through a comparison.
  bool is_related(ArrayId array) const {
    Arrays needed{loss_};
    Arrays met;
    for (const Step& step : history_ | std::views::reverse) {
      Arrays heads;
      for_each_node(step.node(), [&](const Node& node) {
        for_each_head(node, [&](ExprId head) {
          for (const ExprId load : loads_in(program_, head)) heads.insert(program_[load].array());
        });
      });
      needed = trace(
          step, std::move(needed),
          [&](const Statement& statement) {
            Arrays all = heads;
            for (const ExprId load : loads_in(program_, statement)) all.insert(program_[load].array());
            return all;
          },
          met);
    }
    return met.contains(array);
  }

  /// Gives what joins `varied` at each point between steps, and in each step, by turns.
  std::vector<Arrays> find_varied(Arrays& varied) const {
    std::vector<Arrays> joining;
    for (std::size_t steps = 0; steps <= history_.size(); ++steps) {
      Arrays& born = joining.emplace_back();
      for (const auto& [array, variable] : variables_) {
        if (variable.born == steps && varied.insert(array).second) born.insert(array);
      }
      if (steps < history_.size()) joining.push_back(spread_forward(history_[steps].node(), varied, slopes(true)));
    }
    return joining;
  }

  void give(ArrayId array, const Variable& variable, Adjoints& adjoints, Block& backward) {
    Statement copy = copy_of(program_, variable.result);
    copy.value = variable.born && adjoints.has(array) ? program_.load(adjoints.held.at(array), copy.subscripts)
                                                      : program_.real(0, program_.arrays[variable.result].type);
    backward.emplace_back(std::move(copy));
  }

  void reverse_step(const Step& step, Tape& tape, Adjoints& adjoints, Block& backward) const {
    const auto [array, earliest] = *std::ranges::min_element(
        variables_, {}, [&](const auto& entry) { return entry.second.born.value_or(history_.size()); });
    if (step.is_around) {
      const Arrays written = effects_of(program_, {&step.node(), 1}).written;
      if (std::ranges::none_of(written, [&](ArrayId one) { return adjoints.has(one); })) return tape.step_back(written);
      refuse(earliest.request,
             "{0} depends on {1} through earlier rounds of the loop around this grad; take it after the loop, or by a "
             "copy of {1} that each round makes",
             name(loss_), name(array));
    }
    try {
      reverse_node(step.node(), tape, adjoints, backward);
    } catch (const ThroughWhile&) {
      refuse(
          earliest.request,
          "{} depends on {} through a 'while', which grad cannot differentiate; write a 'for', with an 'if' inside it",
          name(loss_), name(array));
    }
  }

  Program& program_;
  Arrays& results_;
  ArrayId loss_{};
  History history_;
  std::map<ArrayId, Variable> variables_;
};

/// Leaves ordinary expressions, each statement with indices of its own, and each loop with a counter of its own.
void tidy(Program& program, Block& block, std::map<CounterId, CounterId> counters) {
  const auto rule = [&](ExprId id) {
    const Expr& expr = program[id];
    if (expr.op == Op::surrogate) return expr.operands[0];
    if (expr.op == Op::counter) return program.counter(counters.at(expr.counter()));
    if (!is_keeping_zeros(expr)) return id;
    const Real adjoint(program, expr.operands[0]);
    return where(equal(adjoint, 0), 0, apply(expr.op, adjoint, {program, expr.operands[1]})).id();
  };
  for (Node& node : block) {
    rewrite_own(program, node, rule);
    if (auto* statement = std::get_if<Statement>(&node)) *statement = with_new_indices(program, std::move(*statement));
    std::map<CounterId, CounterId> inside = counters;
    if (auto* loop = std::get_if<For>(&node)) {
      language::Counter counter = program.counters[loop->counter];
      counter.depth = counters.size();
      loop->counter = inside[loop->counter] = program.counters.add(std::move(counter));
    }
    for_each_body(node, [&](Block& body) { tidy(program, body, inside); });
  }
}

}  // namespace

void differentiate(Program& program, const Target& target) {
  if (program.gradients.size() == 0) return;
  for (language::Routine& routine : program.routines) {
    freeze_idle_shifts(program, routine.body);
    Arrays results;
    Arrays copies;
    while (true) {
      BackwardPass pass(program, results);
      if (!pass.take_requests(routine.body)) break;
      pass.insert(target, copies);
    }
    tidy(program, routine.body, {});
  }
}

}  // namespace arrayjit::compiler
