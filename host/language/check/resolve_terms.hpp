#pragma once

#include "language/check/names.hpp"

/// Deciding what each name in one statement stands for, and giving each index a slot.
namespace arrayjit::language {

void resolve_assignment(const Names& names, Assignment& assignment);
/// Of a loop or a branch.
void resolve_head(const Names& names, Assignment& head);
void resolve_formula(const Names& names, Assignment& formula);
void resolve_default(const Names& names, Term& value);
void resolve_call(const Names& names, const FunctionSyntax& function, Call& call);

}  // namespace arrayjit::language
