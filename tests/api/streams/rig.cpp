#include "api/streams/rig.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "chosen_backends.hpp"
#include "scratch.hpp"

namespace arrayjit {
namespace {

constexpr const char* usual_plugins = CPU_PLUGINS " queued discrete";

TEST_CASE("the usual plugins include gccjit exactly where it works") {
  const auto is_working_gccjit = [](const PluginStatus& plugin) {
    return plugin.name == "gccjit" && !plugin.devices.empty();
  };
  const bool is_tested = std::string_view(usual_plugins).find("gccjit") != std::string_view::npos;
  CHECK(is_tested == std::ranges::any_of(list_plugins(), is_working_gccjit));
}

Context context_of(const Stream& stream, Lane::Buffers buffers) {
  const Device device = stream.device();
  buffers.emplace("x", device.place(array_of(Values{1, 2, 3, 4})));
  buffers.emplace("ids", device.place(array_of<int>({3, 2, 1, 0})));
  buffers.emplace("y", device.allocate(DType::i64, {4}));
  Context context(stream);
  for (const auto& [name, buffer] : buffers) context = context.with(name, buffer);
  return context;
}

}  // namespace

const Rig& rig_of(const std::string& scheduler, const std::string& plugin) {
  // Unlike a static, this is destroyed before `exit` lets go of the drivers, so that a strict one can look for leaks.
  thread_local std::map<std::string, Rig> rigs;
  const std::string name = scheduler + "_" + plugin;
  if (!rigs.contains(name)) rigs.emplace(name, Rig{scheduler, plugin, Backend(on(name))});
  return rigs.at(name);
}

void on_every_backend(const std::function<void(const Rig&)>& test) {
  for (const std::string& name : chosen_backends(usual_plugins)) {
    INFO("on ", name);
    const std::size_t split = name.find('_');
    test(rig_of(name.substr(0, split), name.substr(split + 1)));
  }
}

void on_every_worker(const std::function<void(const Rig&)>& test) {
  on_every_backend([&](const Rig& rig) {
    if (rig.has_worker()) test(rig);
  });
}

void on_every_queue(const std::function<void(const Rig&, Controls&)>& test) {
  on_every_backend([&](const Rig& rig) {
    if (rig.defers() && rig.has_queue()) test(rig, controls_of(rig.plugin));
  });
}

Lane::Lane(const Rig& rig, const Buffers& given, int ordinal)
    : stream(rig.backend.device(ordinal).make_stream()), linked(rig.module.link(context_of(stream, given))) {
  stream.await();
}

Gate::Gate(const Rig& rig, const Stream& stream) {
  if (rig.has_worker()) stream.host_task([opened = opening_.get_future().share()] { opened.wait(); });
}

void mishap() { throw Error("a mishap"); }

void submit_doomed(const std::function<void()>& submit) {
  try {
    submit();
  } catch (const Error&) {  // The test goes on to check that it stuck.
  }
}

void wait_until(const std::function<bool()>& condition) {
  // Far beyond any real wait: it only turns a hang into a failure that names its test.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) FAIL("what the test waited for never came");
    std::this_thread::yield();
  }
}

std::string standard_error_of(const std::function<void(const std::function<std::string()>&)>& body) {
  const Scratch folder;
  struct Redirection {
    explicit Redirection(int file) {
      dup2(file, STDERR_FILENO);
      close(file);
    }
    ~Redirection() {
      dup2(original, STDERR_FILENO);
      close(original);
    }
    int original = dup(STDERR_FILENO);
  } const redirection(creat((folder / "text").c_str(), 0600));
  body([&] { return folder.read("text"); });
  return folder.read("text");
}

}  // namespace arrayjit
