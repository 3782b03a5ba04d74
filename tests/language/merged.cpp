#include "example.hpp"

namespace arrayjit::example {

TEST_CASE("merged reads an array of its own, which is like the original and belongs to one routine") {
  const language::Program program = checked(R"(inout g: f16[2, 3]; inout loss: f32
      routine gradient { g[i, j] = merged(g[i, j]) + merged(g[0, j]) }
      routine plain { loss = 0 }
      routine total { loss += merged(loss) })");
  CHECK(!program.routines[1].merged);
  for (const auto& [position, name] : {std::pair<std::size_t, std::string>(0, "g"), {2, "loss"}}) {
    const language::Merged merged = program.routines[position].merged.value_or(language::Merged{});
    const language::ArrayDecl& original = program.arrays[merged.original];
    const language::ArrayDecl& copy = program.arrays[merged.array];
    CHECK(original.name == name);
    CHECK(copy.role == language::Role::merged);
    CHECK(copy.type == original.type);
    CHECK(copy.shape == original.shape);
  }
  CHECK(program.arrays.size() == 4);
}

TEST_CASE("the subscripts of merged give ranges, and are checked, as any others are") {
  const language::Program program = checked(
      "in g: f32[5]; in ids: i32[2]; out y, z\ny[i] = merged(g[i])\n"
      "z[n] = merged(g[ids[n]])");
  for (const language::ArrayDecl& array : program.arrays) {
    if (array.name == "y") CHECK(array.shape == Shape{5});
  }
  CHECK(program.checks.size() == 1);
  CHECK(value("merged(x[0, 0])", "x = f32[1]") == "x is f32[1], so it takes 1 subscript, not 2");
  CHECK(value("merged(x[1])", "x = f32[1]").find("merged(x)") != std::string::npos);
}

TEST_CASE("merged takes one element of an input or a result") {
  for (const std::string argument : {"x[0] + 1", "1", "N", "merged(x[0])"}) {
    CHECK(value("merged(" + argument + ")", "x = f32[1]; N = 1") ==
          "the argument of merged is an element of an array: merged(g[i])");
  }
  CHECK(value("merged(x[0], 1)", "x = f32[1]") == "merged takes 1 argument, not 2");
  CHECK(value("merged(h[0])") == "unknown array 'h'");
  CHECK(run("out y\nt = 1\ny = merged(t)") ==
        "3:12: t is an intermediate, so no other stream has it to merge; declare it as an out");
  CHECK(run("in a, b; out y\ny = merged(a[0]) + merged(b[0])", "a = f32[1]; b = f32[1]") ==
        "2:27: this routine merges a already, and the merge buffer holds one array; merge b in another");
}

}  // namespace arrayjit::example
