#include "language/check/ranges.hpp"

#include <algorithm>
#include <set>

#include "core/types.hpp"
#include "language/check/expressions.hpp"
#include "language/fail.hpp"

namespace arrayjit::language {
namespace {

/// Of the axes that an index runs along, only those of the first kind that it has give its range.
enum class Priority : std::uint8_t { plain, inside_pad, padded };

using ArrayAxis = std::pair<ArrayId, std::size_t>;

struct AxisUse {
  Axis axis;
  std::optional<ArrayAxis> of_array;  ///< Else it is the ranks of a sort.
  Priority priority;
  bool is_target;
  bool is_guarded;
};

struct IndexUses {
  bool is_used = false;  ///< It is not if it was in an argument that its function ignores.
  bool has_limit = false;
  std::vector<AxisUse> bare;
  std::set<ArrayAxis> shifted;  ///< Read at the index plus or minus a constant.
};

bool is_constant_term(const Term& term) {
  if (term.kind != Term::Kind::call && term.kind != Term::Kind::converted)
    return term.kind == Term::Kind::literal || term.kind == Term::Kind::size;
  return std::all_of(term.operands.begin(), term.operands.end(), is_constant_term);
}

/// The index in `i`, `i + 1`, `1 + i` or `i + K - 1`; else null.
const Term* shifted_index(const Term& term) {
  if (term.kind == Term::Kind::index) return &term;
  if (term.kind != Term::Kind::call || term.operands.size() != 2) return nullptr;
  if ((term.name == "+" || term.name == "-") && is_constant_term(term.operands[1]))
    return shifted_index(term.operands[0]);
  return term.name == "+" && is_constant_term(term.operands[0]) ? shifted_index(term.operands[1]) : nullptr;
}

class ExtentFinder {
public:
  ExtentFinder(const Assignment& assignment, Environment& environment)
      : assignment_(assignment),
        environment_(environment),
        program_(environment.program()),
        uses_(assignment.indices.size()) {
    for (const std::uint32_t slot : assignment.target_indices) uses_[slot].is_used = true;
    element(assignment.target, Priority::plain, Priority::plain);
    visit(assignment.value, Priority::plain);
  }

  std::optional<Axis> extent(std::size_t slot) const {
    const IndexUses& uses = uses_[slot];
    if (uses.has_limit || !uses.is_used) return shortest_axis(uses);
    const auto& [name, place] = assignment_.indices[slot];
    const std::vector<AxisUse> axes = deciding_axes(uses);
    if (axes.empty() && is_inside_subscript(slot)) {
      fail(*program_.source, place,
           "index {0} has no range, since no axis is indexed by {0} alone; a range can be written only on a whole "
           "subscript, as in {1}[{0} < N], so index the right side by {0} alone, or mask with where",
           name, assignment_.target.name);
    }
    if (axes.empty()) {
      fail(*program_.source, place,
           "index {0} has no range, since no axis is indexed by {0} alone; write '{0} < ...' or declare the array's "
           "shape",
           name);
    }
    for (const AxisUse& use : axes) {
      if (use.axis.size != axes[0].axis.size)
        fail(*program_.source, use.axis.place, "index {} is {}, but {}", name, description(axes[0]), description(use));
    }
    return axes[0].axis;
  }

private:
  static std::optional<Axis> shortest_axis(const IndexUses& uses) {
    std::optional<Axis> shortest;
    for (const AxisUse& use : uses.bare) {
      const bool is_needed = use.priority == Priority::plain && !use.is_guarded;
      if (is_needed && (!shortest || use.axis.size < shortest->size)) shortest = use.axis;
    }
    return shortest;
  }

  /// The rank of a sort runs along an axis as long as the sorted range, if that has a constant length.
  void ranked(const Term& term, Priority priority) {
    for (const Term& operand : term.operands) visit(operand, priority);
    const Term& sorted = term.operands[0].operands[0];
    const Term& rank = term.operands[1];
    if (rank.kind != Term::Kind::index || !std::ranges::all_of(sorted.operands, is_constant_term)) return;
    std::int64_t count = 0;
    if (sorted.operands.empty()) {
      count = extent(sorted.slot).value().size;
    } else {
      const auto [start, end] = Expressions(environment_).bounds(sorted);
      count = std::max<std::int64_t>((tight_range(program_, end) - tight_range(program_, start)).low, 0);
    }
    uses_[rank.slot].bare.push_back(
        {{count, "the ranks of " + term.name, rank.place}, {}, priority, false, guards_ > 0});
  }

