#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "arrayjit/plugin.h"
#include "backends/config.hpp"

namespace arrayjit::backends {

/// A hash of 128 bits, in hexadecimal.
std::string digest(std::string_view bytes);

/// Names what a plugin makes of `module` for the target with that fingerprint.
std::string cache_key(const aj_module& module, std::string_view fingerprint);

struct CacheUsage {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
};

/// Compiled code on disk, which any number of threads and processes may share.
class KernelCache {
public:
  KernelCache(CacheConfig config, Log log) : config_(std::move(config)), log_(log) {}

  /// Nothing for an entry that is absent, damaged, or in a directory that others own or can write.
  std::optional<std::string> find(const std::string& key) const;
  /// Adds an entry whole or not at all, and evicts the least recently used to fit. A failure is only logged.
  void store(const std::string& key, std::string_view code) const;

  CacheUsage usage() const;
  /// Removes every entry, and no other file. Gives what was removed.
  CacheUsage clear() const;

private:
  CacheConfig config_;
  Log log_;
  std::shared_ptr<std::atomic<bool>> has_warned_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace arrayjit::backends
