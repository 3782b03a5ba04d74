#include "core/memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include <atomic>
#include <cstdlib>
#include <cstring>

#include "arrayjit/error.hpp"
#include "core/machine.hpp"
#include "core/text.hpp"

namespace arrayjit {
namespace {

/// Twice a 2 MiB huge page: the least that holds a whole one wherever it starts. Smaller blocks are better off in the
/// heap, which reuses them without faulting their pages in again.
constexpr std::size_t least_mapped_block = std::size_t{4} << 20;

std::atomic<std::uint64_t> mapped_bytes = 0;

/// Linux grants more than it has, and kills the process that then touches it. So large blocks, which a run allocates
/// before it fills any, are refused once together they could not all be filled.
void require_room(std::uint64_t bytes) {
  static std::atomic<std::uint64_t> known_limit = 0;  // Read afresh before any refusal, since it may have been raised.
  const std::uint64_t held = mapped_bytes;
  if (held + bytes <= known_limit) return;
  const std::uint64_t limit = known_limit = usable_memory();
  if (held + bytes <= limit) return;
  throw Error(fmt::format("out of memory: cannot allocate {} bytes, since this process can have {} and arrays hold {}",
                          bytes, describe_bytes(limit), describe_bytes(held)));
}

std::shared_ptr<void> map_zeroed(std::size_t bytes) {
  require_room(bytes);
  void* const block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(block, bytes, MADV_HUGEPAGE);  // Only advice: the block works the same if it is refused.
#endif
  mapped_bytes += bytes;
  return {block, [bytes](void* start) {
            munmap(start, bytes);
            mapped_bytes -= bytes;
          }};
}

std::shared_ptr<void> take_zeroed_from_heap(std::size_t bytes) {
  const std::size_t whole_lines = (bytes / memory_alignment + 1) * memory_alignment;
  // Aligned by hand, since `aligned_alloc` passes over the allocator's quick lists and takes several times as long.
  std::size_t room = whole_lines + memory_alignment - 1;
  void* const block = std::malloc(room);
  if (block == nullptr) return nullptr;
  void* start = block;
  std::align(memory_alignment, whole_lines, start, room);
  std::memset(start, 0, whole_lines);
#ifdef __SANITIZE_ADDRESS__  // The slack would hide a small overrun.
  __asan_poison_memory_region(block, whole_lines + memory_alignment - 1);
  __asan_unpoison_memory_region(start, bytes);
#endif
  return {start, [block](void*) { std::free(block); }};
}

}  // namespace

std::shared_ptr<void> allocate_zeroed(std::size_t bytes) {
  std::shared_ptr<void> block = bytes >= least_mapped_block ? map_zeroed(bytes) : take_zeroed_from_heap(bytes);
  if (!block) throw Error(fmt::format("out of memory: cannot allocate {} bytes", bytes));
  return block;
}

}  // namespace arrayjit
