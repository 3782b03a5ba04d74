#include <fmt/format.h>

#include "compiler/nest/schedule.hpp"
#include "compiler/print.hpp"

namespace arrayjit::compiler::nest {
namespace {

/// Gives each step a line, or nothing if it has no effect worth one.
struct Describer {
  const Program& program;

  std::string text(ExprId id) const { return print(program, id); }

  std::string range(const std::string& name, ExprId start, ExprId end) const {
    return fmt::format("{}{} < {}", is_zero(program[start]) ? "" : text(start) + " <= ", name, text(end));
  }

  std::string operator()(const Count& count) const {
    return fmt::format("for {}{}{}", range(program.counters[count.counter].name, count.start, count.end),
                       count.is_reversed ? " reversed" : "", count.cost > 0 ? ", with pauses" : "");
  }

  std::string operator()(const Repeat& repeat) const { return "while " + text(repeat.condition) + ", with pauses"; }
  std::string operator()(const Branch& branch) const { return "if " + text(branch.condition); }
  std::string operator()(const Phase& /*phase*/) const { return ""; }

  std::string operator()(const Over& over) const {
    std::string line = "for each " + range(program.indices[over.index].name, over.range.start, over.range.end);
    if (over.width > 1) line += fmt::format(", in vectors of {}", over.width);
    return over.copies > 1 ? line + fmt::format(", {} at a time", over.copies) : line;
  }

  std::string operator()(const Pieces& pieces) const {
    return fmt::format("for each {} of {}", pieces.size,
                       range(program.indices[pieces.index].name, pieces.range.start, pieces.range.end));
  }

  std::string operator()(const Fold& /*fold*/) const { return "fold"; }
  std::string operator()(const Subtotal& /*subtotal*/) const { return "subtotal"; }

  std::string operator()(const Take& take) const {
    return fmt::format("{} takes in {}", name_of(program[take.reduction].reducer()), text(take.term));
  }

  std::string operator()(const Hold& /*hold*/) const { return ""; }
  std::string operator()(const Store& store) const { return text(store.place) + " = " + text(store.value); }
  std::string operator()(const Check& check) const { return "check into " + text(check.place); }

  void add(const Steps& steps, const std::string& indent, std::vector<std::string>& lines) const {
    for (const Step& step : steps) {
      const std::string line = std::visit(*this, step.action);
      if (!line.empty()) lines.push_back(indent + line);
      add(step.body, line.empty() ? indent : indent + "  ", lines);
      if (!step.otherwise.empty()) lines.push_back(indent + "else");
      add(step.otherwise, indent + "  ", lines);
    }
  }
};

}  // namespace

std::vector<std::string> describe(const Program& program, const Schedule& schedule) {
  std::vector<std::string> lines{schedule.rows.empty() ? "one thread"
                                                       : "tiles of " + print(program, schedule.rows, schedule.tile)};
  Describer{program}.add(schedule.steps, "", lines);
  return lines;
}

}  // namespace arrayjit::compiler::nest
