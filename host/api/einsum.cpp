#include "arrayjit/einsum.hpp"

#include <algorithm>
#include <cstdlib>
#include <forward_list>
#include <string>
#include <utility>

#include "api/cache_key.hpp"
#include "api/entry.hpp"
#include "api/recent.hpp"
#include "arrayjit/error.hpp"
#include "core/layout.hpp"
#include "language/einsum/contraction.hpp"
#include "language/einsum/promotion.hpp"
#include "runtime/calls/call.hpp"
#include "runtime/calls/routine.hpp"
#include "runtime/compiling/backend.hpp"
#include "runtime/handles.hpp"
#include "runtime/streams/transfer.hpp"

namespace arrayjit {
namespace runtime {
namespace {

/// More than a large model has distinct einsums, and few enough that their code and mappings go unnoticed.
constexpr std::size_t remembered_einsums = 512;
/// A process uses one or two; each holds an open device.
constexpr std::size_t remembered_backends = 8;

/// The axes along which an operand's elements differ, in the order that they have in memory.
std::vector<std::size_t> stored_axes(const Array& operand) {
  const Strides& given = operand.strides();
  std::vector<std::size_t> axes;
  axes.reserve(given.size());
  for (std::size_t axis = 0; axis < given.size(); ++axis) {
    if (operand.shape()[axis] == 0 || (operand.shape()[axis] > 1 && given[axis] != 0)) axes.push_back(axis);
  }
  const auto is_outer = [&](std::size_t a, std::size_t b) {
    return std::pair(-std::abs(given[a]), a) < std::pair(-std::abs(given[b]), b);
  };
  if (!std::is_sorted(axes.begin(), axes.end(), is_outer)) std::sort(axes.begin(), axes.end(), is_outer);
  return axes;
}

/// The operand with only those axes. A transposed or broadcast view of a dense array is thus dense again, and needs no
/// copy.
Array as_stored(const Array& operand) {
  const std::vector<std::size_t> axes = stored_axes(operand);
  Shape shape(axes.size());
  Strides strides(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    shape[i] = operand.shape()[axes[i]];
    strides[i] = operand.strides()[axes[i]];
  }
  return {operand.dtype(), std::move(shape), std::move(strides), operand.data()};
}

void add_options(CacheKey& key, const Options& options) {
  key.add_list(options.backend);
  key.add_list(options.config);
  key.add_list(options.architecture);
  key.add(options.threads);
  key.add(options.log_level ? static_cast<std::int64_t>(*options.log_level) : -1);
  key.add(options.trace ? reinterpret_cast<std::intptr_t>(Handles::of(*options.trace).get()) : 0);
}

/// Never destroyed, like the einsums, since other threads may still call as the process exits.
auto& recent_backends = *new Recent<const Backend>(remembered_backends);

std::shared_ptr<const Backend> shared_backend(const Options& options) {
  CacheKey key;
  add_options(key, options);
  return recent_backends.get(key.bytes(), [&] { return start_backend(options); });
}

struct CompiledEinsum {
  DType type;
  Shape shape;
  std::shared_ptr<const Backend> backend;
  std::shared_ptr<Module> module;  ///< Null if there are no terms, so that the result is zeros.
};

auto& recent_einsums = *new Recent<const CompiledEinsum>(remembered_einsums);

class EinsumCall {
public:
  EinsumCall(std::string_view subscripts, const std::vector<Array>& operands, const EinsumOutput& output,
             const Options& options)
      : subscripts_(subscripts), operands_(operands), out_(output.out), dtype_(output.dtype), options_(options) {
    if (out_ && !out_->is_writable()) throw Error("einsum: out is read-only");
    if (out_ && repeats_elements(*out_)) throw Error("einsum: the strides of out put two of its elements in one place");
  }

  Array result() const {
    const std::shared_ptr<const CompiledEinsum> compiled = recent_einsums.get(key().bytes(), [&] { return compile(); });
    const bool is_direct = compiled->module && can_write_out_directly();
    Array computed = is_direct ? *out_ : new_array(language::result_name, compiled->type, compiled->shape);
    if (compiled->module) {
      compiled->backend->with_stream([&](const std::shared_ptr<Stream>& stream) {
        if (can_run_directly(*compiled->module, *stream)) return run_unlinked(*compiled->module, *stream, computed);
        run_linked(compiled->module, stream, computed);
      });
    }
    if (!out_ || is_direct) return computed;
    out_->assign(computed);
    return *out_;
  }

private:
  CacheKey key() const {
    CacheKey key;
    key.add_list(subscripts_);
    add_options(key, options_);
    key.add(dtype_ ? static_cast<std::int64_t>(*dtype_) : -1);
    key.add(std::ssize(operands_));
    for (const Array& operand : operands_) {
      key.add_array(operand);
      key.add_list(stored_axes(operand));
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
      for (std::size_t i = 0; i < operands_.size(); ++i) {
        const language::Labels written = std::exchange(notation.operands[i], {});
        for (const std::size_t axis : stored_axes(operands_[i])) notation.operands[i].push_back(written[axis]);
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

  // These two go past `Function`, whose matching of names, shapes and types the key has made needless.
  void run_unlinked(const Module& module, Stream& stream, const Array& into) const {
    std::vector<void*> elements;
    elements.reserve(operands_.size() + 1);
    std::forward_list<Array> stored;
    for (const Array& operand : operands_) {
      if (!operand.is_dense())
        stored.push_front(dense_argument(language::operand_name(elements.size()), as_stored(operand)));
      elements.push_back(const_cast<void*>((operand.is_dense() ? operand : stored.front()).data()));
    }
    elements.push_back(into.writable_data());
    run_directly(module, stream, elements, {});
  }

  void run_linked(const std::shared_ptr<Module>& module, const std::shared_ptr<Stream>& stream,
                  const Array& into) const {
    const bool in_place = stream->device()->uses_host_memory();
    Context::Arrays arrays;
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      arrays.emplace(language::operand_name(i), place(*stream, as_stored(operands_[i])));
    }
    if (in_place) arrays.emplace(language::result_name, place(*stream, into));
    const LinkedModule linked = link(std::make_shared<const Context>(stream, std::move(arrays)), module);
    linked.routines.front()->run({});
    if (!in_place) to_host(*stream, *linked.context->at(language::result_name), into);
    stream->await();
  }

  std::string_view subscripts_;
  const std::vector<Array>& operands_;
  const std::optional<Array>& out_;
  std::optional<DType> dtype_;
  const Options& options_;
};

}  // namespace
}  // namespace runtime

Array einsum(std::string_view subscripts, const std::vector<Array>& operands, const EinsumOutput& output,
             const Options& options) {
  return runtime::enter([&] { return runtime::EinsumCall(subscripts, operands, output, options).result(); });
}

}  // namespace arrayjit
