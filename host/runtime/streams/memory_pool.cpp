#include "runtime/streams/memory_pool.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <utility>

#include "core/fork.hpp"

namespace arrayjit::runtime {
namespace {

/// The rest is left for other users of the device, who cannot ask a pool to make room.
constexpr std::uint64_t parts_of_a_device = 4;
/// More than the arrays of a large model, and few enough to search in turn.
constexpr std::size_t most_idle_blocks = 4096;

struct PoolBlock {
  const MemoryPool* pool;
  std::uint64_t bytes;
  backends::Memory memory;
};

/// Blocks move between lists, which allocates nothing. One that is to be freed moves to a list that outlives the lock.
using PoolBlocks = std::list<PoolBlock>;

/// What is kept on one device.
struct Shelf {
  PoolBlocks blocks;  ///< The last to be dropped is first.
  std::uint64_t bytes = 0;

  void take(PoolBlocks::iterator block, PoolBlocks& to) {
    bytes -= block->bytes;
    to.splice(to.end(), blocks, block);
  }
};

struct Shelves {
  using Place = std::pair<const aj_plugin*, int>;

  std::mutex mutex;
  std::map<Place, Shelf> by_place;
};

}  // namespace

MemoryPool::~MemoryPool() {
  PoolBlocks freed;
  auto& shelves = per_process<Shelves>();
  const std::lock_guard lock(shelves.mutex);
  Shelf& shelf = shelves.by_place[{driver_.handle().table, ordinal_}];
  for (auto next = shelf.blocks.begin(); next != shelf.blocks.end();) {
    if (const auto block = next++; block->pool == this) shelf.take(block, freed);
  }
}

backends::Memory MemoryPool::allocate(std::uint64_t bytes) {
  const Shelves::Place place(driver_.handle().table, ordinal_);
  PoolBlocks taken;
  {
    auto& shelves = per_process<Shelves>();
    const std::lock_guard lock(shelves.mutex);
    Shelf& shelf = shelves.by_place[place];
    // Code is compiled for its shapes, so the same sizes come again.
    const auto fits = [&](const PoolBlock& block) { return block.pool == this && block.bytes == bytes; };
    if (const auto found = std::ranges::find_if(shelf.blocks, fits); found != shelf.blocks.end())
      shelf.take(found, taken);
  }
  if (taken.empty()) taken.push_back({this, bytes, making_room([&] { return driver_.allocate(bytes); })});

  void* const address = taken.front().memory.get();
  const std::uint64_t limit = driver_.info().memory_bytes / parts_of_a_device;
  return {address, [held = std::move(taken), origin = weak_from_this(), place, limit](void*) mutable {
            const std::shared_ptr<MemoryPool> pool = origin.lock();
            PoolBlocks freed = std::move(held);
            if (!pool || freed.front().bytes > limit) return;
            auto& shelves = per_process<Shelves>();
            const std::lock_guard lock(shelves.mutex);
            Shelf& shelf = shelves.by_place[place];
            shelf.bytes += freed.front().bytes;
            shelf.blocks.splice(shelf.blocks.begin(), freed);
            while (shelf.bytes > limit || shelf.blocks.size() > most_idle_blocks)
              shelf.take(std::prev(shelf.blocks.end()), freed);
          }};
}

bool empty_pools() {
  PoolBlocks freed;
  auto& shelves = per_process<Shelves>();
  const std::lock_guard lock(shelves.mutex);
  for (auto& [place, shelf] : shelves.by_place) {
    while (!shelf.blocks.empty()) shelf.take(shelf.blocks.begin(), freed);
  }
  return !freed.empty();
}

}  // namespace arrayjit::runtime
