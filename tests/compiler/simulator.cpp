#include "compiler/simulator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <stdexcept>
#include <unordered_map>
#include <vector>

#include "compiler/scalar_instruction.hpp"

namespace arrayjit::testing {
namespace {

enum class Touch : std::uint8_t { read, write, atomic };

/// Who has touched an element in one way. `several` stands for more than one group, or thread between two barriers.
struct Touchers {
  static constexpr std::int64_t nobody = -1;
  static constexpr std::int64_t several = -2;
  std::int64_t group = nobody;
  std::int64_t barriers = 0;
  std::int64_t thread = nobody;

  bool races_with(const Touchers& one) const {
    return group != nobody && (group != one.group || (barriers == one.barriers && thread != one.thread));
  }

  void add(const Touchers& one) {
    thread = races_with(one) ? several : one.thread;
    group = group == nobody || group == one.group ? one.group : several;
    barriers = one.barriers;
  }
};

using History = std::unordered_map<Word, std::array<Touchers, 3>>;

struct SimulatedThread {
  std::int64_t number;
  std::vector<Word> values;
  std::size_t at = 0;
};

class Simulator {
public:
  Simulator(const ir::Kernel& kernel, const compiler::WorkgroupLimits& limits, std::span<void* const> buffers,
            std::span<const std::int64_t> scalars)
      : code_(kernel.instructions), size_(kernel.workgroup), limits_(limits), buffers_(buffers), scalars_(scalars) {
    require(size_ >= 1 && size_ <= limits.threads, "the group's size is out of range");
    std::vector<std::size_t> open;
    std::int64_t shared_bytes = 0;
    for (std::size_t at = 0; at < code_.size(); ++at) {
      const aj_instruction& now = code_[at];
      if (now.op == AJ_OP_END_LOOP || now.op == AJ_OP_ELSE || now.op == AJ_OP_END_IF) {
        partner_[open.back()] = at;
        partner_[at] = open.back();
        open.pop_back();
      }
      if (now.op == AJ_OP_LOOP || now.op == AJ_OP_IF || now.op == AJ_OP_ELSE) open.push_back(at);
      if (now.op == AJ_OP_BREAK_IF) partner_[at] = open.back();
      if (now.op == AJ_OP_STORE || now.op == AJ_OP_ATOMIC_ADD || now.op == AJ_OP_ATOMIC_SWAP_IF) {
        written_.push_back(code_[now.operands[0]].imm);
      }
      if (now.op != AJ_OP_WORKGROUP_BUFFER) continue;
      require(open.empty(), "a workgroup buffer is inside a loop or a branch");
      shared_[at].resize(now.imm * bytes_of(now.type));
      shared_bytes += (std::ssize(shared_[at]) + 15) / 16 * 16;
    }
    require(shared_bytes <= limits.bytes, "the workgroup buffers are too large");
  }

  void run_group(std::int64_t group) {
    group_ = group;
    shared_history_.clear();
    std::vector<SimulatedThread> threads;
    threads.reserve(size_);
    for (std::int64_t number = 0; number < size_; ++number)
      threads.push_back({number, std::vector<Word>(code_.size())});
    for (;;) {
      // Threads take turns at their atomics, so that swaps do fail.
      for (bool is_busy = true; is_busy;) {
        is_busy = false;
        for (SimulatedThread& thread : threads) is_busy = advance(thread) || is_busy;
      }
      const std::size_t at = threads[0].at;
      for (const SimulatedThread& thread : threads) require(thread.at == at, "threads wait in different places");
      if (at == code_.size()) return;
      if (code_[at].op == AJ_OP_BARRIER) ++barriers_;
      for (SimulatedThread& thread : threads) {
        if (code_[at].op == AJ_OP_SUBGROUP_SHUFFLE) shuffle(thread, threads);
        ++thread.at;
      }
    }
  }

private:
  static void require(bool holds, const char* fault) {
    if (!holds) throw std::logic_error(fault);
  }

  void shuffle(SimulatedThread& thread, const std::vector<SimulatedThread>& all) const {
    const aj_instruction& now = code_[thread.at];
    const Word lane = thread.values[now.operands[1]];
    require(lane < static_cast<Word>(limits_.subgroup) && size_ % limits_.subgroup == 0,
            "a shuffle leaves its subgroup");
    thread.values[thread.at] = all[thread.number - thread.number % limits_.subgroup + lane].values[now.operands[0]];
  }

