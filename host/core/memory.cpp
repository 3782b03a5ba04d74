#include "core/memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include <atomic>
#include <cstdlib>

#include "arrayjit/error.hpp"
#include "core/machine.hpp"
#include "core/text.hpp"

namespace arrayjit {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
/// The least that holds a whole huge page wherever it starts. Smaller blocks are better off in the
/// heap, which reuses them without faulting their pages in again.
constexpr std::size_t least_mapped_block = 2 * huge_page;

/// The heap keeps freed blocks of up to this size for use again, and would map larger ones itself.
constexpr std::size_t most_reused_block = std::size_t{32} << 20;

std::atomic<std::uint64_t> counted_bytes = 0;

/// Linux grants more than it has, and kills the process that then touches it. So large blocks, which a run allocates
/// before it fills any, are refused once together they could not all be filled.
void require_room(std::uint64_t bytes) {
  static std::atomic<std::uint64_t> known_limit = 0;  // Read afresh before any refusal, since it may have been raised.
  const std::uint64_t held = counted_bytes;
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
  madvise(block, bytes, MADV_HUGEPAGE);  // Only advice: the block works the same if it is refused.
  counted_bytes += bytes;
  return {block, [bytes](void* start) {
            munmap(start, bytes);
            counted_bytes -= bytes;
          }};
}

std::shared_ptr<void> take_from_heap(std::size_t bytes, bool is_zeroed) {
  const std::size_t whole_lines = (bytes / memory_alignment + 1) * memory_alignment;
  // Aligned by hand, since `aligned_alloc` passes over the allocator's quick lists and takes several times as long.
  std::size_t room = whole_lines + memory_alignment - 1;
  void* const block = is_zeroed ? std::calloc(room, 1) : std::malloc(room);
  if (block == nullptr) return nullptr;
  void* start = block;
  std::align(memory_alignment, whole_lines, start, room);
#ifdef __SANITIZE_ADDRESS__  // The slack would hide a small overrun.
  __asan_poison_memory_region(block, whole_lines + memory_alignment - 1);
  __asan_unpoison_memory_region(start, bytes);
#endif
  return {start, [block](void*) { std::free(block); }};
}

std::shared_ptr<void> or_refuse(std::shared_ptr<void> block, std::size_t bytes) {
  if (!block) throw Error(fmt::format("out of memory: cannot allocate {} bytes", bytes));
  return block;
}

}  // namespace

std::shared_ptr<void> allocate_zeroed(std::size_t bytes) {
  return or_refuse(bytes >= least_mapped_block ? map_zeroed(bytes) : take_from_heap(bytes, true), bytes);
}

std::shared_ptr<void> allocate(std::size_t bytes) {
  if (bytes >= most_reused_block) return allocate_zeroed(bytes);
  if (bytes < least_mapped_block) return or_refuse(take_from_heap(bytes, false), bytes);
  require_room(bytes);
  std::shared_ptr<void> block = or_refuse(take_from_heap(bytes, false), bytes);
  void* pages = block.get();
  std::size_t room = bytes;
  if (std::align(huge_page, huge_page, pages, room) != nullptr)
    madvise(pages, room / huge_page * huge_page, MADV_HUGEPAGE);
  counted_bytes += bytes;
  return {block.get(), [block, bytes](void*) { counted_bytes -= bytes; }};
}

}  // namespace arrayjit
