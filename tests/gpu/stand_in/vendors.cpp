#include "vendors.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "core/compiler.hpp"
#include "sdk/system.hpp"

namespace arrayjit::stand_in {

void for_each_vendor(const std::function<void(const Vendor&)>& test) {
  REQUIRE(!vendors.empty());
  for (const Vendor& vendor : vendors) {
    INFO("with ", vendor.plugin);
    test(vendor);
  }
}

void for_each_backend(const std::function<void(const Vendor&, const Backend&)>& test) {
  for_each_vendor([&](const Vendor& vendor) {
    for (const std::string scheduler : {"sync", "multicore", "pipes", "native"}) {
      INFO("under ", scheduler);
      test(vendor, Backend({.backend = scheduler + "_" + vendor.plugin}));
    }
  });
}

Backend backend_with(const std::string& plugin, const std::string& options) {
  const Scratch folder;
  const std::string config = "plugins: [{name: " + plugin + ", options: {" + options + "}}]";
  return Backend({.backend = plugin, .config = folder.write("config.yaml", config)});
}

const std::string& kernels() {
  static const std::string text = sdk::read_file(STAND_IN_KERNELS);
  return text;
}

const std::string& prebuilt_kernels(const std::string& architecture) {
  static std::map<std::string, Program> programs;
  const auto [entry, is_new] = programs.try_emplace(architecture, Program{"kernels.cu", kernels()});
  Program& program = entry->second;
  if (is_new) REQUIRE_MESSAGE(program.compile(architecture, {}), program.log);
  return program.image;
}

CustomModule load_kernels(const Vendor& vendor, const Device& device) {
  return CustomModule::from_binary(device, std::as_bytes(std::span(prebuilt_kernels(vendor.architecture))));
}

Context holding(const Device& device, const Ints& values) {
  return Context(device.make_stream()).with("x", array_of(values));
}

Ints x_of(const Context& context) { return elements_of<int>(context.to_host("x")); }

void scale(const CustomModule& module, const Context& context, int gain, int offset) {
  const Buffer x = context.at("x");
  module.launch(context.stream(), "scale", {.workgroup = {static_cast<std::uint32_t>(x.shape()[0])}},
                {KernelArgument::inout(x), gain, offset});
}

cli::Outcome in_child(const std::function<void()>& body) {
  for (const Vendor& vendor : vendors) prebuilt_kernels(vendor.architecture);  // Once, for all children.
  const Scratch captured;
  (void)std::fflush(nullptr);
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    dup2(creat((captured / "err").c_str(), 0600), STDERR_FILENO);
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    (void)std::signal(SIGSEGV, SIG_DFL);  // Else doctest would report it.
    int status = 0;
    try {
      body();
    } catch (const Error& error) {
      std::cerr << error.what() << '\n';
      status = 1;
    }
    std::exit(status);  // The stand-ins look for leaks here.
  }
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), "", captured.read("err")};
}

}  // namespace arrayjit::stand_in
