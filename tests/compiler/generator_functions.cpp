// The functions of random programs.

#include <cctype>

#include "compiler/generator_parts.hpp"

namespace arrayjit::testing::grammar {

bool mentions(const std::string& text, const std::string& name, bool as_target) {
  for (std::size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
    const bool is_word = (at == 0 || std::isalnum(text[at - 1]) == 0) && std::isalnum(text[at + name.size()]) == 0;
    const std::size_t before = at == 0 ? std::string::npos : text.find_last_not_of(' ', at - 1);
    if (is_word && (!as_target || before == std::string::npos || text[before] == '\n')) return true;
  }
  return false;
}

std::string Generator::formula_call(const Place& place) {
  const std::string name = fmt::format("g{}", ++indices_);
  const std::string_view type = dice_.one_in(3) ? name_of(place.type) : "";
  functions_ += fmt::format("def {}(p{}{}, q) = {}\n", name, type.empty() ? "" : ": ", type,
                            expand(dice_.one_of(formula_forms), place));
  return expand(name + "($x, $x)", place);
}

/// Puts statements in a function, and gives a call that means the same. Arrays from `first_new` on are theirs.
std::string Generator::as_call(const std::string& statements, std::size_t first_new) {
  std::vector<std::string> parameters{"step"};
  std::vector<std::string> arguments{"step"};
  std::vector<std::string> results;
  std::string start;
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    const Known& array = arrays_[i];
    if (!mentions(statements, array.name, false)) continue;
    const std::string type = describe(array.type, array.shape);
    const bool is_result = mentions(statements, array.name, true);
    if (is_result) {
      results.push_back(array.name);
      start += fmt::format("tmp {}: {}\n", array.name, type);
      if (i >= first_new && array.role != "inout") continue;
      std::vector<std::string> axes;
      while (axes.size() < array.shape.size()) axes.push_back(fmt::format("j{}", axes.size()));
      start += fmt::format("{0}{1} = old_{0}{1}\n", array.name, bracketed(axes));
    }
    parameters.push_back((is_result ? "old_" : "") + array.name + (dice_.one_in(2) ? ": " + type : ""));
    arguments.push_back(array.name);
  }
  const std::string name = fmt::format("g{}", ++indices_);
  functions_ += fmt::format("def {}({}) -> {} {}\n", name, fmt::join(parameters, ", "), fmt::join(results, ", "),
                            braced(start + statements));
  const std::string call = fmt::format("{} = {}({})\n", fmt::join(results, ", "), name, fmt::join(arguments, ", "));
  // A call that reads none of its results gives the same each time, since its own arrays start as zeros.
  const bool may_repeat = std::ranges::find_first_of(results, arguments) == results.end();
  return may_repeat && dice_.one_in(3) ? fmt::format("for again < 2 {}\n", braced(call)) : call;
}

}  // namespace arrayjit::testing::grammar
