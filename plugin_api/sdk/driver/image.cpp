#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "sdk/driver/device.hpp"
#include "sdk/printer.hpp"
#include "sdk/system.hpp"

namespace arrayjit::sdk {
namespace {

class DriverImage : public aj_image {
public:
  /// With no kernels.
  explicit DriverImage(const DriverDevice& device) : device_(device) {}
  /// `content` is a binary, or the path of one.
  DriverImage(const DriverDevice& device, std::string content, bool is_path)
      : device_(device),
        content_(std::move(content)),
        module_(is_path ? explained([&] { return device.bind()->load_file(content_); },
                                    [&] { return "cannot load " + content_; })
                        : device.bind()->load(content_)) {}
  ~DriverImage() override {
    if (module_) device_.quietly([&] { device_.bind()->unload(*module_); });
  }

  void launch(aj_queue* queue, const aj_launch& launch) override {
    std::vector<aj_argument> arguments;
    arguments.reserve(launch.buffer_count + launch.scalar_count);
    for (const aj_buffer buffer : std::span(launch.buffers, launch.buffer_count)) {
      arguments.push_back({buffer, nullptr, 0});
    }
    for (const std::int64_t& scalar : std::span(launch.scalars, launch.scalar_count)) {
      arguments.push_back({{}, &scalar, sizeof scalar});
    }
    const Grid grid{{static_cast<std::uint32_t>(launch.groups), 1, 1}, {launch.workgroup, 1, 1}};
    run(queue, kernel_name(launch.kernel), grid, arguments);
  }

  /// The driver copies each argument's value before the launch call returns.
  void run(aj_queue* queue, const std::string& name, const Grid& grid, std::span<const aj_argument> arguments) {
    std::vector<void*> addresses(arguments.size());
    std::vector<void*> values(arguments.size());
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      if (arguments[at].value == nullptr) addresses[at] = address_of(arguments[at].buffer);
      values[at] = arguments[at].value == nullptr ? &addresses[at] : const_cast<void*>(arguments[at].value);
    }
    device_.submit(queue, [&](const Gpu& gpu, Gpu::Opaque stream) {
      explained([&] { gpu.launch(prepare(gpu, name, grid.shared_bytes), grid, values, stream); },
                [&] { return "cannot launch '" + name + "'"; });
    });
  }

private:
  struct Function {
    Gpu::Opaque handle;
    std::uint32_t shared_bytes = 0;  ///< The most that it has been allowed.
  };

  Gpu::Opaque prepare(const Gpu& gpu, const std::string& name, std::uint32_t shared_bytes) {
    if (!module_) throw std::runtime_error("the module has no kernels");
    const std::scoped_lock lock(mutex_);
    if (!functions_.contains(name)) functions_.emplace(name, Function{gpu.find_function(*module_, name)});
    Function& function = functions_.at(name);
    if (shared_bytes > function.shared_bytes) {
      gpu.allow_shared_bytes(function.handle, shared_bytes);
      function.shared_bytes = shared_bytes;
    }
    return function.handle;
  }

  const DriverDevice& device_;
  std::string content_;
  std::optional<Gpu::Opaque> module_;
  std::mutex mutex_;
  std::map<std::string, Function> functions_;
};

}  // namespace

std::unique_ptr<aj_image> DriverDevice::load(const aj_code& code) {
  std::string bytes = code.bytes();
  return bytes.empty() ? std::make_unique<DriverImage>(*this) : load_custom(AJ_CUSTOM_BINARY, std::move(bytes));
}

std::unique_ptr<aj_image> DriverDevice::load_custom(aj_custom_form form, std::string content) const {
  if (form == AJ_CUSTOM_SOURCE) content = plugin_.code_of(architecture_, content, Author::user);
  if (is_cut_short(content, content.size())) {  // A driver takes a module without its length.
    throw std::runtime_error("the module is cut short after " + std::to_string(content.size()) + " bytes");
  }
  return std::make_unique<DriverImage>(*this, std::move(content), form == AJ_CUSTOM_FILE);
}

void launch_custom(aj_image* image, aj_queue* queue, const aj_custom_launch* launch) {
  const Grid grid{std::to_array(launch->groups), std::to_array(launch->workgroup), launch->workgroup_bytes};
  static_cast<DriverImage*>(image)->run(queue, launch->kernel, grid, {launch->arguments, launch->argument_count});
}

}  // namespace arrayjit::sdk
