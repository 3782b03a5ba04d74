#include <numeric>
#include <random>

#include "arrays.hpp"
#include "core/memory.hpp"

namespace arrayjit {
namespace {

/// Where the element at a row-major position lies.
const std::byte* address_of(const Array& array, std::int64_t position) {
  std::int64_t offset = 0;
  for (std::size_t axis = array.shape().size(); axis-- > 0;) {
    offset += position % array.shape()[axis] * array.strides()[axis];
    position /= array.shape()[axis];
  }
  return static_cast<const std::byte*>(array.data()) + offset * static_cast<std::int64_t>(size_of(array.dtype()));
}

std::vector<std::byte> bytes_in_order(const Array& array) {
  std::vector<std::byte> bytes;
  for (std::int64_t i = 0; i < array.size(); ++i) {
    bytes.insert(bytes.end(), address_of(array, i), address_of(array, i) + size_of(array.dtype()));
  }
  return bytes;
}

/// Noise whose axes are in any order and direction, with gaps or repeats, at any alignment.
Array scrambled_array(DType type, const Shape& shape, bool may_repeat, std::mt19937& random) {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  Strides strides(shape.size());
  std::int64_t length = 1;
  std::int64_t origin = 0;
  for (const std::size_t axis : order) {
    if (may_repeat && random() % 5 == 0) continue;
    strides[axis] = length * (random() % 4 == 0 ? 2 : 1);
    length = strides[axis] * shape[axis];
    if (random() % 3 != 0) continue;
    origin += strides[axis] * (shape[axis] - 1);
    strides[axis] = -strides[axis];
  }
  const auto bytes = std::make_shared<std::vector<std::uint8_t>>((length + 1) * size_of(type));
  for (std::uint8_t& byte : *bytes) byte = static_cast<std::uint8_t>(random());
  return {type, shape, strides, static_cast<void*>(bytes->data() + origin * size_of(type) + random() % 2), bytes};
}

TEST_CASE("a new array is zeroed, row-major and aligned, whether small or large") {
  for (const std::int64_t rows : {3, 300'000}) {
    const Array array(DType::f32, {rows, 5});
    CHECK(array.strides() == Strides{5, 1});
    CHECK(reinterpret_cast<std::uintptr_t>(array.data()) % memory_alignment == 0);
    const auto values = array.values<float>();
    CHECK(std::count(values.begin(), values.end(), 0.0F) == rows * 5);
  }
}

TEST_CASE("a scalar has one element and an empty array none") {
  CHECK(Array(DType::i8, {}).size() == 1);
  const Array empty(DType::f64, {4, 0});
  CHECK(empty.size() == 0);
  CHECK(empty.is_dense());
  CHECK_NOTHROW(empty.assign(view<const double>(nullptr, {4, 0})));
}

TEST_CASE("impossible shapes are refused") {
  constexpr std::int64_t huge = std::int64_t{1} << 40;
  CHECK_REFUSED(Array(DType::f32, {2, -1}), "f32[2, -1] has a negative extent");
  CHECK_REFUSED(Array(DType::u8, {huge, huge}), "too large");
  CHECK_REFUSED(Array(DType::u8, {0, huge, huge}), "too large");
  CHECK_REFUSED(Array(DType::f64, {huge, 1 << 19}), "out of memory");
}

TEST_CASE("a view needs data and a stride for each axis") {
  float data[4]{};
  CHECK_REFUSED(view<float>(nullptr, {4}), "null");
  CHECK_REFUSED(view(data, {2, 2}, {1}), "one stride for each axis");
}

TEST_CASE("a view of constant data can be read but not written") {
  const int data[]{1, 2};
  const Array array = view(data, {2});
  CHECK(array.values<const int>()[1] == 2);
  CHECK_REFUSED(array.values<int>(), "read-only");
  CHECK_REFUSED(array.assign(Array(DType::i32, {2})), "read-only");
}

TEST_CASE("values are given only for a dense array of the right type") {
  int data[]{1, 2, 3, 4};
  CHECK_REFUSED(view(data, {4}).values<float>(), "i32[4] does not hold values of f32");
  CHECK_REFUSED(view(data, {2}, {2}).values<int>(), "not dense");
  CHECK(view(data, {1, 4}, {99, 1}).dense().data() == data);
}

TEST_CASE("an array keeps its owner alive") {
  auto owner = std::make_shared<int>(7);
  const std::weak_ptr<int> watcher = owner;
  auto array = std::make_unique<Array>(DType::i32, Shape{}, Strides{}, static_cast<void*>(owner.get()), owner);
  owner.reset();
  CHECK_FALSE(watcher.expired());
  array.reset();
  CHECK(watcher.expired());
}

TEST_CASE("assignment refuses another type or shape") {
  CHECK_REFUSED(Array(DType::f32, {2}).assign(Array(DType::f32, {3})), "f32[3] to an array of f32[2]");
  CHECK_REFUSED(Array(DType::f32, {2}).assign(Array(DType::i32, {2})), "i32[2] to an array of f32[2]");
}

TEST_CASE("copies are right for any strides and alignment") {
  std::mt19937 random(1);
  for (const DType type : {DType::u8, DType::f16, DType::f32, DType::i64}) {
    for (const Shape& shape : std::vector<Shape>{{}, {7}, {33, 67}, {3, 1, 40}, {2, 3, 4, 5}}) {
      for (int round = 0; round < 25; ++round) {
        const Array from = scrambled_array(type, shape, true, random);
        const Array to = scrambled_array(type, shape, false, random);
        to.assign(from);
        REQUIRE(bytes_in_order(to) == bytes_in_order(from));
        REQUIRE(from.dense().is_dense());
        REQUIRE(bytes_in_order(from.dense()) == bytes_in_order(from));
      }
    }
  }
}

TEST_CASE("assignment reads all of an overlapping source before it writes") {
  std::vector<int> data{1, 2, 3, 4};
  SUBCASE("reversed") {
    view(data.data(), {4}).assign(view(&data[3], {4}, {-1}));
    CHECK(data == std::vector{4, 3, 2, 1});
  }
  SUBCASE("transposed") {
    view(data.data(), {2, 2}).assign(view(data.data(), {2, 2}, {1, 2}));
    CHECK(data == std::vector{1, 3, 2, 4});
  }
  SUBCASE("shifted") {
    view(&data[3], {3}, {-1}).assign(view(&data[2], {3}, {-1}));
    CHECK(data == std::vector{1, 1, 2, 3});
  }
}

}  // namespace
}  // namespace arrayjit
