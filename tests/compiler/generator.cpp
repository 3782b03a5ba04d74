#include "compiler/generator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <random>
#include <vector>

namespace arrayjit::testing {
namespace {

/// Keeps the interpreter's time for one statement to a fraction of a second.
constexpr double most_iterations = 150'000;
/// No value is larger than this, so a sum of `most_iterations` of them is exact in f32 once it is cut down again.
constexpr double most_magnitude = 100;

class Generator {
public:
  explicit Generator(unsigned seed) : random_(seed) {
    for (int& size : sizes_)
      size = one_of({1, 2, 3, 5, 7, 8, 9, 13, 16, 17, 24, 31, 33, 48, 50, 67, 100, 130, 300, 1100});
    type_ = one_of<const char*>({"f32", "f32", "f32", "f32", "f64", "i32", "i64"});
  }

  std::string program() {
    for (int statements = 1 + below(5); statements > 0; --statements) {
      if (arrays_.empty() || below(3) > 0) {
        define(statements == 1 || below(3) == 0);
      } else {
        update();
      }
    }
    define(true);
    return "index step < 3\n" + declarations_ + statements_;
  }

private:
  struct Index {
    std::string name;
    int size;
  };
  using Scope = std::vector<Index>;

  struct Known {
    std::string name;
    std::vector<int> shape;
    bool is_writable;
  };

  struct Term {
    std::string text;
    double magnitude;
  };

  int below(std::size_t count) { return static_cast<int>(random_() % count); }

  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  static double iterations(const Scope& scope) {
    double product = 1;
    for (const Index& index : scope) product *= index.size;
    return product;
  }

  Index new_index(int size) { return {fmt::format("i{}", ++names_), size}; }

  /// Up to `count` more indices, as far as the work allows.
  Scope more_indices(Scope scope, int count) {
    Scope added;
    while (count-- > 0) {
      const int size = sizes_[below(sizes_.size())];
      if (iterations(scope) * size > most_iterations) continue;
      added.push_back(new_index(size));
      scope.push_back(added.back());
    }
    return added;
  }

  static std::string bracketed(const auto& parts) {
    return parts.empty() ? "" : fmt::format("[{}]", fmt::join(parts, ", "));
  }

  static std::string ranges(const Scope& scope) {
    std::vector<std::string> parts;
    for (const Index& index : scope) parts.push_back(fmt::format("{} < {}", index.name, index.size));
    return bracketed(parts);
  }

  Known declare(std::string_view role, std::string_view type, const std::vector<int>& shape) {
    Known array{fmt::format("a{}", ++names_), shape, role != "in"};
    declarations_ += fmt::format("{} {}: {}{}\n", role, array.name, type, bracketed(shape));
    return array;
  }

  std::string subscript(int size, Scope& unused, const Scope& scope, bool& strays) {
    const auto match = std::find_if(unused.begin(), unused.end(), [&](const Index& i) { return i.size == size; });
    if (match == unused.end()) {
      if (scope.empty() || below(3) == 0) return size >= 3 && below(2) == 0 ? "step" : std::to_string(below(size));
      return fmt::format("{} % {}", scope[below(scope.size())].name, size);
    }
    std::string name = match->name;
    if (below(12) > 0) unused.erase(match);
    switch (below(30)) {
      case 0: return fmt::format("{} - {}", size - 1, name);
      case 1: return fmt::format("min({} + 1, {})", name, size - 1);
      case 2: return fmt::format("{} // 2", name);
      case 3: return fmt::format("{}[{}] % {}", declare("in", "i32", {size}).name, name, size);
      case 6: strays = true; return fmt::format("{} + {} - 1", name, scope.back().name);
      case 4:
      case 5: strays = true; return fmt::format("{} {} {}", name, one_of({'+', '-'}), 1 + below(2));
      default: return name;
    }
  }

  Term load(const Scope& scope) {
    Scope unused = scope;
    for (std::size_t i = unused.size(); i > 1 && below(3) == 0; --i) std::swap(unused[i - 1], unused[below(i)]);
    Known array;
    double magnitude = most_magnitude;
    if (!arrays_.empty() && below(2) == 0) {
      array = arrays_[std::max(below(arrays_.size()), below(arrays_.size()))];
    } else {
      std::vector<int> shape;
      for (const Index& index : unused) {
        if (below(4) > 0) shape.push_back(index.size);
      }
      array = declare("in", below(5) > 0 ? type_ : one_of({"u8", "i16", "f16", "bf16", "bool", "i64"}), shape);
      magnitude = 3;
    }
    bool strays = false;
    std::vector<std::string> subscripts;
    subscripts.reserve(array.shape.size());
    for (const int size : array.shape) subscripts.push_back(subscript(size, unused, scope, strays));
    const std::string element = array.name + bracketed(subscripts);
    return {fmt::format("{}({})", type_, strays ? "pad(" + element + ", 1)" : element), magnitude};
  }

