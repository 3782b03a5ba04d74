#include "arrayjit/array.hpp"

#include <fmt/core.h>

#include <functional>
#include <numeric>
#include <string>

#include "arrayjit/error.hpp"
#include "core/copy.hpp"
#include "core/layout.hpp"
#include "core/memory.hpp"
#include "core/types.hpp"

namespace arrayjit {
namespace {

std::string type_and_shape(const Array& array) { return describe(array.dtype(), array.shape()); }

Array dense_copy(const Array& array) {
  Array copy(array.dtype(), array.shape());
  copy_elements(array, copy);
  return copy;
}

}  // namespace

Array::Array(DType type, Shape shape) : dtype_(type), shape_(std::move(shape)) {
  std::shared_ptr<void> memory = allocate_zeroed(byte_size(dtype_, shape_));
  strides_ = row_major_strides(shape_);
  data_ = memory.get();
  owner_ = std::move(memory);
}

Array::Array(DType type, Shape shape, Strides strides, void* data, std::shared_ptr<const void> owner)
    : dtype_(type), shape_(std::move(shape)), strides_(std::move(strides)), data_(data), owner_(std::move(owner)) {
  if (byte_size(dtype_, shape_) > 0 && data_ == nullptr) {
    throw Error(fmt::format("the data of an array of {} is a null pointer", type_and_shape(*this)));
  }
  if (strides_.empty()) strides_ = row_major_strides(shape_);
  if (strides_.size() != shape_.size()) {
    throw Error(fmt::format("an array of {} needs one stride for each axis, but has {}", type_and_shape(*this),
                            strides_.size()));
  }
}

Array::Array(DType type, Shape shape, Strides strides, const void* data, std::shared_ptr<const void> owner)
    : Array(type, std::move(shape), std::move(strides), const_cast<void*>(data), std::move(owner)) {
  writable_ = false;
}

void* Array::writable_data() const {
  if (!writable_) throw Error(fmt::format("cannot write to a read-only array of {}", type_and_shape(*this)));
  return data_;
}

std::int64_t Array::size() const {
  return std::accumulate(shape_.begin(), shape_.end(), std::int64_t{1}, std::multiplies{});
}

bool Array::is_dense() const {
  if (size() == 0) return true;
  std::int64_t expected = 1;
  for (std::size_t axis = shape_.size(); axis-- > 0;) {
    if (shape_[axis] > 1 && strides_[axis] != expected) return false;
    expected *= shape_[axis];
  }
  return reinterpret_cast<std::uintptr_t>(data_) % alignment_of(dtype_) == 0;
}

Array Array::dense() const { return is_dense() ? *this : dense_copy(*this); }

void Array::assign(const Array& source) const {
  if (source.dtype_ != dtype_ || source.shape_ != shape_) {
    throw Error(fmt::format("cannot assign {} to an array of {}", type_and_shape(source), type_and_shape(*this)));
  }
  if (writable_data() == source.data_ && strides_ == source.strides_) return;
  copy_elements(may_overlap(source, *this) ? dense_copy(source) : source, *this);
}

void* Array::dense_data(DType expected, bool for_writing) const {
  if (expected != dtype_) {
    throw Error(fmt::format("an array of {} does not hold values of {}", type_and_shape(*this), name_of(expected)));
  }
  if (!is_dense()) throw Error(fmt::format("an array of {} is not dense: call dense() first", type_and_shape(*this)));
  return for_writing ? writable_data() : data_;
}

}  // namespace arrayjit
