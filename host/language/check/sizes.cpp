#include "language/check/sizes.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <ranges>
#include <set>

#include "core/types.hpp"
#include "language/check/constants.hpp"
#include "language/fail.hpp"

namespace arrayjit::language {
namespace {

/// `a symbol b`, for one of the operators of sizes.
std::int64_t size_arithmetic(const Source& source, Location place, std::int64_t a, std::string_view symbol,
                             std::int64_t b) {
  const Op op = symbol == "+"    ? Op::add
                : symbol == "-"  ? Op::subtract
                : symbol == "*"  ? Op::multiply
                : symbol == "**" ? Op::power
                                 : Op::floor_divide;
  if (op == Op::power && b < 0) fail(source, place, "this size is a fraction: {} ** {}", a, b);
  const Constant result = fold(op, std::array<Constant, 2>{a, b}, source, place);
  if (!std::holds_alternative<std::int64_t>(result))
    fail(source, place, "this size is too large: {} {} {} does not fit i64", a, symbol, b);
  return std::get<std::int64_t>(result);
}

std::int64_t evaluate_size(const Source& source, const Term& term, const Sizes& sizes) {
  if (term.kind == Term::Kind::literal) return std::get<std::int64_t>(term.value);
  if (term.kind == Term::Kind::size) return sizes.at(term.name);
  const std::int64_t a = term.operands.size() == 1 ? 0 : evaluate_size(source, term.operands[0], sizes);
  return size_arithmetic(source, term.place, a, term.name, evaluate_size(source, term.operands.back(), sizes));
}

void collect_sizes(const Term& term, std::set<std::string>& names) {
  if (term.kind == Term::Kind::size) names.insert(term.name);
  for (const Term& operand : term.operands) collect_sizes(operand, names);
}

std::set<std::string> sizes_in(const Term& term) {
  std::set<std::string> names;
  collect_sizes(term, names);
  return names;
}

/// ", with N = 3, K = 2", for the sizes in an expression.
std::string with_values(const Term& term, const Sizes& sizes) {
  std::string text;
  for (const std::string& name : sizes_in(term))
    text += fmt::format(", {}{} = {}", text.empty() ? "with " : "", name, sizes.at(name));
  return text;
}

/// Whether `name` is in an operand of the operator `symbol`.
bool is_under(const Term& term, std::string_view symbol, const std::string& name) {
  if (term.kind == Term::Kind::call && term.name == symbol) return sizes_in(term).contains(name);
  for (const Term& operand : term.operands) {
    if (is_under(operand, symbol, name)) return true;
  }
  return false;
}

/// An axis of an input: its declared size, and the extent that the data has.
struct InputAxis {
  const Declaration* input;
  std::size_t axis;
  std::int64_t extent;

  const Term& size() const { return input->shape[axis]; }
  std::string description() const { return fmt::format("on axis {} of {}", axis, input->name); }
};

class SizeSolver {
public:
  explicit SizeSolver(const Source& source) : source_(source) {}

  Sizes solve(const Syntax& syntax, const Signature& signature) && {
    for (const auto& [name, place] : syntax.sizes) {
      const auto given = signature.sizes.find(name);
      if (given == signature.sizes.end()) continue;
      if (given->second < 0)
        fail(source_, place, "size {} is given as {}, but cannot be negative", name, given->second);
      set(name, given->second, "as given");
    }
    for (const Declaration& declaration : syntax.declarations) {
      if (declaration.is_input()) match_input(declaration, signature);
      if (declaration.kind == Declaration::Kind::size && declaration.value) defaults_.push_back(&declaration);
    }
    while (settle_axes() || apply_default()) {
    }
    check_complete(syntax, signature);
    return std::move(sizes_);
  }

  Sizes solve(const Call& call, const std::vector<Shape>& shapes, const Sizes& of_program) && {
    given_by_ = "argument";
    std::set<std::string> kept;
    for (const Declaration& parameter : call.parameters) {
      for (const Term& size : parameter.shape) collect_sizes(size, kept);
    }
    for (const Mention& size : call.sizes) kept.erase(size.name);
    for (const std::string& name : kept) set(name, of_program.at(name), "in the program");
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      if (call.parameters[i].type) match_axes(call.parameters[i], shapes[i]);
    }
    while (settle_axes()) {
    }
    for (const auto& [name, place] : call.sizes) {
      if (sizes_.contains(name)) continue;
      fail(source_, place, "size {0} has no value: no argument gives it; to fix it, write 'size {0} = ...'", name);
    }
    return std::move(sizes_);
  }

private:
  void set(const std::string& name, std::int64_t value, std::string origin) {
    sizes_[name] = value;
    origins_[name] = std::move(origin);
  }

  std::set<std::string> unknowns(const Term& term) const {
    std::set<std::string> names = sizes_in(term);
    std::erase_if(names, [&](const std::string& name) { return sizes_.contains(name); });
    return names;
  }

  void match_input(const Declaration& input, const Signature& signature) {
    const auto found = signature.inputs.find(input.name);
    if (found == signature.inputs.end()) {
      if (!input.type) fail(source_, input.place, "input {} is missing", input.name);
      return;
    }
    if (!input.type) return;
    const auto& [type, shape] = found->second;
    if (shape.size() != input.shape.size()) {
      fail(source_, input.place, "{} is declared with {}, but its data is {}", input.name,
           counted(input.shape.size(), "axis", "axes"), describe(type, shape));
    }
    match_axes(input, shape);
  }

