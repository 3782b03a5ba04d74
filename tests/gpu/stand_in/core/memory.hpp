#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "core/module.hpp"

namespace arrayjit::stand_in {

struct Context;

/// The memory of all devices, in one address space. Touching it is a segmentation fault except while it is open.
class Memory {
public:
  struct Allocation {
    Bytes bytes;
    Context* context;
  };

  /// Full of garbage.
  void* allocate(std::size_t bytes, Context& context);
  /// The address is never given out again.
  void free(const void* address);
  /// The allocation that holds all of these bytes, or null.
  const Allocation* find(const void* address, std::size_t bytes) const;
  const std::map<const void*, Allocation>& allocations() const { return allocations_; }

  Bytes open(const Allocation& allocation);
  void close_all();

private:
  std::map<const void*, Allocation> allocations_;
  std::vector<Bytes> open_;
};

}  // namespace arrayjit::stand_in
