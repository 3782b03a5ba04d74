#include "arrays.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "lists.hpp"
#include "numpy.hpp"
#include "torch.hpp"
#include "values.hpp"

namespace arrayjit::python {
namespace {

/// DLPack's `DLDataTypeCode`.
enum class Code : std::uint8_t {
  integer = 0,
  natural = 1,
  floating = 2,
  bfloat = 4,
  complex = 5,
  boolean = 6,
  float8_e4m3fn = 10,
  float8_e5m2 = 12
};

/// A type as NumPy and DLPack know it. Those that NumPy lacks come from the package ml_dtypes.
struct Spelling {
  DType type;
  Code dlpack;
  int numpy;
  const char* ml_dtypes = nullptr;
};

constexpr std::array<Spelling, 17> spellings{{
    {DType::f32, Code::floating, NPY_FLOAT32},
    {DType::f64, Code::floating, NPY_FLOAT64},
    {DType::f16, Code::floating, NPY_FLOAT16},
    {DType::i64, Code::integer, NPY_INT64},
    {DType::i32, Code::integer, NPY_INT32},
    {DType::i16, Code::integer, NPY_INT16},
    {DType::i8, Code::integer, NPY_INT8},
    {DType::u64, Code::natural, NPY_UINT64},
    {DType::u32, Code::natural, NPY_UINT32},
    {DType::u16, Code::natural, NPY_UINT16},
    {DType::u8, Code::natural, NPY_UINT8},
    {DType::boolean, Code::boolean, NPY_BOOL},
    {DType::c64, Code::complex, NPY_COMPLEX64},
    {DType::c128, Code::complex, NPY_COMPLEX128},
    {DType::bf16, Code::bfloat, NPY_NOTYPE, "bfloat16"},
    {DType::f8e5m2, Code::float8_e5m2, NPY_NOTYPE, "float8_e5m2"},
    {DType::f8e4m3, Code::float8_e4m3fn, NPY_NOTYPE, "float8_e4m3fn"},
}};

template <typename Predicate>
const Spelling* find_spelling(Predicate matches) {
  const auto found = std::find_if(spellings.begin(), spellings.end(), matches);
  return found == spellings.end() ? nullptr : &*found;
}

nb::object ml_dtypes_class(const Spelling& spelling) {
  return nb::module_::import_("ml_dtypes").attr(spelling.ml_dtypes);
}

DType type_of(PyArray_Descr* descriptor) {
  int number = descriptor->type_num;
  if (number == NPY_LONGLONG) number = NPY_INT64;
  if (number == NPY_ULONGLONG) number = NPY_UINT64;
  const Spelling* found = find_spelling([&](const Spelling& spelling) {
    if (spelling.ml_dtypes == nullptr) return spelling.numpy == number;
    return ml_dtypes_class(spelling).is(reinterpret_cast<PyObject*>(descriptor->typeobj));
  });
  if (found != nullptr) return found->type;
  const nb::str name(nb::handle(reinterpret_cast<PyObject*>(descriptor)));
  throw internal::TypeError("arrayjit has no type for elements of " + std::string(name.c_str()));
}

/// A new reference.
PyArray_Descr* descriptor_from(nb::handle value) {
  PyArray_Descr* descriptor = nullptr;
  if (!PyArray_DescrConverter(value.ptr(), &descriptor)) throw nb::python_error();
  return descriptor;
}

/// A new reference.
PyArray_Descr* descriptor_of(DType type) {
  const Spelling& spelling = *find_spelling([&](const Spelling& each) { return each.type == type; });
  if (spelling.ml_dtypes == nullptr) return PyArray_DescrFromType(spelling.numpy);
  return descriptor_from(ml_dtypes_class(spelling));
}

/// A NumPy array over the elements, which holds no owner yet.
nb::object numpy_view(const Array& array) {
  std::array<npy_intp, NPY_MAXDIMS> strides;
  const std::size_t rank = array.shape().size();
  if (rank > strides.size()) throw Error("it has more axes than NumPy allows");
  const auto bytes = static_cast<npy_intp>(size_of(array.dtype()));
  for (std::size_t axis = 0; axis < rank; ++axis) strides[axis] = array.strides()[axis] * bytes;
  return checked(PyArray_NewFromDescr(&PyArray_Type, descriptor_of(array.dtype()), static_cast<int>(rank),
                                      array.shape().data(), strides.data(), const_cast<void*>(array.data()),
                                      array.is_writable() ? NPY_ARRAY_WRITEABLE : 0, nullptr));
}

void set_owner(nb::handle array, nb::object owner) {
  if (PyArray_SetBaseObject(ndarray(array), owner.release().ptr()) < 0) throw nb::python_error();
}

nb::object dlpack_capsule(nb::handle value, std::optional<std::int64_t> stream) {
  const nb::dict keywords;
  if (stream) keywords["stream"] = *stream;
  try {
    // Only from version 1 can a tensor say that it is read-only.
    return value.attr("__dlpack__")(nb::arg("max_version") = nb::make_tuple(1, 0), **keywords);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return value.attr("__dlpack__")(**keywords);
}

/// The start of DLPack's `DLManagedTensorVersioned`, whose flags nanobind does not pass on.
struct VersionedTensor {
  std::uint32_t major, minor;
  void* manager;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;

  static constexpr std::uint64_t read_only = 1, copied = 2;
};

/// Null for a capsule of before version 1.
const VersionedTensor* versioned_tensor(nb::handle capsule) {
  constexpr const char* name = "dltensor_versioned";
  if (!PyCapsule_IsValid(capsule.ptr(), name)) return nullptr;
  const auto* tensor = static_cast<const VersionedTensor*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (tensor->major != 1) throw Error("its DLPack is of version " + std::to_string(tensor->major) + ", not 1");
  return tensor;
}

[[noreturn]] void refuse_to_copy(nb::handle value, const char* reason) {
  throw internal::TypeError("it is updated in place, but this " + std::string(Py_TYPE(value.ptr())->tp_name) +
                            " would have to be copied, since " + reason);
}

/// `numpy.from_dlpack` knows no bf16, and does not say whether it was given a copy. Only a device has a `stream`.
Borrowed through_dlpack(nb::handle value, Use use, std::optional<std::int64_t> stream) {
  // PyTorch negates some tensors lazily, and leaves that out of their DLPack.
  if (const nb::object is_negated = nb::getattr(value, "is_neg", nb::none());
      !is_negated.is_none() && nb::bool_(is_negated())) {
    throw Error("its negation is pending; call resolve_neg() first");
  }
  if (use == Use::update && is_tensor(value) && has_tangent(value)) {
    throw Error("it is updated in place, which would leave its tangent wrong; call detach() first");
  }
  const nb::object capsule = dlpack_capsule(value, stream);
  const VersionedTensor* versioned = versioned_tensor(capsule);
  // All of PyTorch's tensors may be written, though its older versions cannot say so.
  const bool is_writable = versioned != nullptr ? !(versioned->flags & VersionedTensor::read_only) : is_tensor(value);
  if (use == Use::update && versioned == nullptr && !is_writable) {
    throw Error("it is updated in place, but its DLPack is too old to say whether it may be written");
  }
  if (use == Use::update && versioned != nullptr && (versioned->flags & VersionedTensor::copied)) {
    refuse_to_copy(value, "its __dlpack__ gives a copy");
  }
  nb::ndarray<nb::ro> tensor;
  if (!nb::try_cast(capsule, tensor, false)) throw Error("its __dlpack__ gives no tensor");
  if (is_host_memory(tensor.device_type()) == stream.has_value()) {
    throw Error(stream ? "its __dlpack__ and its __dlpack_device__ disagree"
                       : "it is in a device's memory, which only a plain call on that device's backend takes; copy it "
                         "to the CPU first");
  }
  const nb::dlpack::dtype type = tensor.dtype();
  const Spelling* spelling = find_spelling([&](const Spelling& each) {
    return each.dlpack == Code{type.code} && size_of(each.type) * 8 == type.bits && type.lanes == 1;
  });
  if (spelling == nullptr) throw internal::TypeError("arrayjit has no type for its elements");

  Shape shape(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim());
  Strides strides(tensor.stride_ptr(), tensor.stride_ptr() + tensor.ndim());
  const void* const data = tensor.data();
  return {is_writable ? Array(spelling->type, std::move(shape), std::move(strides), const_cast<void*>(data))
                      : Array(spelling->type, std::move(shape), std::move(strides), data),
          capsule_of(std::move(tensor))};
}

nb::object from_dlpack(nb::handle value, Use use) {
  Borrowed borrowed = through_dlpack(value, use, std::nullopt);
  nb::object array = numpy_view(borrowed.array);
  set_owner(array, std::move(borrowed.owner));
  return array;
}

nb::object from_other(nb::handle value, Use use) {
  // The buffer protocol goes first, because JAX's immutable arrays say so there and not through DLPack.
  if (!PyObject_CheckBuffer(value.ptr()) && nb::hasattr(value, "__dlpack__")) return from_dlpack(value, use);
  nb::object array = lossless_array(value, use == Use::read_as_floats);
  const bool has_numbers = PyArray_ISNUMBER(ndarray(array)) || PyArray_ISUSERDEF(ndarray(array));
  if (!has_numbers && PyArray_NDIM(ndarray(array)) == 0) {
    if (PyLong_Check(value.ptr())) throw internal::TypeError("the integer does not fit in 64 bits");
    throw internal::TypeError("expected an array or a number, not " + std::string(Py_TYPE(value.ptr())->tp_name));
  }
  return array;
}

/// Null if it can.
const char* why_it_cannot_be_viewed(PyArrayObject* array) {
  if (!PyArray_ISNOTSWAPPED(array)) return "its byte order is not this machine's";
  const npy_intp bytes = PyArray_ITEMSIZE(array);
  const npy_intp* strides = PyArray_STRIDES(array);
  const auto is_whole = [&](npy_intp stride) { return bytes == 0 || stride % bytes == 0; };
  return std::all_of(strides, strides + PyArray_NDIM(array), is_whole) ? nullptr : "its strides are not whole elements";
}

nb::object any_numpy(nb::handle value, Use use) {
  if (!PyArray_Check(value.ptr())) return asking_python([&] { return from_other(value, use); });
  if (!PyArray_CheckExact(value.ptr())) asking_python([&] { refuse_masked(value); });
  return nb::borrow(value);
}

bool is_list(nb::handle value) { return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()); }

/// Whether `array`, which was made of `value`, is over that value's own elements.
bool is_over(nb::handle array, nb::handle value) {
  if (array.is(value)) return true;
  if (is_list(value)) return false;
  if (PyObject_CheckBuffer(value.ptr()) || nb::hasattr(value, "__dlpack__"))
    return PyArray_BASE(ndarray(array)) != nullptr;
  // `__array__` may give a view of a copy, as a table of several blocks does. Then a second one lies elsewhere.
  return PyArray_DATA(ndarray(any_numpy(value, Use::read_as_floats))) == PyArray_DATA(ndarray(array));
}

/// A word for each number or array in lists that are nested `rank` deep.
void add_words(nb::handle value, std::size_t rank, std::vector<std::uint64_t>& words) {
  if (PyFloat_Check(value.ptr())) return words.push_back(std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(value.ptr())));
  if (PyLong_Check(value.ptr())) return words.push_back(PyLong_AsUnsignedLongLongMask(value.ptr()));
  if (rank == 0 || !is_list(value)) {
    return words.push_back(internal::hash_of(view_of(as_numpy(value, Use::read_as_floats))));
  }
  words.push_back(nb::len(value));
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(value.ptr()); ++i) {
    add_words(nb::borrow(PySequence_Fast_GET_ITEM(value.ptr(), i)), rank - 1, words);
  }
}

}  // namespace

