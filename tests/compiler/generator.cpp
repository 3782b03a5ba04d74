#include "compiler/generator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "arrays.hpp"
#include "compiler/dice.hpp"
#include "compiler/grammar.hpp"
#include "core/types.hpp"

namespace arrayjit::testing {
namespace {

using namespace grammar;

constexpr std::array awkward_sizes{1,  2,  3,  3,  4,  5,  7,  8,  9,   13,  15,  16,  17,  24,
                                   31, 32, 33, 48, 50, 63, 64, 67, 100, 129, 257, 300, 1100};

constexpr std::int64_t steps = 3;
/// The points in a statement. Threads share only the last, and few programs have it, as the interpreter is slow.
constexpr std::int64_t small_work = 2'000;
constexpr std::int64_t medium_work = 20'000;
constexpr std::int64_t large_work = 250'000;

/// Each program leaves out some features, so that it has more of the rest, and so that they do not hide each other.
struct Style {
  explicit Style(Dice& dice)
      : work(dice.one_in(8) ? large_work : dice.one_of({small_work, small_work, medium_work})),
        type(dice.one_of({DType::f32, DType::f32, DType::f32, DType::f32, DType::f64, DType::f64, DType::i32,
                          DType::i64, DType::u32, DType::u64})),
        flavour(dice.one_of({Flavour::whole, Flavour::whole, Flavour::whole, Flavour::quarters, Flavour::noise})),
        mixes_types(dice.one_in(2)),
        has_specials(dice.one_in(2)),
        has_wild_inputs(dice.one_in(6)),
        divides(dice.one_in(2)),
        has_math(dice.one_in(4)),
        has_odd_subscripts(!dice.one_in(3)),
        gathers_out_of_range(dice.one_in(30)),
        has_routines(dice.one_in(10)) {
    sizes[0] = is_large() && dice.one_in(4) ? 1 + dice.below(3) : dice.one_of(awkward_sizes);
    do sizes[1] = sizes[0] <= 3 && dice.one_in(2) ? 1 + dice.below(5) : dice.one_of(awkward_sizes);
    while (sizes[0] * sizes[1] > work);
    const bool fills_work = is_large() || dice.one_in(2);
    sizes[2] = fills_work ? work / sizes[0] / sizes[1] : dice.one_of(awkward_sizes);
    if (!is_large() && dice.one_in(4)) sizes[1] = sizes[0];
    if (!is_large() && dice.one_in(40)) sizes[0] = 0;
  }

  bool is_large() const { return work == large_work; }

  std::int64_t work;
  DType type;
  Flavour flavour;
  bool mixes_types;
  bool has_specials;
  bool has_wild_inputs;
  bool divides;
  bool has_math;
  bool has_odd_subscripts;
  bool gathers_out_of_range;
  bool has_routines;
  std::array<std::int64_t, 3> sizes{};  ///< So few that axes often match.
};

struct Index {
  std::string name;
  std::int64_t size;
};
using Scope = std::vector<Index>;

/// Where a term stands.
struct Place {
  Scope scope;
  DType type;  ///< One that arithmetic is done in.
  int depth;   ///< How much further terms may nest.
};

struct Known {
  std::string name;
  std::string_view role;
  DType type;
  Shape shape;
  bool is_read = false;
};

/// An element of an array. An index is a bare subscript only on an axis of its own size.
struct Element {
  std::vector<std::string> subscripts;
  Shape shape;
  bool strays = false;

  void add(std::string subscript, std::int64_t size) {
    subscripts.push_back(std::move(subscript));
    shape.push_back(size);
  }
};

std::string bracketed(const auto& parts) { return parts.empty() ? "" : fmt::format("[{}]", fmt::join(parts, ", ")); }

std::string ranged(const Index& index) { return fmt::format("{} < {}", index.name, index.size); }

std::int64_t points_in(const Scope& scope) {
  std::int64_t points = 1;
  for (const Index& index : scope) points *= std::max<std::int64_t>(index.size, 1);
  return points;
}

/// No expression here throws the dice twice, since compilers differ in the order that they evaluate arguments.
class Generator {
public:
  explicit Generator(unsigned seed) : dice_(seed), style_(dice_) {}

