#include "language/derive/definition.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/nearest.hpp"
#include "core/types.hpp"
#include "language/derive/rewrites.hpp"
#include "language/fail.hpp"
#include "language/ir/blocks.hpp"
#include "language/ir/rewrite.hpp"

namespace arrayjit::language {
namespace {

using Kind = Parameter::Kind;

std::string_view name_of(const Derivation& derivation) {
  return derivation.kind == Derivation::Kind::vjp ? "vjp" : "vmap";
}

template <typename... Arguments>
[[noreturn]] void refuse(const Derivation& derivation, fmt::format_string<const Arguments&...> cause,
                         const Arguments&... arguments) {
  throw Error(fmt::format("{}: {}", name_of(derivation), fmt::format(cause, arguments...)));
}

void check_names(std::span<const Parameter> parameters, const Derivation& derivation) {
  std::vector<std::string> inputs;
  for (const Parameter& parameter : parameters) {
    if (parameter.kind == Kind::inout)
      refuse(derivation, "'{}' is an inout, whose old values a call loses; make it an in and an out", parameter.name);
    if (parameter.kind == Kind::in) inputs.push_back(parameter.name);
  }
  if (derivation.inputs.empty()) refuse(derivation, "name at least one input");
  for (const std::string& name : derivation.inputs) {
    if (std::ranges::count(inputs, name) == 0)
      refuse(derivation, "the program has no in '{}'{}", name, did_you_mean(name, inputs));
    if (std::ranges::count(derivation.inputs, name) > 1) refuse(derivation, "'{}' is named twice", name);
  }
}

std::vector<Parameter> parameters_of_vjp(std::span<const Parameter> parameters, const Derivation& vjp) {
  std::vector<Parameter> derived;
  std::ranges::copy_if(parameters, std::back_inserter(derived), [](const auto& one) { return one.kind != Kind::out; });
  const auto add_gradient = [&](const Parameter& of, Kind kind) {
    const std::string name = vjp.prefix + of.name;
    if (std::ranges::count(derived, name, &Parameter::name) > 0)
      refuse(vjp, "the gradient of '{}' is called '{}', but the program has that name already", of.name, name);
    derived.push_back({name, kind, of.type, of.rank});
  };
  for (const Parameter& result : parameters) {
    if (result.kind != Kind::out || std::ranges::count(vjp.unused, result.name) > 0) continue;
    if (is_inexact(result.type.value_or(DType::f32))) add_gradient(result, Kind::in);
  }
  for (const std::string& name : vjp.inputs)
    add_gradient(*std::ranges::find(parameters, name, &Parameter::name), Kind::out);
  return derived;
}

void join_routines(Program& program, const Derivation& derivation) {
  Block all;
  for (Routine& routine : program.routines) {
    if (routine.merged) refuse(derivation, "the routine '{}' reads another stream's array", routine.name);
    const auto refuse_gradient = [&](ExprId id) {
      if (all.empty() || program[id].op != Op::gradient) return true;
      fail(*program.source, program.gradients[program[id].gradient()].place,
           "a {} runs all routines as one, so this grad would reach into earlier ones; join them yourself",
           name_of(derivation));
    };
    for_each_node(routine.body, [&](const Node& node) {
      if (const auto* statement = std::get_if<Statement>(&node)) visit(program, *statement, refuse_gradient);
      for_each_head(node, [&](ExprId head) { visit(program, head, refuse_gradient); });
    });
    std::ranges::move(routine.body, std::back_inserter(all));
  }
  program.routines = {{"main", std::move(all)}};
}

/// Takes the first axis from each input of a vmap, and gives its extent.
std::int64_t take_calls(Signature& signature, const Derivation& vmap) {
  std::optional<std::int64_t> calls;
  for (const std::string& name : vmap.inputs) {
    const auto data = signature.inputs.find(name);
    if (data == signature.inputs.end() || data->second.shape.empty()) refuse(vmap, "'{}' has no axis to map", name);
    Shape& shape = data->second.shape;
    if (calls.value_or(shape[0]) != shape[0])
      refuse(vmap, "'{}' has {} rows, but '{}' has {}", vmap.inputs[0], *calls, name, shape[0]);
    calls = shape[0];
    shape.erase(shape.begin());
  }
  return *calls;
}

Checked check_derived(const Syntax& syntax, std::span<const Derivation> derivations, Signature signature) {
  if (derivations.empty()) return check(syntax, signature);
  const Derivation& last = derivations.back();
  const bool is_vmap = last.kind == Derivation::Kind::vmap;
  const std::int64_t calls = is_vmap ? take_calls(signature, last) : 0;
  Checked checked = check_derived(syntax, derivations.first(derivations.size() - 1), signature);
  join_routines(checked.program, last);
  is_vmap ? apply_vmap(checked.program, last.inputs, calls) : apply_vjp(checked.program, syntax, last, signature);
  return checked;
}

}  // namespace

Definition derive(Definition definition, Derivation derivation) {
  check_names(definition.parameters, derivation);
  if (derivation.kind == Derivation::Kind::vjp) {
    definition.parameters = parameters_of_vjp(definition.parameters, derivation);
  } else {
    for (Parameter& parameter : definition.parameters) {
      if (parameter.rank && (parameter.kind == Kind::out || std::ranges::count(derivation.inputs, parameter.name) > 0))
        ++*parameter.rank;
    }
  }
  definition.derivations.push_back(std::move(derivation));
  return definition;
}

Checked check(const Definition& definition, const Signature& signature) {
  return check_derived(*definition.syntax, definition.derivations, signature);
}

ArrayId input_named(const Program& program, const std::string& name) {
  for (const ArrayId id : program.arrays.ids()) {
    if (program.arrays[id].role == Role::in && program.arrays[id].name == name) return id;
  }
  throw Error(fmt::format("there is no '{}', since it would be the gradient of integers", name));
}

Statement filling(Program& program, ArrayId target) {
  Statement statement{target, {}, {}, {}};
  for (const std::int64_t extent : program.arrays[target].shape) {
    statement.indices.push_back(program.indices.add({fmt::format("i{}", statement.indices.size()), extent}));
    statement.subscripts.push_back(program.index(statement.indices.back()));
  }
  return statement;
}

}  // namespace arrayjit::language
