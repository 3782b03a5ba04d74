#include "compiler/cpu/scatter.hpp"

#include "compiler/cpu/access.hpp"
#include "compiler/emit/match.hpp"

namespace arrayjit::compiler::cpu {
namespace {

using ir::Value;

/// Knuth's two-sum, which finds the rounding error exactly whichever operand is larger.
void emit_compensated_add(Evaluator& at, const std::vector<ExprId>& operands) {
  const Value before = at(operands[0]);
  const Value term = at(operands[1]);
  const Value errors = at(operands[2]);
  const Value sum = before + term;
  const Value added = sum - before;
  at.store(operands[0], sum);
  at.store(operands[2], errors + ((before - (sum - added)) + (term - added)));
}

void emit_point(Frame& frame, const Statement& statement, const Point& point) {
  Evaluator at(frame, point);
  const Expr& value = frame.program[statement.value];
  if (value.op == Op::match) {
    emit_match(frame, at, statement);
  } else if (value.op == Op::compensated_add) {
    emit_compensated_add(at, value.operands);
  } else {
    at.store(place_of(frame.program, statement), at(statement.value));
  }
}

}  // namespace

bool is_scatter(Program& program, const Statement& statement) {
  const auto chooses = [&](ExprId subscript) { return program[subscript].op == Op::select; };
  return statement.collides ||
         (std::ranges::any_of(statement.subscripts, chooses) && may_stray(program, place_of(program, statement)));
}

void emit_scatter(Frame& frame, Statement statement, const Box& box) {
  Program& program = frame.program;
  const ExprId place = place_of(program, statement);
  const auto axis = contiguous_index(frame, place, lengths_of(box, statement.indices));
  const int width = axis ? vector_width(frame, statement.value, *axis, box.at(*axis).most()) : 1;

  // A subscript that may stray is tested once for a whole row, in which it is then an index like any other.
  std::map<IndexId, ExprId> tested;
  std::map<ExprId, ExprId> indices;
  for (const std::size_t stray : straying_axes(program, place)) {
    const ExprId subscript = statement.subscripts[stray];
    if (axis && program.depends_on(subscript, *axis)) continue;
    const IndexId index = program.indices.add({"inside", program.arrays[statement.target].shape[stray]});
    tested[index] = subscript;
    indices[subscript] = program.index(index);
  }
  replace(program, statement, std::move(indices));

  const auto emit_row = [&](Point point) {
    Evaluator at(frame, point);
    Value is_inside = frame.builder.integer({DType::boolean}, 1);
    for (const auto& [index, subscript] : tested) {
      is_inside = is_inside & is_below(at(subscript), program.indices[index].extent);
      point = point.with(index, at(subscript));
    }
    frame.builder.branch(is_inside, [&] {
      if (!axis) return emit_point(frame, statement, point);
      for_each_strip(frame, box.at(*axis), width, [&](Value start, int length) {
        emit_point(frame, statement, point.with(Lanes{axis, width, length}, start));
      });
    });
  };
  frame.builder.phase([&] { for_each_point(frame, box, without(statement.indices, axis), {}, emit_row); });
}

}  // namespace arrayjit::compiler::cpu
