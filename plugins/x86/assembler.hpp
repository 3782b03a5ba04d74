#pragma once

#define XBYAK_NO_OP_NAMES
#include <xbyak/xbyak.h>

#include <deque>

#include "function.hpp"

namespace arrayjit::x86 {

/// Xbyak, and those of our mnemonics that stand for a choice of its instructions, or for several.
class Assembler : public Xbyak::CodeGenerator {
public:
  using Any = Xbyak::Operand;
  using Memory = Xbyak::Address;
  using General = Xbyak::Reg32e;
  using Vector = Xbyak::Xmm;

  /// Writes to `buffer`, whose protection it leaves alone.
  Assembler(void* buffer, std::size_t size) : CodeGenerator(size, buffer) {}

  /// Pads to a multiple of `boundary` from the start of the buffer.
  void pad(std::size_t boundary) { nop(-getSize() % boundary); }
  /// The start and end of a `CpuKernel`.
  void enter_kernel(int spill_bytes);
  void leave_kernel();

  void begin_if(int flag);
  void begin_else();
  void end_if();
  void begin_loop();
  void end_loop(int flag);
  void leave_if(int flag);
  void jump_if(Flag flag, const Xbyak::Label& target, LabelType distance);

  void move(const Any& to, const Any& from);
  void move(const Any& to, std::int32_t number) { mov(to, number); }
  void load_lanes(Vector to, const Memory& from, int lane_bytes);
  void store_lanes(const Memory& to, const Vector& from, int lane_bytes);
  void vmaskmovps_to(const Memory& to, const Vector& mask, const Vector& from) { vmaskmovps(to, mask, from); }
  void gather32(const Vector& to, const General& base, const Vector& at) { vgatherdps(to, ptr[base + at * 4]); }
  void gather64(const Vector& to, const General& base, const Vector& at) { vgatherdpd(to, ptr[base + at * 8]); }
  void gather32_avx2(const Vector& to, const General& base, const Vector& at, const Vector& mask) {
    vgatherdps(to, ptr[base + at * 4], mask);
  }
  void gather64_avx2(const Vector& to, const General& base, const Vector& at, const Vector& mask) {
    vgatherdpd(to, ptr[base + at * 8], mask);
  }

  void quotient(const General& result, const Any& a, const Any& b, int is_signed);
  void remainder(const General& result, const Any& a, const Any& b, int is_signed) {
    quotient(result, a, b, is_signed);
  }
  void high_product(const General& result, const Any& a, const Any& b);
  void call_function(const Vector& result, const Any& a, const Any& b, const Memory& function);

  void zero_extend(const General& to, const Any& from) { mov(to.cvt32(), from); }
  void sign_extend(const General& to, const Any& from) { movsxd(to.cvt64(), from); }
  void multiply_by(const General& result, const Any& a, std::int32_t factor) { imul(result, a, factor); }
  void set_if(const General& result, int flag);
  void move_if(const General& to, const Any& from, int flag);
  void truncate(const General& to, const Vector& from, int from_bytes);

private:
  void load_vector(const Vector& to, const Memory& from);
  void store_vector(const Memory& to, const Vector& from);

  std::deque<Xbyak::Label> exits_;   ///< Of each open loop.
  std::deque<Xbyak::Label> labels_;  ///< For each open loop its start, and for each open branch the end of its arm.
};

}  // namespace arrayjit::x86
