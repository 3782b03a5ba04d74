#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "arrayjit/backends.hpp"

/// The reports that other programs read.
namespace arrayjit::cli {

struct Timing {
  std::string backend;
  int threads;
  double compile_ms;
  double median_ms;
  std::size_t runs;
};

std::string to_json(const Timing& timing);
std::string to_json(const std::vector<PluginStatus>& plugins);

}  // namespace arrayjit::cli