  RandomProgram program() {
    std::string statements = routine();
    if (style_.has_routines)
      statements = fmt::format("routine a {{\n{}}}\nroutine b {{\n{}}}\n", statements, routine());
    std::string text = fmt::format("index step < {}\n", steps);
    for (const Known& array : arrays_)
      text += fmt::format("{} {}: {}\n", array.role, array.name, describe(array.type, array.shape));
    return {text + statements, inputs_, {{"step", dice_.below(steps)}}};
  }

private:
  // ---- Arrays and indices

  DType storage_type(DType usual) { return style_.mixes_types && dice_.one_in(3) ? dice_.one_of(every_dtype) : usual; }

  std::size_t declare(std::string_view role, DType type, const Shape& shape) {
    arrays_.push_back({fmt::format("a{}", arrays_.size()), role, type, shape});
    return arrays_.size() - 1;
  }

  std::size_t declare(std::string_view role, const Array& data) {
    const std::size_t array = declare(role, data.dtype(), data.shape());
    inputs_.emplace(arrays_[array].name, data);
    return array;
  }

  Array data(DType usual, const Shape& shape) {
    const DType type = storage_type(usual);
    Array array = dice_.array(type, shape, style_.has_wild_inputs && dice_.one_in(3) ? Flavour::wild : style_.flavour);
    if (style_.has_specials && !dice_.one_in(3)) dice_.sprinkle(array);
    return array;
  }

  /// An element of a new vector of subscripts, which are up to `margin` outside an axis of `size`.
  std::string gathered(const Index& index, std::int64_t size, std::int64_t margin) {
    DType type = dice_.one_of({DType::i32, DType::i32, DType::i64, DType::u32, DType::u64});
    if (size < 100 && dice_.one_in(3)) type = dice_.one_of({DType::i8, DType::u8, DType::i16, DType::u16});
    if (style_.gathers_out_of_range) margin = 1;
    const std::size_t ids = declare("in", dice_.array(type, {index.size}, -margin, size + margin));
    return fmt::format("{}[{}]", arrays_[ids].name, index.name);
  }

  Index new_index(std::int64_t size) { return {fmt::format("i{}", ++indices_), size}; }

  /// Up to `count` more indices, as far as the work allows. Sizes that are not yet in use get a second chance.
  Scope more_indices(Scope scope, std::int64_t count) {
    const auto before = std::ssize(scope);
    for (int tries = 0; tries < 12 && std::ssize(scope) < before + count; ++tries) {
      const std::int64_t size =
          dice_.one_in(style_.is_large() ? 40 : 12) ? 2 + dice_.below(4) : dice_.one_of(style_.sizes);
      const bool repeats = std::any_of(scope.begin(), scope.end(), [&](const Index& i) { return i.size == size; });
      if (points_in(scope) * size <= style_.work && (!repeats || dice_.one_in(style_.is_large() ? 8 : 2)))
        scope.push_back(new_index(size));
    }
    return {scope.begin() + before, scope.end()};
  }

  // ---- Loads

