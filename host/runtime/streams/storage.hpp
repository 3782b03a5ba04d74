#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/device.hpp"

namespace arrayjit::runtime {

class Timeline;
struct Storage;

/// A command, by its stream and its number there. Numbers start at 1.
struct Ticket {
  std::shared_ptr<Timeline> timeline;
  std::uint64_t number = 0;
};

/// The value that a storage had when it was streamed to a merge buffer. It is that storage itself until something is
/// about to write there, and a copy from then on.
struct Snapshot {
  std::shared_ptr<Storage> storage;
  bool is_copy = false;
};

/// What has been submitted for a storage. Only `ordering.hpp` touches it.
struct Usage {
  Ticket write;
  std::vector<Ticket> reads;  ///< The last on each stream since that write.
  std::weak_ptr<Snapshot> snapshot;
  std::shared_ptr<Storage> mirror;               ///< Host memory that follows each write.
  std::vector<std::weak_ptr<Storage>> overlaps;  ///< Others that have some of the same memory.
  bool is_exposed = false;                       ///< Whether it is host memory that the application can make views of.
  bool is_hosted = false;
  bool crosses_streams = false;
};

/// Memory on a device or the host: the unit in which commands are ordered.
struct Storage {
  backends::Memory memory;
  std::uint64_t bytes = 0;
  Usage usage = {};

  aj_buffer at(std::uint64_t offset = 0) const { return {memory.get(), offset}; }
};

}  // namespace arrayjit::runtime