  Term limited(Term term) const {
    if (term.magnitude <= most_magnitude) return term;
    return {type_[0] == 'f' ? fmt::format("({0}(i32({1}) % 19) - 9)", type_, term.text)
                            : fmt::format("({} % 19 - 9)", term.text),
            9};
  }

  Term reduction(Scope scope, int depth) {
    const std::string reducer = one_of<const char*>({"sum", "sum", "sum", "sum", "max", "min", "argmax", "argmin"});
    const bool gives_position = reducer.starts_with("arg");
    const Scope bound = more_indices(scope, gives_position || below(4) > 0 ? 1 : 2);
    if (bound.empty()) return load(scope);
    std::string header = ranges(bound);
    if (bound.size() == 1 && !scope.empty() && below(6) == 0) {
      const std::string limit = below(3) == 0 ? "step" : scope[below(scope.size())].name;
      header = fmt::format("[{} < min({} + 1, {})]", bound[0].name, limit, bound[0].size);
    }
    scope.insert(scope.end(), bound.begin(), bound.end());
    const std::string mask = fmt::format("where({} <= {}, {{}}, 0)", bound[0].name, scope.front().name);
    const Term body = below(2) == 0   ? term(scope, depth - 1)
                      : below(4) == 0 ? combine("(" + mask + " * {})", scope, depth, true)
                                      : combine("({} * {})", scope, depth, true);
    const double magnitude =
        gives_position ? bound[0].size : body.magnitude * (reducer == "sum" ? iterations(bound) : 1);
    return limited({fmt::format("{}({}{}({}))", type_, reducer, header, body.text), magnitude});
  }

  Term combine(std::string_view form, const Scope& scope, int depth, bool multiplies) {
    const Term a = term(scope, depth - 1);
    const Term b = term(scope, depth - 1);
    return limited({fmt::format(fmt::runtime(form), a.text, b.text),
                    multiplies ? a.magnitude * b.magnitude : a.magnitude + b.magnitude});
  }

  Term term(const Scope& scope, int depth) {
    switch (depth <= 0 ? 0 : below(12)) {
      case 1:
      case 2: return combine(one_of({"({} + {})", "({} - {})"}), scope, depth, false);
      case 3: return combine("({} * {})", scope, depth, true);
      case 4: return combine(one_of({"max({}, {})", "min({}, {})", "(abs({}) - {})"}), scope, depth, false);
      case 5: {
        const std::string condition = scope.empty() || below(2) == 0
                                          ? load(scope).text + " > 0"
                                          : fmt::format("{} <= {} + 1", scope.back().name, scope.front().name);
        return combine("where(" + condition + ", {}, {})", scope, depth, false);
      }
      case 6:
      case 7:
      case 8:
      case 9: return reduction(scope, depth);
      default: return load(scope);
    }
  }

  void define(bool is_output) {
    const Scope scope = more_indices({}, one_of({0, 1, 1, 2, 2, 2, 2, 3, 3, 4}));
    const std::string value = term(scope, 1 + below(3)).text;
    Known array{fmt::format("t{}", ++names_), {}, true};
    for (const Index& index : scope) array.shape.push_back(index.size);
    if (is_output) array = declare("out", type_, array.shape);
    statements_ += fmt::format("{}{} = {}\n", array.name, ranges(scope), value);
    arrays_.push_back(array);
  }

  /// Writes all or part of an array again, perhaps from itself, or scatters into it.
  void update() {
    if (below(4) == 0) arrays_.push_back(declare("inout", type_, arrays_.back().shape));
    const Known array = arrays_[below(arrays_.size())];
    Scope scope;
    std::vector<std::string> subscripts;
    bool scatters = false;
    for (const int size : array.shape) {
      const int form = below(8);
      scope.push_back(new_index(form == 0 ? (size + 1) / 2 : size));
      const Index& index = scope.back();
      scatters = scatters || form == 1;
      subscripts.push_back(form == 1 ? fmt::format("{}[{}] % {}", declare("in", "i32", {size}).name, index.name, size)
                                     : fmt::format("{} < {}", index.name, index.size));
    }
    const std::string op = scatters ? one_of({"max=", "min="}) : one_of({"=", "=", "max="});
    const std::string value = term(scope, 1 + below(2)).text;
    statements_ += fmt::format("{}{} {} {}\n", array.name, bracketed(subscripts), op, value);
  }

  std::mt19937 random_;
  std::array<int, 3> sizes_{};
  const char* type_;
  int names_ = 0;
  std::vector<Known> arrays_;
  std::string declarations_;
  std::string statements_;
};

}  // namespace

std::string random_program(unsigned seed) { return Generator(seed).program(); }

}  // namespace arrayjit::testing
