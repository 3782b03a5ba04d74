#include "sdk/cpu_plugin.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <thread>
#include <vector>

#include "sdk/printer.hpp"
#include "sdk/traits.hpp"

namespace arrayjit::sdk {
namespace {

/// Asked once, since the C library reads a file for it.
const unsigned online_processors = std::thread::hardware_concurrency();

/// Zero where the system does not say, which leaves the host to its default.
std::uint64_t system_figure(int name) { return std::max(sysconf(name), 0L); }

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

class CpuImage : public aj_image {
public:
  CpuImage(const aj_host& host, CpuCode code) : host_(host), code_(std::move(code)) {}

  void launch(aj_queue* /*queue*/, const aj_launch& launch) override {
    // Most kernels have few buffers, and launching one of them should not allocate.
    std::array<void*, 16> few;
    std::vector<void*> many(launch.buffer_count > few.size() ? launch.buffer_count : 0);
    void** addresses = many.empty() ? few.data() : many.data();
    std::transform(launch.buffers, launch.buffers + launch.buffer_count, addresses, address_of);

    const CpuCode::Kernel& kernel = code_.kernels.at(launch.kernel);
    BoundKernel bound{kernel.run, addresses, launch.scalars};
    const std::uint64_t scratch = launch.scratch_bytes + kernel.own_scratch;
    if (host_.parallel_for(host_.context, launch.groups, scratch, BoundKernel::run, &bound) != 0) {
      throw std::runtime_error("out of memory for " + std::to_string(scratch) + " bytes of scratch");
    }
  }

private:
  const aj_host& host_;
  CpuCode code_;
};

class CpuDevice : public aj_device {
public:
  explicit CpuDevice(const CpuPlugin& plugin) : plugin_(plugin) {}

  std::unique_ptr<aj_image> load(const aj_code& code) override {
    return std::make_unique<CpuImage>(plugin_.host, plugin_.load(code));
  }

  void multiply(aj_queue* /*queue*/, const aj_product& product, const void* a, const void* b, void* c) override {
    plugin_.blas().multiply(product, a, b, c);
  }

private:
  const CpuPlugin& plugin_;
};

}  // namespace

CpuCode kernels_in(const std::shared_ptr<const CpuLibrary>& library) {
  CpuCode code{library, {}};
  while (void* address = library->find(kernel_name(code.kernels.size()))) {
    code.kernels.push_back({reinterpret_cast<CpuKernel>(address)});
  }
  return code;
}

aj_device_info CpuPlugin::describe_device(std::uint32_t /*ordinal*/) {
  aj_device_info info{};
  info.name = "CPU";
  info.architecture = architecture();
  info.memory_bytes = system_figure(_SC_PHYS_PAGES) * system_figure(_SC_PAGESIZE);
  info.flags = AJ_DEVICE_HOST_MEMORY;
  info.processors = online_processors;
  return info;
}

std::unique_ptr<aj_device> CpuPlugin::open_device(std::uint32_t /*ordinal*/) {
  return std::make_unique<CpuDevice>(*this);
}

aj_target scalar_cpu_target(const char* fingerprint) {
  aj_target target{};
  target.fingerprint = fingerprint;
  target.types = type_bits(true);
#ifdef _SC_LEVEL1_DCACHE_SIZE
  target.l1_bytes = system_figure(_SC_LEVEL1_DCACHE_SIZE);
  target.l2_bytes = system_figure(_SC_LEVEL2_CACHE_SIZE);
#endif
  return target;
}

}  // namespace arrayjit::sdk
