// The arrays, loads and terms of random programs.

#include "arrays.hpp"
#include "compiler/generator_parts.hpp"

namespace arrayjit::testing::grammar {

// ---- Arrays and indices

DType Generator::storage_type(DType usual) {
  return style_.mixes_types && dice_.one_in(3) ? dice_.one_of(every_dtype) : usual;
}

std::size_t Generator::declare(std::string_view role, DType type, const Shape& shape) {
  arrays_.push_back({fmt::format("a{}", arrays_.size()), role, type, shape});
  return arrays_.size() - 1;
}

std::size_t Generator::declare(std::string_view role, const Array& data) {
  const std::size_t array = declare(role, data.dtype(), data.shape());
  inputs_.emplace(arrays_[array].name, data);
  return array;
}

Array Generator::data(DType usual, const Shape& shape) {
  const DType type = is_complex(usual) && !dice_.one_in(6) ? usual : storage_type(part_type(usual));
  Array array = dice_.array(type, shape, style_.has_wild_inputs && dice_.one_in(3) ? Flavour::wild : style_.flavour);
  if (style_.has_specials && !dice_.one_in(3)) dice_.sprinkle(array);
  return array;
}

/// An element of a new vector of subscripts, which are up to `margin` outside an axis of `size`.
std::string Generator::gathered(const Index& index, std::int64_t size, std::int64_t margin) {
  DType type = dice_.one_of({DType::i32, DType::i32, DType::i64, DType::u32, DType::u64});
  if (size < 100 && dice_.one_in(3)) type = dice_.one_of({DType::i8, DType::u8, DType::i16, DType::u16});
  if (style_.gathers_out_of_range) margin = 1;
  const std::size_t ids = declare("in", dice_.array(type, {index.size}, -margin, size + margin));
  return fmt::format("{}[{}]", arrays_[ids].name, index.name);
}

Index Generator::new_index(std::int64_t size) { return {fmt::format("i{}", ++indices_), size}; }

/// Up to `count` more indices, as far as the work allows. Sizes that are not yet in use get a second chance.
Scope Generator::more_indices(Scope scope, std::int64_t count) {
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
void Generator::add_subscript(Element& element, std::int64_t size, Scope& unused, const Place& place) {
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
  const std::string form = expand(dice_.one_of(strays ? outside : inside), {place.scope, place.type, place.depth - 1});
  element.add(fmt::format(fmt::runtime(form), index.name, size), size);
}

/// An element of an array that is yet to be declared, and so can be made to fit windows and strides exactly.
Element Generator::new_element(Scope unused, const Place& place) {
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

std::string Generator::load(const Place& place) {
  Scope unused = place.scope;
  for (std::size_t i = unused.size(); i > 1 && dice_.one_in(3); --i) std::swap(unused[i - 1], unused[dice_.below(i)]);
  if (!written_.empty() && dice_.one_in(2))
    return load_from(dice_.one_in(2) ? written_.back() : dice_.one_of(written_), std::move(unused), place);
  const Element element = new_element(unused, place);
  return read(declare("in", data(place.type, element.shape)), element, place.type);
}

std::string Generator::load_from(std::size_t array, Scope unused, const Place& place) {
  Element element;
  for (const std::int64_t size : Shape(arrays_[array].shape)) add_subscript(element, size, unused, place);
  return read(array, element, place.type);
}

std::string Generator::read(std::size_t array, const Element& element, DType type) {
  arrays_[array].is_read = true;
  std::string text = arrays_[array].name + bracketed(element.subscripts);
  if (element.strays) text = guarded(text, element);
  if (is_complex(arrays_[array].type) && !is_complex(type))
    return fmt::format("{}({}({}))", name_of(type), dice_.one_in(2) ? "real" : "imag", text);
  return arrays_[array].type != type ? fmt::format("{}({})", name_of(type), text) : text;
}

std::string Generator::guarded(const std::string& text, const Element& element) {
  const std::int64_t other = dice_.below(2);
  if (!dice_.one_in(4)) return fmt::format("pad({}, {})", text, other);
  std::vector<std::string> tests;
  tests.reserve(element.shape.size());
  for (std::size_t axis = 0; axis < element.shape.size(); ++axis)
    tests.push_back(fmt::format("{0} >= 0 and {0} < {1}", element.subscripts[axis], element.shape[axis]));
  return fmt::format("where({}, {}, {})", fmt::join(tests, " and "), text, other);
}

// ---- Terms

std::string Generator::expand(std::string_view form, const Place& place) {
  std::string text;
  for (std::size_t at = 0; at < form.size(); ++at)
    text += form[at] == '$' ? part(form[++at], place) : std::string{form[at]};
  return text;
}

std::string Generator::part(char kind, const Place& place) {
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
    case 'z': return term({place.scope, complex_type(place.type), inside.depth});
    case 'r': return term({place.scope, part_type(place.type), inside.depth});
    case 'y': return stored_term(dice_.one_of(every_dtype), inside);
    default: return std::string(name_of(place.type));
  }
}

/// Mostly a scalar or a vector of its own, as a sequence's length would be, and otherwise any small integer.
std::string Generator::length(Place place) {
  const std::int64_t size = place.scope.empty() ? steps : place.scope.back().size;
  if (!place.scope.empty()) place.scope.pop_back();
  if (dice_.one_in(3)) return fmt::format("i8({})", term({place.scope, part_type(place.type), place.depth}));
  if (!place.scope.empty() && dice_.one_in(2)) {
    const Index row = dice_.one_of(place.scope);
    return fmt::format("i32({})", gathered(row, size + 1, 2));
  }
  const DType type = dice_.one_of({DType::i32, DType::i32, DType::i64, DType::i16, DType::u8});
  const std::size_t scalar = declare("in", dice_.array(type, {}, -1, size + 2));
  return arrays_[scalar].name;
}

std::string Generator::constant(DType type) {
  const bool is_extreme = style_.has_specials && dice_.one_in(4);
  return fmt::format("{}({})", name_of(type), dice_.one_of(is_extreme ? extreme_constants : usual_constants));
}

/// A term of any type, narrow ones too.
std::string Generator::stored_term(DType type, const Place& place) {
  const DType computed = dice_.one_in(2) ? compute_type(type) : part_type(place.type);
  return fmt::format("{}({})", name_of(type), term({place.scope, computed, place.depth}));
}

std::string Generator::term(const Place& place) {
  if (place.depth <= 0 || dice_.one_in(8)) return load(place);
  if (is_complex(place.type)) return complex_term(place);
  if (style_.has_complex && is_float(place.type) && dice_.one_in(3)) return expand(dice_.one_of(part_forms), place);
  if (kind_ >= ProgramKind::functions && dice_.one_in(5)) return formula_call(place);
  if (dice_.below(5) < 2) return reduction(place);
  if (style_.mixes_types && dice_.one_in(5)) return expand("$T($y)", place);
  if (style_.has_math && is_float(place.type) && dice_.one_in(2)) return expand(dice_.one_of(math_forms), place);
  const Forms& dividing = is_float(place.type) ? float_forms : integer_forms;
  return expand(dice_.one_of(style_.divides && dice_.one_in(2) ? dividing : arithmetic_forms), place);
}

std::string Generator::complex_term(const Place& place) {
  const Scope bound = dice_.below(5) < 2 ? more_indices(place.scope, dice_.one_of({1, 1, 2})) : Scope{};
  if (bound.empty()) return expand(dice_.one_of(complex_forms), place);
  Place inside = place;
  std::vector<std::string> ranges;
  for (const Index& index : bound) {
    const bool is_plain = kind_ == ProgramKind::formulas || index.size == 0 || !dice_.one_in(3);
    ranges.push_back(is_plain ? ranged(index)
                              : fmt::format("min({}, {}) <= {}", part('i', inside), index.size, ranged(index)));
    inside.scope.push_back(index);
  }
  const std::string_view reducer = dice_.one_of<Forms>({"sum", "sum", "sum", "sum", "mean", "prod"});
  const char* body = reducer == "prod" ? "where($j % 16 == $i % 4, $x, 1)" : dice_.one_of(complex_body_forms);
  return fmt::format("{}{}({})", reducer, bracketed(ranges), expand(body, inside));
}

std::string Generator::reduction(const Place& place) {
  if (kind_ != ProgramKind::formulas && dice_.one_in(2)) return new_reduction(place);
  const std::string_view reducer = dice_.one_of(reducers);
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
  return reduced(reducer, ranges, inside);
}

std::string Generator::reduced(std::string_view reducer, const std::vector<std::string>& ranges, const Place& inside) {
  std::string_view body = dice_.one_of(body_forms);
  // Otherwise these would hardly ever depend on their terms.
  if (reducer == "prod") body = "where($j % 16 == $i % 4, $x, 1)";
  if (reducer == "any") body = "$c and $j == $i";
  if (reducer == "all") body = "$c or $j != $i";
  return fmt::format("{}({}{}({}))", name_of(inside.type), reducer, bracketed(ranges), expand(body, inside));
}

}  // namespace arrayjit::testing::grammar