  /// A subscript for an axis of a given size.
  void add_subscript(Element& element, std::int64_t size, Scope& unused, const Place& place) {
    const auto match = std::find_if(unused.begin(), unused.end(), [&](const Index& i) { return i.size == size; });
    if (match == unused.end()) {
      element.strays = element.strays || size == 0;
      const std::string_view form =
          dice_.one_of<Forms>({"$i % {}", "$i % {}", "min($i, {} - 1)", "step % {}", "{} // 2"});
      return element.add(fmt::format(fmt::runtime(expand(form, place)), size), size);
    }
    const Index index = *match;  // NOLINT(performance-unnecessary-copy-initialization): it may be erased
    if (!dice_.one_in(12)) unused.erase(match);
    if (!style_.has_odd_subscripts || size == 0 || !dice_.one_in(4)) return element.add(index.name, size);
    if (dice_.one_in(4)) {
      const bool strays = dice_.one_in(2);
      element.strays = element.strays || strays;
      return element.add(gathered(index, size, strays ? 2 : 0), size);
    }
    const bool strays = dice_.one_in(2);
    element.strays = element.strays || strays;
    const Forms inside{"{1} - 1 - {0}", "min({0} + 1, {1} - 1)", "{0} // 2", "({0} + 3) % {1}", "i64($y) % {1}"};
    const Forms outside{"{0} + 1", "{0} - 1", "{0} - 2", "{0} + $i - 1", "2 * {0} - $i", "{0} + step"};
    const std::string form =
        expand(dice_.one_of(strays ? outside : inside), {place.scope, place.type, place.depth - 1});
    element.add(fmt::format(fmt::runtime(form), index.name, size), size);
  }

  /// An element of an array that is yet to be declared, and so can be made to fit windows and strides exactly.
  Element new_element(Scope unused, const Place& place) {
    const std::int64_t left_out = unused.size() > 1 && !dice_.one_in(4) ? dice_.below(unused.size()) : -1;
    if (left_out >= 0) unused.erase(unused.begin() + left_out);
    std::erase_if(unused, [&](const Index&) { return dice_.one_in(10); });
    Element element;
    while (!unused.empty()) {
      const Index first = unused.front();
      const Index last = unused.back();
      if (!style_.has_odd_subscripts || first.size == 0 || last.size == 0 || !dice_.one_in(6)) {
        add_subscript(element, first.size, unused, place);
      } else if (unused.size() == 1) {
        const bool is_strided = dice_.one_in(2);
        element.add(is_strided ? "3 * " + first.name : fmt::format("step * {} + {}", first.size, first.name),
                    is_strided ? 3 * first.size - 2 : steps * first.size);
        unused.clear();
      } else {
        const auto stride = dice_.one_of<std::int64_t>({1, 1, 2, last.size});
        element.add(fmt::format("{} * {} + {}", stride, first.name, last.name), stride * (first.size - 1) + last.size);
        unused = {unused.begin() + 1, unused.end() - 1};
      }
      std::erase_if(unused, [&](const Index& index) { return index.name == first.name; });
    }
    return element;
  }

  std::string load(const Place& place) {
    Scope unused = place.scope;
    for (std::size_t i = unused.size(); i > 1 && dice_.one_in(3); --i) std::swap(unused[i - 1], unused[dice_.below(i)]);
    Element element;
    std::size_t array = 0;
    if (!written_.empty() && dice_.one_in(2)) {
      array = dice_.one_in(2) ? written_.back() : dice_.one_of(written_);
      for (const std::int64_t size : Shape(arrays_[array].shape)) add_subscript(element, size, unused, place);
    } else {
      element = new_element(unused, place);
      array = declare("in", data(place.type, element.shape));
    }
    arrays_[array].is_read = true;
    std::string text = arrays_[array].name + bracketed(element.subscripts);
    const bool is_cast = arrays_[array].type != place.type;
    if (element.strays) text = guarded(text, element);
    return is_cast ? fmt::format("{}({})", name_of(place.type), text) : text;
  }

  std::string guarded(const std::string& text, const Element& element) {
    const std::int64_t other = dice_.below(2);
    if (!dice_.one_in(4)) return fmt::format("pad({}, {})", text, other);
    std::vector<std::string> tests;
    tests.reserve(element.shape.size());
    for (std::size_t axis = 0; axis < element.shape.size(); ++axis)
      tests.push_back(fmt::format("{0} >= 0 and {0} < {1}", element.subscripts[axis], element.shape[axis]));
    return fmt::format("where({}, {}, {})", fmt::join(tests, " and "), text, other);
  }

  // ---- Terms

  std::string expand(std::string_view form, const Place& place) {
    std::string text;
    for (std::size_t at = 0; at < form.size(); ++at)
      text += form[at] == '$' ? part(form[++at], place) : std::string{form[at]};
    return text;
  }

