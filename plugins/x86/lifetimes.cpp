#include "lifetimes.hpp"

#include <algorithm>

namespace arrayjit::x86 {
namespace {

bool begins_scope(Mnemonic mnemonic) { return mnemonic == Mnemonic::begin_if || mnemonic == Mnemonic::begin_loop; }
bool ends_scope(Mnemonic mnemonic) { return mnemonic == Mnemonic::end_if || mnemonic == Mnemonic::end_loop; }

/// Fills in the scopes, but for their needs. Gives the block of each instruction, named by the position that opens it.
std::vector<Position> find_scopes(const Function& function, std::vector<Scope>& scopes) {
  std::vector<Position> blocks;
  std::vector<std::pair<std::size_t, Position>> open;  // Each scope, with the block around it.
  Position block = never;
  for (Position at = 0; const Instruction& instruction : function.code) {
    if (begins_scope(instruction.mnemonic)) {
      open.emplace_back(scopes.size(), std::exchange(block, at));
      scopes.push_back({.begin = at, .has_loop = instruction.mnemonic == Mnemonic::begin_loop});
    } else if (instruction.mnemonic == Mnemonic::begin_else) {
      scopes[open.back().first].has_else = true;
      block = at;
    } else if (ends_scope(instruction.mnemonic)) {
      Scope& closed = scopes[open.back().first];
      closed.end = at;
      block = open.back().second;
      open.pop_back();
      if (!open.empty()) {
        scopes[open.back().first].has_loop |= closed.has_loop;
        scopes[open.back().first].has_store |= closed.has_store;
      }
    } else if (instruction.operands[0].kind == Operand::in_memory) {
      scopes[open.back().first].has_store = true;
    }
    blocks.push_back(block);
    ++at;
  }
  return blocks;
}

void find_uses(Function& function, Lifetimes& found) {
  std::vector<const Scope*> loops;
  const Scope* next_scope = found.scopes.data();
  for (Position at = 0; Instruction & instruction : function.code) {
    if (instruction.mnemonic == Mnemonic::begin_loop) loops.push_back(next_scope);
    if (instruction.mnemonic == Mnemonic::end_loop) loops.pop_back();
    if (begins_scope(instruction.mnemonic)) ++next_scope;
    found.first_use.push_back(found.uses.size());
    for_each_virtual(instruction, [&](Register which, Access access, int operand) {
      const Form& form = instruction.form();
      const bool takes_memory = instruction.operands[operand].kind == Operand::in_register && operand > 0 &&
                                (form.takes_memory(operand) || form.commutes);
      found.uses.push_back({which, never, access, takes_memory, false, static_cast<std::uint8_t>(loops.size())});
      if (found.start[which] == never) found.start[which] = function[which].constant >= 0 ? 0 : at;
      const auto entered = std::ranges::upper_bound(loops, found.start[which], {}, &Scope::begin);
      found.end[which] = std::max(found.end[which], entered == loops.end() ? at : (*entered)->end);
    });
    ++at;
  }
  found.first_use.push_back(found.uses.size());
}

/// A variable is not needed between its last reading and its next setting in the same block. That gap is what lets the
/// new value of an accumulator be made in the register of the old.
void link_uses(const Function& function, const std::vector<Position>& blocks, Lifetimes& found) {
  Position next_exit = never;
  std::vector<Position> next(found.start.size(), never);
  std::vector<bool> is_next_a_write(found.start.size());
  for (Position at = blocks.size(); at-- > 0;) {
    const auto uses = std::span(found.uses).first(found.first_use[at + 1]).subspan(found.first_use[at]);
    if (function.code[at].mnemonic == Mnemonic::leave_if) next_exit = at;
    for (Use& use : uses) {
      use.next = next[use.which];
      const bool is_set_next = is_next_a_write[use.which] && blocks[use.next] == blocks[at] && use.next < next_exit;
      use.is_last = found.end[use.which] == at || is_set_next;
    }
    // A write comes first, so a read by the same instruction overrules it.
    for (const Use& use : uses) {
      next[use.which] = at;
      is_next_a_write[use.which] = use.access == Access::write;
    }
  }
}

void find_needs(const Function& function, Lifetimes& found) {
  using Counts = decltype(Scope::need);
  struct Open {
    Scope* scope;
    Counts at_start;
    Counts peak;
    Counts ending = {};  ///< The values that last to its end, and no further.
  };
  std::vector<Open> open{{nullptr, {}, {}}};
  Scope* next_scope = found.scopes.data();
  std::vector<bool> is_live(found.start.size());
  Counts live = {};
  const auto raise = [](Counts& peak, const Counts& counts) {
    for (std::size_t bank = 0; bank < peak.size(); ++bank) peak[bank] = std::max(peak[bank], counts[bank]);
  };
  for (Position at = 0; const Instruction& instruction : function.code) {
    if (begins_scope(instruction.mnemonic)) open.push_back({next_scope++, live, live});
    if (ends_scope(instruction.mnemonic)) {
      const Open closed = open.back();
      open.pop_back();
      for (std::size_t bank = 0; bank < live.size(); ++bank) {
        closed.scope->need[bank] = closed.peak[bank] - closed.at_start[bank];
        live[bank] -= closed.ending[bank];
      }
      // A branch that only patches a value is taken to be rare, and must find its own room.
      if (closed.scope->has_loop || closed.scope->has_store) raise(open.back().peak, closed.peak);
    }
    for (const Use& use : found.uses_in(at, at + 1)) {
      if (function[use.which].constant >= 0) continue;
      const auto bank = static_cast<std::size_t>(function[use.which].bank);
      live[bank] += (use.is_last ? 0 : 1) - (is_live[use.which] ? 1 : 0);
      is_live[use.which] = !use.is_last;
      if (use.next != never || found.end[use.which] == at) continue;
      for (Open& each : open) each.ending[bank] += each.scope && each.scope->end == found.end[use.which] ? 1 : 0;
    }
    raise(open.back().peak, live);
    ++at;
  }
}

}  // namespace

Lifetimes::Lifetimes(Function& function) : start(first_virtual + function.virtuals.size(), never), end(start.size()) {
  uses.reserve(3 * function.code.size());
  const std::vector<Position> blocks = find_scopes(function, scopes);
  find_uses(function, *this);
  link_uses(function, blocks, *this);
  find_needs(function, *this);
}

}  // namespace arrayjit::x86
