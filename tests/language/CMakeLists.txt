arrayjit_test(language
  SOURCES
    bits.cpp builder.cpp complex.cpp declarations.cpp example.cpp functions.cpp gradients.cpp indices.cpp
    limits.cpp loops.cpp manual.cpp math.cpp merged.cpp numbers.cpp precedence.cpp
    program.cpp promotion.cpp ranges.cpp sorts.cpp statements.cpp subscripts.cpp syntax.cpp
  USES arrayjit_oracle)
set_source_files_properties(manual.cpp PROPERTIES COMPILE_DEFINITIONS MANUAL="${PROJECT_SOURCE_DIR}/docs/language.md")
