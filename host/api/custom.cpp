#include "arrayjit/custom.hpp"

#include <fmt/core.h>

#include <utility>

#include "api/entry.hpp"
#include "arrayjit/error.hpp"
#include "runtime/handles.hpp"
#include "runtime/streams/memory_pool.hpp"
#include "runtime/streams/stream.hpp"

namespace arrayjit {
namespace runtime {

struct CustomModule {
  std::shared_ptr<OpenDevice> device;
  backends::CustomImage image;
};

}  // namespace runtime

namespace {

CustomModule load_custom(const Device& on, aj_custom_form form, const std::string& content) {
  const std::shared_ptr<runtime::OpenDevice>& device = runtime::Handles::of(on);
  const runtime::Track track = runtime::Track::of_this_thread(device->session()->recorder);
  const runtime::Span span(track, "compile", "load hand-written kernels");
  try {
    backends::CustomImage image = runtime::enter(
        [&] { return runtime::making_room([&] { return device->driver().load_custom(form, content); }); });
    runtime::schedule_drain(device->driver().handle().table, runtime::After::compiling);
    return runtime::Handles::make<CustomModule>(
        std::make_shared<const runtime::CustomModule>(runtime::CustomModule{device, std::move(image)}));
  } catch (const Error& error) {
    throw Error(fmt::format("cannot load {} on {}: {}", form == AJ_CUSTOM_FILE ? content : "hand-written kernels",
                            device->description(), error.what()));
  }
}

}  // namespace

CustomModule CustomModule::from_source(const Device& device, std::string_view text) {
  return load_custom(device, AJ_CUSTOM_SOURCE, std::string(text));
}

CustomModule CustomModule::from_binary(const Device& device, std::span<const std::byte> bytes) {
  return load_custom(device, AJ_CUSTOM_BINARY, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

CustomModule CustomModule::from_file(const Device& device, const std::string& path) {
  return load_custom(device, AJ_CUSTOM_FILE, path);
}

void CustomModule::launch(const Stream& stream, std::string kernel, const LaunchShape& shape,
                          const std::vector<KernelArgument>& arguments) const {
  const auto refuse = [&](const std::string& cause) {
    throw Error(fmt::format("cannot launch the kernel '{}': {}", kernel, cause));
  };
  const runtime::OpenDevice& device = *state().device;
  runtime::Stream& target = *runtime::Handles::of(stream);
  if (target.device().get() != &device) {
    refuse(fmt::format("it is on {}, and the stream '{}' is on another device", device.description(), stream.name()));
  }
  const auto& [groups, workgroup, workgroup_bytes] = shape;
  if (workgroup.x == 0 || workgroup.y == 0 || workgroup.z == 0) refuse("its workgroup has no threads");

  runtime::CustomRun run{
      state().image,
      {kernel, {groups.x, groups.y, groups.z}, {workgroup.x, workgroup.y, workgroup.z}, workgroup_bytes}};
  for (const KernelArgument& argument : arguments) {
    if (!argument.buffer_) {
      run.launch.arguments.emplace_back(argument.value_);
      continue;
    }
    const runtime::DeviceArray& array = *runtime::Handles::of(*argument.buffer_);
    const std::size_t position = run.launch.arguments.size() + 1;
    if (array.device.get() != &device) refuse(fmt::format("argument {} is on another device", position));
    if (argument.is_written_ && !array.is_writable) refuse(fmt::format("argument {} is read-only", position));
    if (argument.is_read_) run.reads.push_back(array.storage);
    if (argument.is_written_) run.writes.push_back(array.storage);
    run.launch.arguments.emplace_back(array.storage->at());
  }
  target.submit(runtime::CustomCommand{std::make_shared<const runtime::CustomRun>(std::move(run))});
}

}  // namespace arrayjit
