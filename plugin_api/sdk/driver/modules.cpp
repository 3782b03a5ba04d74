#include <elf.h>

#include <cstring>
#include <vector>

#include "sdk/driver/handles.hpp"
#include "sdk/printer.hpp"

namespace arrayjit::sdk::driver {
namespace {

/// A driver takes a module without its length, and would read past the end of one that was cut short.
void require_whole(const std::string& code) {
  if (!code.starts_with(ELFMAG)) return;
  Elf64_Ehdr header{};
  std::memcpy(&header, code.data(), std::min(code.size(), sizeof header));
  const auto holds = [&](std::size_t offset, std::size_t count, std::size_t each) {
    return offset <= code.size() && count * each <= code.size() - offset;
  };
  if (!holds(0, 1, sizeof header) || !holds(header.e_shoff, header.e_shnum, header.e_shentsize) ||
      !holds(header.e_phoff, header.e_phnum, header.e_phentsize)) {
    throw std::runtime_error("the module is cut short after " + std::to_string(code.size()) + " bytes");
  }
}

std::unique_ptr<Image> image_of_code(const Device& device, std::string code) {
  require_whole(code);
  auto image = std::make_unique<Image>(device, std::move(code));
  image->module = Bound(device)->load(image->code);
  return image;
}

std::unique_ptr<Image> image_of_file(const Device& device, const std::string& path) {
  auto image = std::make_unique<Image>(device);
  image->module = explained([&] { return Bound(device)->load_file(path); }, [&] { return "cannot load " + path; });
  return image;
}

aj_error* load(aj_device* device, const aj_code* code, aj_image** image) {
  return guarded([&] {
    const std::string& bytes = behind(code);
    hand_over(bytes.empty() ? std::make_unique<Image>(behind(device)) : image_of_code(behind(device), bytes), image);
  });
}

aj_error* load_custom(aj_device* handle, std::uint32_t form, const void* data, std::size_t length, aj_image** image) {
  return guarded([&] {
    const Device& device = behind(handle);
    std::string given(static_cast<const char*>(data), length);
    if (form == AJ_CUSTOM_SOURCE) given = code_of(device.instance, device.architecture, given, Author::user);
    hand_over(form == AJ_CUSTOM_FILE ? image_of_file(device, given) : image_of_code(device, std::move(given)), image);
  });
}

void unload(aj_image* handle) {
  const std::unique_ptr<Image> image(&behind(handle));
  if (image->module) quietly(image->device.instance, [&] { Bound(image->device)->unload(*image->module); });
}

Opaque prepare(const Bound& gpu, Image& image, const std::string& name, std::uint32_t shared_bytes) {
  if (!image.module) throw std::runtime_error("the module has no kernels");
  const std::scoped_lock lock(image.mutex);
  if (!image.functions.contains(name)) image.functions.emplace(name, Function{gpu->find_function(*image.module, name)});
  Function& function = image.functions.at(name);
  if (shared_bytes > function.shared_bytes) {
    gpu->allow_shared_bytes(function.handle, shared_bytes);
    function.shared_bytes = shared_bytes;
  }
  return function.handle;
}

/// The driver copies each argument's value before the launch call returns.
void run(Image& image, aj_queue* queue, const std::string& name, const Grid& grid,
         std::span<const aj_argument> arguments) {
  std::vector<void*> addresses(arguments.size());
  std::vector<void*> values(arguments.size());
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    if (arguments[at].value == nullptr) addresses[at] = address_of(arguments[at].buffer);
    values[at] = arguments[at].value == nullptr ? &addresses[at] : const_cast<void*>(arguments[at].value);
  }
  submit(image.device, queue, [&](const Bound& gpu, Opaque stream) {
    explained([&] { gpu->launch(prepare(gpu, image, name, grid.shared_bytes), grid, values, stream); },
              [&] { return "cannot launch '" + name + "'"; });
  });
}

aj_error* launch(aj_image* image, aj_queue* queue, const aj_launch* launch) {
  return guarded([&] {
    std::vector<aj_argument> arguments;
    arguments.reserve(launch->buffer_count + launch->scalar_count);
    for (const aj_buffer buffer : std::span(launch->buffers, launch->buffer_count))
      arguments.push_back({buffer, nullptr, 0});
    for (const std::int64_t& scalar : std::span(launch->scalars, launch->scalar_count)) {
      arguments.push_back({{}, &scalar, sizeof scalar});
    }
    const Grid grid{{static_cast<std::uint32_t>(launch->groups), 1, 1}, {launch->workgroup, 1, 1}};
    run(behind(image), queue, kernel_name(launch->kernel), grid, arguments);
  });
}

aj_error* launch_custom(aj_image* image, aj_queue* queue, const aj_custom_launch* launch) {
  return guarded([&] {
    const Grid grid{std::to_array(launch->groups), std::to_array(launch->workgroup), launch->workgroup_bytes};
    run(behind(image), queue, launch->kernel, grid, {launch->arguments, launch->argument_count});
  });
}

}  // namespace

void add_modules(aj_plugin& table) {
  table.load = load;
  table.load_custom = load_custom;
  table.unload = unload;
  table.launch = launch;
  table.launch_custom = launch_custom;
}

}  // namespace arrayjit::sdk::driver
