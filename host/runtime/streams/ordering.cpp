#include "runtime/streams/ordering.hpp"

#include <algorithm>

#include "core/layout.hpp"
#include "runtime/streams/address_map.hpp"
#include "runtime/streams/timeline.hpp"

namespace arrayjit::runtime {
namespace {

Mutex order_mutex;
/// Never destroyed, since static destructors may place arrays.
AddressMap& exposed_storage = *new AddressMap;

/// Needs the lock. Gives the storage that has exactly this memory already, if there is one.
std::shared_ptr<Storage> add_exposed(const std::shared_ptr<Storage>& storage) {
  if (storage->usage.is_exposed || storage->bytes == 0) return storage;
  const Storages others = exposed_storage.overlapping(*storage);
  for (const std::shared_ptr<Storage>& other : others) {
    if (other->memory == storage->memory && other->bytes == storage->bytes) return other;
  }
  for (const std::shared_ptr<Storage>& other : others) {
    std::erase_if(other->usage.overlaps, [](const std::weak_ptr<Storage>& old) { return old.expired(); });
    other->usage.overlaps.push_back(storage);
    storage->usage.overlaps.push_back(other);
  }
  storage->usage.is_exposed = true;
  exposed_storage.add(storage);
  return storage;
}

template <typename Visit>
void for_each_overlap(const Usage& usage, Visit visit) {
  for (const std::weak_ptr<Storage>& overlap : usage.overlaps) {
    if (const std::shared_ptr<Storage> alive = overlap.lock()) visit(alive->usage);
  }
}

/// A snapshot of any of the storage's memory.
std::shared_ptr<Snapshot> snapshot_of(const Storage& storage) {
  std::shared_ptr<Snapshot> snapshot = storage.usage.snapshot.lock();
  for_each_overlap(storage.usage, [&](const Usage& other) {
    if (!snapshot) snapshot = other.snapshot.lock();
  });
  return snapshot;
}

using Touched = std::span<const std::shared_ptr<Storage>>;

std::pair<Touched, Touched> reads_and_writes(const Command& command) {
  if (const auto* run = std::get_if<RunCommand>(&command)) return {run->list->reads, run->list->writes};
  if (const auto* custom = std::get_if<CustomCommand>(&command)) return {custom->run->reads, custom->run->writes};
  if (const auto* copy = std::get_if<CopyCommand>(&command)) return {{&copy->from, 1}, {&copy->to, 1}};
  return {};
}

/// A failure that has been cleared no longer spreads.
Dependency on_result_of(const Ticket& write) {
  return {write, write.timeline && !write.timeline->is_cleared(write.number)};
}

/// Spares the shared pointer's count where the stream is the same, as it nearly always is.
void set_ticket(Ticket& place, const Ticket& ticket) {
  if (place.timeline != ticket.timeline) place.timeline = ticket.timeline;
  place.number = ticket.number;
}

class Admitter {
public:
  Admitter(Task& task, const Ticket& ticket) : task_(task), ticket_(ticket) {}

  void read(Usage& usage) {
    take_result(usage);
    for_each_overlap(usage, [&](Usage& other) { take_result(other); });
    const auto own = std::find_if(usage.reads.begin(), usage.reads.end(),
                                  [&](const Ticket& read) { return read.timeline == ticket_.timeline; });
    if (own != usage.reads.end()) {
      own->number = ticket_.number;
    } else {
      std::erase_if(usage.reads, [](const Ticket& read) { return read.timeline->is_known_finished(read.number); });
      usage.reads.push_back(ticket_);
    }
    task_.others_will_wait = task_.others_will_wait || usage.crosses_streams;
  }

  void write(Usage& usage) {
    for_each_overlap(usage, [&](Usage& other) {
      follow(other.write, other);
      for (const Ticket& read : other.reads) follow(read, other);
    });
    follow(usage.write, usage);
    std::erase_if(usage.reads, [&](const Ticket& read) { return follow(read, usage); });
    set_ticket(usage.write, ticket_);
    task_.others_will_wait = task_.others_will_wait || usage.crosses_streams;
  }

private:
  bool is_foreign(const Ticket& other, Usage& usage) const {
    if (!other.timeline || other.timeline == ticket_.timeline) return false;
    if (other.timeline->has_queue()) usage.crosses_streams = true;
    return true;
  }