  std::string part(char kind, const Place& place) {
    const Place inside{place.scope, place.type, place.depth - 1};
    switch (kind) {
      case 'x': return term(inside);
      case 'l': return load(inside);
      case 'k': return constant(place.type);
      case 'c': return expand(place.depth < 0 ? "($l > 0)" : dice_.one_of(condition_forms), inside);
      case 'i': return place.scope.empty() ? "step" : dice_.one_of(place.scope).name;
      case 'j': return place.scope.empty() ? "step" : place.scope.back().name;
      case 'd': return length(inside);
      case 'o': return place.scope.size() < 2 ? "step" : place.scope[dice_.below(place.scope.size() - 1)].name;
      case 'm': return expand(dice_.one_of(mask_forms), place);
      case 'n': return term({place.scope, dice_.one_of({DType::i32, DType::u64}), inside.depth});
      case 'y': return stored_term(dice_.one_of(every_dtype), inside);
      default: return std::string(name_of(place.type));
    }
  }

  /// Mostly a scalar or a vector of its own, as a sequence's length would be, and otherwise any small integer.
  std::string length(Place place) {
    const std::int64_t size = place.scope.empty() ? steps : place.scope.back().size;
    if (!place.scope.empty()) place.scope.pop_back();
    if (dice_.one_in(3)) return fmt::format("i8({})", term(place));
    if (!place.scope.empty() && dice_.one_in(2)) {
      const Index row = dice_.one_of(place.scope);
      return fmt::format("i32({})", gathered(row, size + 1, 2));
    }
    const DType type = dice_.one_of({DType::i32, DType::i32, DType::i64, DType::i16, DType::u8});
    const std::size_t scalar = declare("in", dice_.array(type, {}, -1, size + 2));
    return arrays_[scalar].name;
  }

  std::string constant(DType type) {
    const bool is_extreme = style_.has_specials && dice_.one_in(4);
    return fmt::format("{}({})", name_of(type), dice_.one_of(is_extreme ? extreme_constants : usual_constants));
  }

  /// A term of any type, narrow ones too.
  std::string stored_term(DType type, const Place& place) {
    const DType computed = dice_.one_in(2) ? compute_type(type) : place.type;
    return fmt::format("{}({})", name_of(type), term({place.scope, computed, place.depth}));
  }

  std::string term(const Place& place) {
    if (place.depth <= 0 || dice_.one_in(8)) return load(place);
    if (dice_.below(5) < 2) return reduction(place);
    if (style_.mixes_types && dice_.one_in(5)) return expand("$T($y)", place);
    if (style_.has_math && is_float(place.type) && dice_.one_in(2)) return expand(dice_.one_of(math_forms), place);
    const Forms& dividing = is_float(place.type) ? float_forms : integer_forms;
    return expand(dice_.one_of(style_.divides && dice_.one_in(2) ? dividing : arithmetic_forms), place);
  }

  std::string reduction(const Place& place) {
    const std::string_view reducer =
        dice_.one_of<Forms>({"sum", "sum", "sum", "sum", "sum", "sum", "sum", "sum", "max", "max", "min", "argmax",
                             "argmin", "mean", "prod", "any", "all"});
    const bool gives_position = reducer.starts_with("arg");
    const int count = style_.is_large() ? dice_.one_of({1, 3, 3}) : dice_.one_of({1, 1, 1, 1, 2, 2, 3});
    const Scope bound = more_indices(place.scope, gives_position ? 1 : count);
    if (bound.empty() || (gives_position && bound[0].size == 0)) return expand(dice_.one_of(arithmetic_forms), place);
    Place inside = place;
    std::vector<std::string> ranges;
    for (const Index& index : bound) {
      const std::string limit =
          dice_.one_in(7) ? expand(gives_position ? "$i + 1" : dice_.one_of(limit_forms), inside) : "";
      ranges.push_back(limit.empty() ? ranged(index) : fmt::format("{} < min({}, {})", index.name, limit, index.size));
      inside.scope.push_back(index);
    }
    std::string_view body = dice_.one_of(body_forms);
    // Otherwise these would hardly ever depend on their terms.
    if (reducer == "prod") body = "where($j % 16 == $i % 4, $x, 1)";
    if (reducer == "any") body = "$c and $j == $i";
    if (reducer == "all") body = "$c or $j != $i";
    return fmt::format("{}({}{}({}))", name_of(place.type), reducer, bracketed(ranges), expand(body, inside));
  }

