#include "compiler/plan/slots.hpp"

#include <bit>
#include <limits>

namespace arrayjit::compiler {
namespace {

/// Clearing and reading this many slots takes about as long as looking up one update in a hash table.
constexpr double most_slots_per_update = 4;
/// So few slots cost less than the kernels that would avoid them.
constexpr double negligible_slots = 256;
/// In a table this sparse, most searches end at their first bucket.
constexpr std::uint64_t buckets_per_key = 3;
/// 2^64 over the golden ratio, which spreads evenly spaced keys evenly.
constexpr std::uint64_t hash_multiplier = 0x9e3779b97f4a7c15;

/// A number with a digit for each of some subscripts, the first of which is the most significant.
struct Digits {
  std::vector<ExprId> values;
  Shape radices;

  void add(ExprId value, std::int64_t radix) {
    values.push_back(value);
    radices.push_back(radix);
  }

  ExprId number(Program& program) const {
    ExprId sum = values.front();
    for (std::size_t at = 1; at < values.size(); ++at) {
      sum = program.apply(Op::add, {program.apply(Op::multiply, {sum, program.integer(radices[at])}), values[at]});
    }
    return sum;
  }

  /// The first digit takes all that the others leave, so different numbers never have the same digits.
  std::vector<ExprId> of(Program& program, ExprId number) const {
    std::vector<ExprId> digits(values.size());
    for (std::size_t at = values.size(); at-- > 1;) {
      digits[at] = program.apply(Op::modulo, {number, program.integer(radices[at])});
      number = program.apply(Op::floor_divide, {number, program.integer(radices[at])});
    }
    digits.front() = number;
    return digits;
  }
};

/// Updates in different *rows*, the indices that are bare subscripts, cannot meet. The subscripts that depend on other
/// indices make up the *key*, by which those in one row do.
class SlotAssigner {
public:
  SlotAssigner(Program& program, const Statement& statement)
      : program_(program), statement_(statement), array_(program.arrays[statement.target]) {
    for (const IndexId index : statement.indices) {
      (contains(statement.subscripts, program.index(index)) ? rows_ : others_).push_back(index);
    }
  }

  bool has_few_updates() const {
    double keys = 1;
    for (std::size_t axis = 0; axis < array_.shape.size(); ++axis) {
      keys *= is_keyed(axis) ? static_cast<double>(array_.shape[axis]) : 1;
    }
    return keys > most_slots_per_update * iterations(program_, others_) &&
           keys * iterations(program_, rows_) > negligible_slots;
  }

  Slots for_every_element() const {
    Slots slots{.shape = {}, .updates = statement_.indices, .of_update = {}, .element = statement_.subscripts};
    for (std::size_t axis = 0; axis < array_.shape.size(); ++axis) {
      if (!is_keyed(axis)) {
        add_row(slots, axis, rows_);
        continue;
      }
      slots.indices.push_back(program_.indices.add({"i" + std::to_string(axis), array_.shape[axis]}));
      slots.element[axis] = program_.index(slots.indices.back());
      add_key(slots, array_.shape[axis], statement_.subscripts[axis], slots.element[axis]);
    }
    return slots;
  }

  Slots for_shared_elements(Statements& output) const {
    Digits key;
    for (std::size_t axis = 0; axis < array_.shape.size(); ++axis) {
      if (is_keyed(axis)) key.add(statement_.subscripts[axis], array_.shape[axis]);
    }
    // Rows that have the same keys share one search.
    Indices free_rows;
    for (const IndexId row : rows_) {
      if (program_.depends_on(key.number(program_), row)) {
        key.add(program_.index(row), program_.indices[row].extent);
      } else {
        free_rows.push_back(row);
      }
    }
    const Indices keyed = except(statement_.indices, free_rows);
    Digits place;
    for (const IndexId index : keyed) place.add(program_.index(index), program_.indices[index].extent);
    const ExprId position = place.number(program_);
    const auto count = static_cast<std::int64_t>(iterations(program_, keyed));

    const ArrayId keys = program_.arrays.add({array_.name + ".keys", Role::tmp, DType::i64, {count}});
    output.push_back({keys, keyed, {position}, key.number(program_)});
    const ExprId leader = program_.cast(program_.load(add_links(keys, output), {position}), DType::i64);
    const std::vector<ExprId> digits = key.of(program_, program_.load(keys, {position}));
    const ExprId leads = program_.apply(Op::equal, {leader, position});

    Slots slots{.shape = {}, .updates = statement_.indices, .of_update = {}, .element = element_if(leads, digits)};
    slots.lone_element = element_if(program_.apply(Op::less, {leader, program_.integer(0)}), digits);
    for (std::size_t axis = 0; axis < array_.shape.size(); ++axis) {
      if (is_keyed(axis) && slots.row_axes_from == 0) add_key(slots, count, leader, only_if(leads, position));
      add_row(slots, axis, free_rows);
    }
    slots.indices = statement_.indices;
    return slots;
  }

private:
  bool is_keyed(std::size_t axis) const { return depends_on_any(program_, statement_.subscripts[axis], others_); }

