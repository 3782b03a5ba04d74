#pragma once

#include <span>
#include <string>

#include "language/derive/definition.hpp"

/// What each derivation does to a checked program, which has one routine and no `inout`.
namespace arrayjit::language {

/// Results become intermediates, and a `grad` of their products with the given gradients fills each new result.
void apply_vjp(Program& program, const Syntax& syntax, const Derivation& vjp, const Signature& signature);

/// Statements that depend on `inputs` get one more index. A loop or a branch whose course does is run for each call.
void apply_vmap(Program& program, std::span<const std::string> inputs, std::int64_t calls);

/// The `in` that has this name. Throws if there is none.
ArrayId input_named(const Program& program, const std::string& name);

/// A statement that sets every element of `target`, and lacks only its value.
Statement filling(Program& program, ArrayId target);

}  // namespace arrayjit::language
