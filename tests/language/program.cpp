#include <cmath>

#include "core/types.hpp"
#include "example.hpp"

namespace arrayjit::example {

namespace {

using language::ExprId;
using language::Op;
using language::Program;

/// An expression as nested calls, with each cast named for its type.
std::string spelt(const Program& program, ExprId id) {
  const language::Expr& expr = program[id];
  if (expr.op == Op::constant) return std::to_string(is_float(expr.type) ? std::llround(expr.real()) : expr.integer());
  if (expr.op == Op::index) return program.indices[expr.index()].name;
  std::string text(expr.op == Op::cast ? name_of(expr.type) : name_of(expr.op));
  if (expr.op == Op::load) text = program.arrays[expr.array()].name;
  for (std::size_t i = 0; i < expr.operands.size(); ++i)
    text += (i == 0 ? "(" : " ") + spelt(program, expr.operands[i]);
  return expr.operands.empty() ? text : text + ")";
}

/// Each statement as "target=value", and routines apart.
std::string lowered(const std::string& text) {
  const Program program = checked("in x: f32[4]; in p: u8[4]\n" + text);
  std::string list;
  for (const language::Routine& routine : program.routines) {
    list += routine.name + ":";
    for (const language::Node& node : routine.body) {
      const auto& statement = std::get<language::Statement>(node);
      list += " " + program.arrays[statement.target].name + "=" + spelt(program, statement.value) + ";";
    }
  }
  return list;
}

}  // namespace

TEST_CASE("conversions are explicit, and constants are folded") {
  CHECK(lowered("t[i] = p[i] * (2 + 3) > x[i]") == "main: t=<(x(i) f32(*(i32(p(i)) 5)));");
}

TEST_CASE("small whole powers are multiplied out") {
  CHECK(lowered("t[i] = x[i] ** 3") == "main: t=*(*(x(i) x(i)) x(i));");
  CHECK(lowered("t[i] = x[i] ** -2") == "main: t=*(/(1 x(i)) /(1 x(i)));");
  CHECK(lowered("t[i] = x[i] ** 100") == "main: t=**(x(i) 100);");
}

TEST_CASE("pad makes only the comparisons that can fail") {
  CHECK(lowered("t[i < 4] = pad(x[i - 1], 0)") == "main: t=where(<=(0 -(i 1)) x(-(i 1)) 0);");
  CHECK(lowered("t[i < 4] = pad(x[i + 1], 0)") == "main: t=where(<(+(i 1) 4) x(+(i 1)) 0);");
  CHECK(lowered("t[i < 4] = pad(x[i], 0)") == "main: t=x(i);");
}

TEST_CASE("only a colliding update reads the previous value") {
  CHECK(lowered("inout w: u8[4]; w[i] += 1") == "main: w=u8(+(i32(w(i)) 1));");
  CHECK(lowered("inout w: f32[4]; w[p[i]] += 1") == "main: w=+(previous 1);");
}

TEST_CASE("zeros come just before the first statement that needs them") {
  CHECK(lowered("out y: f32[4]; y[i] = x[i]") == "main: y=x(i);");
  CHECK(lowered("out y: f32[5]; t = 1; y[i < 4] = x[i]") == "main: t=1; y=0; y=x(i);");
  CHECK(lowered("out y: f32; routine a { y += 1 } routine b { y += 1 }") == "a: y=0; y=+(y 1);b: y=+(y 1);");
}

TEST_CASE("a dependent index has the highest value of its limit as its extent") {
  const Program program = checked("t[i < 4] = sum[j < 2 * i + 1](j)");
  const language::Binding binding =
      program.bindings(std::get<language::Statement>(program.routines[0].body[0]).value)[0];
  CHECK(program.indices[binding.index].extent == 7);
  CHECK(spelt(program, binding.limit) == "+(*(2 i) 1)");
}

TEST_CASE("a constant stored in a narrow float leaves no f64 in the program") {
  const Program program = checked("out y: f16; y = 0.1");
  CHECK(program[program[std::get<language::Statement>(program.routines[0].body[0]).value].operands[0]].type ==
        DType::f32);
}

}  // namespace arrayjit::example
