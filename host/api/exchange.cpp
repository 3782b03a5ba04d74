#include "api/exchange.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "api/entry.hpp"
#include "api/recent.hpp"
#include "backends/gpu_extension.hpp"
#include "core/layout.hpp"
#include "runtime/calls/arguments.hpp"

namespace arrayjit::runtime {
namespace {

/// More ways of laying out its inputs than a function meets in a loop.
constexpr std::size_t remembered_layouts = 64;

/// A program whose `y` has the elements of `array`, given its span as `x`.
std::string program_to_copy(const Array& array) {
  std::int64_t first = 0;
  std::vector<std::string> indices;
  std::string steps;
  for (std::size_t axis = 0; axis < array.shape().size(); ++axis) {
    const std::int64_t stride = array.shape()[axis] == 1 ? 0 : array.strides()[axis];
    first -= std::min<std::int64_t>(stride, 0) * (array.shape()[axis] - 1);
    indices.push_back(fmt::format("at{}", axis));
    if (stride != 0) steps += fmt::format(" {} {} * {}", stride < 0 ? '-' : '+', std::abs(stride), indices.back());
  }
  return fmt::format("in x; out y: {}[{}]\ny[{}] = x[{}{}]", name_of(array.dtype()), fmt::join(array.shape(), ", "),
                     fmt::join(indices, ", "), first, steps);
}

class DeviceExchange final : public internal::Exchange {
public:
  DeviceExchange(std::shared_ptr<Callable> function, const aj_gpu& table)
      : function_(std::move(function)), device_(function_->backend().device()), table_(table) {}

  Place place() const override {
    Place found{};
    backends::check(table_.dlpack_device(device_->driver().handle().get(), &found.type, &found.id));
    return found;
  }

  std::int64_t stream() const override {
    const std::lock_guard lock(mutex_);
    if (!intake_) intake_ = device_->driver().make_queue();
    std::int64_t stream = 0;
    backends::check(table_.dlpack_stream(device_->driver().handle().get(), intake_->get(), &stream));
    return stream;
  }

  Results call(Arguments arguments, internal::Residents residents) const override {
    return enter([&] {
      // The call will wait for its kernels, so the host loses little by waiting for their inputs too.
      if (const std::optional<backends::Event> arrival = mark_intake()) arrival->wait();
      fetch_scalars(arguments, residents);
      return run(*function_, std::move(arguments), std::move(residents));
    });
  }

  Array to_host(const Array& resident) const override {
    return enter([&] {
      Array copy = new_result({}, resident.dtype(), resident.shape());
      device_->driver().copy(nullptr, AJ_COPY_TO_HOST, {copy.writable_data(), 0},
                             {const_cast<void*>(resident.data()), 0}, byte_size(copy.dtype(), copy.shape()));
      return copy;
    });
  }

  std::shared_ptr<const void> lend(Array result) const override {
    return {nullptr, [held = std::move(result), device = device_, synchronize = table_.synchronize](const void*) {
              const backends::Handle<aj_device>& handle = device->driver().handle();
              if (backends::is_abandoned(*handle.table)) return;
              // A device that has faulted runs nothing more, and says so at the next call.
              if (aj_error* const error = synchronize(handle.get())) error->release(error);
            }};
  }

private:
  std::optional<backends::Event> mark_intake() const {
    const std::lock_guard lock(mutex_);
    return intake_ ? std::optional(intake_->record()) : std::nullopt;
  }

  /// The host reads sizes and indices, and converts scalars.
  void fetch_scalars(Arguments& arguments, internal::Residents& residents) const {
    for (auto& [name, argument] : arguments) {
      const Parameter::Kind kind = find_parameter(function_->parameters(), name).kind;
      const bool is_written = kind == Parameter::Kind::out || kind == Parameter::Kind::inout;
      if (!is_written && argument.array().shape().empty() && residents.erase(name) != 0)
        argument = to_host(argument.array());
    }
  }

  Results run(Callable& function, Arguments arguments, internal::Residents residents) const {
    const std::shared_ptr<Module> module = function.module_to_call(arguments);
    const auto& arrays = module->lowered()->program().arrays;
    std::vector<Array> written;
    for (const language::ArrayDecl& declared : arrays) {
      if (declared.role == language::Role::out && !arguments.contains(declared.name)) {
        const DeviceArray made = device_->allocate(declared.type, declared.shape, declared.name);
        arguments.emplace(declared.name,
                          Array(made.type, made.shape, {}, made.storage->memory.get(), made.storage->memory));
        residents.insert(declared.name);
      } else if (is_given(declared, residents)) {
        const Array& given = arguments.at(declared.name).array();
        check_resident(declared, given);
        if (declared.role != language::Role::in) written.push_back(given);
      }
    }
    for (const language::ArrayDecl& declared : arrays) {
      if (declared.role != language::Role::in || !residents.contains(declared.name)) continue;
      Argument& given = arguments.at(declared.name);
      const auto meets_it = [&](const Array& other) { return may_overlap(other, given.array()); };
      if (!given.array().is_dense() || std::ranges::any_of(written, meets_it)) given = dense_copy(given.array());
    }
    return function.run(module, arguments, residents);
  }

  static bool is_given(const language::ArrayDecl& declared, const internal::Residents& residents) {
    return declared.role != language::Role::tmp && declared.role != language::Role::merged &&
           residents.contains(declared.name);
  }

  static void check_resident(const language::ArrayDecl& declared, const Array& array) {
    const auto refuse = [&](std::string_view cause) {
      throw Error(fmt::format("'{}' is in the device's memory, where {}", declared.name, cause));
    };
    if (array.dtype() != declared.type)
      refuse(fmt::format("nothing is converted: it is {}, not {}", name_of(array.dtype()), name_of(declared.type)));
    if (reinterpret_cast<std::uintptr_t>(array.data()) % alignment_of(array.dtype()) != 0)
      refuse("elements must be aligned for their type");
    if (declared.role != language::Role::in && !array.is_dense()) refuse("an array that is written must be contiguous");
  }

  Array dense_copy(const Array& resident) const {
    const std::string source = program_to_copy(resident);
    const auto copier = copiers_.get(source, [&] { return function_->sibling(source); });
    return run(*copier, {{"x", span_of(resident)}}, {"x"}).at("y");
  }

  std::shared_ptr<Callable> function_;
  std::shared_ptr<OpenDevice> device_;
  aj_gpu table_;
  mutable Recent<Callable> copiers_{remembered_layouts};
  mutable Mutex mutex_;
  mutable std::optional<backends::Queue> intake_;  ///< It has no work, and only waits for other libraries' streams.
};

}  // namespace

std::shared_ptr<const internal::Exchange> make_exchange(std::shared_ptr<Callable> function) {
  const auto& instance = function->backend().plugin().instance();
  const aj_gpu table = backends::gpu_extension(instance);
  if (!table.dlpack_device || !table.dlpack_stream || !table.synchronize || !instance.table->create_queue)
    return nullptr;
  return std::make_shared<const DeviceExchange>(std::move(function), table);
}

}  // namespace arrayjit::runtime
