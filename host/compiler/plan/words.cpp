#include "compiler/plan/passes.hpp"
#include "compiler/reductions.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// Packing an element costs about as much as counting its bits.
constexpr double reuse_to_pack = 4;

bool is_bitwise(Op op) { return op == Op::bit_and || op == Op::bit_or || op == Op::bit_xor; }

class WordPacker {
public:
  WordPacker(Program& program, Statements& output) : program_(program), output_(output) {}

  ExprId operator()(ExprId id) {
    if (!is_plain_sum(program_, id) || !is_integer(program_[id].type)) return id;
    ExprId count = program_[id].operands[0];
    while (program_[count].op == Op::cast && is_integer(program_[count].type)) count = program_[count].operands[0];
    if (program_[count].op != Op::popcount) return id;
    const ExprId bits = program_[count].operands[0];

    std::vector<ExprId> operands;
    visit(program_, bits, [&](ExprId part) {
      if (!is_bitwise(program_[part].op)) operands.push_back(part);
      return is_bitwise(program_[part].op);
    });
    const auto all_fit = [&](DType type) {
      return std::ranges::all_of(operands, [&](ExprId operand) {
        const Indices others = except(program_.free_indices(bits), program_.free_indices(operand));
        return program_.range(operand).within(language::range_of(type)) && !previous_in(program_, operand) &&
               !program_.contains_reduction(operand) && iterations(program_, others) >= reuse_to_pack;
      });
    };
    if (!all_fit(DType::u16)) return id;
    const std::int64_t per_word = all_fit(DType::u8) ? 4 : 2;

    std::vector<Binding> bindings = program_.bindings(id);
    const IndexId element = bindings.back().index;
    const language::Index all = program_.indices[element];
    if (all.extent % per_word != 0) return id;
    const IndexId word = program_.indices.add({all.name + ".word", all.extent / per_word});
    bindings.back() = {word, program_.integer(all.extent / per_word)};
    std::map<ExprId, ExprId> words;
    for (const ExprId operand : operands) words[operand] = packed(operand, element, word, per_word);
    const ExprId term = program_.apply(Op::popcount, {of_words(bits, words)});
    return program_.reduce(Reducer::sum, bindings, program_.cast(term, program_[id].type));
  }

private:
  ExprId packed(ExprId operand, IndexId element, IndexId word, std::int64_t per_word) {
    const auto field = [&](std::int64_t i) {
      const ExprId at = expression_of(program_, {{{program_.index(word), per_word}}, i});
      const ExprId value = program_.cast(substitute(program_, operand, {{element, at}}), DType::u32);
      return program_.apply(Op::shift_left, {value, program_.integer(32 / per_word * i, DType::u32)});
    };
    ExprId value = field(0);
    for (std::int64_t i = 1; i < per_word; ++i) value = program_.apply(Op::bit_or, {value, field(i)});
    output_.push_back(define_intermediate(program_, "words", program_.free_indices(value), value));
    return place_of(program_, output_.back());
  }

  ExprId of_words(ExprId id, std::map<ExprId, ExprId>& words) {
    if (const auto found = words.find(id); found != words.end()) return found->second;
    const Expr& expr = program_[id];
    const ExprId result =
        program_.apply(expr.op, {of_words(expr.operands[0], words), of_words(expr.operands[1], words)});
    return words[id] = result;
  }

  Program& program_;
  Statements& output_;
};

}  // namespace

void count_bits_by_words(Program& program, Statements& statements) {
  Statements output;
  for (Statement& statement : statements) {
    rewrite(program, statement, WordPacker(program, output));
    output.push_back(std::move(statement));
  }
  statements = std::move(output);
}

}  // namespace arrayjit::compiler
