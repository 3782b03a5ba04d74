#include "compiler/plan/passes.hpp"
#include "compiler/running.hpp"

namespace arrayjit::compiler {
namespace {

class NeedFinder {
public:
  NeedFinder(Program& program, const std::vector<Group>& groups, const SoleUses& later) : program_(program) {
    for (std::size_t at = 0; at < groups.size(); ++at) {
      for (const Statement& statement : groups[at].statements) {
        for (const ExprId place : places_of(groups[at], statement)) {
          const auto [writer, is_first] = writers_.try_emplace(program[place].array());
          const bool has_known_readers =
              program.arrays[writer->first].role == Role::tmp || later.contains(writer->first);
          const bool is_definition = is_first && !groups[at].ordering && has_known_readers &&
                                     covers_target(program, statement) && has_bare_indices(program, statement);
          writer->second = {at, is_definition ? std::optional(place) : std::nullopt, statement.indices};
        }
      }
    }
    for (const auto& [array, use] : later) read(use, {});
  }

  /// What the statements that have been `read` need of one, which must come before them all.
  Margins needed_of(const Group& group, const Statement& statement) {
    const std::vector<ExprId> places = places_of(group, statement);
    const Writer& first = writers_.at(program_[places[0]].array());
    Margins common = first.place ? first.needed.value_or(Margins{}) : Margins{};
    for (const ExprId place : places) {
      const auto& other = writers_.at(program_[place].array()).needed;
      std::erase_if(common, [&](ExprId margin) { return !other || !other->contains(margin); });
    }
    // A scan needs all of its terms up to the last result that is needed.
    if (const auto found = scan_in(program_, statement.value)) {
      const Scan scan = as_scan(program_, *found);
      std::erase_if(common, [&](ExprId margin) {
        const auto step = step_along(program_, affine_form(program_, margin), scan.index);
        return !step || (scan.is_reversed ? *step < 0 : *step > 0);
      });
    }
    return common;
  }

  void read(const Statement& statement, const Margins& needed) {
    for (const ExprId subscript : statement.subscripts) read(subscript, needed);
    read(statement.value, needed);
  }

private:
  struct Writer {
    std::size_t group = 0;        ///< The last to write the array.
    std::optional<ExprId> place;  ///< If one statement writes each element, and might leave some out.
    Indices indices;
    std::optional<Margins> needed = {};
  };

  std::vector<ExprId> places_of(const Group& group, const Statement& statement) {
    return group.blocks ? group.blocks->partials : std::vector{place_of(program_, statement)};
  }

  void read(ExprId root, const Margins& needed) {
    for (const auto& [id, margins] : margins_around(program_, root, needed)) {
      const auto found = program_[id].op == Op::load ? writers_.find(program_[id].array()) : writers_.end();
      if (found == writers_.end() || !found->second.place) continue;
      Writer& writer = found->second;
      const Margins here = as_seen_by(writer, id, margins);
      if (!writer.needed) writer.needed = here;
      std::erase_if(*writer.needed, [&](ExprId margin) { return !here.contains(margin); });
    }
  }

  /// The margins around a load, in terms of the indices of the statement that writes what it reads.
  Margins as_seen_by(const Writer& writer, ExprId load, Margins margins) {
    std::map<IndexId, ExprId> values;
    const auto is_known = [&](IndexId index) { return values.contains(index); };
    for (const bool is_bare : {true, false}) {
      for (std::size_t axis = 0; axis < program_[load].operands.size(); ++axis) {
        const ExprId subscript = program_[load].operands[axis];
        const auto own = as_index(program_, program_[*writer.place].operands[axis]);
        Indices unknown = program_.free_indices(subscript);
        std::erase_if(unknown, is_known);
        language::Affine rest = affine_form(program_, subscript);
        if (!own || !contains(writer.indices, *own) || is_bare != as_index(program_, subscript).has_value() ||
            unknown.size() != 1 || step_along(program_, rest, unknown[0]) != 1 ||
            program_.contains_reduction(subscript)) {
          continue;
        }
        const ExprId index = program_.index(unknown[0]);
        rest.terms.erase(index);
        const ExprId shift = substitute(program_, expression_of(program_, rest), values);
        values[unknown[0]] =
            is_bare ? program_.index(*own) : program_.apply(Op::subtract, {program_.index(*own), shift});
        // Its whole range is then a part of the axis.
        margins.insert({index, expression_of(program_, {{{index, -1}}, program_.indices[unknown[0]].extent - 1})});
      }
    }
    Margins seen;
    for (const ExprId margin : margins) {
      if (const auto loosest = with_others_at_best(margin, values))
        seen.merge(substitute(program_, Margins{margin}, *loosest));
    }
    std::erase_if(seen, [&](ExprId margin) { return !is_settled(margin, writer.group); });
    return worth_testing(program_, std::move(seen));
  }

  /// `values`, and for the other indices of a margin those that make it greatest.
  std::optional<std::map<IndexId, ExprId>> with_others_at_best(ExprId margin, std::map<IndexId, ExprId> values) {
    for (const IndexId index : program_.free_indices(margin)) {
      if (values.contains(index)) continue;
      const auto step = step_along(program_, affine_form(program_, margin), index);
      if (!step) return std::nullopt;
      values[index] = program_.integer(*step > 0 ? program_.indices[index].extent - 1 : 0);
    }
    return values;
  }

  /// Whether all that a margin reads has its final value before a group runs.
  bool is_settled(ExprId margin, std::size_t group) const {
    return std::ranges::all_of(loads_in(program_, margin), [&](ExprId load) {
      const auto writer = writers_.find(program_[load].array());
      return writer == writers_.end() || writer->second.group < group;
    });
  }

  Program& program_;
  std::map<ArrayId, Writer> writers_;
};

}  // namespace

void find_needed_elements(Program& program, std::vector<Group>& groups, const SoleUses& later) {
  NeedFinder finder(program, groups, later);
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    for (auto statement = group->statements.rbegin(); statement != group->statements.rend(); ++statement) {
      const Margins needed = finder.needed_of(*group, *statement);
      finder.read(*statement, needed);
      if (!needed.empty()) group->needed[statement->target] = needed;
    }
  }
}

}  // namespace arrayjit::compiler
