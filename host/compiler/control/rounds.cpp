#include "compiler/control/passes.hpp"
#include "compiler/plan/inliner.hpp"

namespace arrayjit::compiler {
namespace {

class RoundMerger {
public:
  RoundMerger(Program& program, For& loop) : program_(program), loop_(loop), counter_(program.counter(loop.counter)) {}

  /// Leaves the loop alone, and gives false, if its rounds must be taken in order.
  bool merge(const Arrays& live) {
    const language::Counter counter = program_.counters[loop_.counter];
    // A segment from data is mostly short, and as a statement it would be launched for its whole axis.
    if (counter.depth > 0 && reads_arrays(program_, loop_.start)) return false;
    const Effects effects = effects_of(program_, loop_.body);
    if (!counter.range.within({-most_rounds, most_rounds}) || !has_uniform_course(effects.written)) return false;
    const std::int64_t rounds = counter.range.high - counter.range.low + 1;
    const double room = std::max(least_oversize, data_size(program_)) / static_cast<double>(rounds);

    std::vector<ArrayId> reused;  // Each round has its own values in these.
    for (const ArrayId array : effects.written) {
      if (is_parted_by_rounds(array)) continue;
      if (live.contains(array) || effects.exposed.contains(array) ||
          static_cast<double>(program_.arrays[array].elements()) > room)
        return false;
      reused.push_back(array);
    }

    const IndexId index = program_.indices.add({counter.name, rounds});
    for (const ArrayId array : reused) {
      const ArrayId wider = add_like(program_, array, Role::tmp);
      program_.arrays[wider].shape.insert(program_.arrays[wider].shape.begin(), rounds);
      redirect(program_, loop_.body, array, wider, {program_.index(index)});
    }
    add_index(index, expression_of(program_, {{{program_.index(index), 1}}, counter.range.low}));
    return true;
  }

private:
  /// Far more than an axis has, and far from overflow.
  static constexpr std::int64_t most_rounds = std::int64_t{1} << 40;

  /// Whether all rounds take the same branches, and the same number of rounds of the loops inside.
  bool has_uniform_course(const Arrays& written) const {
    bool is_uniform = true;
    for_each_node(std::as_const(loop_.body), [&](const Node& node) {
      for_each_head(node, [&](ExprId head) {
        visit(program_, head, [&](ExprId id) {
          is_uniform =
              is_uniform && id != counter_ && (program_[id].op != Op::load || !written.contains(program_[id].array()));
          return is_uniform;
        });
      });
    });
    return is_uniform;
  }

  /// Whether an array has an axis on which every access is at one subscript, which is the counter shifted or scaled.
  bool is_parted_by_rounds(ArrayId array) const {
    std::vector<std::vector<ExprId>> accesses;
    for_each_statement(loop_.body, [&](const Statement& statement) {
      if (statement.target == array) accesses.push_back(statement.subscripts);
    });
    visit_all(program_, loop_.body, [&](ExprId id) {
      if (program_[id].op == Op::load && program_[id].array() == array) accesses.push_back(program_[id].operands);
    });
    for (std::size_t axis = 0; axis < accesses[0].size(); ++axis) {
      const language::Affine form = affine_form(program_, accesses[0][axis]);
      const auto is_fixed = [&](const auto& term) {
        const Expr& atom = program_[term.first];
        return atom.op == Op::run_index || (atom.op == Op::counter && program_.counters[atom.counter()].depth <=
                                                                          program_.counters[loop_.counter].depth);
      };
      const auto is_same = [&](const std::vector<ExprId>& other) { return affine_form(program_, other[axis]) == form; };
      if (form.terms.contains(counter_) && std::ranges::all_of(form.terms, is_fixed) &&
          std::ranges::all_of(accesses, is_same))
        return true;
    }
    return false;
  }

  void add_index(IndexId index, ExprId value) {
    std::vector<ExprId> bounds;
    if (program_.range(loop_.start).high > program_.range(value).low)
      bounds.push_back(program_.apply(Op::less_equal, {loop_.start, value}));
    if (program_.range(loop_.end).low <= program_.range(value).high)
      bounds.push_back(program_.apply(Op::less, {value, loop_.end}));
    for_each_statement(loop_.body, [&](Statement& statement) {
      replace(program_, statement, {{counter_, value}});
      statement.indices.insert(statement.indices.begin(), index);
      for (const ExprId bound : bounds)
        statement.guard = statement.guard ? program_.apply(Op::logical_and, {bound, *statement.guard}) : bound;
    });
  }

  Program& program_;
  For& loop_;
  ExprId counter_;
};

}  // namespace

void merge_independent_rounds(Program& program, Block& block, const Arrays& live) {
  Block backwards;
  Arrays later = live;
  for (auto node = block.rbegin(); node != block.rend(); ++node) {
    if (is_statement(*node)) {
      later = live_before(program, {&*node, 1}, std::move(later));
      backwards.push_back(std::move(*node));
      continue;
    }
    Arrays earlier = live_before(program, {&*node, 1}, later);
    for_each_body(
        *node, [&](Block& body) { merge_independent_rounds(program, body, live_after_body(program, *node, later)); });
    if (auto* loop = std::get_if<For>(&*node); loop != nullptr && RoundMerger(program, *loop).merge(later)) {
      std::move(loop->body.rbegin(), loop->body.rend(), std::back_inserter(backwards));
    } else {
      backwards.push_back(std::move(*node));
    }
    later = std::move(earlier);
  }
  block.assign(std::make_move_iterator(backwards.rbegin()), std::make_move_iterator(backwards.rend()));
}

}  // namespace arrayjit::compiler
