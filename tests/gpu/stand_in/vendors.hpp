#pragma once

#include <functional>
#include <string>
#include <vector>

#include "arrayjit/arrayjit.hpp"
#include "arrays.hpp"
#include "cli/shell.hpp"
#include "environment.hpp"

namespace arrayjit::stand_in {

using Ints = std::vector<int>;

/// What the tests that serve both plugins need to know of each.
struct Vendor {
  std::string plugin;
  std::string architecture;
  std::string other_architecture;    ///< Known to the compiler, but not the device's.
  std::string unknown_architecture;  ///< That of a device which the compiler cannot serve.
  int warp;
  // What errors say.
  std::string no_device, old_driver, out_of_memory, launch_failed, illegal_address, bad_launch, no_kernel, bad_image,
      wrong_architecture;
};

/// Each plugin that this build has adds itself.
inline std::vector<Vendor> vendors;

void for_each_vendor(const std::function<void(const Vendor&)>& test);
/// For each vendor, under each scheduler.
void for_each_backend(const std::function<void(const Vendor&, const Backend&)>& test);

/// A backend whose plugin has these options, given as the inside of a YAML map.
Backend backend_with(const std::string& plugin, const std::string& options);

/// The text of kernels.cu.
const std::string& kernels();
/// The same, as the vendor's tools would build it.
const std::string& prebuilt_kernels(const std::string& architecture);
CustomModule load_kernels(const Vendor& vendor, const Device& device);

/// A context on a new stream, whose `x` has these values.
Context holding(const Device& device, const Ints& values);
Ints x_of(const Context& context);
/// Submits x = x * gain + offset, by a hand-written kernel.
void scale(const CustomModule& module, const Context& context, int gain, int offset = 0);

/// Runs `body` in a process of its own, for what ends one or spoils its devices. An `Error` gives status 1.
cli::Outcome in_child(const std::function<void()>& body);

}  // namespace arrayjit::stand_in
