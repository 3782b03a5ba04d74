#include <fmt/core.h>

#include <algorithm>

#include "core/types.hpp"
#include "language/derive/rewrites.hpp"
#include "language/fail.hpp"
#include "language/syntax/syntax.hpp"

namespace arrayjit::language {
namespace {

/// The start of the program, for a name that an earlier vjp made.
Location place_of(const Syntax& syntax, const std::string& name) {
  const auto declared = std::ranges::find(syntax.declarations, name, &Declaration::name);
  return declared == syntax.declarations.end() ? Location{} : declared->place;
}

/// The sum of the products of two arrays' elements. A complex number counts as its two parts.
ExprId inner_product(Program& program, ArrayId a, ArrayId b) {
  const Statement each = filling(program, a);
  const DType type = compute_type(program.arrays[a].type);
  const ExprId x = program.cast(program.load(a, each.subscripts), type);
  const ExprId y = program.cast(program.load(b, each.subscripts), type);
  const auto of_parts = [&](Op part) {
    return program.apply(Op::multiply, {program.apply(part, {x}), program.apply(part, {y})});
  };
  const ExprId term = is_complex(type) ? program.apply(Op::add, {of_parts(Op::real), of_parts(Op::imag)})
                                       : program.apply(Op::multiply, {x, y});
  std::vector<Binding> bindings;
  bindings.reserve(each.indices.size());
  for (const IndexId index : each.indices) bindings.push_back({index, program.integer(program.indices[index].extent)});
  return bindings.empty() ? term : program.reduce(Reducer::sum, bindings, term);
}

/// Makes each result an intermediate, and gives the product of each that is used with a new input.
std::vector<ExprId> weigh_results(Program& program, const Syntax& syntax, const Derivation& vjp,
                                  const Signature& signature) {
  std::vector<ExprId> products;
  for (const ArrayId id : program.arrays.ids()) {
    const ArrayDecl result = program.arrays[id];
    if (result.role != Role::out) continue;
    program.arrays[id].role = Role::tmp;
    if (result.name.starts_with(vjp.prefix)) program.arrays[id].name += "'";  // A new result may take the name.
    if (std::ranges::count(vjp.unused, result.name) > 0) continue;

    const std::string name = vjp.prefix + result.name;
    const auto given = signature.inputs.find(name);
    if (given != signature.inputs.end() && (!is_inexact(result.type) || given->second.shape != result.shape)) {
      fail(*program.source, place_of(syntax, result.name), "{} is {}, so {} {}", result.name,
           describe(result.type, result.shape), name,
           is_inexact(result.type)
               ? "must have that shape, but its data is " + describe(given->second.type, given->second.shape)
               : "must be left out: only floats have gradients");
    }
    if (is_inexact(result.type))
      products.push_back(inner_product(program, id, program.arrays.add({name, Role::in, result.type, result.shape})));
  }
  return products;
}

}  // namespace

void apply_vjp(Program& program, const Syntax& syntax, const Derivation& vjp, const Signature& signature) {
  const std::vector<ExprId> products = weigh_results(program, syntax, vjp, signature);
  if (products.empty()) throw Error("vjp: no result of the program is a float, so there is nothing to differentiate");
  const bool is_wide = std::ranges::any_of(products, [&](ExprId one) { return program[one].type == DType::f64; });
  const DType type = is_wide ? DType::f64 : DType::f32;
  ExprId total = program.cast(products[0], type);
  for (const ExprId product : std::span(products).subspan(1))
    total = program.apply(Op::add, {total, program.cast(product, type)});

  Block& body = program.routines[0].body;
  const ArrayId loss = program.arrays.add({"the result", Role::tmp, type, {}});
  body.emplace_back(Statement{loss, {}, {}, total});
  for (const std::string& name : vjp.inputs) {
    const ArrayId id = input_named(program, name);
    const ArrayDecl input = program.arrays[id];
    const Location place = place_of(syntax, name);
    if (!is_float(input.type)) {
      fail(*program.source, place, "a vjp needs floats, but {} is {}; {}", name, name_of(input.type),
           is_complex(input.type) ? "make a complex array from two real inputs, and take the vjp by those"
                                  : "give it floats, or declare it as f32");
    }
    Statement store = filling(program, program.arrays.add({vjp.prefix + name, Role::out, input.type, input.shape}));
    const ExprId slope = program.gradient(program.load(loss, {}), program.load(id, store.subscripts),
                                          {.place = place, .may_be_unrelated = true});
    store.value = program.cast(slope, input.type);
    body.emplace_back(std::move(store));
  }
}

}  // namespace arrayjit::language
