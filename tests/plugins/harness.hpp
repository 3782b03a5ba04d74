#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "conformance/machine.hpp"

namespace arrayjit::testing {

using conformance::buffer;
using conformance::group;
using conformance::make_kernel;

using PluginOptions = std::map<std::string, std::string>;

/// Stands for two threads: it runs two ranges, the later one first, on the caller's.
extern const backends::Threads in_two_ranges;

/// A config of just one of the project's plugins.
backends::Config config_with(const std::string& name, const PluginOptions& options,
                             const std::filesystem::path& cache = {});

/// One of the project's plugins and its device, whatever the user's config says. By default it has no cache.
struct Machine : conformance::Machine {
  explicit Machine(const std::string& name, const PluginOptions& options = {}, const std::filesystem::path& cache = {});
};

/// Whether this processor can run the x86 plugin's code for that architecture.
bool x86_runs(const std::string& architecture = "x86-64-v3");

/// Makes an assertion of each of the checks that check-plugin has for instructions.
void check_conformance(const Machine& machine);

void launch(const backends::Image& image, std::uint32_t kernel, const std::vector<void*>& buffers,
            std::int64_t groups = 1, const std::vector<std::int64_t>& scalars = {});

/// A kernel that stores a number in buffer 0.
ir::Kernel storing(std::int32_t number);
/// What an image of such a kernel stores.
std::int32_t stored_by(const backends::Image& image);

}  // namespace arrayjit::testing
