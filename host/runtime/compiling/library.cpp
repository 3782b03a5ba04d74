#include "runtime/compiling/library.hpp"

#include <mutex>

#include "backends/cache.hpp"
#include "runtime/streams/device.hpp"
#include "runtime/streams/memory_pool.hpp"

namespace arrayjit::runtime {

const backends::Image& Library::image(const std::shared_ptr<OpenDevice>& device, std::size_t tier) const {
  const std::lock_guard lock(mutex_);
  if (const auto loaded = images_.find(device); loaded != images_.end()) return loaded->second;
  backends::Image loaded = making_room([&] { return device->driver(tier).load(code_); });
  const ForkDelay delay;
  return images_.emplace(device, std::move(loaded)).first->second;
}

std::optional<std::vector<CompiledKernel>> KernelIndex::find_or_compile(std::span<const ir::Kernel> kernels,
                                                                        const Compile& compile) {
  std::vector<std::string> keys;
  for (const ir::Kernel& kernel : kernels) keys.push_back(backends::digest(kernel.behaviour()));
  std::vector<CompiledKernel> found(kernels.size());
  std::vector<ir::Kernel> missing;
  for (std::size_t at = 0; at < kernels.size(); ++at) {
    const std::lock_guard lock(mutex_);
    if (const auto entry = entries_.find(keys[at]); entry != entries_.end()) {
      found[at] = {entry->second.library.lock(), entry->second.position};
    }
    if (!found[at].library) missing.push_back(kernels[at]);
  }
  if (missing.empty()) return found;

  std::optional<backends::Code> code = compile(missing);
  if (!code) return std::nullopt;
  const auto library = std::make_shared<const Library>(std::move(*code));
  const BriefLock lock(mutex_);
  if (entries_.size() > 2 * live_entries_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.library.expired(); });
    live_entries_ = entries_.size();
  }
  std::uint32_t position = 0;
  for (std::size_t at = 0; at < kernels.size(); ++at) {
    if (found[at].library) continue;
    found[at] = {library, position};
    entries_[keys[at]] = {library, position++};
  }
  return found;
}

}  // namespace arrayjit::runtime