  /// The address of the element that an instruction touches.
  void* touch(const SimulatedThread& thread, Touch how) {
    const aj_instruction& now = code_[thread.at];
    const aj_instruction& buffer = code_[now.operands[0]];
    const Word offset = thread.values[now.operands[1]] * bytes_of(now.type);
    const bool is_shared = buffer.op == AJ_OP_WORKGROUP_BUFFER;
    require(!is_shared || (offset < shared_[now.operands[0]].size() && how != Touch::atomic), "a stray shared access");
    char* base = is_shared ? shared_[now.operands[0]].data() : static_cast<char*>(buffers_[buffer.imm]);
    char* address = base + static_cast<std::int64_t>(offset);
    if (!is_shared && std::find(written_.begin(), written_.end(), buffer.imm) == written_.end()) return address;

    auto& touchers = (is_shared ? shared_history_ : history_)[reinterpret_cast<Word>(address)];
    const Touchers self{group_, barriers_, thread.number};
    for (const Touch other : {Touch::read, Touch::write, Touch::atomic}) {
      if ((other == how && how != Touch::write) || !touchers[static_cast<int>(other)].races_with(self)) continue;
      throw std::logic_error(
          fmt::format("thread {} of group {} races at instruction {}", self.thread, group_, thread.at));
    }
    touchers[static_cast<int>(how)].add(self);
    require(!is_shared || touchers[static_cast<int>(Touch::write)].group != Touchers::nobody, "a read of rubbish");
    return address;
  }

  Word load(const SimulatedThread& thread, Touch how) {
    Word word = 0;
    std::memcpy(&word, touch(thread, how), bytes_of(code_[thread.at].type));
    return word;
  }

  void store(const SimulatedThread& thread, Touch how, Word word) {
    std::memcpy(touch(thread, how), &word, bytes_of(code_[thread.at].type));
  }

  /// Runs a thread until it must wait for the others, or ends; or else, and then it says so, past its next swap.
  bool advance(SimulatedThread& thread) {
    std::vector<Word>& values = thread.values;
    for (std::size_t& at = thread.at; at < code_.size(); ++at) {
      const aj_instruction& now = code_[at];
      const auto operand = [&](int i) { return now.operands[i] == AJ_NO_OPERAND ? 1 : values[now.operands[i]]; };
      const auto is_past_end = [&](std::size_t loop) {
        return static_cast<std::int64_t>(values[loop]) >= static_cast<std::int64_t>(values[code_[loop].operands[1]]);
      };
      switch (now.op) {
        case AJ_OP_BARRIER:
        case AJ_OP_SUBGROUP_SHUFFLE: return false;
        case AJ_OP_BUFFER:
        case AJ_OP_WORKGROUP_BUFFER:
        case AJ_OP_END_IF: break;
        case AJ_OP_CONSTANT: values[at] = now.imm & (~Word{0} >> (64 - 8 * bytes_of(now.type))); break;
        case AJ_OP_SCALAR: values[at] = scalars_[now.imm]; break;
        case AJ_OP_GROUP: values[at] = group_; break;
        case AJ_OP_THREAD: values[at] = thread.number; break;
        case AJ_OP_VARIABLE:
        case AJ_OP_GET: values[at] = operand(0); break;
        case AJ_OP_SET: values[now.operands[0]] = operand(1); break;
        case AJ_OP_LOAD: values[at] = operand(2) != 0 ? load(thread, Touch::read) : 0; break;
        case AJ_OP_STORE:
          if (operand(3) != 0) store(thread, Touch::write, operand(2));
          break;
        case AJ_OP_ATOMIC_ADD: {
          require(limits_.atomic_add, "this target has no atomic add");
          aj_instruction add = now;
          add.op = AJ_OP_ADD;
          store(thread, Touch::atomic, compute(add, now.type, load(thread, Touch::atomic), operand(2), 0));
          break;
        }
        case AJ_OP_ATOMIC_SWAP_IF:
          values[at] = load(thread, Touch::atomic);
          if (values[at] == operand(2)) store(thread, Touch::atomic, operand(3));
          ++at;
          return true;
        case AJ_OP_LOOP:
          values[at] = operand(0);
          if (is_past_end(at)) at = partner_[at];
          break;
        case AJ_OP_END_LOOP:
          values[partner_[at]] += code_[partner_[at]].imm;
          if (!is_past_end(partner_[at])) at = partner_[at];
          break;
        case AJ_OP_BREAK_IF: at = operand(0) != 0 ? partner_[partner_[at]] : at; break;
        case AJ_OP_IF: at = operand(0) == 0 ? partner_[at] : at; break;
        case AJ_OP_ELSE: at = partner_[at]; break;
        default: values[at] = compute(now, code_[now.operands[0]].type, operand(0), operand(1), operand(2));
      }
    }
    return false;
  }

  const std::vector<aj_instruction>& code_;
  std::int64_t size_;
  const compiler::WorkgroupLimits& limits_;
  std::span<void* const> buffers_;
  std::span<const std::int64_t> scalars_;
  /// The other end of a loop or of one side of a branch; for a break, the start of its loop.
  std::vector<std::size_t> partner_ = std::vector<std::size_t>(code_.size());
  std::vector<std::int64_t> written_;  ///< Only the buffers with these numbers can have races.
  std::map<std::size_t, std::vector<char>> shared_;
  History history_;
  History shared_history_;
  std::int64_t group_ = 0;
  std::int64_t barriers_ = 0;
};

}  // namespace

void simulate(const ir::Kernel& kernel, const compiler::WorkgroupLimits& limits, std::span<void* const> buffers,
              std::int64_t groups, std::span<const std::int64_t> scalars) {
  Simulator simulator(kernel, limits, buffers, scalars);
  for (std::int64_t group = groups; group-- > 0;) simulator.run_group(group);
}

}  // namespace arrayjit::testing
