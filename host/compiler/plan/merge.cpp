#include "compiler/access.hpp"
#include "compiler/plan/inliner.hpp"
#include "compiler/plan/passes.hpp"
#include "compiler/reductions.hpp"

namespace arrayjit::compiler {
namespace {

/// An axis shorter than this fills neither a vector nor a register tile.
constexpr std::int64_t shortest_useful_axis = 8;
/// The uses that each element of an operand needs to repay copying it.
constexpr double least_reuse = 16;

/// Indices counted as one, the last fastest.
struct Merged {
  Indices parts = {};
  IndexId whole = {};
  ExprId position = {};  ///< `whole`, in terms of the parts.
};

class AxisMerger {
public:
  AxisMerger(Program& program, ExprId reduction)
      : program_(program),
        reduction_(reduction),
        bound_(bound_indices(program, reduction)),
        operands_(data_accesses(program, program[reduction].operands[0])) {
    // Indices play one part if the same operands have them, and all or none are bound.
    std::map<std::vector<bool>, std::size_t> by_role;
    for (const IndexId index : in_memory_order(program, joined(program.free_indices(reduction), bound_), operands_)) {
      std::vector<bool> role{contains(bound_, index)};
      for (const ExprId operand : operands_) role.push_back(program.depends_on(operand, index));
      const auto [entry, is_new] = by_role.try_emplace(role, axes_.size());
      if (is_new) axes_.emplace_back();
      axes_[entry->second].parts.push_back(index);
    }
  }

  bool pays() const {
    const Expr& expr = program_[reduction_];
    const ExprId body = expr.operands[0];
    const auto is_reused = [&](ExprId operand) {
      return iterations(program_, program_.free_indices(operand)) * least_reuse <=
             iterations(program_, program_.free_indices(body));
    };
    const auto is_too_fine = [&](const Merged& axis) {
      return program_.indices[longest_of(program_, axis.parts)].extent < shortest_useful_axis &&
             iterations(program_, axis.parts) >= least_reuse && !contains(bound_, axis.parts[0]);
    };
    return !expr.is_pinned && !gives_position(expr.reducer()) && !program_.contains_reduction(body) &&
           std::ranges::any_of(axes_, is_too_fine) && std::ranges::all_of(operands_, is_reused) &&
           has_constant_limits(program_, reduction_) && has_indices_only_in_operands(body);
  }

  /// Appends statements that copy the operands to arrays with merged axes and reduce those, and gives the result.
  ExprId merge(const std::string& name, Statements& output) {
    std::vector<Binding> bindings;
    for (Merged& axis : axes_) {
      const auto extent = static_cast<std::int64_t>(iterations(program_, axis.parts));
      axis.whole = program_.indices.add({program_.indices[axis.parts[0]].name + ".all", extent});
      language::Affine position;
      std::int64_t stride = extent;
      for (const IndexId part : axis.parts)
        position.terms[program_.index(part)] = stride /= program_.indices[part].extent;
      axis.position = expression_of(program_, position);
      if (contains(bound_, axis.parts[0])) bindings.push_back({axis.whole, program_.integer(extent)});
    }
    std::map<ExprId, ExprId> copies;
    for (const ExprId operand : operands_) {
      const auto [parts, wholes, positions] = axes_of(operand);
      const ExprId copy = new_intermediate(program_, program_.arrays[program_[operand].array()].name + ".merged",
                                           wholes, program_[operand].type);
      output.push_back({program_[copy].array(), parts, positions, operand});
      copies[operand] = copy;
    }
    const ExprId merged =
        with_terms(program_, reduction_, bindings, replace(program_, program_[reduction_].operands[0], copies));
    const auto [parts, wholes, positions] = axes_of(reduction_);
    output.push_back(define_intermediate(program_, name + ".merged", wholes, merged));
    return program_.load(output.back().target, positions);
  }

private:
  struct Axes {
    Indices parts;
    Indices wholes;
    std::vector<ExprId> positions;
  };

  Axes axes_of(ExprId id) const {
    Axes found;
    for (const Merged& axis : axes_) {
      if (!program_.depends_on(id, axis.parts[0])) continue;
      found.parts = joined(found.parts, axis.parts);
      found.wholes.push_back(axis.whole);
      found.positions.push_back(axis.position);
    }
    return found;
  }

  bool has_indices_only_in_operands(ExprId body) const {
    bool holds = true;
    visit(program_, body, [&](ExprId id) {
      holds = holds && program_[id].op != Op::index;
      return !is_access(program_[id]);
    });
    return holds;
  }

  Program& program_;
  ExprId reduction_;
  Indices bound_;
  std::vector<ExprId> operands_;
  std::vector<Merged> axes_;
};

}  // namespace

void merge_tiny_axes(Program& program, Statements& statements) {
  Statements output;
  for (Statement& statement : statements) {
    std::map<ExprId, ExprId> merged;
    for (const ExprId reduction : outer_reductions(program, statement.value)) {
      if (statement.collides || iterations(program, program.free_indices(reduction)) > oversize_of(program)) continue;
      AxisMerger merger(program, reduction);
      if (merger.pays()) merged[reduction] = merger.merge(std::string(program.arrays[statement.target].name), output);
    }
    replace(program, statement, std::move(merged));
    output.push_back(std::move(statement));
  }
  statements = std::move(output);
}

}  // namespace arrayjit::compiler