  // ---- Statements

  std::string routine() {
    std::string text = definition();
    for (std::int64_t left = dice_.below(style_.is_large() ? 2 : 5); left > 0; --left)
      text += dice_.one_in(5) ? normalization() : dice_.one_in(2) ? update() : definition();
    for (const std::size_t array : written_) {
      if (arrays_[array].role == "tmp" && !arrays_[array].is_read) arrays_[array].role = "out";
    }
    if (arrays_[written_.back()].role == "tmp") arrays_[written_.back()].role = "out";
    std::erase_if(written_, [&](std::size_t array) { return arrays_[array].role == "tmp"; });
    return text;
  }

  Place top_of(const Scope& scope) {
    const DType type = compute_type(storage_type(style_.type));
    return {scope, type, static_cast<int>(1 + dice_.below(style_.is_large() ? 2 : 3))};
  }

  /// Declares an array with an axis for each index, and gives its element.
  std::string new_target(const Scope& scope, DType type) {
    Element element;
    for (const Index& index : scope) element.add(ranged(index), index.size);
    written_.push_back(declare(dice_.one_in(5) ? "out" : "tmp", type, element.shape));
    return arrays_.back().name + bracketed(element.subscripts);
  }

  std::string definition() {
    const int rank =
        style_.is_large() ? dice_.one_of({0, 0, 1, 1, 2, 2, 2, 3}) : dice_.one_of({0, 1, 1, 2, 2, 2, 2, 3, 4});
    const Place place = top_of(more_indices({}, rank));
    const std::string value = style_.is_large() && !dice_.one_in(4) ? reduction(place) : term(place);
    return fmt::format("{} = {}\n", new_target(place.scope, storage_type(place.type)), value);
  }

  /// Statements that share rows, in the pattern of a masked softmax.
  std::string normalization() {
    const Place place = top_of(more_indices({}, 2 + dice_.below(2)));
    if (place.scope.size() < 2) return definition();
    const bool is_softmax = is_float(place.type) && style_.has_math;
    const std::string_view mask = dice_.one_of<Forms>({"$j <= $o", "$j <= $o + step", "$j < $d"});
    const std::string value = expand(fmt::format("where({}, $x, {})", mask, is_softmax ? "-inf" : "0"), place);
    const std::string scores = new_target(place.scope, place.type);
    arrays_.back().is_read = true;
    std::vector<std::string> names;
    for (const Index& index : place.scope) names.push_back(index.name);
    const std::string score = arrays_.back().name + bracketed(names);
    const std::string extreme = fmt::format("max[{}]({})", ranged(place.scope.back()), score);
    const std::string weight =
        fmt::format(fmt::runtime(is_softmax ? "exp({} - {})" : dice_.one_of({"{}", "{} * {}"})), score, extreme);
    Scope results(place.scope.begin(), place.scope.end() - 1);
    for (const Index& index : more_indices(place.scope, 1)) results.push_back(index);
    const std::string factor = load({{place.scope.back(), results.back()}, place.type, 0});
    return fmt::format("{} = {}\n{} = sum[{}]({} * {})\n", scores, value, new_target(results, place.type),
                       ranged(place.scope.back()), weight, factor);
  }

