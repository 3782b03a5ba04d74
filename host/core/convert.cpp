#include "core/convert.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <limits>
#include <string>
#include <utility>

#include "arrayjit/array.hpp"
#include "arrayjit/error.hpp"
#include "core/float_mode.hpp"
#include "core/narrow.hpp"
#include "core/types.hpp"

// Every value passes through the widest type of its kind, which holds it exactly. That takes one loop into the wide
// types and four out of them for each type, instead of one for each pair of types.

namespace arrayjit {
namespace {

/// Values widened at a time: few enough to stay in L1.
constexpr std::size_t convert_chunk = 1024;

struct StoredBool {
  std::uint8_t byte;
};

template <DType Type>
struct StoredNarrow {
  std::conditional_t<traits_of(Type).bytes == 1, std::uint8_t, std::uint16_t> bits;
};

/// Calls `visit` with a value of the C++ type that has the layout of one element.
template <typename Visitor>
auto with_stored_type(DType type, Visitor visit) {
  switch (type) {
    case DType::boolean: return visit(StoredBool{});
    case DType::i8: return visit(std::int8_t{});
    case DType::i16: return visit(std::int16_t{});
    case DType::i32: return visit(std::int32_t{});
    case DType::i64: return visit(std::int64_t{});
    case DType::u8: return visit(std::uint8_t{});
    case DType::u16: return visit(std::uint16_t{});
    case DType::u32: return visit(std::uint32_t{});
    case DType::u64: return visit(std::uint64_t{});
    case DType::f8e5m2: return visit(StoredNarrow<DType::f8e5m2>{});
    case DType::f8e4m3: return visit(StoredNarrow<DType::f8e4m3>{});
    case DType::f16: return visit(StoredNarrow<DType::f16>{});
    case DType::bf16: return visit(StoredNarrow<DType::bf16>{});
    case DType::f32: return visit(float{});
    case DType::c64: return visit(std::complex<float>{});
    case DType::c128: return visit(std::complex<double>{});
    case DType::f64: break;
  }
  return visit(double{});
}

std::int64_t widened(std::signed_integral auto value) { return value; }
std::uint64_t widened(std::unsigned_integral auto value) { return value; }
double widened(std::floating_point auto value) { return value; }
std::complex<double> widened(std::complex<double> value) { return value; }
std::uint64_t widened(StoredBool value) { return value.byte != 0 ? 1 : 0; }
template <DType Type>
double widened(StoredNarrow<Type> value) {
  return narrow_float_value(Type, value.bits);
}

/// A double that rounds to a narrow float as `value` itself would: bits that it has no room for leave its last one set.
template <typename Wide>
double rounded_to_odd(Wide value) {
  if constexpr (std::floating_point<Wide>) {
    return value;
  } else {
    const bool negative = std::cmp_less(value, 0);
    const std::uint64_t magnitude = negative ? -static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
    const int excess = std::max(64 - std::countl_zero(magnitude) - std::numeric_limits<double>::digits, 0);
    const std::uint64_t sticky = std::countr_zero(magnitude) < excess ? 1 : 0;
    const auto kept = static_cast<double>(((magnitude >> excess) | sticky) << excess);
    return negative ? -kept : kept;
  }
}

template <typename Wide, std::integral T>
bool try_store(Wide value, T& element) {
  if constexpr (std::floating_point<Wide>) {
    constexpr auto least = static_cast<double>(std::numeric_limits<T>::min());
    constexpr double past_greatest = 2.0 * static_cast<double>(T{1} << (std::numeric_limits<T>::digits - 1));
    if (std::trunc(value) != value || value < least || value >= past_greatest) return false;
  } else {
    if (!std::in_range<T>(value)) return false;
  }
  element = static_cast<T>(value);
  return true;
}

template <typename Wide, std::floating_point T>
bool try_store(Wide value, T& element) {
  element = static_cast<T>(value);
  return !std::isinf(element) || std::isinf(value);
}

template <typename Wide>
bool try_store(Wide value, StoredBool& element) {
  element.byte = value == 0 ? 0 : 1;
  return value == 0 || value == 1;
}

template <typename Wide, DType Type>
bool try_store(Wide value, StoredNarrow<Type>& element) {
  element.bits = static_cast<decltype(element.bits)>(narrow_float_bits(Type, rounded_to_odd(value)));
  const double stored = widened(element);
  return std::isfinite(stored) || std::isnan(value) || (std::isinf(stored) && std::isinf(value));
}

template <typename Wide, typename Part>
bool try_store(Wide value, std::complex<Part>& element) {
  Part real = 0;
  Part imaginary = 0;
  bool fits = false;
  if constexpr (std::is_arithmetic_v<Wide>) {
    fits = try_store(value, real);
  } else {
    fits = try_store(value.real(), real) && try_store(value.imag(), imaginary);
  }
  element = {real, imaginary};
  return fits;
}

template <typename Wide, typename Stored>
std::size_t store_each(std::span<const Wide> values, Stored* elements) {
  std::size_t count = 0;
  while (count < values.size() && try_store(values[count], elements[count])) ++count;
  return count;
}

/// An f32 is shown as itself, without the digits that widening it would add.
std::string shown(float value) { return fmt::to_string(value); }
std::string shown(auto value) { return fmt::to_string(widened(value)); }
template <typename Part>
std::string shown(std::complex<Part> value) {
  return fmt::format("{}{:+}j", value.real(), value.imag());
}

[[noreturn]] void refuse_element(const Array& array, std::size_t position, const std::string& value) {
  std::vector<std::size_t> subscripts(array.shape().size());
  for (std::size_t axis = subscripts.size(); axis-- > 0;) {
    const auto extent = static_cast<std::size_t>(array.shape()[axis]);
    subscripts[axis] = position % extent;
    position /= extent;
  }
  const std::string place = subscripts.empty() ? "the value" : fmt::format("element [{}]", fmt::join(subscripts, ", "));
  throw Error(fmt::format("{} is {}, which {} cannot hold", place, value, name_of(array.dtype())));
}

template <typename Stored>
void convert_elements(const Stored* from, const Array& to) {
  using Wide = decltype(widened(*from));
  auto* const elements = static_cast<std::byte*>(to.writable_data());
  const auto total = static_cast<std::size_t>(to.size());
  std::array<Wide, convert_chunk> chunk;
  for (std::size_t start = 0; start < total; start += chunk.size()) {
    const std::size_t count = std::min(chunk.size(), total - start);
    for (std::size_t i = 0; i < count; ++i) chunk[i] = widened(from[start + i]);
    const std::size_t stored =
        store_converted<Wide>({chunk.data(), count}, to.dtype(), elements + start * size_of(to.dtype()));
    if (stored < count) refuse_element(to, start + stored, shown(from[start + stored]));
  }
}

}  // namespace

template <typename Wide>
std::size_t store_converted(std::span<const Wide> values, DType type, void* elements) {
  const auto store = [&]<typename Stored>(Stored) { return store_each(values, static_cast<Stored*>(elements)); };
  if constexpr (std::is_arithmetic_v<Wide>) {
    return with_stored_type(type, store);
  } else {
    return type == DType::c64 ? store(std::complex<float>{}) : store(std::complex<double>{});
  }
}

template std::size_t store_converted(std::span<const std::int64_t>, DType, void*);
template std::size_t store_converted(std::span<const std::uint64_t>, DType, void*);
template std::size_t store_converted(std::span<const double>, DType, void*);

Array convert(const Array& array, DType type) {
  if (array.dtype() == type) return array;
  if (is_complex(array.dtype()) && !is_complex(type)) {
    throw Error(fmt::format("it is complex ({}), which does not convert to {}; give its real part or its magnitude",
                            name_of(array.dtype()), name_of(type)));
  }
  const DefaultFloatMode mode;
  const Array source = array.dense();
  Array result(type, array.shape());
  with_stored_type(array.dtype(), [&]<typename Stored>(Stored) {
    convert_elements(static_cast<const Stored*>(source.data()), result);
  });
  return result;
}

}  // namespace arrayjit
