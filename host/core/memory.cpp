#include "core/memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "arrayjit/error.hpp"

namespace arrayjit {
namespace {

/// Twice a 2 MiB huge page: the least that holds a whole one wherever it starts. Smaller blocks are better off in the
/// heap, which reuses them without faulting their pages in again.
constexpr std::size_t least_mapped_block = std::size_t{4} << 20;

std::shared_ptr<void> map_zeroed(std::size_t bytes) {
  void* const block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(block, bytes, MADV_HUGEPAGE);  // Only advice: the block works the same if it is refused.
#endif
  return {block, [bytes](void* start) { munmap(start, bytes); }};
}

std::shared_ptr<void> take_zeroed_from_heap(std::size_t bytes) {
  const std::size_t whole_lines = (bytes / memory_alignment + 1) * memory_alignment;
  // Aligned by hand, since `aligned_alloc` passes over the allocator's quick lists and takes several times as long.
  std::size_t room = whole_lines + memory_alignment - 1;
  void* const block = std::malloc(room);
  if (block == nullptr) return nullptr;
  void* start = block;
  std::align(memory_alignment, whole_lines, start, room);
  return {std::memset(start, 0, whole_lines), [block](void*) { std::free(block); }};
}

}  // namespace

std::shared_ptr<void> allocate_zeroed(std::size_t bytes) {
  std::shared_ptr<void> block = bytes >= least_mapped_block ? map_zeroed(bytes) : take_zeroed_from_heap(bytes);
  if (!block) throw Error(fmt::format("out of memory: cannot allocate {} bytes", bytes));
  return block;
}

}  // namespace arrayjit
