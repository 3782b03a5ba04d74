// The opencl plugin: OpenCL C, on any driver of OpenCL 1.2 or later.

#include <array>
#include <stdexcept>

#include "program.hpp"

namespace arrayjit::opencl {
namespace {

class OpenclDevice : public sdk::DiscreteDevice {
public:
  explicit OpenclDevice(const Hardware& hardware) : hardware_(hardware) {}

  std::unique_ptr<aj_image> load(const aj_code& code) override {
    const auto& program = static_cast<const Program&>(code);
    if (&program.hardware() == &hardware_) return std::make_unique<Kernels>(program, queue_);
    return std::make_unique<Kernels>(Program(hardware_, program.binary()), queue_);
  }

  void* allocate(std::uint64_t bytes) override {
    if (const auto most = hardware_.get<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE); bytes > most) {
      throw std::runtime_error("out of memory: the driver allows at most " + std::to_string(most) +
                               " bytes in one piece");
    }
    const Api& cl = hardware_.cl;
    Owned<cl_mem> made =
        cl.CreateBuffer.create(cl.ReleaseMemObject, hardware_.context(), CL_MEM_READ_WRITE, bytes, nullptr);
    queue_.reserve(made.get()).wait();
    return made.release();
  }

  void deallocate(void* memory) noexcept override {
    hardware_.cl.ReleaseMemObject.unchecked(static_cast<cl_mem>(memory));
  }

  void copy(aj_queue* queue, aj_copy_kind kind, aj_buffer to, aj_buffer from, std::uint64_t bytes) override {
    queue_.enqueue(queue, [&](const Queue& on) { return on.copy(kind, to, from, bytes); });
  }

  void zero(aj_queue* queue, aj_buffer to, std::uint64_t bytes) override {
    queue_.enqueue(queue, [&](const Queue& on) { return on.zero(to, bytes); });
  }

  std::unique_ptr<aj_queue> create_queue() override { return std::make_unique<Queue>(hardware_); }

private:
  const Hardware& hardware_;
  Queue queue_{hardware_};  ///< For the calls that are given none.
};

std::string loader_named(const std::string& chosen) {
  if (!chosen.empty()) return chosen;
  constexpr const char* usual = "libOpenCL.so.1";
  sdk::require_installed("the OpenCL loader", {usual});
  return usual;
}

class OpenclPlugin : public aj_instance {
public:
  static constexpr std::array option_names = {"library", "platform", "type"};

  OpenclPlugin(const aj_host& host, const sdk::Options& options)
      : aj_instance(host),
        cl_(loader_named(options.at("library"))),
        devices_(find_hardware(cl_, options.at("platform"), options.at("type"))) {}

  aj_target target(const std::string& architecture) override { return hardware_for(architecture).target(); }

  std::string source(const std::string& architecture, const aj_module& module) override {
    return source_for(hardware_for(architecture), module);
  }

  std::unique_ptr<aj_code> compile(const std::string& architecture, const aj_module& module) override {
    return std::make_unique<Program>(hardware_for(architecture), module);
  }

  std::unique_ptr<aj_code> import_code(std::string_view bytes) override {
    const std::size_t end = bytes.find('\0');
    return std::make_unique<Program>(hardware_for(bytes.substr(0, end)), bytes.substr(end + 1));
  }

  std::uint32_t count_devices() override { return devices_.size(); }
  aj_device_info describe_device(std::uint32_t ordinal) override { return devices_.at(ordinal)->info(); }

  std::unique_ptr<aj_device> open_device(std::uint32_t ordinal) override {
    const Hardware& hardware = *devices_.at(ordinal);
    if (!hardware.divides_exactly() && !hardware.has_f64()) {
      log(AJ_LOG_WARNING, "division and sqrt may be off by 3 ULP on " + hardware.name);
    }
    return std::make_unique<OpenclDevice>(hardware);
  }

private:
  const Hardware& hardware_for(std::string_view architecture) const {
    std::string known;
    for (const auto& device : devices_) {
      if (device->architecture == architecture) return *device;
      known += (known.empty() ? "'" : ", '") + device->architecture + "'";
    }
    throw std::runtime_error("unknown architecture '" + std::string(architecture) +
                             "': OpenCL compiles only for the devices that are here, which are " + known);
  }

  Api cl_;
  std::vector<std::unique_ptr<Hardware>> devices_;
};

}  // namespace
}  // namespace arrayjit::opencl

const aj_plugin* arrayjit_plugin(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  using namespace arrayjit;
  return sdk::plugin_table<opencl::OpenclPlugin>({sdk::add_cache_slots, sdk::add_discrete_slots});
}
