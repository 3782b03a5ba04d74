#include "compiler/gpu/workgroup.hpp"

namespace arrayjit::compiler::gpu {
namespace {

using ir::Value;

/// The partial results that a thread reads after one pair of barriers.
constexpr int most_merged_at_once = 16;

}  // namespace

Value Workgroup::thread() { return frame.builder.pure(AJ_OP_THREAD, {DType::i64}, {}); }

Value Workgroup::member(const Team& team) { return digit_of(thread(), size, team.stride, team.threads); }

Partial Workgroup::merge_across(const Team& team, const Reduction& reduction, Partial partial) {
  const int subgroup = frame.target.workgroups->subgroup;
  Team merged{1, team.stride};
  if (subgroup != 0 && size % subgroup == 0) {
    const Value lane = convert(digit_of(thread(), size, 1, subgroup), DType::i32);
    for (; merged.threads < team.threads && merged.threads * team.stride < subgroup; merged.threads *= 2) {
      partial = reduction.merge(partial, shuffled(partial, lane ^ (merged.threads * team.stride)));
    }
    // Members merged in different orders, which could show in the sign of a zero.
    if (merged.threads > 1) partial = shuffled(partial, lane & ~((merged.threads - 1) * team.stride));
  }
  while (merged.threads < team.threads) {
    const Team some{std::min(team.threads / merged.threads, most_merged_at_once), merged.threads * team.stride};
    partial = merge_through_memory(some, reduction, partial);
    merged.threads *= some.threads;
  }
  return partial;
}

Partial Workgroup::shuffled(const Partial& partial, Value from) {
  return each_part(partial, [&](Value part) {
    return frame.builder.effect(AJ_OP_SUBGROUP_SHUFFLE, part.type(), {part, from});
  });
}

Partial Workgroup::merge_through_memory(const Team& some, const Reduction& reduction, const Partial& partial) {
  ir::Builder& builder = frame.builder;
  builder.barrier();
  std::vector<Value> mailboxes(partial.size());
  for (std::size_t part = 0; part < partial.size(); ++part) mailboxes[part] = post(partial[part], part);
  builder.barrier();

  const Value first = thread() - member(some) * some.stride;
  const auto posted_by = [&](int other) {
    Partial theirs;
    for (std::size_t part = 0; part < partial.size(); ++part) {
      const Value bits = builder.load(mailboxes[part], first + other * some.stride, 1);
      theirs.push_back(bitcast(bits, partial[part].type().element));
    }
    return theirs;
  };
  Partial total = posted_by(0);
  for (int other = 1; other < some.threads; ++other) total = reduction.merge(total, posted_by(other));
  return total;
}

/// Stores this thread's value where the others can find it, and gives that buffer.
Value Workgroup::post(Value value, std::size_t part) {
  const std::size_t width = size_of(value.type().element);
  const DType bits = width == 8 ? DType::u64 : DType::u32;
  Value& mailbox = mailboxes_[{width, part}];
  if (!mailbox) mailbox = frame.builder.workgroup_buffer(bits, size);
  frame.builder.store(mailbox, thread(), bitcast(value, bits));
  return mailbox;
}

}  // namespace arrayjit::compiler::gpu
