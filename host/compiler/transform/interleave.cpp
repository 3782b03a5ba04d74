#include "compiler/transform/interleave.hpp"

namespace arrayjit::compiler {
namespace {

class Interleaver {
public:
  Interleaver(Program& program, IndexId part) : program_(program), part_(program.index(part)) {}

  /// The choice goes inside an update, which then still reads just the element that it writes.
  ExprId join(ExprId re, ExprId im) {
    if (const std::optional<ExprId> one = alike(re, im)) return *one;
    Expr update = program_[re];
    const Expr& other = program_[im];
    if (const auto one = other.op == Op::negate ? alike(re, other.operands[0]) : std::nullopt)
      return choose(*one, program_.apply(Op::negate, {*one}));
    const auto rounds = [&](const Expr& expr) {
      return expr.op == Op::cast && program_[expr.operands[0]].type == DType::f64;
    };
    const bool adds = (update.op == Op::add || update.op == Op::subtract) && update.op == other.op;
    const std::optional<ExprId> before = adds ? alike(update.operands[0], other.operands[0]) : std::nullopt;
    if (!before && !(rounds(update) && rounds(other))) return choose(re, im);
    update.operands.back() = join(update.operands.back(), other.operands.back());
    if (before) update.operands.front() = *before;
    return program_.add(std::move(update));
  }

private:
  ExprId choose(ExprId re, ExprId im) {
    return program_.apply(Op::select, {program_.apply(Op::less, {part_, program_.integer(1)}), re, im});
  }

  /// A formula with no choice in it, if the two differ only where one has the subscript 0 and the other 1.
  std::optional<ExprId> alike(ExprId re, ExprId im) {
    if (re == im) return re;
    if (re == program_.integer(0) && im == program_.integer(1)) return part_;
    Expr expr = program_[re];
    const Expr& other = program_[im];
    if (expr.op != other.op || expr.type != other.type || expr.payload != other.payload || binds_indices(expr.op))
      return std::nullopt;
    const auto [entry, is_new] = known_.try_emplace({re, im});
    if (!is_new) return entry->second;
    for (std::size_t i = 0; i < expr.operands.size(); ++i) {
      const std::optional<ExprId> operand = alike(expr.operands[i], other.operands[i]);
      if (!operand) return std::nullopt;
      expr.operands[i] = *operand;
    }
    return entry->second = program_.add(std::move(expr));
  }

  Program& program_;
  ExprId part_;
  std::map<std::pair<ExprId, ExprId>, std::optional<ExprId>> known_;
};

}  // namespace

Real by_part(Complex z, IndexId part) {
  Program& program = z.re.program();
  return {program, Interleaver(program, part).join(z.re.id(), z.im.id())};
}

}  // namespace arrayjit::compiler
