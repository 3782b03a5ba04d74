#include "assembler.hpp"

namespace arrayjit::x86 {
namespace {

using Generator = Xbyak::CodeGenerator;

constexpr std::array saved_registers = {Xbyak::Operand::RBX, Xbyak::Operand::RBP, Xbyak::Operand::R12,
                                        Xbyak::Operand::R13, Xbyak::Operand::R14, Xbyak::Operand::R15};

struct Conditionals {
  void (Generator::*jump)(const Xbyak::Label&, Generator::LabelType);
  void (Generator::*set)(const Xbyak::Operand&);
  void (Generator::*move)(const Xbyak::Reg&, const Xbyak::Operand&);
};

Conditionals conditionals_for(Flag flag) {
#define ARRAYJIT_X86_CASE(name)                                                                \
  case Flag::name: return { &Generator::j##name, &Generator::set##name, &Generator::cmov##name \
    }
  switch (flag) {
    ARRAYJIT_X86_CASE(e);
    ARRAYJIT_X86_CASE(ne);
    ARRAYJIT_X86_CASE(l);
    ARRAYJIT_X86_CASE(ge);
    ARRAYJIT_X86_CASE(le);
    ARRAYJIT_X86_CASE(g);
    ARRAYJIT_X86_CASE(b);
    ARRAYJIT_X86_CASE(ae);
    ARRAYJIT_X86_CASE(be);
    ARRAYJIT_X86_CASE(a);
  }
#undef ARRAYJIT_X86_CASE
  return {};
}

bool is_vector(const Xbyak::Operand& any) { return any.isXMM() || any.isYMM() || any.isZMM(); }
Xbyak::Xmm as_vector(const Xbyak::Operand& any) { return {any.getKind(), any.getIdx()}; }

}  // namespace

void Assembler::enter_kernel(int spill_bytes) {
  endbr64();
  for (const int saved : saved_registers) push(Xbyak::Reg64(saved));
  push(rax);  // Aligns the stack for calls.
  lea(rbp, ptr[r8 + spill_bytes]);
}

void Assembler::leave_kernel() {
  pop(rax);
  for (auto saved = saved_registers.rbegin(); saved != saved_registers.rend(); ++saved) pop(Xbyak::Reg64(*saved));
  vzeroupper();
  ret();
}

void Assembler::jump_if(Flag flag, const Xbyak::Label& target, LabelType distance) {
  (this->*conditionals_for(flag).jump)(target, distance);
}

void Assembler::begin_if(int flag) { jump_if(!static_cast<Flag>(flag), labels_.emplace_back(), T_NEAR); }

void Assembler::begin_else() {
  const Xbyak::Label end;
  jmp(end, T_NEAR);
  end_if();
  labels_.push_back(end);
}

void Assembler::end_if() {
  L(labels_.back());
  labels_.pop_back();
}

void Assembler::begin_loop() {
  L(labels_.emplace_back());
  exits_.emplace_back();
}

void Assembler::end_loop(int flag) {
  jump_if(static_cast<Flag>(flag), labels_.back(), T_AUTO);
  labels_.pop_back();
  L(exits_.back());
  exits_.pop_back();
}

void Assembler::leave_if(int flag) { jump_if(static_cast<Flag>(flag), exits_.back(), T_NEAR); }

void Assembler::load_vector(const Vector& to, const Memory& from) {
  const Memory plain(0, false, from.getRegExp());
  if (from.isBroadcast()) return from.isBit(64) ? vpbroadcastq(to, plain) : vpbroadcastd(to, plain);
  switch (from.getBit()) {
    case 16: return vpbroadcastw(to, from);
    case 32: return vmovss(to, from);
    case 64: return vmovsd(to, from);
    default: return vmovups(to, from);
  }
}

void Assembler::store_vector(const Memory& to, const Vector& from) {
  switch (to.getBit()) {
    case 16: return vpextrw(to, from, 0);
    case 32: return vmovss(to, from);
    case 64: return vmovsd(to, from);
    default: return vmovups(to, from);
  }
}

void Assembler::move(const Any& to, const Any& from) {
  if (is_vector(to)) {
    if (from.isMEM()) return load_vector(as_vector(to), from.getAddress());
    if (is_vector(from)) return vmovaps(as_vector(to), from);
    return from.isBit(64) ? vmovq(as_vector(to), from.getReg().cvt64()) : vmovd(as_vector(to), from);
  }
  if (is_vector(from)) {
    if (to.isMEM()) return store_vector(to.getAddress(), as_vector(from));
    return to.isBit(64) ? vmovq(to.getReg().cvt64(), as_vector(from)) : vmovd(to, as_vector(from));
  }
  if (to.isOPMASK()) {
    const Xbyak::Opmask mask(to.getIdx());
    return from.isREG() ? kmovd(mask, from.getReg().cvt32()) : kmovd(mask, from);
  }
  if (from.isOPMASK()) {
    const Xbyak::Opmask mask(from.getIdx());
    return to.isMEM() ? kmovd(to.getAddress(), mask) : kmovd(to.getReg().cvt32(), mask);
  }
  mov(to, from);
}

void Assembler::load_lanes(Vector to, const Memory& from, int lane_bytes) {
  to.setZero();
  switch (lane_bytes) {
    case 1: return vmovdqu8(to, from);
    case 2: return vmovdqu16(to, from);
    case 4: return vmovups(to, from);
    default: return vmovupd(to, from);
  }
}

void Assembler::store_lanes(const Memory& to, const Vector& from, int lane_bytes) {
  switch (lane_bytes) {
    case 1: return vmovdqu8(to, from);
    case 2: return vmovdqu16(to, from);
    case 4: return vmovups(to, from);
    default: return vmovupd(to, from);
  }
}

void Assembler::quotient(const General& result, const Any& a, const Any& b, int is_signed) {
  mov(rax.changeBit(static_cast<int>(result.getBit())), a);
  if (is_signed == 0) {
    xor_(edx, edx);
    return div(b);
  }
  result.isBit(64) ? cqo() : cdq();
  idiv(b);
}

void Assembler::high_product(const General& /*result*/, const Any& a, const Any& b) {
  mov(rax, a);
  mul(b);
}

void Assembler::call_function(const Vector& result, const Any& a, const Any& b, const Memory& function) {
  vzeroupper();
  move(result, a);
  move(xmm1, b);
  call(function);
}

void Assembler::set_if(const General& result, int flag) {
  (this->*conditionals_for(static_cast<Flag>(flag)).set)(result.cvt8());
  movzx(result, result.cvt8());
}

void Assembler::move_if(const General& to, const Any& from, int flag) {
  (this->*conditionals_for(static_cast<Flag>(flag)).move)(to, from);
}

void Assembler::truncate(const General& to, const Vector& from, int from_bytes) {
  if (to.isBit(64)) return from_bytes == 8 ? vcvttsd2si(to.cvt64(), from) : vcvttss2si(to.cvt64(), from);
  from_bytes == 8 ? vcvttsd2si(to.cvt32(), from) : vcvttss2si(to.cvt32(), from);
}

}  // namespace arrayjit::x86
