#include "sdk/driver/plugin.hpp"

#include <bit>
#include <tuple>

#include "arrayjit/gpu.h"
#include "sdk/cblas.hpp"
#include "sdk/driver/device.hpp"
#include "sdk/kernel.hpp"
#include "sdk/printer.hpp"

namespace arrayjit::sdk {
namespace {

constexpr aj_gpu gpu_table{
    .size = sizeof(aj_gpu),
    .other_architectures = slot([](aj_instance* self, std::uint32_t ordinal, const char** names) {
      *names = static_cast<DriverPlugin*>(self)->other_architectures(ordinal);
    }),
    .dlpack_device = slot([](aj_device* self, std::int32_t* type, std::int32_t* id) {
      std::tie(*type, *id) = DriverDevice::of(self).bind()->dlpack_device();
    }),
    .dlpack_stream = slot([](aj_device* self, aj_queue* queue, std::int64_t* stream) {
      *stream = std::bit_cast<std::int64_t>(DriverDevice::of(self).stream_of(queue));
    }),
    .synchronize = slot([](aj_device* self) { DriverDevice::of(self).bind()->synchronize(); }),
};

}  // namespace

aj_target DriverPlugin::target(const std::string& architecture) {
  aj_target target = compiler().target(architecture);
  target.fingerprint = keep(compiler().identity() + "\n" + architecture);
  target.optional_ops = AJ_OPTIONAL_OP_BIT(AJ_OP_ATOMIC_ADD) | AJ_OPTIONAL_OP_BIT(AJ_OP_SUBGROUP_SHUFFLE);
  target.types = type_bits(true);
  target.flags = AJ_TARGET_FAST_FMA;
  target.max_workgroup = 1024;  // On every GPU that either vendor's compiler knows.
  target.vector_registers = 255;
  return target;
}

std::string DriverPlugin::source(const std::string& architecture, const aj_module& module) {
  return print(module, compiler().dialect(), static_cast<int>(compiler().target(architecture).vector_bytes));
}

std::unique_ptr<aj_code> DriverPlugin::compile(const std::string& architecture, const aj_module& module) {
  constexpr std::size_t argument_bytes = 4096;  // What a kernel may take on every GPU of either vendor.
  check_argument_bytes(module, argument_bytes, sizeof(void*));
  const std::string text = source(architecture, module);
  // A module with no kernels has no code, and never reaches the vendor: hiprtc refuses an empty source.
  return std::make_unique<Binary>(module.kernel_count == 0 ? "" : code_of(architecture, text, Author::host));
}

std::string DriverPlugin::code_of(const std::string& architecture, const std::string& source, Author author) const {
  Compiled compiled = compiler().compile(architecture, source, author);
  compiled.log.erase(compiled.log.find_last_not_of('\n') + 1);
  if (!compiled.log.empty()) log(AJ_LOG_DEBUG, "the compiler's log:\n" + compiled.log);
  return std::move(compiled.code);
}

std::uint32_t DriverPlugin::count_devices() {
  const int count = explained([&] { return count_gpus(); }, [] { return std::string("no usable GPU"); });
  if (count == 0) throw Absent("no usable GPU: the driver has no device");
  return count;
}

GpuDescription DriverPlugin::description_of(std::uint32_t ordinal) {
  if (const std::uint32_t count = count_devices(); ordinal >= count) {
    throw std::runtime_error("there is no device " + std::to_string(ordinal) + ": the driver has " +
                             std::to_string(count) + ", counted from 0");
  }
  return describe_gpu(static_cast<int>(ordinal));
}

aj_device_info DriverPlugin::describe_device(std::uint32_t ordinal) {
  const GpuDescription gpu = description_of(ordinal);
  aj_device_info info{};
  info.name = keep(gpu.name);
  info.architecture = keep(gpu.architecture);
  info.memory_bytes = gpu.memory_bytes;
  info.processors = gpu.processors;
  info.copy_engines = gpu.copy_engines;
  return info;
}

const char* DriverPlugin::other_architectures(std::uint32_t ordinal) {
  const GpuDescription gpu = description_of(ordinal);
  std::string names;
  for (const std::string& name : gpu.other_architectures) {
    if (name != gpu.architecture) names.append(names.empty() ? "" : " ").append(name);
  }
  return keep(names);
}

std::unique_ptr<aj_device> DriverPlugin::open_device(std::uint32_t ordinal) {
  const GpuDescription gpu = description_of(ordinal);
  return std::make_unique<DriverDevice>(*this, gpu.architecture, open_gpu(static_cast<int>(ordinal)));
}

void DriverPlugin::choose_blas(const std::string& option,
                               const std::function<std::unique_ptr<GpuBlas>(const std::string&)>& open) {
  if (option == "none") return;
  if (option.empty()) {
    find_blas_ = std::bind_front(open, option);
    return;
  }
  require_fixed_place("blas", option);
  try {
    blas_ = open(option);
  } catch (const std::runtime_error& failure) {
    // One config may name a library for the machines that have a GPU, and serve the others too.
    try {
      count_devices();
    } catch (const Absent& absence) {
      throw Absent(absence.what() + std::string("; ") + failure.what());
    }
    throw;
  }
}

const char* DriverPlugin::accept_product(const std::string& architecture, const aj_product& product) {
  const std::scoped_lock lock(blas_mutex_);
  try {
    if (find_blas_) blas_ = std::exchange(find_blas_, {})();
  } catch (const std::runtime_error& failure) {
    log(AJ_LOG_INFO, std::string("matrix products will be kernels: ") + failure.what());
  }
  return blas_ && fits_blas(product) ? blas_->accept(architecture, product) : nullptr;
}

const char* DriverPlugin::keep(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  return texts_.insert(text).first->c_str();
}

void add_driver_slots(aj_plugin& table) {
  add_cache_slots(table);
  add_discrete_slots(table);
  add_product_slots(table);
  table.extension = [](aj_instance* self, const char* name) -> const void* {
    if (name == std::string_view(AJ_GPU_EXTENSION)) return &gpu_table;
    return static_cast<DriverPlugin*>(self)->extension(name);
  };
  table.load_custom =
      slot([](aj_device* self, std::uint32_t form, const void* data, std::size_t length, aj_image** image) {
        const std::string content(static_cast<const char*>(data), length);
        *image = DriverDevice::of(self).load_custom(static_cast<aj_custom_form>(form), content).release();
      });
  table.launch_custom =
      slot([](aj_image* self, aj_queue* queue, const aj_custom_launch* launch) { launch_custom(self, queue, launch); });
  table.copy_peer =
      slot([](aj_device* self, aj_queue* queue, aj_buffer to, aj_device* source, aj_buffer from, std::uint64_t bytes) {
        DriverDevice::of(self).copy_peer(queue, to, DriverDevice::of(source), from, bytes);
      });
}

}  // namespace arrayjit::sdk