  /// Writes all or part of an array again, perhaps from itself, or scatters into it.
  std::string update() {
    if (dice_.one_in(3)) {
      const Shape shape = arrays_[written_.back()].shape;
      written_.push_back(declare("inout", data(style_.type, shape)));
    }
    const std::size_t array = dice_.one_in(2) ? written_.back() : dice_.one_of(written_);
    const Known target = arrays_[array];
    Target parts{.room = style_.work};
    for (const std::int64_t size : target.shape) parts.room /= std::max<std::int64_t>(size, 1);
    for (const std::int64_t& size : target.shape) add_target_subscript(parts, size, &size == &target.shape.back());

    Place place = top_of(parts.scope);
    if (!dice_.one_in(4)) place.type = compute_type(target.type);
    written_.push_back(array);
    std::string value = term(place);
    for (const Index& index : parts.unranged) {
      const std::size_t anchor = declare("in", data(place.type, {index.size}));
      value += fmt::format(" + {}({}[{}])", name_of(place.type), arrays_[anchor].name, index.name);
    }
    const std::string_view op =
        parts.collides || dice_.one_in(2) ? dice_.one_of<Forms>({"+=", "+=", "+=", "-=", "*=", "max=", "min="}) : "=";
    // A wider value would make the order of colliding updates matter.
    if (op != "=" && !is_float(target.type)) value = fmt::format("{}({})", name_of(target.type), value);
    return fmt::format("{}{} {} {}\n", target.name, bracketed(parts.subscripts), op, value);
  }

  struct Target {
    std::int64_t room;  ///< How many updates there may yet be for each element.
    std::vector<std::string> subscripts = {};
    Scope scope = {};
    Scope unranged = {};  ///< These take their ranges from vectors on the right side.
    bool collides = false;
  };

  void add_target_subscript(Target& target, std::int64_t size, bool is_last) {
    const auto over = [&](std::int64_t count, bool is_ranged) {
      target.scope.push_back(new_index(count));
      if (!is_ranged) target.unranged.push_back(target.scope.back());
      return target.scope.back();
    };
    const auto scatter_size = [&] {
      const std::int64_t count = dice_.one_of(style_.sizes);
      if (count > size * target.room) return size;
      target.room = std::min(target.room, target.room * size / std::max<std::int64_t>(count, 1));
      return count;
    };
    const std::int64_t form = size == 0 ? -1 : size == 1 ? dice_.one_of({-1, 1}) : dice_.below(16);
    target.collides = target.collides || (form >= 0 && form <= 4);
    std::string subscript;
    switch (form) {
      case 0: subscript = gathered(over(scatter_size(), true), size, 0); break;
      // Along an axis of one element this comes to a constant, and yet every update counts.
      case 1: subscript = fmt::format("{} % {}", gathered(over(scatter_size(), true), size, 0), size); break;
      case 2: subscript = fmt::format("{} // 3", over(size, false).name); break;
      case 3:
        subscript = over(size - 1, false).name;
        subscript += " + " + over(2, false).name;
        break;
      case 4:
        subscript = over(size, false).name;
        // Until all indices are known, there is no telling how much work a reduction may be.
        subscript =
            fmt::format("({} + i64({})) % {}", subscript, term({target.scope, style_.type, is_last ? 1 : 0}), size);
        break;
      case 5: subscript = ranged(over((size + 1) / 2, true)); break;
      case 6: subscript = fmt::format("2 * {} + 1", over(size / 2, false).name); break;
      case 7: subscript = fmt::format("{} - {}", size - 1, over(size, false).name); break;
      case 8: subscript = size >= steps && dice_.one_in(2) ? "step" : std::to_string(dice_.below(size)); break;
      case 9:
        subscript = !target.scope.empty() && target.scope.back().size == size ? target.scope.back().name : "0";
        break;
      default: subscript = ranged(over(size, true));
    }
    target.subscripts.push_back(subscript);
  }

  Dice dice_;
  Style style_;
  int indices_ = 0;
  std::vector<Known> arrays_;
  std::vector<std::size_t> written_;  ///< The arrays that statements have written and that may be read, latest last.
  oracle::Arrays inputs_;
};

}  // namespace

RandomProgram random_program(unsigned seed) { return Generator(seed).program(); }

}  // namespace arrayjit::testing
