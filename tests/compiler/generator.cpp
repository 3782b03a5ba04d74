#include "compiler/generator.hpp"

#include "compiler/generator_parts.hpp"

namespace arrayjit::testing::grammar {

Generator::Generator(unsigned seed, ProgramKind kind, bool writes_out)
    : dice_(seed), style_(dice_), kind_(kind), writes_out_(writes_out) {
  if (kind == ProgramKind::formulas) return;
  if (kind == ProgramKind::gradients) {
    // The interpreter keeps every operation, and bounds no gradient that has met an infinity.
    while (style_.is_large() || style_.has_wild_inputs || style_.type != DType::f64) style_ = Style(dice_);
    style_.has_specials = dice_.one_in(8);
    style_.mixes_types = dice_.one_in(6);
    style_.has_math = dice_.one_in(2);
    if (dice_.one_in(2)) style_.flavour = Flavour::noise;
    run_indices_ = {{"step", dice_.below(steps)}};
    return;
  }
  // Rounding builds up from round to round, until the interpreter can bound nothing.
  if (dice_.one_in(3)) style_.type = dice_.one_of({DType::i32, DType::i32, DType::i64});
  style_.gathers_out_of_range = dice_.one_in(12);
}

RandomProgram Generator::program() {
  std::string statements = routine();
  if (kind_ == ProgramKind::gradients) {
    statements = differentiated(statements);
    return {declarations() + statements, inputs_, run_indices_};
  }
  if (style_.has_routines) statements = fmt::format("routine a {{\n{}}}\nroutine b {{\n{}}}\n", statements, routine());
  return {declarations() + statements, inputs_, {{"step", dice_.below(steps)}}};
}

std::string Generator::declarations() const {
  std::string text = fmt::format("index step < {}\n", steps);
  for (const Known& array : arrays_)
    text += fmt::format("{} {}: {}\n", array.role, array.name, describe(array.type, array.shape));
  return text + functions_;
}

std::string Generator::routine() {
  std::string text;
  if (kind_ == ProgramKind::formulas || (kind_ == ProgramKind::gradients && dice_.one_in(3))) {
    text = definition();
    for (std::int64_t left = dice_.below(style_.is_large() ? 2 : 5); left > 0; --left)
      text += dice_.one_in(5) ? normalization() : dice_.one_in(2) ? update() : definition();
  } else {
    if (dice_.one_in(3)) text = definition();
    for (std::int64_t left = style_.is_large() ? 1 : dice_.one_of({1, 1, 2, 3}); left > 0; --left) {
      const std::size_t first_new = arrays_.size();
      const std::string statements = statement();
      const bool is_called = kind_ >= ProgramKind::functions && dice_.one_in(4) == (kind_ == ProgramKind::gradients);
      const std::string call = is_called ? as_call(statements, first_new) : statements;
      text += writes_out_ ? statements : call;
    }
    if (written_.empty() || dice_.one_in(4)) text += definition();
  }
  for (const std::size_t array : written_) {
    if (arrays_[array].role == "tmp" && !arrays_[array].is_read) arrays_[array].role = "out";
  }
  if (arrays_[written_.back()].role == "tmp") arrays_[written_.back()].role = "out";
  std::erase_if(written_, [&](std::size_t array) { return arrays_[array].role == "tmp"; });
  return text;
}

Place Generator::top_of(const Scope& scope) {
  const DType type = compute_type(storage_type(style_.type));
  return {scope, type, static_cast<int>(1 + dice_.below(style_.is_large() ? 2 : 3))};
}

Place Generator::top_for(DType target, const Scope& scope) {
  Place place = top_of(scope);
  if (!dice_.one_in(4)) place.type = compute_type(target);
  return place;
}

/// Declares an array with an axis for each index, and gives its element.
std::string Generator::new_target(const Scope& scope, DType type) {
  Element element;
  for (const Index& index : scope) element.add(ranged(index), index.size);
  written_.push_back(declare(dice_.one_in(5) ? "out" : "tmp", type, element.shape));
  return arrays_.back().name + bracketed(element.subscripts);
}

std::string Generator::definition() {
  const int rank =
      style_.is_large() ? dice_.one_of({0, 0, 1, 1, 2, 2, 2, 3}) : dice_.one_of({0, 1, 1, 2, 2, 2, 2, 3, 4});
  const Scope axes = more_indices(counters_, rank);
  Place place = top_of(joined(counters_, axes));
  if (style_.has_complex && !dice_.one_in(3)) {
    place.type = complex_type(style_.type);
    const std::string value = complex_term(place);
    return fmt::format("{} = {}\n", new_target(axes, dice_.one_in(6) ? DType::c64 : place.type), value);
  }
  const std::string value = style_.is_large() && !dice_.one_in(4) ? reduction(place) : term(place);
  return fmt::format("{} = {}\n", new_target(axes, storage_type(place.type)), value);
}

/// Statements that share rows, in the pattern of a masked softmax.
std::string Generator::normalization() {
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
std::string Generator::update() {
  if (dice_.one_in(3)) {
    const Shape shape = arrays_[written_.back()].shape;
    written_.push_back(declare("inout", data(style_.has_complex ? complex_type(style_.type) : style_.type, shape)));
  }
  const std::size_t array = dice_.one_in(2) ? written_.back() : dice_.one_of(written_);
  const Known target = arrays_[array];
  Target parts{.room = style_.work};
  for (const std::int64_t size : target.shape) parts.room /= std::max<std::int64_t>(size, 1);
  for (const std::int64_t& size : target.shape) add_target_subscript(parts, size, &size == &target.shape.back());

  const Place place = top_for(target.type, parts.scope);
  written_.push_back(array);
  std::string value = term(place);
  for (const Index& index : parts.unranged) {
    const std::size_t anchor = declare("in", data(place.type, {index.size}));
    value += fmt::format(" + {}({}[{}])", name_of(place.type), arrays_[anchor].name, index.name);
  }
  const Forms real_updates{"+=", "+=", "+=", "-=", "*=", "max=", "min="};
  std::string_view op =
      parts.collides || dice_.one_in(2) ? dice_.one_of(is_complex(target.type) ? complex_updates : real_updates) : "=";
  if (op != "=" && !is_inexact(target.type) && dice_.one_in(3)) op = dice_.one_of<Forms>({"&=", "|=", "^="});
  // A wider value would make the order of colliding updates matter.
  if (op != "=" && !is_inexact(target.type)) value = fmt::format("{}({})", name_of(target.type), value);
  return fmt::format("{}{} {} {}\n", target.name, bracketed(parts.subscripts), op, value);
}

void Generator::add_target_subscript(Target& target, std::int64_t size, bool is_last) {
  const auto over = [&](std::int64_t count, bool is_ranged) {
    target.scope.push_back(new_index(count));
    target.scope.back().is_inferred = true;  // Most get their ranges from a vector or a gather.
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

}  // namespace arrayjit::testing::grammar

namespace arrayjit::testing {

RandomProgram random_program(unsigned seed, ProgramKind kind) {
  return grammar::Generator(seed, kind, false).program();
}

std::string written_out(unsigned seed) { return grammar::Generator(seed, ProgramKind::functions, true).program().text; }

}  // namespace arrayjit::testing
