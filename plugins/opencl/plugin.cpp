// The opencl plugin: the ABI's table over any driver of OpenCL 1.2 or later.

#include <stdexcept>

#include "program.hpp"
#include "sdk/boundary.hpp"
#include "sdk/table.hpp"

namespace arrayjit::opencl {
namespace {

using sdk::guarded;

// ---- Handles -------------------------------------------------------------------------------------------------------

std::string loader_named(const std::string& chosen) {
  if (!chosen.empty()) return chosen;
  constexpr const char* usual = "libOpenCL.so.1";
  sdk::require_installed("the OpenCL loader", {usual});
  return usual;
}

struct Instance {
  Instance(const aj_host& host, const sdk::Options& options)
      : host(host),
        cl(loader_named(options.at("library"))),
        devices(find_hardware(cl, options.at("platform"), options.at("type"))) {}

  const Hardware& with_architecture(std::string_view architecture) const {
    std::string known;
    for (const auto& device : devices) {
      if (device->architecture == architecture) return *device;
      known += (known.empty() ? "'" : ", '") + device->architecture + "'";
    }
    throw std::runtime_error("unknown architecture '" + std::string(architecture) +
                             "': OpenCL compiles only for the devices that are here, which are " + known);
  }

  const aj_host& host;
  Api cl;
  std::vector<std::unique_ptr<Hardware>> devices;
};

struct Device {
  const Hardware& hardware;
  Queue queue{hardware};  ///< For the calls that are given none.
};

struct Image {
  const Device& device;
  Kernels kernels;
};

// What lies behind each handle. The ABI's own names for them are taken, by the SDK's plugins.
const Instance& own(const aj_instance* handle) { return *reinterpret_cast<const Instance*>(handle); }
const Program& own(const aj_code* handle) { return *reinterpret_cast<const Program*>(handle); }
const Device& own(const aj_device* handle) { return *reinterpret_cast<const Device*>(handle); }
const Image& own(const aj_image* handle) { return *reinterpret_cast<const Image*>(handle); }
const Queue& own(const aj_queue* handle) { return *reinterpret_cast<const Queue*>(handle); }
const Event& own(const aj_event* handle) { return *reinterpret_cast<const Event*>(handle); }

/// Sets `handle` to a new object, which `make` returns.
template <typename Handle, typename Make>
aj_error* create(Handle** handle, const Make& make) {
  using Object = std::remove_cvref_t<decltype(own(*handle))>;
  return guarded([&] { *handle = reinterpret_cast<Handle*>(new Object(make())); });
}

constexpr auto release = [](auto* handle) { delete &own(handle); };

/// Has `add` put a command in the queue. If there is none, it gets the device's own, and the command is waited for.
template <typename Add>
aj_error* enqueue(const Device& device, const aj_queue* queue, const Add& add) {
  return guarded([&] {
    if (queue == nullptr) return add(device.queue).wait();
    own(queue).watch(add(own(queue)));
  });
}

// ---- Code ----------------------------------------------------------------------------------------------------------

aj_error* start(const aj_host* host, const aj_option* options, std::size_t count, aj_instance** instance) {
  return create(instance, [&] {
    return Instance(*host, sdk::read_options({options, count}, {"library", "platform", "type"}));
  });
}

aj_error* describe_target(aj_instance* instance, const char* architecture, aj_target* target) {
  return guarded([&] { sdk::fill(target, own(instance).with_architecture(architecture).target()); });
}

aj_error* compile(aj_instance* instance, const char* architecture, const aj_module* module, aj_code** code) {
  return create(code, [&] { return Program(own(instance).with_architecture(architecture), *module); });
}

aj_error* print_source(aj_instance* instance, const char* architecture, const aj_module* module, aj_bytes* text) {
  return guarded([&] { *text = sdk::make_bytes(source_for(own(instance).with_architecture(architecture), *module)); });
}

/// The architecture, a zero byte, and the driver's binary.
aj_error* export_code(const aj_code* code, aj_bytes* bytes) {
  return guarded([&] { *bytes = sdk::make_bytes(own(code).hardware().architecture + '\0' + own(code).binary()); });
}

aj_error* import_code(aj_instance* instance, const void* data, std::size_t length, aj_code** code) {
  return create(code, [&] {
    const std::string_view bytes(static_cast<const char*>(data), length);
    const std::size_t end = bytes.find('\0');
    return Program(own(instance).with_architecture(bytes.substr(0, end)), bytes.substr(end + 1));
  });
}

aj_error* load(aj_device* device, const aj_code* code, aj_image** image) {
  return create(image, [&] {
    const Hardware& hardware = own(device).hardware;
    if (&own(code).hardware() == &hardware) return Image{own(device), Kernels(own(code))};
    return Image{own(device), Kernels(Program(hardware, own(code).binary()))};
  });
}

aj_error* launch(aj_image* image, aj_queue* queue, const aj_launch* launch) {
  return enqueue(own(image).device, queue, [&](const Queue& on) { return own(image).kernels.launch(on, *launch); });
}

// ---- Devices and memory --------------------------------------------------------------------------------------------

aj_error* count_devices(aj_instance* instance, std::uint32_t* count) {
  *count = own(instance).devices.size();
  return nullptr;
}

aj_error* describe_device(aj_instance* instance, std::uint32_t ordinal, aj_device_info* info) {
  return guarded([&] { sdk::fill(info, own(instance).devices.at(ordinal)->info()); });
}

aj_error* open_device(aj_instance* instance, std::uint32_t ordinal, aj_device** device) {
  return create(device, [&] {
    const Hardware& hardware = *own(instance).devices.at(ordinal);
    if (!hardware.divides_exactly() && !hardware.has_f64()) {
      const aj_host& host = own(instance).host;
      host.log(host.context, AJ_LOG_WARNING, ("division and sqrt may be off by 3 ULP on " + hardware.name).c_str());
    }
    return Device{hardware};
  });
}

aj_error* allocate(aj_device* device, std::uint64_t bytes, void** memory) {
  return guarded([&] {
    const Hardware& hardware = own(device).hardware;
    const Api& cl = hardware.cl;
    if (const auto most = hardware.get<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE); bytes > most) {
      throw std::runtime_error("out of memory: the driver allows at most " + std::to_string(most) +
                               " bytes in one piece");
    }
    Owned<cl_mem> made =
        cl.CreateBuffer.create(cl.ReleaseMemObject, hardware.context(), CL_MEM_READ_WRITE, bytes, nullptr);
    own(device).queue.reserve(made.get()).wait();
    *memory = made.release();
  });
}

void deallocate(aj_device* device, void* memory) {
  own(device).hardware.cl.ReleaseMemObject.unchecked(static_cast<cl_mem>(memory));
}

aj_error* copy(aj_device* device, aj_queue* queue, std::uint32_t kind, aj_buffer to, aj_buffer from,
               std::uint64_t bytes) {
  return enqueue(own(device), queue,
                 [&](const Queue& on) { return on.copy(static_cast<aj_copy_kind>(kind), to, from, bytes); });
}

aj_error* zero(aj_device* device, aj_queue* queue, aj_buffer to, std::uint64_t bytes) {
  return enqueue(own(device), queue, [&](const Queue& on) { return on.zero(to, bytes); });
}

// ---- Queues --------------------------------------------------------------------------------------------------------

aj_error* create_queue(aj_device* device, aj_queue** queue) {
  return create(queue, [&] { return Queue(own(device).hardware); });
}

aj_error* record_event(aj_queue* queue, aj_event** event) {
  return create(event, [&] { return own(queue).mark(); });
}

aj_error* queue_after(aj_queue* queue, aj_event* event) {
  return guarded([&] { own(queue).follow(own(event)); });
}

aj_error* wait_event(aj_event* event) {
  return guarded([&] { own(event).wait(); });
}

aj_error* poll_event(aj_event* event, int* done) {
  return guarded([&] { *done = own(event).is_done() ? 1 : 0; });
}

aj_error* time_between(aj_event* first, aj_event* last, double* seconds) {
  return guarded([&] { *seconds = own(first).seconds_until(own(last)); });
}

aj_plugin make_table() {
  aj_plugin table = sdk::required_table(start, describe_target, compile, count_devices, describe_device, open_device,
                                        load, launch, release);
  table.allocate = allocate;
  table.deallocate = deallocate;
  table.copy = copy;
  table.zero = zero;
  table.export_code = export_code;
  table.import_code = import_code;
  table.print_source = print_source;
  table.create_queue = create_queue;
  table.destroy_queue = release;
  table.record_event = record_event;
  table.queue_after = queue_after;
  table.wait_event = wait_event;
  table.poll_event = poll_event;
  table.release_event = release;
  table.time_between = time_between;
  return table;
}

}  // namespace
}  // namespace arrayjit::opencl

const aj_plugin* arrayjit_plugin(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  static const aj_plugin table = arrayjit::opencl::make_table();
  return &table;
}
