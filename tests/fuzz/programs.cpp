#include <algorithm>
#include <array>
#include <numeric>
#include <sstream>
#include <utility>

#include "compiler/compile.hpp"
#include "core/types.hpp"
#include "language/einsum/contraction.hpp"
#include "language/einsum/promotion.hpp"
#include "language/language.hpp"
#include "language/syntax/syntax.hpp"
#include "properties.hpp"
#include "targets.hpp"

namespace arrayjit::fuzz {
namespace {

namespace lang = arrayjit::language;

/// Any choice that the input leaves open follows from a name, so that a mutation elsewhere does not disturb it.
std::size_t choice(std::string_view name, std::size_t count) {
  return std::accumulate(name.begin(), name.end(), std::size_t{0}) % count;
}

std::int64_t extent_for(std::string_view name) {
  constexpr auto extents = std::to_array<std::int64_t>({64, 3, 17, 256, 1000, 1, 8, 33, 4096, 2, 100003, 0, 12});
  return extents.at(choice(name, extents.size()));
}

DType type_for(std::string_view name) { return type_traits[choice(name, type_traits.size())].type; }

void find_ranks(const lang::Term& term, std::map<std::string, std::size_t>& ranks) {
  if (term.kind == lang::Term::Kind::element) ranks.emplace(term.name, term.operands.size());
  for (const lang::Term& operand : term.operands) find_ranks(operand, ranks);
}

/// Data and sizes that the program is likely to accept.
lang::Signature signature_for(const lang::Syntax& syntax) {
  std::map<std::string, std::size_t> ranks;
  for (const lang::RoutineSyntax& routine : syntax.routines) {
    for_each_assignment(routine.body, [&](const lang::Assignment& assignment) {
      find_ranks(assignment.target, ranks);
      find_ranks(assignment.value, ranks);
    });
  }
  lang::Signature signature;
  for (const Parameter& parameter : lang::parameters(syntax)) {
    const std::string& name = parameter.name;
    const bool is_input = parameter.kind == Parameter::Kind::in || parameter.kind == Parameter::Kind::inout;
    if (is_input && !parameter.type) signature.inputs[name] = {type_for(name), Shape(ranks[name], 24)};
    if (parameter.kind == Parameter::Kind::size && !parameter.has_default) signature.sizes[name] = extent_for(name);
  }
  return signature;
}

/// A checked program has no mistake left in it, so only the compiler's limits on size may refuse it.
std::optional<compiler::KernelProgram> lower_within_limits(const lang::Program& program,
                                                           const compiler::Target& target) {
  try {
    return compiler::lower(program, target);
  } catch (const Error& error) {
    const std::string_view message = error.what();
    check_message(message);
    constexpr std::array limits{"too large to store", "its kernel would have more than", "would never end"};
    const auto is_named = [&](const char* limit) { return message.find(limit) != std::string_view::npos; };
    require(std::any_of(limits.begin(), limits.end(), is_named), "a checked program is refused only for size", message);
    return std::nullopt;
  }
}

bool is_lowered_for(const lang::Program& program, const compiler::Target& target) {
  const auto lowered = lower_within_limits(program, target);
  if (!lowered) return false;
  require(lowered->routines.size() == program.routines.size(), "every routine is lowered");
  for (const compiler::KernelRoutine& routine : lowered->routines) {
    for (const compiler::Launch& launch : routine.launches) {
      require(launch.kernel < lowered->kernels.size() && launch.groups >= 0, "a launch has a kernel and a size");
    }
    for (const compiler::Argument& buffer : routine.buffers) {
      require(buffer.offset >= 0 && buffer.offset <= lowered->workspace_bytes, "a buffer is in the workspace");
    }
  }
  return true;
}

bool is_lowered(const lang::Program& program) {
  const bool on_cpu =
      is_lowered_for(program, {.vector_bytes = 32, .fast_fma = true, .prefetch = true, .processors = 4});
  const bool on_gpu = is_lowered_for(program, {.fast_fma = true, .workgroups = {{.subgroup = 32, .atomic_add = true}}});
  return on_cpu && on_gpu;
}

struct EinsumCall {
  std::string subscripts;
  std::vector<Shape> shapes;
  std::vector<DType> types;
  std::optional<Shape> out_shape;
  std::optional<DType> out_type;
};

/// An operand that has no line of its own gets a shape that suits its subscripts.
EinsumCall einsum_call(std::string_view input) {
  EinsumCall call;
  std::istringstream lines{std::string(input)};
  std::getline(lines, call.subscripts);
  for (std::string line; std::getline(lines, line);) {
    const bool is_out = line.starts_with("out ");
    std::istringstream words(line.substr(is_out ? 4 : 0));
    std::string name;
    words >> name;
    const DType type = dtype_named(name).value_or(type_for(name));
    Shape shape;
    for (std::uint32_t extent = 0; words >> extent;) shape.push_back(extent);
    (is_out ? call.out_type.emplace() : call.types.emplace_back()) = type;
    (is_out ? call.out_shape.emplace() : call.shapes.emplace_back()) = shape;
  }
  std::istringstream terms(call.subscripts.substr(0, call.subscripts.find('-')) + ",");
  std::size_t position = 0;
  for (std::string term; std::getline(terms, term, ','); ++position) {
    if (position < call.shapes.size()) continue;
    call.types.push_back(DType::f32);
    call.shapes.emplace_back();
    for (const char label : term) {
      if (label != ' ') call.shapes.back().push_back(extent_for({&label, 1}));
    }
  }
  return call;
}

void check_notation(const lang::Notation& notation, const EinsumCall& call) {
  require(notation.operands.size() == call.shapes.size(), "each operand has labels");
  for (std::size_t i = 0; i < call.shapes.size(); ++i) {
    const Shape full = notation.shape_of(notation.operands[i]);
    const auto broadcasts = [](std::int64_t from, std::int64_t to) { return from == to || from == 1; };
    require(std::equal(call.shapes[i].begin(), call.shapes[i].end(), full.begin(), full.end(), broadcasts),
            "each axis has the extent of its label, or 1");
  }
  const Shape result = notation.shape_of(notation.result);
  require(result == call.out_shape.value_or(result), "the result has the shape of out");
}

}  // namespace

bool language(std::string_view input) {
  const auto checked = unless_refused("p.aj:", [&] {
    const auto syntax = lang::parse({"p.aj", std::string(input)});
    return lang::check(*syntax, signature_for(*syntax));
  });
  return checked && is_lowered(checked->program);
}

bool einsum(std::string_view input) {
  const EinsumCall call = einsum_call(input);
  const auto notation =
      unless_refused("einsum:", [&] { return lang::read_notation(call.subscripts, call.shapes, call.out_shape); });
  const auto type = unless_refused("einsum:", [&] { return lang::einsum_type(call.types, {}, call.out_type); });
  if (!notation || !type) return false;
  check_notation(*notation, call);
  const auto is_empty = [](const auto& label_and_extent) { return label_and_extent.second == 0; };
  if (std::any_of(notation->extents.begin(), notation->extents.end(), is_empty)) return true;

  const build::Program built = lang::contraction(*notation, call.types, *type);
  const auto checked = unless_refused("einsum:", [&] { return lang::check(*lang::syntax_of(built, "einsum"), {}); });
  if (!checked) return false;
  const lang::Checked reread = lang::check(*lang::parse({"einsum", built.text()}), {});
  const auto is_same = [](const lang::ArrayDecl& a, const lang::ArrayDecl& b) {
    return a.name == b.name && a.type == b.type && a.shape == b.shape;
  };
  require(std::equal(reread.program.arrays.begin(), reread.program.arrays.end(), checked->program.arrays.begin(),
                     checked->program.arrays.end(), is_same),
          "a built program's text gives the same arrays", built.text());
  return is_lowered(checked->program);
}

}  // namespace arrayjit::fuzz
