arrayjit_part(language
  SOURCES
    # Text to syntax
    syntax/lexer.cpp syntax/parse.cpp syntax/parse_term.cpp syntax/syntax.cpp syntax/text.cpp
    # C++ expressions to syntax, and einsum's notation to C++ expressions
    builder/builder.cpp builder/print.cpp einsum/contraction.cpp einsum/notation.cpp einsum/promotion.cpp
  einsum/result_order.cpp
    # Syntax and a signature to a checked program
    check/bits.cpp check/bounds.cpp check/builtins.cpp check/calls.cpp check/check.cpp check/comparisons.cpp
    check/complex.cpp check/constants.cpp
    check/control.cpp check/domain.cpp check/environment.cpp check/expand.cpp check/expressions.cpp check/functions.cpp
    check/names.cpp check/numbers.cpp check/parameters.cpp check/ranges.cpp check/recurrences.cpp check/reductions.cpp
    check/resolve.cpp check/resolve_terms.cpp check/sizes.cpp check/statements.cpp check/storage.cpp
    # A checked program to its vjp or its vmap
    derive/definition.cpp derive/vjp.cpp derive/vmap.cpp
    # The checked program
    ir/affine.cpp ir/collisions.cpp ir/expr.cpp ir/interval.cpp ir/memory_modes.cpp ir/program.cpp ir/rewrite.cpp
    ir/source.cpp
  USES arrayjit_core)
