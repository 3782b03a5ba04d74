// The losses and gradients of random programs.

#include <numeric>
#include <sstream>

#include "compiler/generator_parts.hpp"
#include "language/language.hpp"

namespace arrayjit::testing::grammar {
namespace {

/// Whether other arrays are computed only from the last value of this one, so that a `grad` by it is by one value.
bool has_one_value(const std::string& statements, const std::string& name) {
  bool is_read = false;
  bool is_written_by_block = false;
  std::istringstream lines(statements);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(' ') && !line.starts_with('}')) is_written_by_block = false;
    if (!mentions(line, name, false)) continue;
    const std::string left = line.substr(0, line.find(" = "));
    const bool is_among_results = left.find(", a") != std::string::npos && mentions(left, name, false);
    const bool is_target = mentions(line, name, true);
    is_read = is_read || !is_target || is_among_results;
    is_written_by_block = is_written_by_block || is_target || is_among_results;
    if (is_read && is_written_by_block) return false;
  }
  return true;
}

}  // namespace

Scope Generator::axes_of(std::size_t array) {
  Scope axes;
  for (const std::int64_t size : arrays_[array].shape) axes.push_back(new_index(size));
  return axes;
}

/// Assigns all of an array: a `form` of its element, or with none, a new input.
std::string Generator::overwritten(std::size_t array, std::string_view form) {
  const Scope axes = axes_of(array);
  std::vector<std::string> ranges;
  for (const Index& axis : axes) ranges.push_back(ranged(axis));
  const std::string value = form.empty() ? vector_along(axes, DType::f64) : std::string(form);
  return fmt::format("{0}{1} = {2}({3})\n", arrays_[array].name, bracketed(ranges), name_of(arrays_[array].type),
                     fmt::format(fmt::runtime(value), arrays_[array].name + bracketed(element_at(axes).subscripts)));
}

/// A scalar that has something of each of these arrays. It is a multiple of the input `scale`.
std::string Generator::loss(const std::string& name, const std::vector<std::size_t>& parts) {
  std::string total = "1";
  for (const std::size_t array : parts) {
    const Scope axes = axes_of(array);
    std::vector<std::string> ranges;
    for (const Index& axis : axes) ranges.push_back(ranged(axis));
    const std::string element = read(array, element_at(axes), DType::f64);
    const std::string weight = vector_along(axes, DType::f64);
    const std::string term = fmt::format(fmt::runtime(dice_.one_of(loss_forms)), element, weight);
    const char* reducer = dice_.one_of<Forms>({"sum", "sum", "sum", "sum", "sum", "mean", "logsumexp", "max"});
    total += axes.empty() ? " + " + term : fmt::format(" + {}{}({})", reducer, bracketed(ranges), term);
  }
  return fmt::format("{} = scale * ({})\n", name, total);
}

/// A few of the `candidates`, by which the interpreter finds that the scalar `name` has a slope.
std::vector<std::size_t> Generator::with_slopes(const std::string& statements, const std::string& name,
                                                std::vector<std::size_t> candidates) {
  std::erase_if(candidates, [&](std::size_t array) {
    return !is_float(arrays_[array].type) || !has_one_value(statements, arrays_[array].name);
  });
  std::string text = declarations() + statements;
  for (const std::size_t array : candidates) {
    const std::string at = bracketed(element_at(axes_of(array)).subscripts);
    text += fmt::format("out slope_{0}\nslope_{0}{1} = grad({2}, {0}{1})\n", arrays_[array].name, at, name);
  }
  try {
    const language::Program program = language::check(*language::parse({"p.aj", text}), {}).program;
    const oracle::Permitted slopes = oracle::permitted_results(program, inputs_, run_indices_);
    std::erase_if(candidates, [&](std::size_t array) {
      const std::vector<oracle::Bounded>& all = slopes.at("slope_" + arrays_[array].name);
      const auto count =
          std::ranges::count_if(all, [](const auto& slope) { return std::isnormal(slope.value.real()); });
      return count == 0 || (2 * count < std::ssize(all) && dice_.one_in(2));  // Zeros say less.
    });
  } catch (const Error&) {  // It fails a check, with any gradients or none.
    candidates.clear();
  }
  for (const std::int64_t most = dice_.one_of({1, 2, 3, 6}); std::ssize(candidates) > most;)
    candidates.erase(candidates.begin() + dice_.below(candidates.size()));
  return candidates;
}

/// Gives each gradient an array, whose name starts with `by_`, and which joins `written_`.
std::string Generator::gradients(const std::string& name, const std::vector<std::size_t>& arrays) {
  std::string text;
  for (const std::size_t array : arrays) {
    const std::string at = bracketed(element_at(axes_of(array)).subscripts);
    written_.push_back(declare("out", DType::f64, arrays_[array].shape));
    arrays_.back().name.insert(0, "by_");
    text += fmt::format("{0}{1} = grad({2}, {3}{1})\n", arrays_.back().name, at, name, arrays_[array].name);
  }
  return arrays.empty() ? fmt::format("{} = grad({}, scale)\n", arrays_[declare("out", DType::f64, {})].name, name)
                        : text;
}

/// Adds a loss of the results of some statements, and its gradients.
std::string Generator::differentiated(std::string text) {
  functions_ = "in scale: f64\n" + functions_;
  inputs_.emplace("scale", dice_.array(DType::f64, {}, 1, 3));
  std::vector<std::size_t> all(arrays_.size());
  std::iota(all.begin(), all.end(), 0);
  const auto those = [&](auto... roles) {
    std::vector<std::size_t> some = all;
    std::erase_if(some, [&](std::size_t array) { return ((arrays_[array].role != roles) && ...); });
    return some;
  };
  const std::vector<std::size_t> inputs = those("in");
  const std::vector<std::size_t> assigned = those("inout", "out", "tmp");
  const bool trains = dice_.one_in(6);
  std::string start;
  // A round of training must not depend on the parameters of earlier ones.
  for (const std::size_t array : trains ? assigned : std::vector<std::size_t>{})
    start += overwritten(array, arrays_[array].role == "inout" ? "" : "0");
  text = start + text + loss("loss", those("inout", "out"));
  for (const std::size_t array : those("out")) {
    if (!dice_.one_in(4)) arrays_[array].role = "tmp";
  }

  const bool is_second_order = !trains && dice_.one_in(4);
  const std::vector<std::size_t> variables = with_slopes(text, "loss", trains || dice_.one_in(2) ? inputs : all);
  for (const std::size_t array : assigned) {
    if (dice_.one_in(6) && mentions(text, arrays_[array].name, true)) text += overwritten(array, "{} + 1");
  }
  written_.clear();
  text += gradients("loss", variables);
  if (is_second_order) {
    text += loss("second", written_);
    return text + gradients("second", with_slopes(text, "second", inputs));
  }
  if (!trains) return text;
  for (const std::size_t array : variables) {
    arrays_[array].role = "inout";
    text += overwritten(array, "{0} - grad(loss, {0}) / 1024");
  }
  return fmt::format("for round < 2 {}\n", braced(text));
}

}  // namespace arrayjit::testing::grammar
