#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <vector>

#include "compiler/dice.hpp"
#include "compiler/generator.hpp"
#include "compiler/grammar.hpp"
#include "core/types.hpp"

/// What the files of the generator share.
namespace arrayjit::testing::grammar {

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
        has_routines(dice.one_in(10)),
        has_complex(is_float(type) && dice.one_in(4)) {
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
  bool has_complex;
  std::array<std::int64_t, 3> sizes{};  ///< So few that axes often match.
};

/// Or the variable of a loop. Its values are from 0 to below `size`.
struct Index {
  std::string name;
  std::int64_t size;
  bool is_inferred = false;  ///< Its range is not written, so each axis that has it bare must have its size.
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

/// An element with bare subscripts, but for the one called `moved`, to which `shift` is added.
inline Element element_at(const Scope& axes, const std::string& moved = "", std::string_view shift = "") {
  Element element;
  for (const Index& index : axes) element.add(index.name + std::string(index.name == moved ? shift : ""), index.size);
  return element;
}

/// Whether `text` has `name` as a whole word, or a line of it starts so.
bool mentions(const std::string& text, const std::string& name, bool as_target);

std::string bracketed(const auto& parts) { return parts.empty() ? "" : fmt::format("[{}]", fmt::join(parts, ", ")); }

inline std::string braced(const std::string& lines) {
  std::string text = "{\n";
  for (const char c : lines) text += (text.back() == '\n' ? "  " : "") + std::string{c};
  return text + "}";
}

inline std::string ranged(const Index& index) { return fmt::format("{} < {}", index.name, index.size); }

inline Scope joined(Scope outer, const Scope& inner) {
  outer.insert(outer.end(), inner.begin(), inner.end());
  return outer;
}

inline std::int64_t points_in(const Scope& scope) {
  std::int64_t points = 1;
  for (const Index& index : scope) points *= std::max<std::int64_t>(index.size, 1);
  return points;
}

/// No expression here throws the dice twice, since compilers differ in the order that they evaluate arguments.
class Generator {
public:
  /// With `writes_out`, the statements that would be in a function stand in place of its call.
  Generator(unsigned seed, ProgramKind kind, bool writes_out);

  RandomProgram program();

private:
  struct Target {
    std::int64_t room;  ///< How many updates there may yet be for each element.
    std::vector<std::string> subscripts = {};
    Scope scope = {};
    Scope unranged = {};  ///< These take their ranges from vectors on the right side.
    bool collides = false;
  };

  // In generator_terms.cpp.
  DType storage_type(DType usual);
  std::size_t declare(std::string_view role, DType type, const Shape& shape);
  std::size_t declare(std::string_view role, const Array& data);
  Array data(DType usual, const Shape& shape);
  std::string gathered(const Index& index, std::int64_t size, std::int64_t margin);
  Index new_index(std::int64_t size);
  Scope more_indices(Scope scope, std::int64_t count);
  void add_subscript(Element& element, std::int64_t size, Scope& unused, const Place& place);
  Element new_element(Scope unused, const Place& place);
  std::string load(const Place& place);
  std::string guarded(const std::string& text, const Element& element);
  std::string expand(std::string_view form, const Place& place);
  std::string part(char kind, const Place& place);
  std::string length(Place place);
  std::string constant(DType type);
  std::string stored_term(DType type, const Place& place);
  std::string term(const Place& place);
  std::string reduction(const Place& place);
  std::string complex_term(const Place& place);
  std::string load_from(std::size_t array, Scope unused, const Place& place);
  std::string reduced(std::string_view reducer, const std::vector<std::string>& ranges, const Place& inside);
  std::string read(std::size_t array, const Element& element, DType type);

  // In generator.cpp.
  std::string declarations() const;
  std::string routine();
  Place top_of(const Scope& scope);
  Place top_for(DType target, const Scope& scope);
  std::string new_target(const Scope& scope, DType type);
  std::string definition();
  std::string normalization();
  std::string update();
  void add_target_subscript(Target& target, std::int64_t size, bool is_last);

  // In generator_ranges.cpp.
  std::string range(const Index& index, const Scope& outer, bool may_be_empty = true);
  std::string range_from_data(const Index& index, const Scope& outer);
  std::string vector_along(const Scope& axes, DType type);
  std::string new_reduction(const Place& place);
  std::string ranged_reduction(std::string_view reducer, const Index& index, const Place& place);
  std::string running_reduction(std::string_view reducer, const Index& along, const Place& place);
  std::string masked_reduction(const Index& index, const Place& place);
  std::string window(std::string_view reducer, const Place& place);
  std::string ranked(const Index& sorted, const Place& place);
  std::string ordering();
  std::string scan();
  std::string ranged_definition();
  std::string ranged_update();
  std::string assignment(const Known& target, const std::string& element, bool collides, const Place& place);

  // In generator_loops.cpp.
  std::string statement();
  std::string block();
  Index new_counter();
  std::string loop(const Index& counter, const std::string& range, const std::function<std::string()>& body);
  std::string while_loop(const std::function<std::string()>& body);
  std::string condition();
  std::string branch();
  std::size_t new_state(const Scope& axes, std::string& text);
  std::string stepped(const std::string& old, const Place& place);
  std::string recurrence();
  std::string carried_rows();
  std::string stencil();
  std::string table();
  std::string independent_rounds();
  std::string elimination();

  // In generator_functions.cpp.
  std::string formula_call(const Place& place);
  std::string as_call(const std::string& statements, std::size_t first_new);

  // In generator_gradients.cpp.
  Scope axes_of(std::size_t array);
  std::string overwritten(std::size_t array, std::string_view form);
  std::string loss(const std::string& name, const std::vector<std::size_t>& parts);
  std::vector<std::size_t> with_slopes(const std::string& statements, const std::string& name,
                                       std::vector<std::size_t> candidates);
  std::string gradients(const std::string& name, const std::vector<std::size_t>& arrays);
  std::string differentiated(std::string text);

  Dice dice_;
  Style style_;
  ProgramKind kind_;
  int indices_ = 0;
  Scope counters_;   ///< Of the loops that are open.
  int nesting_ = 0;  ///< How many blocks are.
  std::deque<Known> arrays_;
  std::vector<std::size_t> written_;  ///< The arrays that statements have written and that may be read, latest last.
  oracle::Arrays inputs_;
  oracle::Integers run_indices_;
  std::string functions_;  ///< Their definitions.
  bool writes_out_;
  int open_ranges_ = 0;  ///< Around the term in hand, that come from data and may have no axis to bound them.
};

}  // namespace arrayjit::testing::grammar
