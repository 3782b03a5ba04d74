#pragma once

/// What a compiled module and the emulator know of each other. It includes nothing, since each module compiles it.
namespace arrayjit::stand_in {

struct Dim {
  unsigned x, y, z;
};

/// A module has one of these for each kernel, called `stand_in_kernel_NAME`.
struct Entry {
  void (*kernel)();
  void (*call)(void (*kernel)(), void* const* arguments);
  const unsigned long* parameter_bytes;  ///< Ends in zero.
  unsigned most_threads;                 ///< From __launch_bounds__, or zero.
};

/// The emulator's side of what a thread does.
struct Services {
  void (*touch)(const void* address, unsigned long bytes, unsigned long alignment);
  void (*barrier)(int site);
  /// `lanes` is the mask of those that take part, or zero for whichever are there.
  unsigned long long (*shuffle)(unsigned long long lanes, unsigned long long bits, int source);
  void (*give_way)();
  void (*fault)(const char* reason);
};

/// A module has one of these, called `stand_in_state`, which the emulator fills in for the thread whose turn it is.
struct State {
  Dim thread, block, block_size, grid_size;
  int lane;
  void* dynamic_shared;
  Services services;
};

}  // namespace arrayjit::stand_in
