// The ranges, running reductions and sorts of random programs.

#include "compiler/generator_parts.hpp"

namespace arrayjit::testing::grammar {
namespace {

/// Fills in a form of `range_forms` or the like.
std::string filled_in(std::string_view form, const Index& index, const Index& outer) {
  return fmt::format(fmt::runtime(form), index.name, index.size, outer.name);
}

Index any_outer(Dice& dice, const Scope& outer) { return outer.empty() ? Index{"step", steps} : dice.one_of(outer); }

}  // namespace

// ---- Ranges

/// Some of the values of `index`.
std::string Generator::range(const Index& index, const Scope& outer, bool may_be_empty) {
  const Index other = any_outer(dice_, outer);
  if (!may_be_empty) return filled_in(dice_.one_of(never_empty_forms), index, other);
  if (dice_.one_in(4)) return range_from_data(index, outer);
  return filled_in(dice_.one_of(other.size <= index.size && dice_.one_in(3) ? triangle_forms : range_forms), index,
                   other);
}

std::string Generator::range_from_data(const Index& index, const Scope& outer) {
  const std::int64_t margin = style_.gathers_out_of_range ? 1 : 0;
  const Index row = any_outer(dice_, outer);
  if (outer.empty() || row.is_inferred || dice_.one_in(4)) {
    const DType type = dice_.one_of({DType::i32, DType::i64, DType::u32});
    const std::string end = arrays_[declare("in", dice_.array(type, {}, index.size / 2, index.size + 1 + margin))].name;
    if (dice_.one_in(2)) return fmt::format("{} < {}", index.name, end);
    const std::size_t start = declare("in", dice_.array(DType::i32, {}, -margin, index.size / 2 + 2));
    return fmt::format("{} <= {} < {}", arrays_[start].name, index.name, end);
  }
  const DType type = dice_.one_of({DType::i32, DType::i32, DType::i64});
  const Array offsets = dice_.array(type, {row.size + 1}, -margin, index.size + 1 + margin);
  // Mostly the rows of a sparse matrix. Otherwise ranges overlap, or end before they start.
  const auto put_in_order = [&](auto* first) { std::sort(first, first + offsets.size()); };
  if (!dice_.one_in(3)) {
    type == DType::i32 ? put_in_order(static_cast<std::int32_t*>(offsets.writable_data()))
                       : put_in_order(static_cast<std::int64_t*>(offsets.writable_data()));
  }
  const std::string_view form = dice_.one_of<Forms>({"{0}[{1}] <= {2} < {0}[{1} + 1]", "{0}[{1}] <= {2} < {0}[{1} + 1]",
                                                     "{2} < {0}[{1} + 1]", "{0}[{1} + 1] < {2} < {3}"});
  return fmt::format(fmt::runtime(form), arrays_[declare("in", offsets)].name, row.name, index.name, index.size);
}

/// An element of a new input, with bare subscripts.
std::string Generator::vector_along(const Scope& axes, DType type) {
  Element element;
  for (const Index& index : axes) element.add(index.name, index.size);
  return read(declare("in", data(type, element.shape)), element, type);
}

// ---- Terms

std::string Generator::new_reduction(const Place& place) {
  const bool sorts =
      open_ranges_ == 0 && (kind_ == ProgramKind::sorts || (kind_ >= ProgramKind::mixed && dice_.one_in(4)));
  const std::string_view reducer = sorts ? dice_.one_of<Forms>({"sort", "sort", "argsort"}) : dice_.one_of(reducers);
  if (dice_.one_in(6)) return window(reducer, place);
  const Scope bound = more_indices(place.scope, 1);
  if (bound.empty() || bound[0].size == 0) return load(place);
  if (sorts) return ranked(bound[0], place);
  if (dice_.one_in(5)) return masked_reduction(bound[0], place);
  const auto along = std::ranges::find(place.scope, bound[0].size, &Index::size);
  if (along != place.scope.end() && dice_.one_in(2)) return running_reduction(reducer, *along, place);
  return ranged_reduction(reducer, bound[0], place);
}

std::string Generator::ranged_reduction(std::string_view reducer, const Index& index, const Place& place) {
  const bool gives_position = reducer.starts_with("arg");
  std::vector ranges{range(index, place.scope, !gives_position)};
  Place inside{joined(place.scope, {index}), place.type, place.depth};
  for (const Index& second : more_indices(inside.scope, !gives_position && dice_.one_in(4) ? 1 : 0)) {
    ranges.push_back(dice_.one_in(2) ? ranged(second) : range(second, inside.scope));
    inside.scope.push_back(second);
  }
  if (reducer != "sum" || !dice_.one_in(3)) {
    const bool is_open = std::ranges::any_of(
        ranges, [](const std::string& text) { return text.find("< a") != std::string::npos || text.starts_with('a'); });
    open_ranges_ += is_open ? 1 : 0;
    std::string whole = reduced(reducer, ranges, inside);
    open_ranges_ -= is_open ? 1 : 0;
    return whole;
  }
  // As in a sparse product.
  const std::string factor = vector_along({index}, place.type);
  return fmt::format("{}(sum{}({} * {}))", name_of(place.type), bracketed(ranges), factor,
                     inside.depth > 1 && dice_.one_in(3) ? term({inside.scope, inside.type, 1}) : load(inside));
}

/// Only its range uses `along`.
std::string Generator::running_reduction(std::string_view reducer, const Index& along, const Place& place) {
  const Index index = new_index(along.size);
  const char* form = running_forms[dice_.below(running_forms.size() - (reducer.starts_with("arg") ? 2 : 0))];
  Place inside = place;
  std::erase_if(inside.scope, [&](const Index& other) { return other.name == along.name; });
  inside.scope.push_back(index);
  return reduced(reducer, {filled_in(form, index, along)}, inside);
}

std::string Generator::masked_reduction(const Index& index, const Place& place) {
  const Place inside{joined(place.scope, {index}), place.type, place.depth};
  const std::string form = expand(dice_.one_of(range_masks), inside);
  const std::string mask = filled_in(form, index, any_outer(dice_, place.scope));
  const std::string_view whole =
      dice_.one_of<Forms>({"$T(sum[{}](where({}, $x, 0)))", "$T(sum[{}](where({}, $l * $l, 0)))",
                           "max[{}](where({}, $x, $T(-inf)))", "min[{}](where(not ({}), $T(inf), $x))"});
  return fmt::format(fmt::runtime(expand(whole, inside)), ranged(index), mask);
}

/// A few neighbours of an element, over a range that starts below zero.
std::string Generator::window(std::string_view reducer, const Place& place) {
  const Index centre = any_outer(dice_, place.scope);
  const std::int64_t reach = dice_.one_of({1, 1, 2, 4});
  const std::string name = new_index(0).name;
  const bool is_relative = dice_.one_in(2);
  Element element;
  element.strays = true;
  if (const Index row = any_outer(dice_, place.scope); row.name != centre.name) element.add(row.name, row.size);
  element.add(is_relative ? centre.name + " + " + name : name, centre.size);
  const std::string value = read(declare("in", data(place.type, element.shape)), element, place.type);
  const std::string rank = reducer.ends_with("sort") ? fmt::format("[{}]", dice_.below(2 * reach + 1)) : "";
  return fmt::format("{0}({1}[{2} - {3} <= {4} < {2} + {3} + 1]({5}){6})", name_of(place.type), reducer,
                     is_relative ? "0" : centre.name, reach, name, value, rank);
}

std::string Generator::ranked(const Index& sorted, const Place& place) {
  const Place inside{joined(place.scope, {sorted}), place.type, place.depth};
  const Index other = any_outer(dice_, place.scope);
  const std::string_view sort = dice_.one_of<Forms>({"sort", "sort", "argsort"});
  const std::string value = expand(dice_.one_of<Forms>({"$l", "$l", "-$l", "$x", "$l * $l"}), inside);
  std::string values = ranged(sorted);
  std::string rank = filled_in(
      dice_.one_of<Forms>({"0", "{1} // 2", "{1} // 2", "{1} - 1", "{2} % {1}", "min(step, {1} - 1)", "{1} * 9 // 10"}),
      sorted, other);
  if (dice_.one_in(6)) {
    rank = gathered(other, sorted.size, 0);
  } else if (dice_.one_in(5)) {
    values = range(sorted, place.scope, false);
    rank = "0";
  } else if (other.size <= sorted.size && dice_.one_in(4)) {
    values = filled_in("{0} < min({2} + 1, {1})", sorted, other);
    rank = other.name + " // 2";
  }
  return fmt::format("{}({}[{}]({})[{}])", name_of(place.type), sort, values, value, rank);
}

// ---- Statements

/// All the ranks of each row, or the first few, or the last few. Often the values and then their positions.
std::string Generator::ordering() {
  Scope axes = more_indices(counters_, 1 + dice_.below(2));
  if (axes.empty()) return definition();
  const Place inside = top_of(joined(counters_, axes));
  const Index sorted = axes.back();
  const std::string value = expand(dice_.one_of<Forms>({"$l", "$l", "-$l", "$x", "$y"}), inside);
  axes.back() = new_index(dice_.one_in(2) ? sorted.size : std::min<std::int64_t>(sorted.size, 1 + dice_.below(12)));
  const std::string rank = filled_in(dice_.one_in(4) ? "{1} - 1 - {2}" : "{2}", sorted, axes.back());
  if (axes.size() == 2 && axes[0].size * sorted.size * sorted.size <= style_.work && dice_.one_in(2))
    std::swap(axes[0], axes[1]);
  std::string text;
  const std::int64_t which = dice_.below(3);
  if (which != 0)
    text += fmt::format("{} = sort[{}]({})[{}]\n", new_target(axes, inside.type), ranged(sorted), value, rank);
  if (which != 1)
    text += fmt::format("{} = argsort[{}]({})[{}]\n", new_target(axes, DType::i64), ranged(sorted), value, rank);
  return text;
}

/// A running reduction along any axis. The interpreter takes quadratic time over it.
std::string Generator::scan() {
  Index along = new_index(dice_.one_of(awkward_sizes));
  while (points_in(counters_) * along.size * along.size > 8 * style_.work && along.size > 1) along.size /= 2;
  Scope axes = more_indices(joined(counters_, {along, {"", along.size / 8}}), dice_.below(3));
  axes.insert(axes.begin() + dice_.below(axes.size() + 1), along);
  Place place = top_of(joined(counters_, axes));
  place.depth = 1;
  std::string value = running_reduction(dice_.one_of(reducers), along, place);
  if (dice_.one_in(4)) value = fmt::format("{} - {}", value, load(place));
  return fmt::format("{} = {}\n", new_target(axes, place.type), value);
}

/// Assigns part of an array that starts as zeros, and then reads it.
std::string Generator::ranged_definition() {
  Place place = top_of(counters_);
  Element element;
  const Scope axes = more_indices(counters_, 1 + dice_.below(3));
  for (const Index& index : axes) {
    element.add(dice_.one_in(3) ? ranged(index) : range(index, place.scope), index.size);
    place.scope.push_back(index);
  }
  const std::string value = term(place);
  const DType type = storage_type(place.type);
  const std::size_t part = declare(dice_.one_in(3) ? "out" : "tmp", type, element.shape);
  const std::string first = load_from(part, axes, place);
  const std::string whole = stepped(first, place);
  return fmt::format("{}{} = {}\n{} = {}\n", arrays_[part].name, bracketed(element.subscripts), value,
                     new_target(axes, place.type), whole);
}

/// Writes part of an array again: over ranges, at the variables of loops, or by a scatter.
std::string Generator::ranged_update() {
  std::string text;
  if (written_.empty() || dice_.one_in(4)) {
    Scope axes = more_indices(counters_, dice_.below(3));
    if (!counters_.empty() && dice_.one_in(2))
      axes.insert(axes.begin() + dice_.below(axes.size() + 1), counters_.back());
    written_.push_back(new_state(axes, text));
  }
  const Known target = arrays_[dice_.one_in(2) ? written_.back() : dice_.one_of(written_)];
  Place place = top_for(target.type, counters_);
  std::vector<std::string> subscripts;
  bool collides = false;
  for (const std::int64_t size : target.shape) {
    const auto counter = std::ranges::find(counters_, size, &Index::size);
    if (size > 0 && counter != counters_.end() && !dice_.one_in(4)) {
      subscripts.push_back(counter->name);
    } else if (size > 0 && (points_in(place.scope) * size > style_.work || dice_.one_in(10))) {
      const Index outer = any_outer(dice_, counters_);
      subscripts.push_back(dice_.one_in(2) ? gathered(outer, size, 0) : fmt::format("{} % {}", outer.name, size));
    } else {
      const Index index = new_index(size);
      const bool scatters = size > 0 && dice_.one_in(8);
      collides = collides || scatters;
      subscripts.push_back(scatters          ? gathered(index, size, 0)
                           : dice_.one_in(3) ? ranged(index)
                                             : range(index, place.scope));
      place.scope.push_back({index.name, size, scatters});
    }
  }
  return text + assignment(target, target.name + bracketed(subscripts), collides, place);
}

std::string Generator::assignment(const Known& target, const std::string& element, bool collides, const Place& place) {
  if (is_complex(target.type)) {
    const char* op = collides || dice_.one_in(2) ? dice_.one_of(complex_updates) : "=";
    return fmt::format("{} {} {}\n", element, op, term(place));
  }
  if (is_float(target.type) && dice_.one_in(collides ? 3 : 8)) {
    const char* divisor = dice_.one_of<Forms>({"where($c, $T(2), $T(0.5) + $T(-1.5))", "abs($l) + 1", "$x"});
    return fmt::format("{} /= {}\n", element, expand(divisor, place));
  }
  const std::string_view op =
      collides || dice_.one_in(2) ? dice_.one_of<Forms>({"+=", "+=", "+=", "-=", "max=", "min="}) : "=";
  // A wider value would make the order of colliding updates matter.
  const std::string_view cast = op != "=" && !is_float(target.type) ? name_of(target.type) : "";
  return fmt::format("{} {} {}({})\n", element, op, cast, term(place));
}

}  // namespace arrayjit::testing::grammar
