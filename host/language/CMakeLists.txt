arrayjit_part(language
  SOURCES
    # The checked program
    ir/affine.cpp ir/collisions.cpp ir/expr.cpp ir/interval.cpp ir/program.cpp ir/rewrite.cpp source.cpp
    # Text to syntax
    lexer.cpp memory_modes.cpp names.cpp parameters.cpp parse.cpp parse_term.cpp resolve.cpp syntax.cpp text.cpp tokens.cpp
    # C++ expressions to syntax, and einsum's notation to C++ expressions
    builder/builder.cpp builder/writer.cpp einsum/contraction.cpp einsum/notation.cpp einsum/promotion.cpp
    # Syntax and a signature to a checked program
    check/builtins.cpp check/check.cpp check/comparisons.cpp check/constants.cpp check/domain.cpp
    check/environment.cpp check/expressions.cpp check/numbers.cpp check/ranges.cpp check/recurrences.cpp
    check/reductions.cpp check/sizes.cpp check/statements.cpp check/storage.cpp
  USES arrayjit_core)
