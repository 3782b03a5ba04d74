#include "core/memory.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "core/grid.hpp"
#include "core/status.hpp"

namespace arrayjit::stand_in {

void* Memory::allocate(std::size_t bytes, Context& context) {
  constexpr std::size_t gap = 1 << 20;  // A stray access should not land in the next allocation.
  void* address = mmap(nullptr, bytes + gap, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(address != MAP_FAILED, Status::out_of_memory, "the host has no room for the device's memory");
  const Bytes fresh = open(allocations_[address] = {{static_cast<std::byte*>(address), bytes}, &context});
  std::fill(fresh.begin(), fresh.end(), garbage);
  return address;
}

void Memory::free(const void* address) {
  const auto found = allocations_.find(address);
  require(found != allocations_.end(), Status::invalid_value, "freeing what is not allocated");
  madvise(found->second.bytes.data(), found->second.bytes.size(), MADV_DONTNEED);
  allocations_.erase(found);
}

const Memory::Allocation* Memory::find(const void* address, std::size_t bytes) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  const Allocation& allocation = std::prev(after)->second;
  return holds(allocation.bytes, address, bytes) ? &allocation : nullptr;
}

Bytes Memory::open(const Allocation& allocation) {
  const Bytes bytes = allocation.bytes;
  if (std::none_of(open_.begin(), open_.end(), [&](Bytes other) { return other.data() == bytes.data(); })) {
    require(mprotect(bytes.data(), bytes.size(), PROT_READ | PROT_WRITE) == 0, Status::out_of_memory,
            "mprotect failed");
    open_.push_back(bytes);
  }
  return bytes;
}

void Memory::close_all() {
  for (const Bytes bytes : open_) mprotect(bytes.data(), bytes.size(), PROT_NONE);
  open_.clear();
}

}  // namespace arrayjit::stand_in
