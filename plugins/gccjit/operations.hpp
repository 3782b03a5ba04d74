#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "emitter.hpp"

namespace arrayjit::gccjit {

/// The ABI's operations on values. libgccjit has only arithmetic for vectors. Each of the rest is an instruction of
/// AVX2 where that may be used, else made of other operations, else done lane by lane.
class Operations {
public:
  Operations(Emitter& emit, bool has_avx2) : emit_(emit), has_avx2_(has_avx2) {}

  /// Any operation that has operands, no immediate and no effect.
  Value apply(int op, Shape result, const Values& operands);

  Value iota(Shape shape);
  Value insert(Value vector, int lane, Value scalar);
  Value shuffle(Value a, Value b, std::span<const std::uint8_t> lanes);
  Value load(Value buffer, Value offset, Shape shape, std::optional<Value> guard);
  void store(Value buffer, Value offset, Value value, std::optional<Value> guard);

private:
  std::optional<Value> by_instruction(int op, Shape result, const Values& operands);
  Value by_lanes(int op, Shape result, const Values& operands);
  Value lane_of(Value vector, int lane) { return emit_.part(vector, 1, lane); }
  Values lanes_of(Value vector);
  void make_opaque(Value vector);

  Value compare(int op, Value a, Value b);
  Value select(Value condition, Value yes, Value no);
  Value convert(Value a, Shape to);
  Value any(Value mask);
  Value join(Value low, Value high);
  Value call_library(int op, Shape result, const Values& operands);

  /// Calls `access(lane, memory)` inside a branch that is taken where the mask is set.
  template <typename Access>
  void for_set_lanes(Value mask, Value buffer, Value offset, Shape shape, const Access& access);

  Emitter& emit_;
  bool has_avx2_;
};

}  // namespace arrayjit::gccjit
