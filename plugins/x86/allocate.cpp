// A linear scan that splits lifetimes. It walks the code once, and when it runs out of registers it evicts the value
// that is needed last. In front of each loop it chooses the *residents*, which have a register at the start of every
// round, so that the spills that a loop forces are made outside it.

#include <algorithm>
#include <stdexcept>

#include "passes.hpp"
#include "register_file.hpp"

namespace arrayjit::x86 {
namespace {

constexpr Registers registers_of(Bank bank) {
  switch (bank) {
    case Bank::general: return only(first_vector) - 1;
    case Bank::vector: return only(first_mask) - only(first_vector);
    default: return only(pool) - only(first_mask);
  }
}

/// Calls keep the highest general registers, and divisions take the lowest. The lowest vectors have shorter encodings.
Register best_of(Registers set) {
  return (set & registers_of(Bank::general)) != 0 ? std::bit_width(set) - 1 : std::countr_zero(set);
}

bool is_virtual(const Operand& operand) {
  return operand.kind == Operand::in_register && operand.base >= first_virtual;
}

class Allocator {
public:
  Allocator(Function& function, Registers offered)
      : function_(function),
        offered_(offered),
        lifetimes_(function),
        file_(function, lifetimes_),
        values_(lifetimes_.end.size()) {}

  void run() {
    for (auto instruction = function_.code.rbegin(); instruction != function_.code.rend(); ++instruction) {
      if (!is_copy(*instruction)) continue;
      const Register to = instruction->operands[0].base;
      values_[instruction->operands[1].base].heir = function_[to].is_carried ? to : values_[to].heir;
    }
    for (const Instruction& instruction : function_.code) {
      visit(instruction);
      ++file_.now;
    }
    function_.spill_bytes = file_.frame_bytes();
    function_.code = std::move(file_.code);
  }

private:
  struct Facts {
    Position next = 0;
    Register heir = no_register;      ///< The variable that it is copied to in the end.
    Register resident = no_register;  ///< Where the latest loop to choose it wanted it.
    float worth = 0;                  ///< While residents are being chosen.
    bool is_written = false;
  };

  struct Open {
    const Scope* scope;
    /// For a loop, at the start of a round. For a branch, on the path that is not being walked.
    Contents contents;
    std::size_t loop;  ///< Which open scope is the innermost loop.
  };

  bool is_copy(const Instruction& instruction) const {
    const auto& [to, from, third, fourth] = instruction.operands;
    return instruction.mnemonic == Mnemonic::move && is_virtual(to) && is_virtual(from) &&
           function_[to.base].bank == function_[from.base].bank;
  }

  void visit(const Instruction& instruction) {
    switch (instruction.mnemonic) {
      case Mnemonic::begin_loop:
        choose_residents(lifetimes_.scopes[scopes_seen_]);
        open_.push_back({&lifetimes_.scopes[scopes_seen_++], file_.contents(), open_.size()});
        break;
      case Mnemonic::end_loop:
        file_.arrange(open_.back().contents);
        open_.pop_back();
        break;
      case Mnemonic::begin_if:
        open_.push_back({&lifetimes_.scopes[scopes_seen_++], file_.contents(), open_.back().loop});
        break;
      case Mnemonic::leave_if: return leave_loop(instruction);
      case Mnemonic::begin_else: change_paths(); break;
      case Mnemonic::end_if: join_paths(); break;
      default: return allocate(instruction);
    }
    file_.code.push_back(instruction);
    if (instruction.mnemonic != Mnemonic::end_loop) return;
    ++file_.now;
    file_.forget_dead();
    --file_.now;
  }

  /// After a loop the registers are as at the start of a round, whichever way it was left.
  void leave_loop(const Instruction& leave) {
    const Contents staying = file_.contents();
    file_.code.push_back({Mnemonic::begin_if, leave.operands});
    file_.arrange(open_[open_.back().loop].contents);
    if (file_.code.back().mnemonic == Mnemonic::begin_if) {
      file_.code.back() = leave;
    } else {
      file_.code.insert(file_.code.end(), {leave, {Mnemonic::end_if}});
    }
    file_.assume(staying);
  }

