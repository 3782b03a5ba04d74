// The loops and branches of random programs. Beside loops over any statements, there are those in the patterns that
// schedules have special ways with.

#include "compiler/generator_parts.hpp"

namespace arrayjit::testing::grammar {
namespace {

/// Of nested loops together. Each round may be a launch.
constexpr std::int64_t most_rounds = 400;
constexpr int most_nesting = 3;

}  // namespace

std::string Generator::statement() {
  const bool has_loops = kind_ == ProgramKind::loops || kind_ >= ProgramKind::mixed;
  if (has_loops && nesting_ < most_nesting && dice_.below(4) < (nesting_ == 0 ? 3 : 1)) {
    switch (dice_.below(12)) {
      case 0: return recurrence();
      case 1: return carried_rows();
      case 2: return stencil();
      case 3: return table();
      case 4: return independent_rounds();
      case 5: return elimination();
      case 6:
      case 7: return branch();
      case 8: return while_loop([&] { return block(); });
      default: break;
    }
    const Index counter = new_counter();
    const std::string values = dice_.one_in(2) ? ranged(counter) : range(counter, counters_);
    return loop(counter, values + (dice_.one_in(4) ? " reversed" : ""), [&] { return block(); });
  }
  if (kind_ == ProgramKind::sorts) return dice_.one_in(2) ? ordering() : definition();
  if (kind_ >= ProgramKind::mixed && dice_.one_in(6)) return ordering();
  if (kind_ != ProgramKind::loops && dice_.one_in(4)) return scan();
  return dice_.one_in(4) ? definition() : dice_.one_in(5) ? ranged_definition() : ranged_update();
}

std::string Generator::block() {
  std::string text;
  for (int left = style_.is_large() ? 1 : dice_.one_of({1, 1, 2, 3}); left > 0; --left) text += statement();
  return text;
}

// ---- Loops and branches

Index Generator::new_counter() {
  const std::int64_t size = dice_.one_of(style_.sizes);
  const std::int64_t room = std::max<std::int64_t>(most_rounds / points_in(counters_), 1);
  return new_index(size <= room && !dice_.one_in(4) ? size : std::min(2 + dice_.below(5), room));
}

std::string Generator::loop(const Index& counter, const std::string& range, const std::function<std::string()>& body) {
  counters_.push_back(counter);
  ++nesting_;
  const std::string text = body();
  --nesting_;
  counters_.pop_back();
  return fmt::format("for {} {}\n", range, braced(text));
}

/// A scalar counts its rounds, and stops it if nothing else does. No gradient passes through that, but it does
/// through an `if` in a `for`.
std::string Generator::while_loop(const std::function<std::string()>& body) {
  if (kind_ == ProgramKind::gradients) {
    const Index counter = new_counter();
    return loop(counter, ranged(counter), [&] {
      const std::string goes_on = condition();
      return fmt::format("if {} {}\n", goes_on, braced(body()));
    });
  }
  const std::int64_t rounds = new_counter().size;
  const std::string count = arrays_[declare(dice_.one_in(2) ? "out" : "tmp", DType::i64, {})].name;
  counters_.push_back({count, rounds});
  ++nesting_;
  const std::string text = body();
  const std::string goes_on =
      dice_.one_in(4) ? "" : fmt::format(" and ({} < {} or {})", count, rounds / 2, condition());
  --nesting_;
  counters_.pop_back();
  return fmt::format("{0} = 0\nwhile {0} < {1}{2} {3}\n", count, rounds, goes_on, braced(text + count + " += 1\n"));
}

std::string Generator::condition() {
  // If rounding decided whether a check is reached, there would be no telling whether the program must fail.
  if (!style_.gathers_out_of_range && !dice_.one_in(3)) return expand("$c", {counters_, top_of({}).type, 1});
  return dice_.one_in(2)
             ? vector_along(counters_, DType::i32) + " >= 0"
             : expand(dice_.one_of<Forms>({"$i % 3 != 1", "$i > step", "$i < 2"}), {counters_, DType::i32, 0});
}

std::string Generator::branch() {
  ++nesting_;
  std::string text = "if " + condition();
  text += " " + braced(block());
  if (dice_.one_in(4)) {
    text += " else if " + condition();
    text += " " + braced(block());
  }
  if (dice_.one_in(2)) text += " else " + braced(block());
  --nesting_;
  return text + "\n";
}

// ---- Patterns

/// An array that has values: an inout, or one that a statement added to `text` assigns.
std::size_t Generator::new_state(const Scope& axes, std::string& text) {
  if (dice_.one_in(2)) return declare("inout", data(style_.type, element_at(axes).shape));
  Scope own;
  for (const Index& axis : axes) own.push_back(new_index(axis.size));
  const std::string value = dice_.one_in(4) ? constant(style_.type) : vector_along(own, style_.type);
  text += fmt::format("{} = {}\n", new_target(own, storage_type(style_.type)), value);
  const std::size_t state = written_.back();
  written_.pop_back();
  // A state that only its own loop read would show nothing.
  if (!dice_.one_in(4)) arrays_[state].role = "out";
  return state;
}

std::string Generator::stepped(const std::string& old, const Place& place) {
  const Place shallow{place.scope, place.type, std::min(place.depth, 2)};
  return fmt::format(fmt::runtime(expand(dice_.one_of(step_forms), shallow)), old);
}

/// Each round gives one row or column from those before it, or after it.
std::string Generator::recurrence() {
  const Index time = new_counter();
  Scope axes = more_indices(joined(counters_, {time}), dice_.below(3));
  const Place place{joined(joined(counters_, {time}), axes), style_.type, 2};
  axes.insert(axes.begin() + dice_.below(axes.size() + 1), time);
  std::string text;
  const std::size_t state = new_state(axes, text);
  const bool is_reversed = dice_.one_in(3);
  const std::int64_t lag = dice_.one_of({1, 1, 1, 2});
  const std::string values = fmt::format(fmt::runtime(is_reversed ? "{0} < {1} - {2} reversed" : "{2} <= {0} < {1}"),
                                         time.name, time.size, lag);
  text += loop(time, values, [&] {
    const auto earlier = [&](std::int64_t rounds) {
      return read(state, element_at(axes, time.name, fmt::format(" {} {}", is_reversed ? '+' : '-', rounds)),
                  place.type);
    };
    const std::string value =
        stepped(lag == 1 ? earlier(1) : fmt::format("max({}, {})", earlier(1), earlier(2)), place);
    return fmt::format("{}{} = {}\n", arrays_[state].name, bracketed(element_at(axes).subscripts), value);
  });
  written_.push_back(state);
  return text;
}

/// Rows keep a state from round to round, which may mix along its last axis, and which each round may record.
std::string Generator::carried_rows() {
  const Index time = new_counter();
  const Scope axes = more_indices(joined(counters_, {time}), 1 + dice_.below(2));
  const Place place{joined(joined(counters_, {time}), axes), style_.type, 2};
  std::string text;
  const std::size_t state = new_state(axes, text);
  if (dice_.one_in(4)) written_.push_back(state);
  text += loop(time, ranged(time) + (dice_.one_in(4) ? " reversed" : ""), [&] {
    const std::string own = read(state, element_at(axes), place.type);
    std::string old = own;
    std::string body;
    if (!axes.empty() && points_in(place.scope) * axes.back().size <= 4 * style_.work && dice_.one_in(3)) {
      Scope mixed = axes;
      mixed.back() = new_index(axes.back().size);
      old = fmt::format("{}(sum[{}]({} * {}) % 5)", name_of(place.type), mixed.back().name,
                        read(state, element_at(mixed), place.type),
                        vector_along({mixed.back(), axes.back()}, place.type));
    }
    if (dice_.one_in(2)) {
      const std::string gate = stepped(old, place);
      body = fmt::format("{} = {}\n", new_target(axes, place.type), gate);
      old = read(written_.back(), element_at(axes), place.type);
    }
    const std::string value = stepped(old, place);
    body += fmt::format("{}{} = {}\n", arrays_[state].name, bracketed(element_at(axes).subscripts), value);
    if (dice_.one_in(3)) return body;
    Scope recorded = axes;
    recorded.insert(recorded.begin() + dice_.below(axes.size() + 1), time);
    const Element element = element_at(recorded);
    const std::string history = arrays_[declare("out", place.type, element.shape)].name;
    return body + fmt::format("{}{} = {}\n", history, bracketed(element.subscripts), own);
  });
  written_.push_back(state);
  return text;
}

/// Each round replaces an array by a function of its neighbours, in place or by way of another.
std::string Generator::stencil() {
  const Index time = new_index(1 + dice_.below(5));
  const Scope axes = more_indices(joined(counters_, {time}), 1 + dice_.below(3));
  const Place place{joined(counters_, axes), style_.type, 1};
  const bool is_padded = dice_.one_in(3);
  std::string text;
  const std::size_t state = new_state(axes, text);
  const std::size_t other = dice_.one_in(3) ? new_state(axes, text) : state;
  const auto sweep = [&](std::size_t to, std::size_t from) {
    std::vector<std::string> ranges;
    std::string sum = read(from, element_at(axes), place.type);
    for (const Index& axis : axes) {
      const bool is_spanned = &axis == &axes.back() || !dice_.one_in(4);
      ranges.push_back(is_spanned && !is_padded ? fmt::format("1 <= {} < {} - 1", axis.name, axis.size) : ranged(axis));
      if (!is_spanned) continue;
      for (const char* shift : {" - 1", " + 1"}) {
        Element neighbour = element_at(axes, axis.name, shift);
        neighbour.strays = is_padded;
        sum += dice_.one_of<Forms>({" + ", " - "});
        sum += read(from, neighbour, place.type);
      }
    }
    const std::string_view op =
        dice_.one_of<Forms>({"=", "=", arrays_[to].type == DType::u64 || place.type == DType::u64 ? "=" : "+="});
    return fmt::format("{}{} {} {}\n", arrays_[to].name, bracketed(ranges), op, stepped("(" + sum + ")", place));
  };
  const std::string values = dice_.one_in(4) ? range(time, counters_) : ranged(time);
  text += loop(time, values, [&] {
    const std::string there = sweep(other, state);
    return other == state ? there : there + sweep(state, other);
  });
  written_.push_back(state);
  return text;
}

/// Nested loops fill a table one element at a time, as for an edit distance.
std::string Generator::table() {
  const Index row = new_counter();
  counters_.push_back(row);
  const Index column = new_counter();
  counters_.pop_back();
  const Scope axes{row, column};
  std::string text;
  const std::size_t state = new_state(axes, text);
  const std::string columns =
      fmt::format("1 <= {} < {}{}", column.name, column.size, dice_.one_in(4) ? " reversed" : "");
  text += loop(row, fmt::format("1 <= {} < {}", row.name, row.size), [&] {
    return loop(column, columns, [&] {
      // With only one of its neighbours, the rows or the columns are independent.
      const std::string above = read(state, element_at(axes, row.name, " - 1"), style_.type);
      const std::string left = read(state, element_at(axes, column.name, " - 1"), style_.type);
      const std::string old =
          fmt::format(fmt::runtime(dice_.one_of<Forms>({"min({0}, {1})", "{0}", "{1}"})), above, left);
      const std::string value = stepped(old, {counters_, style_.type, 2});
      return fmt::format("{}{} = {}\n", arrays_[state].name, bracketed(element_at(axes).subscripts), value);
    });
  });
  written_.push_back(state);
  return text;
}

/// Each round works out one element in a scalar, with a loop of its own. A few forget to reset the scalar.
std::string Generator::independent_rounds() {
  const Index item = new_counter();
  const std::size_t scalar = declare(dice_.one_in(4) ? "out" : "tmp", style_.type, {});
  const std::size_t result = declare("out", style_.type, {item.size});
  const std::string name = arrays_[scalar].name;
  const auto step = [&] {
    const std::string line = fmt::format("{} = {}\n", name, stepped(name, {counters_, style_.type, 2}));
    return dice_.one_in(4) ? fmt::format("if {} {}\n", condition(), braced(line)) : line;
  };
  std::string text = loop(item, ranged(item), [&] {
    std::string body = dice_.one_in(6) ? "" : fmt::format("{} = {}\n", name, load({counters_, style_.type, 1}));
    if (dice_.one_in(2)) {
      body += while_loop(step);
    } else {
      const Index inner = new_counter();
      body += loop(inner, dice_.one_in(2) ? ranged(inner) : range(inner, counters_), step);
    }
    return body + fmt::format("{}[{}] = {}\n", arrays_[result].name, item.name, name);
  });
  written_.push_back(result);
  return text;
}

/// Each round works on what is left of a matrix, or solves for one more element of a vector.
std::string Generator::elimination() {
  Index pivot = new_counter();
  while (points_in(counters_) * pivot.size * pivot.size * pivot.size > 3 * style_.work && pivot.size > 1)
    pivot.size /= 2;
  const std::string_view form =
      dice_.one_of<Forms>({"{a}[{k} < {i} < {n}, {k}] -= {a}[{k}, {k}]\n"
                           "{a}[{k} < {i} < {n}, {k} < {j} < {n}] -= {T}({a}[{i}, {k}] * {a}[{k}, {j}]) % 7\n",
                           "{a}[{i}, {j}] min= {a}[{i}, {k}] + abs({a}[{k}, {j}])\n",
                           "{a}[{k} <= {i} < {n}, {k}] -= {T}(sum[{j} < {k}]({a}[{i}, {j}] * {a}[{k}, {j}])) % 7\n",
                           "{a}[0, {k}] = {T}({a}[0, {k}] - sum[{k} < {j} < {n}]({a}[{k}, {j}] * {a}[0, {j}])) % 7\n"});
  std::string text;
  const std::size_t state = new_state({pivot, pivot}, text);
  const std::string row = new_index(0).name;
  const std::string column = new_index(0).name;
  text += loop(pivot, ranged(pivot) + (dice_.one_in(3) ? " reversed" : ""), [&] {
    return fmt::format(fmt::runtime(form), fmt::arg("a", arrays_[state].name), fmt::arg("k", pivot.name),
                       fmt::arg("i", row), fmt::arg("j", column), fmt::arg("n", pivot.size),
                       fmt::arg("T", name_of(arrays_[state].type)));
  });
  written_.push_back(state);
  return text;
}

}  // namespace arrayjit::testing::grammar
