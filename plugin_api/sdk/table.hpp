#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "sdk/boundary.hpp"

// The ABI's handles as interfaces. A plugin derives its classes from them, and `plugin_table` makes its table.
// plugin.h says what each function must do. Failures are exceptions.

struct aj_event {
  virtual ~aj_event() = default;
  virtual void wait() const = 0;
  virtual bool is_done() const = 0;
  virtual double seconds_until(const aj_event& last) const = 0;
};

struct aj_queue {
  virtual ~aj_queue() = default;
  virtual std::unique_ptr<aj_event> record() = 0;
  virtual void after(const aj_event& event) = 0;
};

struct aj_code {
  virtual ~aj_code() = default;
  /// What `aj_instance::import_code` takes.
  virtual std::string bytes() const = 0;
};

struct aj_image {
  virtual ~aj_image() = default;
  virtual void launch(aj_queue* queue, const aj_launch& launch) = 0;
};

struct aj_device {
  virtual ~aj_device() = default;
  virtual std::unique_ptr<aj_image> load(const aj_code& code) = 0;
  /// Gets only what `aj_instance::accept_product` has accepted.
  virtual void multiply(aj_queue* queue, const aj_product& product, const void* a, const void* b, void* c);
};

struct aj_instance {
  explicit aj_instance(const aj_host& host) : host(host) {}
  virtual ~aj_instance() = default;

  virtual aj_target target(const std::string& architecture) = 0;
  virtual std::string source(const std::string& architecture, const aj_module& module) = 0;
  virtual std::unique_ptr<aj_code> compile(const std::string& architecture, const aj_module& module) = 0;
  /// By default, gives an `sdk::Binary`.
  virtual std::unique_ptr<aj_code> import_code(std::string_view bytes);
  /// By default, declines. So does one that throws, with a warning.
  virtual const char* accept_product(const std::string& /*architecture*/, const aj_product& /*product*/) {
    return nullptr;
  }

  virtual std::uint32_t count_devices() = 0;
  virtual aj_device_info describe_device(std::uint32_t ordinal) = 0;
  virtual std::unique_ptr<aj_device> open_device(std::uint32_t ordinal) = 0;

  void log(aj_log_level level, const std::string& message) const { host.log(host.context, level, message.c_str()); }

  const aj_host& host;
};

namespace arrayjit::sdk {

/// Code that is nothing but its bytes.
class Binary : public aj_code {
public:
  explicit Binary(std::string bytes) : bytes_(std::move(bytes)) {}
  std::string bytes() const override { return bytes_; }

private:
  std::string bytes_;
};

/// A device with memory and queues of its own.
class DiscreteDevice : public aj_device {
public:
  virtual void* allocate(std::uint64_t bytes) = 0;
  virtual void deallocate(void* memory) noexcept = 0;
  virtual void copy(aj_queue* queue, aj_copy_kind kind, aj_buffer to, aj_buffer from, std::uint64_t bytes) = 0;
  virtual void zero(aj_queue* queue, aj_buffer to, std::uint64_t bytes) = 0;
  virtual std::unique_ptr<aj_queue> create_queue() = 0;
};

inline void* address_of(aj_buffer buffer) { return static_cast<char*>(buffer.memory) + buffer.offset; }

/// Those that plugin.h requires, but for `start`, and `print_source`.
void add_common_slots(aj_plugin& table);
/// For code that is worth a place in the host's cache.
void add_cache_slots(aj_plugin& table);
/// For a plugin that may run matrix products by itself.
void add_product_slots(aj_plugin& table);
/// For a plugin whose every device is a `DiscreteDevice`.
void add_discrete_slots(aj_plugin& table);

/// What `arrayjit_plugin` returns. An `Instance` is made from the host and the `Options` in its `option_names`.
template <typename Instance>
const aj_plugin* plugin_table(std::initializer_list<void (*)(aj_plugin&)> optional_slots) {
  static const aj_plugin filled = [&] {
    aj_plugin table{};
    table.start = slot([](const aj_host* host, const aj_option* options, std::size_t count, aj_instance** instance) {
      *instance = new Instance(*host, read_options({options, count}, Instance::option_names));
    });
    add_common_slots(table);
    for (const auto add : optional_slots) add(table);
    return table;
  }();
  return &filled;
}

}  // namespace arrayjit::sdk
