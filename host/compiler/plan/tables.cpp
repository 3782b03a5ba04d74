#include "compiler/access.hpp"
#include "compiler/plan/passes.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

constexpr std::int64_t byte_values = 256;
/// A lookup goes a lane at a time, and takes about as long as this many operations on vectors.
constexpr double cost_of_lookup = 40;
constexpr double least_uses_of_entry = 8;

/// Appends a table of `formula` if all that varies in it is one byte, and gives the lookup.
std::optional<ExprId> looked_up(Program& program, ExprId formula, Statements& output) {
  std::vector<ExprId> varying = data_accesses(program, formula);
  std::erase_if(varying, [&](ExprId access) { return program.free_indices(access).empty(); });
  if (varying.size() != 1 || program.contains_reduction(formula) || previous_in(program, formula)) return std::nullopt;
  const ExprId byte = varying[0];
  const DType type = program[byte].type;
  if (type != DType::u8 && type != DType::i8) return std::nullopt;

  const IndexId entry = program.indices.add({"byte", byte_values});
  const ExprId value = replace(program, formula, {{byte, program.cast(program.index(entry), type)}});
  if (program.free_indices(value) != Indices{entry}) return std::nullopt;
  output.push_back(define_intermediate(program, program.arrays[program[byte].array()].name + ".table", {entry}, value));
  return program.load(output.back().target, {program.cast(program.cast(byte, DType::u8), DType::i64)});
}

}  // namespace

void tabulate_bytes(Program& program, Statements& statements) {
  Statements output;
  for (Statement& statement : statements) {
    std::map<ExprId, ExprId> lookups;
    const bool is_searched = node_count(program, statement.value) <= most_searched_nodes;
    visit(program, statement.value, [&](ExprId id) {
      if (!is_searched || program[id].op == Op::reduce || is_access(program[id]) ||
          iterations(program, program.free_indices(id)) < least_uses_of_entry * byte_values ||
          cost_of(program, id) <= cost_of_lookup) {
        return false;
      }
      const auto lookup = looked_up(program, id, output);
      if (lookup) lookups[id] = *lookup;
      return !lookup;
    });
    statement.value = replace(program, statement.value, std::move(lookups));
    output.push_back(std::move(statement));
  }
  statements = std::move(output);
}

}  // namespace arrayjit::compiler