  void change_paths() {
    const Contents at_start = std::exchange(open_.back().contents, file_.contents());
    file_.assume(at_start);
  }

  /// The less likely path adapts to the other. A lone branch is unlikely unless it has a loop.
  void join_paths() {
    const Scope& scope = *open_.back().scope;
    if (!scope.has_else && scope.has_loop) {
      change_paths();
      file_.code.push_back({Mnemonic::begin_else});
    }
    file_.arrange(open_.back().contents);
    if (file_.code.back().mnemonic == Mnemonic::begin_else) file_.code.pop_back();
    open_.pop_back();
  }

  /// The values that come into a loop, those that gain most from a register first.
  std::vector<Register> rank_values(const Scope& loop) {
    std::vector<Register> ranked;
    const auto add = [&](Register value, float worth) {
      if (values_[value].worth == 0) ranked.push_back(value);
      values_[value].worth += worth;
    };
    for (const Use& use : lifetimes_.uses_in(loop.begin, loop.end)) {
      if (lifetimes_.start[use.which] > loop.begin) continue;
      // A loop is taken to go round eight times, and a store and a load to cost twice a load.
      const float cost = use.access != Access::read ? 4 : use.takes_memory ? 1 : 2;
      add(use.which, cost * static_cast<float>(std::uint64_t{1} << std::min(3 * use.loops, 60)));
      values_[use.which].is_written |= use.access != Access::read;
    }
    for_each_in(file_.contents().occupied, [&](Register real) { add(file_.contents().held[real], 1); });
    std::ranges::sort(ranked, {}, [&](Register value) { return std::pair(-values_[value].worth, value); });
    return ranked;
  }

  void choose_residents(const Scope& loop) {
    const std::vector<Register> ranked = rank_values(loop);
    for (const Bank bank : banks) {
      std::vector<Register> values;
      std::ranges::copy_if(ranked, std::back_inserter(values), [&](Register v) { return function_[v].bank == bank; });
      const Registers offered = offered_ & registers_of(bank);
      int room = std::popcount(offered) - loop.need[static_cast<std::size_t>(bank)];
      const bool is_tight = std::ranges::count_if(values, [&](Register v) { return values_[v].worth > 1; }) > room;
      // If some stay in memory, one register is left to fetch them into.
      room = std::max(is_tight ? room - 1 : room, std::popcount(offered) / 4);
      const auto residents = std::span(values).first(std::min<std::size_t>(room, values.size()));
      for (const Register value : std::span(values).subspan(residents.size())) {
        if (file_.is_held(value)) file_.evict(file_.place_of(value));
      }
      for (const Register value : residents) {
        if (!file_.is_held(value)) file_.load(best_of(offered & ~file_.contents().occupied), value);
        const Register real = values_[value].resident = file_.place_of(value);
        if (values_[value].is_written) {
          file_.mark_dirty(real);
        } else if (is_tight) {
          file_.clean(real);  // So that evicting it in the loop takes no store.
        }
      }
    }
    for (const Register value : ranked) values_[value].worth = 0, values_[value].is_written = false;
  }

  /// Frees a register for a value: its own in this loop or its heir's, or one that no resident will want back.
  Register find_register(Register value, Registers pinned) {
    const Registers allowed = offered_ & registers_of(function_[value].bank) & ~pinned;
    const Registers free = allowed & ~file_.contents().occupied;
    const Open* loop = open_.back().loop < open_.size() ? &open_[open_.back().loop] : nullptr;
    if (free != 0) {
      for (const Register kin : {value, values_[value].heir}) {
        if ((free & only(values_[kin].resident)) != 0) return values_[kin].resident;
      }
      const Registers spare = loop ? free & ~loop->contents.occupied : 0;
      return best_of(spare != 0 ? spare : free);
    }
    if (allowed == 0) throw std::logic_error("an instruction needs more registers than there are");
    Register victim = no_register;
    std::uint64_t farthest = 0;
    for_each_in(allowed, [&](Register real) {
      const Register held = file_.contents().held[real];
      const bool is_resident = loop && (loop->contents.occupied & only(real)) != 0 && loop->contents.held[real] == held;
      const std::uint64_t wait =
          std::min(values_[held].next, is_resident ? loop->scope->end : never) - file_.now + 1ULL;
      const std::uint64_t distance = (file_.contents().dirty & only(real)) != 0 ? wait : 2 * wait;
      if (distance > farthest) farthest = distance, victim = real;
    });
    file_.evict(victim);
    return victim;
  }

