#include "compiler/emit/match.hpp"

#include <array>

namespace arrayjit::compiler {

using ir::Value;

void emit_match(Frame& frame, Evaluator& at, ExprId first_bucket, ExprId search) {
  ir::Builder& builder = frame.builder;
  const ExprId key_load = frame.program[search].operands[0];
  const ArrayId keys = frame.program[key_load].array();
  const ArrayId table = frame.program[first_bucket].array();
  const std::int64_t start = frame.program.arrays[keys].elements();
  const std::int64_t end = frame.program.arrays[table].elements();
  const Value links = frame.view(table).buffer;
  const Value none = builder.integer(links.type(), -1);

  // Gives what the link was.
  const auto set_if_none = [&](Value offset, Value link) {
    if (frame.target.workgroups) return builder.effect(AJ_OP_ATOMIC_SWAP_IF, link.type(), {links, offset, none, link});
    const Value found = builder.load(links, offset, 1);
    builder.store(links, offset, select(equal(found, none), link, found));
    return found;
  };
  const Value key = at(key_load);
  const Value position = at(frame.program[key_load].operands[0]);
  const Value bucket =
      builder.variable(at(frame.program[first_bucket].operands[0]));  // Zero once the search has ended.
  const auto probe = [&] {
    const Value here = builder.get(bucket);
    const Value leader = set_if_none(here, convert(position, links.type().element));
    builder.set(bucket, builder.index(0));
    builder.branch(not_equal(leader, none), [&] {
      const Value its_position = convert(leader, DType::i64);
      builder.branch(
          equal(builder.load(frame.view(keys).buffer, its_position, 1), key),
          [&] {
            set_if_none(position, leader);
            set_if_none(its_position, leader);
          },
          [&] { builder.set(bucket, select(equal(here + 1, end), start, here + 1)); });
    });
  };
  // A CPU's loop cannot be left early, so the search goes on in ever longer ones, each far less likely to be needed.
  const auto if_searching = [&](const ir::Builder::Body& body) {
    builder.branch(not_equal(builder.get(bucket), 0), body);
  };
  for (const std::int64_t probes : std::to_array<std::int64_t>({1, 4, 128, end})) {
    if_searching(
        [&] { builder.loop(builder.index(0), builder.index(probes), 1, [&](Value) { if_searching(probe); }); });
  }
}

}  // namespace arrayjit::compiler