  static void add_key(Slots& slots, std::int64_t size, ExprId of_update, ExprId of_element) {
    slots.shape.push_back(size);
    slots.of_update.push_back(of_update);
    slots.of_element.push_back(of_element);
    slots.row_axes_from = std::ssize(slots.shape);
  }

  /// Gives the slots this axis of the target, if it is the first to have one of `rows`.
  void add_row(Slots& slots, std::size_t axis, const Indices& rows) const {
    const ExprId subscript = statement_.subscripts[axis];
    const auto row = as_index(program_, subscript);
    if (!row || !contains(rows, *row) || contains(slots.indices, *row)) return;
    slots.indices.push_back(*row);
    slots.shape.push_back(program_.indices[*row].extent);
    slots.of_update.push_back(subscript);
    slots.of_element.push_back(subscript);
  }

  /// Appends the statements that link equal keys, as `Op::match` describes, and gives their array.
  ArrayId add_links(ArrayId keys, Statements& output) const {
    const std::int64_t count = program_.arrays[keys].shape[0];
    const auto bits = static_cast<int>(std::bit_width(buckets_per_key * count));
    const DType type = count <= std::numeric_limits<std::int32_t>::max() ? DType::i32 : DType::i64;
    const ArrayId links =
        program_.arrays.add({array_.name + ".links", Role::tmp, type, {count + (std::int64_t{1} << bits)}});
    output.push_back(copy_of(program_, links));
    output.back().value = program_.integer(-1, type);

    const Statement each_key = copy_of(program_, keys);
    const auto word = [&](std::uint64_t n) { return program_.integer(static_cast<std::int64_t>(n), DType::u64); };
    const ExprId mixed =
        program_.apply(Op::multiply, {program_.cast(each_key.value, DType::u64), word(hash_multiplier)});
    const ExprId hash = program_.apply(Op::floor_divide, {mixed, word(std::uint64_t{1} << (64 - bits))});
    const ExprId bucket = program_.apply(Op::add, {program_.cast(hash, DType::i64), program_.integer(count)});
    const ExprId search = program_.apply(Op::match, {each_key.value, previous_of(program_, links, {bucket})});
    output.push_back({links, each_key.indices, {bucket}, search, true});
    return links;
  }

  /// The target's subscripts, with a key's digits for the keyed ones.
  std::vector<ExprId> element_if(ExprId condition, const std::vector<ExprId>& digits) const {
    std::vector<ExprId> subscripts = statement_.subscripts;
    std::size_t next = 0;
    for (std::size_t axis = 0; axis < subscripts.size(); ++axis) {
      if (!is_keyed(axis)) continue;
      subscripts[axis] = next == 0 ? only_if(condition, digits[next]) : digits[next];
      ++next;
    }
    return subscripts;
  }

  ExprId only_if(ExprId condition, ExprId subscript) const {
    return program_.apply(Op::select, {condition, subscript, program_.integer(-1)});
  }

  Program& program_;
  const Statement& statement_;
  language::ArrayDecl array_;
  Indices rows_;
  Indices others_;
};

}  // namespace

Slots assign_slots(Program& program, const Statement& statement, Statements& output) {
  const SlotAssigner assigner(program, statement);
  return assigner.has_few_updates() ? assigner.for_shared_elements(output) : assigner.for_every_element();
}

}  // namespace arrayjit::compiler
