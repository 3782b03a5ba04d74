#pragma once

#include <span>

#include "arrayjit/array.hpp"
#include "runtime/streams/command.hpp"

/// Orders the commands of all streams by the storage that they touch.
///
/// A command is admitted under one lock for the whole process, and depends only on commands admitted before it. So
/// there is one order that all streams agree with, and no cycle of waits.
namespace arrayjit::runtime {

/// The elements of a dense array, with no copy. Nothing may write to them if the array is read-only. Commands on it are
/// ordered with those on any other view of that memory, on every device.
std::shared_ptr<Storage> storage_of(const Array& array);

/// Comes before giving the application a view of host memory that the runtime allocated, which it may then place.
void expose(const std::shared_ptr<Storage>& storage);

struct Admission {
  /// If not null, nothing was admitted: the command writes to the memory of this storage, whose snapshot must be
  /// detached first.
  std::shared_ptr<Storage> shared = {};
  std::shared_ptr<Snapshot> snapshot = {};
  /// Copies that must follow the command.
  std::vector<CopyCommand> mirrorings = {};
};

/// Adds to `task` its dependencies, and records it as `ticket` in all the storage that it touches. `merged` is what a
/// run finds in the merge buffer, if it looks.
Admission admit(Task& task, const Ticket& ticket, const Snapshot* merged);

/// The present value of `storage`, for as long as the result is held.
std::shared_ptr<Snapshot> take_snapshot(const std::shared_ptr<Storage>& storage);

/// Gives the snapshot a copy instead, which has been submitted; unless another writer has done so first.
void detach_snapshot(const std::shared_ptr<Snapshot>& snapshot, std::shared_ptr<Storage> copy);

/// Marks a storage as hosted. Unless it has a mirror already, `mirror` becomes the host's copy, if that is not null.
/// Gives the mirror if nothing has been copied to it yet.
std::shared_ptr<Storage> make_hosted(Storage& storage, std::shared_ptr<Storage> mirror);

/// The host memory that has the value of a hosted storage, and the command that is writing it; null if not hosted.
std::pair<std::shared_ptr<Storage>, Dependency> find_mirror(const std::shared_ptr<Storage>& storage);

}  // namespace arrayjit::runtime
