#include "compiler/access.hpp"
#include "compiler/plan/passes.hpp"
#include "compiler/reductions.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// An operand that is read this often repays its copy. A packed one that is read as often is unpacked once instead, by
/// its schedule.
constexpr double reuse_to_copy = 4;

class FieldUnroller {
public:
  FieldUnroller(Program& program, const Target& target, Statements& output)
      : program_(program), target_(target), output_(output) {}

  ExprId operator()(ExprId id) {
    if (!is_plain_sum(program_, id) || program_[id].is_pinned) return id;
    const ExprId body = program_[id].operands[0];
    std::vector<Binding> bindings = program_.bindings(id);
    if (bindings.size() < 2 || program_.contains_reduction(body) || previous_in(program_, body)) return id;
    const IndexId field = bindings.back().index;
    bindings.pop_back();
    const IndexId element = bindings.back().index;
    if (program_.indices[field].extent >= target_.most_lanes()) return id;

    bool is_packed = false;
    std::vector<ExprId> strided;
    for (const ExprId load : loads_in(program_, body)) {
      const Indices others = except(program_.free_indices(body), joined(program_.free_indices(load), {field}));
      const bool is_reused = iterations(program_, others) >= reuse_to_copy;
      if (!program_.depends_on(load, field)) {
        is_packed =
            is_packed || (is_integer(program_[load].type) && !is_reused && step_of(program_, load, element) == 1);
      } else if (step_of(program_, load, element).value_or(0) > 1 && is_reused) {
        strided.push_back(load);
      }
    }
    if (!is_packed) return id;
    std::map<ExprId, ExprId> copies;
    for (const ExprId load : strided) copies[load] = copied(load, field, bound_indices(program_, id));
    const ExprId term = written_out(replace(program_, body, copies), field, program_[id].is_fused);
    return program_.reduce(Reducer::sum, bindings, term);
  }

private:
  ExprId copied(ExprId load, IndexId field, const Indices& bound) {
    Indices axes = except(program_.free_indices(load), bound);
    axes.push_back(field);
    for (const IndexId index : except(used_by(program_, load, bound), {field})) axes.push_back(index);
    output_.push_back(
        define_intermediate(program_, program_.arrays[program_[load].array()].name + ".fields", axes, load));
    return place_of(program_, output_.back());
  }

  ExprId written_out(ExprId body, IndexId field, bool is_fused) {
    const auto known = [&](ExprId id) {
      const language::Interval range = program_.range(id);
      const DType type = program_[id].type;
      return is_integer(type) && size_of(type) >= 4 && range.low == range.high ? program_.integer(range.low, type) : id;
    };
    const auto term = [&](std::int64_t i) {
      return rewrite(program_, substitute(program_, body, {{field, program_.integer(i)}}), known);
    };
    ExprId total = term(0);
    for (std::int64_t i = 1; i < program_.indices[field].extent; ++i) {
      const ExprId next = term(i);
      const Expr& product = program_[next];
      total = is_fused && product.op == Op::multiply
                  ? program_.apply(Op::fma, {product.operands[0], product.operands[1], total})
                  : program_.apply(Op::add, {total, next});
    }
    return total;
  }

  Program& program_;
  const Target& target_;
  Statements& output_;
};

}  // namespace

void unroll_fields(Program& program, Statements& statements, const Target& target) {
  Statements output;
  for (Statement& statement : statements) {
    rewrite(program, statement, FieldUnroller(program, target, output));
    output.push_back(std::move(statement));
  }
  statements = std::move(output);
}

}  // namespace arrayjit::compiler