  /// Whether the target has this index only as a part of subscripts.
  bool is_inside_subscript(std::size_t slot) const {
    const auto is_whole = [&](const Term& term) { return term.kind == Term::Kind::index && term.slot == slot; };
    const std::vector<std::uint32_t>& slots = assignment_.target_indices;
    const std::vector<Term>& subscripts = assignment_.target.operands;
    return std::find(slots.begin(), slots.end(), slot) != slots.end() &&
           std::none_of(subscripts.begin(), subscripts.end(), is_whole);
  }

  void visit(const Term& term, Priority priority) {
    if (term.kind == Term::Kind::element) return element(term, priority, priority);
    if (term.kind == Term::Kind::index) uses_[term.slot].is_used = true;
    if (term.kind == Term::Kind::index && !term.operands.empty()) uses_[term.slot].has_limit = true;
    if (term.kind == Term::Kind::call && term.name == "pad") {
      element(unconverted(term.operands[0]), Priority::padded, Priority::inside_pad);
      return visit(term.operands[1], Priority::inside_pad);
    }
    if (term.kind == Term::Kind::ranked) return ranked(term, priority);
    const bool is_lazy =
        term.kind == Term::Kind::call && (term.name == "where" || term.name == "and" || term.name == "or");
    const std::size_t outer_guards = guards_;
    for (const Term& operand : term.operands) {
      visit(operand, priority);
      if (is_lazy) ++guards_;
    }
    guards_ = outer_guards;
  }

  void element(const Term& element, Priority of_axes, Priority of_subscripts) {
    for (const Term& subscript : element.operands) visit(subscript, of_subscripts);
    const std::optional<ArrayId> id = environment_.find_array(element.name);
    if (!id) return;
    const ArrayDecl& array = program_.arrays[*id];
    if (array.shape.size() != element.operands.size()) {
      fail(*program_.source, element.place, "{} is {}, so it takes {}, not {}", array.name,
           describe(array.type, array.shape), counted(array.shape.size(), "subscript", "subscripts"),
           element.operands.size());
    }
    const bool is_target = &element == &assignment_.target;
    for (std::size_t axis = 0; axis < element.operands.size(); ++axis) {
      const Term& subscript = element.operands[axis];
      const Term* index = shifted_index(subscript);
      if (index == &subscript) {
        const Axis used{array.shape[axis], fmt::format("axis {} of {}", axis, array.name), subscript.place};
        uses_[index->slot].bare.push_back({used, ArrayAxis{*id, axis}, of_axes, is_target, guards_ > 0});
      } else if (index != nullptr && !is_target) {
        uses_[index->slot].shifted.emplace(*id, axis);
      }
    }
  }

  static std::vector<AxisUse> deciding_axes(const IndexUses& uses) {
    std::vector<AxisUse> axes = uses.bare;
    if (std::any_of(axes.begin(), axes.end(), [](const AxisUse& use) { return use.is_target; })) {
      std::erase_if(axes, [&](const AxisUse& use) {
        return !use.is_target && use.of_array && uses.shifted.contains(*use.of_array);
      });
    }
    Priority best = Priority::padded;
    for (const AxisUse& use : axes) best = std::min(best, use.priority);
    std::erase_if(axes, [&](const AxisUse& use) { return use.priority != best; });
    return axes;
  }

  static std::string description(const AxisUse& use) { return fmt::format("{} on {}", use.axis.size, use.axis.name); }

  const Assignment& assignment_;
  Environment& environment_;
  const Program& program_;
  std::vector<IndexUses> uses_;
  std::size_t guards_ = 0;  ///< Not zero in an operand that may not be needed.
};

}  // namespace

std::vector<std::optional<Axis>> infer_extents(const Assignment& assignment, Environment& environment) {
  const ExtentFinder finder(assignment, environment);
  std::vector<std::optional<Axis>> extents(assignment.indices.size());
  for (std::size_t slot = 0; slot < extents.size(); ++slot) extents[slot] = finder.extent(slot);
  return extents;
}

}  // namespace arrayjit::language
