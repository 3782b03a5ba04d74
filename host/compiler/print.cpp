#include "compiler/print.hpp"

#include <fmt/format.h>

#include <array>

#include "compiler/margins.hpp"
#include "compiler/running.hpp"
#include "core/types.hpp"
#include "language/syntax/precedence.hpp"

namespace arrayjit::compiler {
namespace {

using language::Precedence;

/// A shared subexpression is printed at each use, so text could otherwise grow exponentially.
constexpr int most_printed_nodes = 160;

class Printer {
public:
  explicit Printer(const Program& program) : program_(program) {}

  /// In brackets unless it binds tighter than `context`.
  std::string print(ExprId id, Precedence context = Precedence::none) {
    if (++printed_ > most_printed_nodes) return "...";
    const Expr& expr = program_[id];
    const Precedence own = expr.operands.size() == 2 ? language::precedence_of(name_of(expr.op), 2) : Precedence::none;
    if (own != Precedence::none) {
      const std::string left = print(expr.operands[0], left_context(own));
      const std::string text =
          fmt::format("{} {} {}", left, name_of(expr.op), print(expr.operands[1], right_context(own)));
      return own <= context ? "(" + text + ")" : text;
    }
    switch (expr.op) {
      case Op::constant: return constant(expr);
      case Op::index: return name_of_index(expr.index());
      case Op::run_index: return program_.run_indices[expr.run_index()].name;
      case Op::counter: return program_.counters[expr.counter()].name;
      case Op::load:
      case Op::previous: return element(expr.array(), expr.operands);
      case Op::cast: return fmt::format("{}({})", name_of(expr.type), print(expr.operands[0]));
      case Op::reduce: {
        const std::vector<std::string> ranges = ranges_of(id);
        return fmt::format("{}[{}]({})", name_of(expr.reducer()), fmt::join(ranges, ", "), print(expr.operands[0]));
      }
      case Op::sort:
      case Op::argsort: {
        const std::string rank = print(expr.operands[3]);
        return fmt::format("{}[{}]({})[{}]", name_of(expr.op), ranges_of(id)[0], print(expr.operands[0]), rank);
      }
      case Op::scan: return scan(as_scan(program_, id));
      default: return fmt::format("{}({})", name_of(expr.op), list(expr.operands));
    }
  }

  std::vector<std::string> ranges_of(ExprId reduction) {
    std::vector<std::string> ranges;
    for (const auto& [index, limit] : program_.bindings(reduction)) {
      // Passes bring together indices that had the same name in different statements.
      std::string& name = bound_names_[index] = program_.indices[index].name;
      const auto has_it = [&](IndexId other) { return name_of_index(other) == name; };
      while (std::ranges::any_of(program_.free_indices(reduction), has_it)) name += '\'';
      const bool is_whole = program_[limit].op == Op::constant;
      ranges.push_back(name_of_index(index) + (is_whole ? "" : " < " + print(limit)));
    }
    if (const auto start = start_of(program_, reduction)) ranges[0] = print(*start) + " <= " + ranges[0];
    return ranges;
  }

  std::string element(ArrayId array, const std::vector<ExprId>& subscripts) {
    const std::string& name = program_.arrays[array].name;
    if (subscripts.empty()) return name;
    // The subscripts go inside the parentheses of a name such as "merged(g)".
    const std::size_t end = name.size() - (program_.arrays[array].role == Role::merged ? 1 : 0);
    return fmt::format("{}[{}]{}", name.substr(0, end), list(subscripts), name.substr(end));
  }

private:
  const std::string& name_of_index(IndexId index) const {
    return bound_names_.contains(index) ? bound_names_.at(index) : program_.indices[index].name;
  }

  static std::string constant(const Expr& expr) {
    if (expr.type == DType::boolean) return expr.integer() != 0 ? "true" : "false";
    if (expr.type == DType::f32) return fmt::format("{}", static_cast<float>(expr.real()));
    if (expr.type == DType::u64) return fmt::format("{}", expr.payload);
    return is_float(expr.type) ? fmt::format("{}", expr.real()) : fmt::format("{}", expr.integer());
  }

  std::string scan(const Scan& scan) {
    const std::string text =
        fmt::format("running {}[{}{}]({}", name_of(scan.reducer), program_.indices[scan.index].name,
                    scan.is_reversed ? " reversed" : "", print(scan.term));
    if (program_[scan.start].op == Op::constant) return text + ")";
    return fmt::format("{}, in blocks of {} from {})", text, scan.block, print(scan.start));
  }

  std::string list(const std::vector<ExprId>& items) {
    std::string text;
    for (const ExprId item : items) text += (text.empty() ? "" : ", ") + print(item);
    return text;
  }

  const Program& program_;
  int printed_ = 0;
  std::map<IndexId, std::string> bound_names_;
};

}  // namespace

std::string print(const Program& program, ExprId expr) { return Printer(program).print(expr); }

std::string print(const Program& program, const Statement& statement) {
  return Printer(program).element(statement.target, statement.subscripts) + " = " + print(program, statement.value);
}

std::string print(const Program& program, const Margins& margins) {
  std::string text;
  for (const ExprId margin : margins) {
    const language::Affine form = affine_form(program, margin);
    std::array<std::vector<std::string>, 2> sides;
    for (const auto& [atom, coefficient] : form.terms) {
      const std::string times = std::abs(coefficient) == 1 ? "" : fmt::format("{} * ", std::abs(coefficient));
      sides[coefficient > 0 ? 1 : 0].push_back(times + Printer(program).print(atom, language::precedence_of("*", 2)));
    }
    if (form.constant != 0) sides[form.constant > 0 ? 1 : 0].push_back(std::to_string(std::abs(form.constant)));
    for (std::vector<std::string>& side : sides) {
      if (side.empty()) side.emplace_back("0");
    }
    text +=
        fmt::format("{}{} <= {}", text.empty() ? "" : " and ", fmt::join(sides[0], " + "), fmt::join(sides[1], " + "));
  }
  return text;
}

std::string print(const Program& program, const Stretch& stretch) {
  const std::string from = stretch.start ? "from " + print(program, *stretch.start) : "";
  return stretch.end ? from + (from.empty() ? "below " : " to below ") + print(program, *stretch.end) : from;
}

std::string print(const Program& program, const Indices& indices) {
  std::string text;
  for (const IndexId index : indices) text += (text.empty() ? "" : ", ") + program.indices[index].name;
  return text;
}

std::string print(const Program& program, const Indices& indices, const std::map<IndexId, std::int64_t>& lengths) {
  std::string text;
  for (const IndexId index : indices) {
    text += fmt::format("{}{} {}", text.empty() ? "" : " by ", lengths.at(index), program.indices[index].name);
  }
  return text;
}

}  // namespace arrayjit::compiler
