#include "arrayjit/einsum.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <utility>

#include "api/recent.hpp"
#include "arrayjit/error.hpp"
#include "core/layout.hpp"
#include "language/einsum/contraction.hpp"
#include "language/einsum/promotion.hpp"
#include "runtime/backend.hpp"
#include "runtime/handles.hpp"
#include "runtime/routine.hpp"
#include "runtime/transfer.hpp"

namespace arrayjit {
namespace runtime {
namespace {

/// More than a large model has distinct einsums, and few enough that their code and mappings go unnoticed.
constexpr std::size_t remembered_einsums = 512;
/// A process uses one or two; each holds an open device.
constexpr std::size_t remembered_backends = 8;

/// An operand with only the axes along which its elements differ, in the order that they have in memory. A transposed
/// or broadcast view of a dense array is thus dense again, and needs no copy.
struct StoredOperand {
  std::vector<std::size_t> axes;
  Array array;
};

StoredOperand as_stored(const Array& operand) {
  const Strides& given = operand.strides();
  std::vector<std::size_t> axes;
  axes.reserve(given.size());
  for (std::size_t axis = 0; axis < given.size(); ++axis) {
    if (operand.shape()[axis] == 0 || (operand.shape()[axis] > 1 && given[axis] != 0)) axes.push_back(axis);
  }
  std::sort(axes.begin(), axes.end(), [&](std::size_t a, std::size_t b) {
    return std::pair(-std::abs(given[a]), a) < std::pair(-std::abs(given[b]), b);
  });
  Shape shape(axes.size());
  Strides strides(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    shape[i] = operand.shape()[axes[i]];
    strides[i] = given[axes[i]];
  }
  return {std::move(axes), Array(operand.dtype(), std::move(shape), std::move(strides), operand.data())};
}

/// Bytes that differ wherever the things added do, since each list goes with its length.
class CacheKey {
public:
  CacheKey() { bytes_.reserve(usual_bytes); }

  void add(std::int64_t number) { bytes_.append(reinterpret_cast<const char*>(&number), sizeof number); }

  template <typename List>
  void add_list(const List& list) {
    add(std::ssize(list));
    if (!list.empty()) bytes_.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof list[0]);
  }

  void add_array(const Array& array) {
    add(static_cast<std::int64_t>(array.dtype()));
    add_list(array.shape());
  }

  void add_options(const Options& options) {
    add_list(options.backend);
    add_list(options.config);
    add_list(options.architecture);
    add(options.threads);
    add(options.log_level ? static_cast<std::int64_t>(*options.log_level) : -1);
    add(options.trace ? reinterpret_cast<std::intptr_t>(Handles::of(*options.trace).get()) : 0);
  }

  std::string_view bytes() const { return bytes_; }

private:
  /// Enough for three operands of rank four, in one allocation.
  static constexpr std::size_t usual_bytes = 512;

  std::string bytes_;
};

std::shared_ptr<const Backend> shared_backend(const Options& options) {
  // Never destroyed, like the einsums, since other threads may still call as the process exits.
  static auto& backends = *new Recent<Backend>(remembered_backends);
  CacheKey key;
  key.add_options(options);
  return backends.get(key.bytes(), [&] { return start_backend(options); });
}

struct CompiledEinsum {
  DType type;
  Shape shape;
  std::shared_ptr<const Backend> backend;
  std::shared_ptr<Module> module;  ///< Null if there are no terms, so that the result is zeros.
};

class EinsumCall {
public:
  EinsumCall(std::string_view subscripts, const std::vector<Array>& operands, const EinsumOutput& output,
             const Options& options)
      : subscripts_(subscripts), operands_(operands), out_(output.out), dtype_(output.dtype), options_(options) {
    if (out_ && !out_->is_writable()) throw Error("einsum: out is read-only");
    if (out_ && repeats_elements(*out_)) throw Error("einsum: the strides of out put two of its elements in one place");
    stored_.reserve(operands.size());
    for (const Array& operand : operands) stored_.push_back(as_stored(operand));
  }

