#include "compiler/division.hpp"
#include "compiler/plan/passes.hpp"
#include "compiler/reductions.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// A condition that holds just where `index % divisor == remainder`.
struct Residue {
  IndexId index;
  std::int64_t divisor;
  ExprId remainder;  ///< It has no bound index.
};

void find_conjuncts(const Program& program, ExprId condition, std::vector<ExprId>& conjuncts) {
  if (program[condition].op != Op::logical_and) return conjuncts.push_back(condition);
  for (const ExprId side : program[condition].operands) find_conjuncts(program, side, conjuncts);
}

std::optional<Residue> as_residue(Program& program, ExprId condition, const Indices& bound) {
  const std::vector<ExprId>& sides = program[condition].operands;
  if (program[condition].op != Op::equal || program[sides[0]].op != Op::modulo || !is_zero(program[sides[1]]))
    return {};
  const auto divisor = divisor_of(program, sides[0]);
  const Indices used = used_by(program, sides[0], bound);
  if (!divisor || used.size() != 1 || program.indices[used[0]].extent % *divisor != 0) return {};
  const language::Affine sum = affine_form(program, program[sides[0]].operands[0]);
  const std::int64_t step = step_along(program, sum, used[0]).value_or(0);
  if (std::abs(step) != 1) return {};
  language::Affine solved{{{program.index(used[0]), 1}}};
  solved.add(sum, -step);
  return Residue{used[0], *divisor,
                 program.apply(Op::modulo, {expression_of(program, solved), program.integer(*divisor)})};
}

class TermSkipper {
public:
  TermSkipper(Program& program, Statements& output) : program_(program), output_(output) {}

  ExprId operator()(ExprId id) {
    const Expr& sum = program_[id];
    if (!is_plain_sum(program_, id)) return id;
    const Expr& body = program_[sum.operands[0]];
    if (body.op != Op::multiply) return skip(id, sum.operands[0], std::nullopt);
    const ExprId by_first = skip(id, body.operands[0], body.operands[1]);
    return by_first != id ? by_first : skip(id, body.operands[1], body.operands[0]);
  }

private:
  /// For a sum of `masked`, times `factor` if there is one.
  ExprId skip(ExprId id, ExprId masked, std::optional<ExprId> factor) {
    const Expr& select = program_[masked];
    if (select.op != Op::select || !is_zero(program_[select.operands[2]])) return id;
    std::vector<ExprId> conjuncts;
    find_conjuncts(program_, select.operands[0], conjuncts);
    Indices unsolved = bound_indices(program_, id);
    std::vector<Residue> residues;
    ExprId term = select.operands[1];
    for (const ExprId conjunct : conjuncts) {
      const auto residue = as_residue(program_, conjunct, bound_indices(program_, id));
      if (residue && std::erase(unsolved, residue->index) > 0) {
        residues.push_back(*residue);
      } else {
        term = program_.apply(Op::select, {conjunct, term, select.operands[2]});
      }
    }
    // Searching the factor for infinities must cost little beside the products that it saves.
    const bool is_searched = factor && is_float(select.type);
    double searched = is_searched ? iterations(program_, program_.free_indices(*factor)) : 0;
    for (const Residue& residue : residues) searched *= static_cast<double>(residue.divisor * residue.divisor);
    if (residues.empty() || searched > iterations(program_, program_.free_indices(program_[id].operands[0]))) return id;

    const ExprId total = stepped(id, factor ? program_.apply(Op::multiply, {term, *factor}) : term, residues);
    return is_searched ? program_.apply(Op::add, {total, zero_times_skipped(id, *factor, residues)}) : total;
  }

  ExprId stepped(ExprId id, ExprId term, const std::vector<Residue>& residues) {
    std::vector<Binding> bindings = program_.bindings(id);
    for (const auto& [index, divisor, remainder] : residues) {
      const language::Index all = program_.indices[index];
      const IndexId step = program_.indices.add({all.name + ".high", all.extent / divisor});
      *std::ranges::find(bindings, index, &Binding::index) = {step, program_.integer(all.extent / divisor)};
      term = substitute(program_, term,
                        {{index, expression_of(program_, {{{program_.index(step), divisor}, {remainder, 1}}})}});
    }
    term = rewrite(program_, term, [&](ExprId part) { return without_division(program_, part); });
    return with_terms(program_, id, bindings, term);
  }

  /// Zero, or NaN if `factor` is not finite at some term that is skipped. It is stored for each set of remainders.
  ExprId zero_times_skipped(ExprId id, ExprId factor, const std::vector<Residue>& residues) {
    const ExprId zero = program_.integer(0, program_[factor].type);
    ExprId is_kept = program_.integer(1, DType::boolean);
    std::map<IndexId, ExprId> remainders;
    for (const auto& [index, divisor, remainder] : residues) {
      const IndexId any = program_.indices.add({program_.indices[index].name + ".low", divisor});
      const ExprId own = program_.apply(Op::modulo, {program_.index(index), program_.integer(divisor)});
      is_kept = program_.apply(Op::logical_and, {is_kept, program_.apply(Op::equal, {own, program_.index(any)})});
      remainders[any] = remainder;
    }
    const ExprId term = program_.apply(Op::select, {is_kept, zero, program_.apply(Op::multiply, {zero, factor})});
    const ExprId total = program_.reduce(Reducer::sum, program_.bindings(id), term);
    output_.push_back(define_intermediate(program_, "skipped", program_.free_indices(total), total));
    return substitute(program_, place_of(program_, output_.back()), remainders);
  }

  Program& program_;
  Statements& output_;
};

}  // namespace

void skip_indivisible_terms(Program& program, Statements& statements) {
  Statements output;
  for (Statement& statement : statements) {
    rewrite(program, statement, TermSkipper(program, output));
    output.push_back(std::move(statement));
  }
  statements = std::move(output);
}

}  // namespace arrayjit::compiler