  /// Reads a value that is in no register from its home, where the instruction allows.
  void fold_homes(Instruction& instruction) {
    const Form& form = instruction.form();
    std::array<Operand, 4>& operands = instruction.operands;
    const bool takes_many = side_effects_of(instruction.mnemonic).overwritten != 0;
    const auto is_away = [&](const Operand& operand) { return is_virtual(operand) && !file_.is_held(operand.base); };
    if (!takes_many && std::ranges::count(operands, Operand::in_memory, &Operand::kind) > 0) return;
    if (form.commutes && is_away(operands[1]) && !is_away(operands[2])) std::swap(operands[1], operands[2]);
    for (std::size_t at = 1; at < form.letters.size(); ++at) {
      if (!form.takes_memory(at) || !is_away(operands[at])) continue;
      operands[at] = file_.home_of(operands[at].base).sized(operands[at].bytes);
    }
  }

  void allocate(Instruction instruction) {
    Operand& first = instruction.operands[0];
    const Operand& second = instruction.operands[1];
    const bool is_plain_copy = is_copy(instruction);
    if (open_.size() == 1 && second.kind == Operand::in_register && second.base < first_virtual) {
      file_.hold(second.base, first.base);  // An argument stays where it came.
      return file_.mark_dirty(second.base);
    }
    const SideEffects effects = side_effects_of(instruction.mnemonic);
    for_each_in(effects.overwritten, [&](Register real) { file_.evict(real); });
    fold_homes(instruction);

    Registers pinned = 0;
    for_each_virtual(instruction, [&](Register value, Access access, int) {
      if (access != Access::write) pinned |= only(file_.place_of(value));
    });
    for_each_virtual(instruction, [&](Register& value, Access access, int) {
      if (access == Access::write) return;
      if (!file_.is_held(value)) file_.load(find_register(value, pinned), value);
      value = file_.place_of(value);
      pinned |= only(value);
      if (access == Access::update) file_.mark_dirty(value);
    });

    // The result may take the register of an operand, since that is read first.
    const std::span<const Use> uses = lifetimes_.uses_in(file_.now, file_.now + 1);
    for (const Use& use : uses) {
      values_[use.which].next = use.next;
      if (use.is_last || use.access == Access::write) file_.forget(use.which);
    }
    const bool has_result = is_virtual(first);
    if (has_result) {
      const bool inherits =
          is_plain_copy && second.kind == Operand::in_register && (file_.contents().occupied & only(second.base)) == 0;
      const Register value = first.base;
      first.base = effects.result != no_register ? effects.result : inherits ? second.base : find_register(value, 0);
      if (!uses[0].is_last) {
        file_.hold(first.base, value);
        file_.mark_dirty(first.base);
      }
    }
    if (!is_plain_copy || second.kind != Operand::in_register || first.base != second.base) {
      file_.code.push_back(instruction);
    }
  }

  Function& function_;
  Registers offered_;
  Lifetimes lifetimes_;
  RegisterFile file_;
  std::vector<Facts> values_;
  std::vector<Open> open_{{nullptr, {}, never}};  ///< The first stands for the function.
  std::size_t scopes_seen_ = 0;
};

}  // namespace

Registers usable_registers(bool avx512, int most) {
  constexpr Register rsp = 4;
  // Mask zero stands for no mask.
  const Registers all =
      ((avx512 ? only(pool) : only(first_vector + 16)) - 1) & ~(only(rsp) | only(frame) | only(first_mask));
  Registers usable = 0;
  for (const Bank bank : banks) {
    Registers left = all & registers_of(bank);
    for (int taken = 0; taken < most && left != 0; ++taken, left &= ~usable) usable |= only(best_of(left));
  }
  return usable;
}

void allocate_registers(Function& function, Registers offered) { Allocator(function, offered).run(); }

}  // namespace arrayjit::x86
