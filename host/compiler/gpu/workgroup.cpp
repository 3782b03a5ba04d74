#include "compiler/gpu/workgroup.hpp"

#include "compiler/arithmetic.hpp"
#include "compiler/gpu/layout.hpp"

namespace arrayjit::compiler::gpu {
namespace {

using ir::Value;

/// Each thread may need a mailbox of 32 and of 64 bits, for a value and for a position.
constexpr std::int64_t mailbox_bytes = 2 * (4 + 8);
/// The partial results that a thread reads after one pair of barriers.
constexpr int most_merged_at_once = 16;
constexpr std::int64_t buffer_alignment = 16;

}  // namespace

Workgroup::Workgroup(Program& program, const Target& target, int threads)
    : frame(program, target), size(threads), bytes_left_(capacity(target, threads)) {}

std::int64_t Workgroup::capacity(const Target& target, int threads) {
  return std::max<std::int64_t>(target.workgroups->bytes - threads * mailbox_bytes, 0);
}

Value Workgroup::thread() { return frame.builder.pure(AJ_OP_THREAD, {DType::i64}, {}); }

Value Workgroup::member(const Team& team) { return digit_of(thread(), size, team.stride, team.threads); }

Value Workgroup::allocate(DType element, std::int64_t count) {
  bytes_left_ -= round_up(count * static_cast<std::int64_t>(size_of(element)), buffer_alignment);
  return frame.builder.workgroup_buffer(element, count);
}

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
    const Team part{std::min(team.threads / merged.threads, most_merged_at_once), merged.threads * team.stride};
    partial = merge_through_memory(part, reduction, partial);
    merged.threads *= part.threads;
  }
  return partial;
}

Partial Workgroup::shuffled(const Partial& partial, Value from) {
  const auto fetch = [&](Value v) { return v ? frame.builder.effect(AJ_OP_SUBGROUP_SHUFFLE, v.type(), {v, from}) : v; };
  return {fetch(partial.value), fetch(partial.position)};
}

Partial Workgroup::merge_through_memory(const Team& part, const Reduction& reduction, const Partial& partial) {
  ir::Builder& builder = frame.builder;
  builder.barrier();
  const Value values = post(partial.value, false);
  const Value positions = partial.position ? post(partial.position, true) : Value{};
  builder.barrier();

  const Value first = thread() - member(part) * part.stride;
  const auto posted_by = [&](int other) {
    const auto fetch = [&](Value mailbox, Value like) {
      return like ? bitcast(builder.load(mailbox, first + other * part.stride, 1), like.type().element) : like;
    };
    return Partial{fetch(values, partial.value), fetch(positions, partial.position)};
  };
  Partial total = posted_by(0);
  for (int other = 1; other < part.threads; ++other) total = reduction.merge(total, posted_by(other));
  return total;
}

/// Stores this thread's value where the others can find it, and gives that buffer.
Value Workgroup::post(Value value, bool is_position) {
  const std::size_t width = size_of(value.type().element);
  const DType bits = width == 8 ? DType::u64 : DType::u32;
  Value& mailbox = mailboxes_[{width, is_position}];
  if (!mailbox) mailbox = frame.builder.workgroup_buffer(bits, size);
  frame.builder.store(mailbox, thread(), bitcast(value, bits));
  return mailbox;
}

ScheduledKernel Workgroup::finish(std::string hint, std::int64_t groups) const {
  ScheduledKernel kernel = frame.finish(std::move(hint), groups);
  kernel.code.workgroup = static_cast<std::uint32_t>(size);
  return kernel;
}

}  // namespace arrayjit::compiler::gpu
