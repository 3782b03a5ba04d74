#include "hardware.hpp"

#include <CL/cl_ext.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "sdk/boundary.hpp"
#include "sdk/traits.hpp"

namespace arrayjit::opencl {
namespace {

cl_device_type device_type_named(const std::string& name) {
  if (name.empty() || name == "any") return CL_DEVICE_TYPE_ALL;
  if (name == "gpu") return CL_DEVICE_TYPE_GPU;
  if (name == "cpu") return CL_DEVICE_TYPE_CPU;
  if (name == "accelerator") return CL_DEVICE_TYPE_ACCELERATOR;
  throw std::runtime_error("the option 'type' must be any, gpu, cpu or accelerator, not '" + name + "'");
}

/// What `clGetPlatformIDs` or `clGetDeviceIDs` gives. They report an empty list as the failure `none`.
template <typename Id, typename Function, typename... Arguments>
std::vector<Id> list_ids(const Call<Function>& list, cl_int none, Arguments... arguments) {
  cl_uint count = 0;
  const cl_int status = list.unchecked(arguments..., 0, nullptr, &count);
  if (status == none) return {};
  check(list.name, status);
  std::vector<Id> ids(count);
  if (count != 0) list(arguments..., count, ids.data(), nullptr);
  return ids;
}

/// Throws the reason if the plugin cannot use a device.
void require_usable(const Api& cl, cl_device_id device) {
  const auto require = [&](bool holds, const char* otherwise) {
    if (!holds) throw std::runtime_error(cl.GetDeviceInfo.get_text(device, CL_DEVICE_NAME) + " " + otherwise);
  };
  require(cl.GetDeviceInfo.get_text(device, CL_DEVICE_VERSION) >= "OpenCL 1.2", "lacks OpenCL 1.2");
  require(cl.GetDeviceInfo.get<cl_bool>(device, CL_DEVICE_AVAILABLE) != 0, "is not available");
  require(cl.GetDeviceInfo.get<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) != 0, "has no compiler");
}

/// With AVX-512, PoCL 3.1 vectorizes some tiled kernels wrongly, and aborts on others. No later version has been tried.
bool vectorizes_wrongly(const std::string& architecture) {
  const char* method = std::getenv("POCL_WORK_GROUP_METHOD");
  if (method != nullptr && std::string_view(method) == "loops") return false;  // That one does not vectorize.
  return architecture.ends_with("Portable Computing Language") && architecture.find("avx512") != std::string::npos;
}

}  // namespace

Hardware::Hardware(const Api& api, cl_device_id id)
    : cl(api),
      id(id),
      name(cl.GetDeviceInfo.get_text(id, CL_DEVICE_NAME)),
      architecture(name + " on " +
                   cl.GetPlatformInfo.get_text(get<cl_platform_id>(CL_DEVICE_PLATFORM), CL_PLATFORM_NAME)),
      has_faulty_optimizer(vectorizes_wrongly(architecture)),
      fingerprint_(architecture + "\n" + cl.GetDeviceInfo.get_text(id, CL_DEVICE_VERSION) + "\n" +
                   cl.GetDeviceInfo.get_text(id, CL_DRIVER_VERSION) + (has_faulty_optimizer ? "\nunoptimized" : "")) {}

cl_context Hardware::context() const {
  const std::scoped_lock lock(mutex_);
  if (!context_) {
    const auto platform = reinterpret_cast<cl_context_properties>(get<cl_platform_id>(CL_DEVICE_PLATFORM));
    const std::array<cl_context_properties, 3> properties = {CL_CONTEXT_PLATFORM, platform, 0};
    context_ = cl.CreateContext.create(cl.ReleaseContext, properties.data(), 1, &id, nullptr, nullptr);
  }
  return context_.get();
}

aj_device_info Hardware::info() const {
  aj_device_info info{};
  info.name = name.c_str();
  info.architecture = architecture.c_str();
  info.memory_bytes = get<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE);
  info.processors = get<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS);
  return info;
}

aj_target Hardware::target() const {
  aj_target target{};
  target.fingerprint = fingerprint_.c_str();
  // No SUBGROUP_SHUFFLE: OpenCL leaves it to each compiled kernel how large its subgroups are, and who is in them.
  target.optional_ops = AJ_OPTIONAL_OP_BIT(AJ_OP_ATOMIC_ADD);
  target.types = sdk::type_bits(has_f64());
  if (f32_has(CL_FP_FMA)) target.flags |= AJ_TARGET_FAST_FMA;
  if (!f32_has(CL_FP_DENORM)) target.flags |= AJ_TARGET_NO_SUBNORMALS;
  const auto by_dimension = cl.GetDeviceInfo.get_all<std::vector<std::size_t>>(id, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  target.max_workgroup = std::min(get<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE), by_dimension.at(0));
  target.workgroup_bytes = get<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE);
  return target;
}

std::vector<std::unique_ptr<Hardware>> find_hardware(const Api& cl, const std::string& platform,
                                                     const std::string& type) {
  const cl_device_type wanted = device_type_named(type);
  const auto platforms = list_ids<cl_platform_id>(cl.GetPlatformIDs, CL_PLATFORM_NOT_FOUND_KHR);
  if (platforms.empty()) throw sdk::Absent("no OpenCL driver is installed: the loader found no platform");

  // One broken driver must not hide the others' devices.
  std::string reasons;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const std::runtime_error& reason) {
      reasons.append(reasons.empty() ? "" : "; ").append(reason.what());
    }
  };
  std::vector<cl_device_id> devices;
  std::size_t empty_platforms = 0;
  for (cl_platform_id id : platforms) {
    attempt([&] {
      const std::string name = cl.GetPlatformInfo.get_text(id, CL_PLATFORM_NAME);
      const auto refuse = [&](const std::string& why) {
        throw std::runtime_error("the platform '" + name + "' " + why);
      };
      if (name.find(platform) == std::string::npos) refuse("does not match '" + platform + "'");
      const auto own = list_ids<cl_device_id>(cl.GetDeviceIDs, CL_DEVICE_NOT_FOUND, id, wanted);
      if (own.empty()) {
        ++empty_platforms;
        refuse(type.empty() ? "has none" : "has none of the type " + type);
      }
      devices.insert(devices.end(), own.begin(), own.end());
    });
  }
  if (empty_platforms == platforms.size()) throw sdk::Absent("found no OpenCL device: " + reasons);
  std::vector<std::unique_ptr<Hardware>> found;
  for (cl_device_id device : devices) {
    attempt([&] {
      require_usable(cl, device);
      found.push_back(std::make_unique<Hardware>(cl, device));
    });
  }
  if (found.empty()) throw std::runtime_error("found no OpenCL device: " + reasons);
  std::stable_partition(found.begin(), found.end(), [](const std::unique_ptr<Hardware>& device) {
    return (device->get<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  });
  return found;
}

}  // namespace arrayjit::opencl
