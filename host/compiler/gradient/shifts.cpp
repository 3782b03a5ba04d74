#include "compiler/gradient/shifts.hpp"

#include <cmath>
#include <ranges>

#include "compiler/transform/real.hpp"

namespace arrayjit::compiler {
namespace {

/// What becomes of a value when the `max` in question has some `d` added to each of its results.
struct Response {
  enum class Kind : std::uint8_t {
    none,
    shifted,  ///< It gains `degree * d[at]`.
    scaled,   ///< It is multiplied by `exp(degree * d[at])`.
    unknown,
  };

  Kind kind = Kind::none;
  double degree = 0;
  std::vector<ExprId> at = {};

  bool operator==(const Response&) const = default;
};

using Kind = Response::Kind;

/// For a sum of shifted values, or a product of scaled ones. `sign` is -1 for a difference or a quotient.
Response combined(Kind kind, Response a, Response b, double sign) {
  if (a.kind == Kind::none) a = {kind, 0, b.at};
  if (b.kind == Kind::none) b = {kind, 0, a.at};
  if (a.kind != kind || b.kind != kind || a.at != b.at) return {Kind::unknown};
  a.degree += sign * b.degree;
  return a.degree == 0 ? Response{} : a;
}

/// Follows one `max` through a run of statements.
class Trace {
public:
  Trace(Program& program, ExprId extreme) : program_(program), extreme_(extreme) {}

  bool cancels_in(std::span<const Node> run, const Arrays& live) {
    for (const Node& node : run) {
      const auto& statement = std::get<Statement>(node);
      known_.clear();
      Response response = of(statement.value);
      const ExprId place = place_of(program_, statement);
      const bool is_moved =
          of(place).kind != Kind::none || (statement.guard && of(*statement.guard).kind != Kind::none);
      const auto is_subscript = [&](ExprId position) { return contains(statement.subscripts, position); };
      if (!covers_target(program_, statement) || !has_bare_indices(program_, statement) ||
          !std::ranges::all_of(response.at, is_subscript))
        response = {is_moved || response.kind != Kind::none ? Kind::unknown : Kind::none};
      arrays_.insert_or_assign(statement.target, std::pair(statement.subscripts, std::move(response)));
    }
    return !moves_a_loss_ && std::ranges::none_of(arrays_, [&](const auto& entry) {
      return entry.second.second.kind != Kind::none && live.contains(entry.first);
    });
  }

private:
  Response of(ExprId id) {
    if (const auto found = known_.find(id); found != known_.end()) return found->second;
    Response response = compute(id);
    return known_[id] = std::move(response);
  }

  Response compute(ExprId id) {
    const Expr& expr = program_[id];
    std::vector<Response> x;
    x.reserve(expr.operands.size());
    for (const ExprId operand : expr.operands) x.push_back(of(operand));
    const auto are_still = [&](std::size_t first) {
      return std::ranges::all_of(std::span(x).subspan(first),
                                 [](const Response& one) { return one.kind == Kind::none; });
    };
    if (id == extreme_) {
      Response response{Kind::shifted, 1};
      for (const IndexId index : program_.free_indices(id)) response.at.push_back(program_.index(index));
      return response;
    }
    if (are_still(0)) return expr.op == Op::load ? of_element(expr) : Response{};
    if (expr.op == Op::gradient) moves_a_loss_ = moves_a_loss_ || x[0].kind != Kind::none;
    if (!is_float(expr.type)) return {Kind::unknown};

    const auto is_bound = [&](ExprId position) {
      return depends_on_any(program_, position, bound_indices(program_, id));
    };
    const auto operand = [&](std::size_t i) { return Real(program_, expr.operands[i]); };
    switch (expr.op) {
      case Op::cast: return x[0];
      case Op::negate: return x[0].kind == Kind::shifted ? combined(Kind::shifted, {}, x[0], -1) : x[0];
      case Op::exp:
        return x[0].kind == Kind::shifted ? Response{Kind::scaled, x[0].degree, x[0].at} : Response{Kind::unknown};
      case Op::log:
        return x[0].kind == Kind::scaled ? Response{Kind::shifted, x[0].degree, x[0].at} : Response{Kind::unknown};
      case Op::add:
      case Op::subtract:
        return x[0].kind == Kind::scaled && x[0] == x[1]
                   ? x[0]
                   : combined(Kind::shifted, x[0], x[1], expr.op == Op::add ? 1 : -1);
      case Op::multiply:
      case Op::divide:
        if (x[0].kind == Kind::shifted && operand(1).is_constant() && std::isnormal(operand(1).expr().real()))
          return combined(Kind::shifted, {}, x[0],
                          std::pow(operand(1).expr().real(), expr.op == Op::multiply ? 1 : -1));
        return combined(Kind::scaled, x[0], x[1], expr.op == Op::multiply ? 1 : -1);
      case Op::select:
        if (x[0].kind == Kind::none && (x[1] == x[2] || (x[1].kind == Kind::scaled && operand(2).is(0)))) return x[1];
        break;
      case Op::reduce:
        if (expr.reducer() == Reducer::sum && x[0].kind == Kind::scaled && are_still(1) &&
            std::ranges::none_of(x[0].at, is_bound))
          return x[0];
        break;
      default: break;
    }
    return {Kind::unknown};
  }

  Response of_element(const Expr& load) const {
    if (!arrays_.contains(load.array())) return {};
    auto [subscripts, response] = arrays_.at(load.array());
    for (ExprId& position : response.at)
      position = load.operands[std::ranges::find(subscripts, position) - subscripts.begin()];
    return response;
  }

  Program& program_;
  ExprId extreme_;
  std::map<ArrayId, std::pair<std::vector<ExprId>, Response>> arrays_;  ///< With the subscripts that wrote each.
  std::map<ExprId, Response> known_;                                    ///< In the statement in hand.
  bool moves_a_loss_ = false;
};

}  // namespace

void freeze_idle_shifts(Program& program, Block& block, Arrays live) {
  const std::vector<std::span<Node>> runs = runs_of(block);
  for (const std::span<Node> run : runs | std::views::reverse) {
    for_each_body(run[0],
                  [&](Block& body) { freeze_idle_shifts(program, body, live_after_body(program, run[0], live)); });
    for (std::size_t at = 0; at < run.size() && is_statement(run[0]); ++at) {
      auto& statement = std::get<Statement>(run[at]);
      std::map<ExprId, ExprId> frozen;
      visit(program, statement.value, [&](ExprId id) {
        const Expr& expr = program[id];
        if (expr.op == Op::reduce && expr.reducer() == Reducer::max && is_float(expr.type) &&
            Trace(program, id).cancels_in(run.subspan(at), live))
          frozen[id] = surrogate(program, id, program.real(0, expr.type));
        return program.contains_reduction(id);
      });
      replace(program, statement, std::move(frozen));
    }
    live = live_before(program, run, std::move(live));
  }
}

}  // namespace arrayjit::compiler