Use use_of(const Parameter& parameter) {
  if (is_written(parameter)) return Use::update;
  const Spelling* spelling = find_spelling([&](const Spelling& each) { return each.type == parameter.type; });
  if (spelling == nullptr) return Use::read;
  const Code code = spelling->dlpack;
  return code == Code::integer || code == Code::natural || code == Code::boolean ? Use::read : Use::read_as_floats;
}

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

nb::object as_numpy(nb::handle value, Use use) {
  nb::object array = any_numpy(value, use);
  if (use == Use::update && !is_over(array, value)) refuse_to_copy(value, "it does not share its memory");
  const char* reason = why_it_cannot_be_viewed(ndarray(array));
  if (reason == nullptr) return array;
  if (use == Use::update) refuse_to_copy(value, reason);
  PyArray_Descr* native = descriptor_of(type_of(PyArray_DESCR(ndarray(array))));
  return asking_python(
      [&] { return checked(PyArray_FromArray(ndarray(array), native, NPY_ARRAY_CARRAY | NPY_ARRAY_ENSURECOPY)); });
}

Borrowed borrow_from_device(nb::handle value, Use use, std::int64_t stream) {
  return through_dlpack(value, use, stream);
}

nb::dlpack::dtype dlpack_type_of(DType type) {
  const Code code = find_spelling([&](const Spelling& each) { return each.type == type; })->dlpack;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

Array view_of(nb::handle array) {
  PyArrayObject* source = ndarray(array);
  const DType type = type_of(PyArray_DESCR(source));
  const int rank = PyArray_NDIM(source);
  Shape shape(PyArray_DIMS(source), PyArray_DIMS(source) + rank);
  Strides strides(PyArray_STRIDES(source), PyArray_STRIDES(source) + rank);
  for (std::int64_t& stride : strides) stride /= PyArray_ITEMSIZE(source);
  void* data = PyArray_DATA(source);
  if (PyArray_ISWRITEABLE(source)) return Array(type, std::move(shape), std::move(strides), data);
  return Array(type, std::move(shape), std::move(strides), static_cast<const void*>(data));
}

bool is_copy_of_mutable(nb::handle array, nb::handle value) {
  return !PyArray_IsAnyScalar(value.ptr()) && !is_over(array, value);
}

std::uint64_t hash_of_value(nb::handle value, std::size_t rank) {
  std::vector<std::uint64_t> words;
  add_words(value, rank, words);
  return internal::hash_of(view(words.data(), {std::ssize(words)}));
}

bool has_other_holders(nb::handle array, Py_ssize_t own_references) {
  return !PyArray_CHKFLAGS(ndarray(array), NPY_ARRAY_OWNDATA) || Py_REFCNT(array.ptr()) > own_references ||
         reinterpret_cast<PyArrayObject_fields*>(array.ptr())->weakreflist != nullptr;
}

nb::object to_numpy(Array array) {
  nb::object result = numpy_view(array);
  set_owner(result, capsule_of(std::move(array)));
  return result;
}

nb::object to_numpy_or_scalar(Array array) {
  return checked(PyArray_Return(ndarray(to_numpy(std::move(array)).release())));
}

nb::object to_numpy_dtype(DType type) { return checked(reinterpret_cast<PyObject*>(descriptor_of(type))); }

DType to_dtype(nb::handle value) {
  PyArray_Descr* descriptor = asking_python([&] { return descriptor_from(value); });
  const nb::object owner = nb::steal(reinterpret_cast<PyObject*>(descriptor));
  return type_of(descriptor);
}

}  // namespace arrayjit::python