  /// Takes sizes from the axes that are a bare name, and leaves the others for later.
  void match_axes(const Declaration& input, const Shape& shape) {
    for (std::size_t i = 0; i < shape.size(); ++i) {
      const InputAxis axis{&input, i, shape[i]};
      const Term& size = axis.size();
      if (size.kind != Term::Kind::size) {
        axes_.push_back(axis);
      } else if (!sizes_.contains(size.name)) {
        set(size.name, axis.extent, axis.description());
      } else if (sizes_[size.name] != axis.extent) {
        fail(source_, size.place, "size {} is {} {}, but {} {}", size.name, sizes_[size.name], origins_[size.name],
             axis.extent, axis.description());
      }
    }
  }

  bool settle_axes() {
    return std::erase_if(axes_, [&](const InputAxis& axis) { return settle(axis); }) > 0;
  }

  /// Compares an axis such as `2 * N + 1` with the data, after solving for its size if just one is unknown.
  bool settle(const InputAxis& axis) {
    const std::set<std::string> missing = unknowns(axis.size());
    if (missing.size() > 1 || (missing.size() == 1 && !solve_for(*missing.begin(), axis))) return false;
    const std::int64_t declared = evaluate_size(source_, axis.size(), sizes_);
    if (declared != axis.extent) {
      fail(source_, start_of(axis.size()), "axis {} of {} is declared as {}{}, but is {} in the {}", axis.axis,
           axis.input->name, declared, with_values(axis.size(), sizes_), axis.extent, given_by_);
    }
    return true;
  }

  /// Solves as for a straight line, whose answer the caller verifies.
  bool solve_for(const std::string& name, const InputAxis& axis) {
    if (is_under(axis.size(), "//", name)) return false;  // Several values give the same result.
    if (is_under(axis.size(), "**", name)) return search_for(name, axis);
    const auto value_at = [&](std::int64_t guess) {
      sizes_[name] = guess;
      const std::int64_t value = evaluate_size(source_, axis.size(), sizes_);
      sizes_.erase(name);
      return Interval{value, value};
    };
    const Interval slope = value_at(1) - value_at(0);
    const Interval rise = Interval{axis.extent, axis.extent} - value_at(0);
    if (slope.low == 0 || slope == Interval{} || rise == Interval{}) return false;
    if (value_at(2) - value_at(1) != slope) return false;
    set(name, std::max<std::int64_t>(size_arithmetic(source_, axis.size().place, rise.low, "//", slope.low), 0),
        axis.description());
    return true;
  }

  /// Takes the least value at which an axis that grows with it, such as `2 ** Q`, is as long as the data.
  bool search_for(const std::string& name, const InputAxis& axis) {
    const auto is_short = [&](std::int64_t guess) {
      sizes_[name] = guess;
      try {
        return evaluate_size(source_, axis.size(), sizes_) < axis.extent;
      } catch (const Error&) {
        return guess == 0;  // As in 2 ** (Q - 1). Later ones have overflowed.
      }
    };
    const auto guesses = std::views::iota(std::int64_t{0}, axis.extent + 1);
    set(name, std::ranges::partition_point(guesses, is_short) - guesses.begin(), axis.description());
    return true;
  }

  /// Applies only one, since the data may then give a size that has a default too.
  bool apply_default() {
    while (!defaults_.empty() && sizes_.contains(defaults_.front()->name)) defaults_.pop_front();
    for (const Declaration* size : defaults_) {
      if (sizes_.contains(size->name) || !unknowns(*size->value).empty()) continue;
      set(size->name, extent_of(source_, *size->value, sizes_), "by default");
      return true;
    }
    return false;
  }

  void check_complete(const Syntax& syntax, const Signature& signature) const {
    for (const Declaration& input : syntax.declarations) {
      if (!input.is_input() || signature.inputs.contains(input.name)) continue;
      for (const Term& size : input.shape) {
        for (const std::string& name : unknowns(size)) {
          fail(source_, input.place, "input {} is missing, so its size {} is unknown", input.name, name);
        }
      }
    }
    std::set<std::string> waiting;
    for (const Declaration* size : defaults_) waiting.insert(size->name);
    for (const auto& [name, place] : syntax.sizes) {
      if (!sizes_.contains(name) && !waiting.contains(name)) {
        fail(source_, place, "size {0} has no value: no input gives it, so pass one, or write 'size {0} = ...'", name);
      }
    }
    if (!defaults_.empty())
      fail(source_, defaults_.front()->place,
           "size {} has no value: the defaults of sizes depend on each other in a circle", defaults_.front()->name);
  }

  const Source& source_;
  std::string_view given_by_ = "data";
  Sizes sizes_;
  std::map<std::string, std::string> origins_;  ///< Where each value came from.
  std::vector<InputAxis> axes_;                 ///< Not yet compared with their declarations.
  std::deque<const Declaration*> defaults_;
};

}  // namespace

Sizes resolve_sizes(const Syntax& syntax, const Signature& signature) {
  return SizeSolver(*syntax.source).solve(syntax, signature);
}

Sizes bind_sizes(const Source& source, const Call& call, const std::vector<Shape>& shapes, const Sizes& of_program) {
  return SizeSolver(source).solve(call, shapes, of_program);
}

std::int64_t extent_of(const Source& source, const Term& size, const Sizes& sizes) {
  const std::int64_t extent = evaluate_size(source, size, sizes);
  if (extent < 0)
    fail(source, start_of(size), "a size cannot be negative, but this one is {}{}", extent, with_values(size, sizes));
  return extent;
}

}  // namespace arrayjit::language