  /// Comes after the last write, and fails if that does.
  void take_result(Usage& usage) {
    if (is_foreign(usage.write, usage) && !usage.write.timeline->has_succeeded(usage.write.number)) {
      task_.dependencies.push_back(on_result_of(usage.write));
    }
  }

  /// Comes after `other` whether or not that succeeds. False if the stream's own order sees to it.
  bool follow(const Ticket& other, Usage& usage) {
    if (!is_foreign(other, usage)) return false;
    if (!other.timeline->is_known_finished(other.number)) task_.dependencies.push_back({other, false});
    return true;
  }

  Task& task_;
  const Ticket& ticket_;
};

}  // namespace

std::shared_ptr<Storage> storage_of(const Array& array) {
  backends::Memory memory(std::make_shared<Array>(array), const_cast<void*>(array.data()));
  const auto own = std::make_shared<Storage>(Storage{std::move(memory), byte_size(array.dtype(), array.shape())});
  const BriefLock lock(order_mutex);
  std::shared_ptr<Storage> found = add_exposed(own);
  if (found == own) return found;
  // That holds only the array that it was made from, which may be a mere view of the one that owns the memory.
  return {std::make_shared<std::pair<std::shared_ptr<Storage>, Array>>(found, array), found.get()};
}

void expose(const std::shared_ptr<Storage>& storage) {
  const BriefLock lock(order_mutex);
  add_exposed(storage);
}

Admission admit(Task& task, const Ticket& ticket, const Snapshot* merged) {
  const auto [reads, writes] = reads_and_writes(task.command);
  const BriefLock lock(order_mutex);
  for (const std::shared_ptr<Storage>& storage : writes) {
    if (const std::shared_ptr<Snapshot> snapshot = snapshot_of(*storage))
      return {.shared = snapshot->storage, .snapshot = snapshot};
  }

  Admitter admitter(task, ticket);
  if (merged != nullptr) {
    std::get<RunCommand>(task.command).merged = merged->storage;
    admitter.read(merged->storage->usage);
    // No one asked for this copy, so whoever clears a failure that covers it does not know that it is garbage.
    if (merged->is_copy) task.dependencies.push_back({merged->storage->usage.write, true});
  }
  for (const std::shared_ptr<Storage>& storage : reads) admitter.read(storage->usage);
  Admission admission;
  for (const std::shared_ptr<Storage>& storage : writes) {
    admitter.write(storage->usage);
    if (const auto& mirror = storage->usage.mirror)
      admission.mirrorings.push_back({AJ_COPY_TO_HOST, mirror, storage, storage->bytes});
  }
  return admission;
}

std::shared_ptr<Snapshot> take_snapshot(const std::shared_ptr<Storage>& storage) {
  const BriefLock lock(order_mutex);
  std::shared_ptr<Snapshot> snapshot = storage->usage.snapshot.lock();
  if (!snapshot) storage->usage.snapshot = snapshot = std::make_shared<Snapshot>(Snapshot{storage});
  return snapshot;
}

void detach_snapshot(const std::shared_ptr<Snapshot>& snapshot, std::shared_ptr<Storage> copy) {
  const BriefLock lock(order_mutex);
  if (snapshot->is_copy) return;
  snapshot->storage->usage.snapshot.reset();
  *snapshot = {std::move(copy), true};
}

std::shared_ptr<Storage> make_hosted(Storage& storage, std::shared_ptr<Storage> mirror) {
  const BriefLock lock(order_mutex);
  Usage& usage = storage.usage;
  if (!std::exchange(usage.is_hosted, true)) usage.mirror = std::move(mirror);
  return usage.mirror && !usage.mirror->usage.write.timeline ? usage.mirror : nullptr;
}

std::pair<std::shared_ptr<Storage>, Dependency> find_mirror(const std::shared_ptr<Storage>& storage) {
  const BriefLock lock(order_mutex);
  if (!storage->usage.is_hosted) return {};
  const std::shared_ptr<Storage>& mirror = storage->usage.mirror ? storage->usage.mirror : storage;
  return {mirror, on_result_of(mirror->usage.write)};
}

}  // namespace arrayjit::runtime