  Array result() const {
    static auto& einsums = *new Recent<CompiledEinsum>(remembered_einsums);
    const std::shared_ptr<const CompiledEinsum> compiled = einsums.get(key().bytes(), [&] { return compile(); });
    const bool is_direct = compiled->module && can_write_out_directly();
    Array computed = is_direct ? *out_ : Array(compiled->type, compiled->shape);
    if (compiled->module) {
      compiled->backend->with_stream([&](const auto& stream) { run(compiled->module, stream, computed); });
    }
    if (!out_ || is_direct) return computed;
    out_->assign(computed);
    return *out_;
  }

private:
  CacheKey key() const {
    CacheKey key;
    key.add_list(subscripts_);
    key.add_options(options_);
    key.add(dtype_ ? static_cast<std::int64_t>(*dtype_) : -1);
    key.add(std::ssize(operands_));
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      key.add_array(operands_[i]);
      key.add_list(stored_[i].axes);
    }
    if (out_) key.add_array(*out_);
    return key;
  }

  std::shared_ptr<const CompiledEinsum> compile() const {
    std::vector<Shape> shapes;
    std::vector<DType> types;
    for (const Array& operand : operands_) {
      shapes.push_back(operand.shape());
      types.push_back(operand.dtype());
    }
    auto notation = language::read_notation(subscripts_, shapes, out_ ? std::optional(out_->shape()) : std::nullopt);
    const DType type = language::einsum_type(types, dtype_, out_ ? std::optional(out_->dtype()) : std::nullopt);
    CompiledEinsum compiled{type, notation.shape_of(notation.result), shared_backend(options_), nullptr};

    const auto is_empty = [](const auto& label_and_extent) { return label_and_extent.second == 0; };
    if (std::none_of(notation.extents.begin(), notation.extents.end(), is_empty)) {
      for (std::size_t i = 0; i < stored_.size(); ++i) {
        const language::Labels written = std::exchange(notation.operands[i], {});
        for (const std::size_t axis : stored_[i].axes) notation.operands[i].push_back(written[axis]);
      }
      const auto syntax = language::syntax_of(language::contraction(notation, types, type), "einsum");
      compiled.module = compiled.backend->compile(language::check(*syntax, {}));
    }
    return std::make_shared<const CompiledEinsum>(std::move(compiled));
  }

  bool can_write_out_directly() const {
    const auto overlaps_out = [&](const Array& operand) { return may_overlap(operand, *out_); };
    return out_ && out_->is_dense() && std::none_of(operands_.begin(), operands_.end(), overlaps_out);
  }

  /// Goes past `Function`, whose matching of names, shapes and types the key has made needless.
  void run(const std::shared_ptr<Module>& module, const std::shared_ptr<Stream>& stream, const Array& into) const {
    const bool in_place = stream->device()->uses_host_memory();
    Context::Arrays arrays;
    for (std::size_t i = 0; i < stored_.size(); ++i) {
      arrays.emplace(language::operand_name(i), place(*stream, stored_[i].array));
    }
    if (in_place) arrays.emplace(language::result_name, place(*stream, into));
    const Linked linked = link(std::make_shared<const Context>(stream, std::move(arrays)), module);
    linked.routines.front()->run({});
    if (!in_place) to_host(*stream, *linked.context->at(language::result_name), into);
    stream->await();
  }

  std::string_view subscripts_;
  const std::vector<Array>& operands_;
  const std::optional<Array>& out_;
  std::optional<DType> dtype_;
  const Options& options_;
  std::vector<StoredOperand> stored_;
};

}  // namespace
}  // namespace runtime

Array einsum(std::string_view subscripts, const std::vector<Array>& operands, const EinsumOutput& output,
             const Options& options) {
  return runtime::EinsumCall(subscripts, operands, output, options).result();
}

}  // namespace arrayjit
