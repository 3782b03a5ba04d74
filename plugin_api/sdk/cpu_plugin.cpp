#include "sdk/cpu_plugin.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <thread>
#include <vector>

#include "sdk/boundary.hpp"
#include "sdk/printer.hpp"
#include "sdk/table.hpp"

struct aj_instance {
  const aj_host* host;
  std::unique_ptr<arrayjit::sdk::CpuCompiler> compiler;
};

struct aj_code {
  std::string bytes;
};

struct aj_device {
  const aj_instance* instance;
};

struct aj_image {
  const aj_host* host;
  std::unique_ptr<arrayjit::sdk::CpuLibrary> library;
  std::vector<arrayjit::sdk::CpuKernel> kernels;
};

namespace arrayjit::sdk {
namespace {

StartCpuCompiler start_compiler = nullptr;

/// Zero where the system does not say, which leaves the host to its default.
std::uint64_t system_figure(int name) { return std::max(sysconf(name), 0L); }

aj_error* start(const aj_host* host, const aj_option* options, std::size_t option_count, aj_instance** instance) {
  return guarded([&] { *instance = new aj_instance{host, start_compiler(*host, {options, option_count})}; });
}

aj_error* describe_target(aj_instance* instance, const char* architecture, aj_target* target) {
  return guarded([&] {
    aj_target described = instance->compiler->target(architecture);
    described.types = types_up_to(AJ_F64);
#ifdef _SC_LEVEL1_DCACHE_SIZE
    described.l1_bytes = system_figure(_SC_LEVEL1_DCACHE_SIZE);
    described.l2_bytes = system_figure(_SC_LEVEL2_CACHE_SIZE);
#endif
    fill(target, described);
  });
}

aj_error* compile(aj_instance* instance, const char* architecture, const aj_module* module, aj_code** code) {
  return guarded([&] { *code = new aj_code{instance->compiler->compile(architecture, *module)}; });
}

aj_error* print_source(aj_instance* instance, const char* architecture, const aj_module* module, aj_bytes* text) {
  return guarded([&] { *text = make_bytes(instance->compiler->source(architecture, *module)); });
}

aj_error* export_code(const aj_code* code, aj_bytes* bytes) {
  return guarded([&] { *bytes = make_bytes(code->bytes); });
}

aj_error* import_code(aj_instance* /*instance*/, const void* data, std::size_t length, aj_code** code) {
  return guarded([&] { *code = new aj_code{{static_cast<const char*>(data), length}}; });
}

aj_error* count_devices(aj_instance* /*instance*/, std::uint32_t* count) {
  *count = 1;
  return nullptr;
}

aj_error* describe_device(aj_instance* instance, std::uint32_t /*ordinal*/, aj_device_info* info) {
  aj_device_info described{};
  described.name = "CPU";
  described.architecture = instance->compiler->architecture();
  described.memory_bytes = system_figure(_SC_PHYS_PAGES) * system_figure(_SC_PAGESIZE);
  described.flags = AJ_DEVICE_HOST_MEMORY;
  described.processors = std::thread::hardware_concurrency();
  fill(info, described);
  return nullptr;
}

aj_error* open_device(aj_instance* instance, std::uint32_t /*ordinal*/, aj_device** device) {
  return guarded([&] { *device = new aj_device{instance}; });
}

aj_error* load(aj_device* device, const aj_code* code, aj_image** image) {
  return guarded([&] {
    aj_image loaded{device->instance->host, device->instance->compiler->load(code->bytes), {}};
    while (void* address = loaded.library->find(kernel_name(loaded.kernels.size()))) {
      loaded.kernels.push_back(reinterpret_cast<CpuKernel>(address));
    }
    *image = new aj_image(std::move(loaded));
  });
}

/// A kernel with all of its arguments but the groups and the scratch.
struct BoundKernel {
  CpuKernel kernel;
  void* const* buffers;
  const std::int64_t* scalars;

  static void run(void* closure, std::int64_t begin, std::int64_t end, void* scratch) {
    const auto& bound = *static_cast<const BoundKernel*>(closure);
    bound.kernel(bound.buffers, bound.scalars, begin, end, scratch);
  }
};

aj_error* launch(aj_image* image, aj_queue* /*queue*/, const aj_launch* launch) {
  return guarded([&] {
    // Most kernels have few buffers, and launching one of them should not allocate.
    std::array<void*, 16> few;
    std::vector<void*> many(launch->buffer_count > few.size() ? launch->buffer_count : 0);
    void** addresses = many.empty() ? few.data() : many.data();
    std::transform(launch->buffers, launch->buffers + launch->buffer_count, addresses,
                   [](aj_buffer buffer) { return static_cast<char*>(buffer.memory) + buffer.offset; });

    BoundKernel bound{image->kernels.at(launch->kernel), addresses, launch->scalars};
    const aj_host& host = *image->host;
    if (host.parallel_for(host.context, launch->groups, launch->scratch_bytes, BoundKernel::run, &bound) != 0) {
      throw std::runtime_error("out of memory for " + std::to_string(launch->scratch_bytes) + " bytes of scratch");
    }
  });
}

}  // namespace

aj_plugin cpu_plugin(StartCpuCompiler start_this_compiler, Caching caching) {
  start_compiler = start_this_compiler;
  aj_plugin table = required_table(start, describe_target, compile, count_devices, describe_device, open_device, load,
                                   launch, [](auto* handle) { delete handle; });
  table.print_source = print_source;
  if (caching == Caching::on) {
    table.export_code = export_code;
    table.import_code = import_code;
  }
  return table;
}

}  // namespace arrayjit::sdk
