#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "api/fixtures.hpp"

/// The words that the tests of streams are written in.
namespace arrayjit {

using Values = std::vector<std::int64_t>;
using Names = std::vector<std::string>;

inline constexpr const char* ledger = R"(
in x: i64[4]; in ids: i32[4]; in gain: i64 = 1; inout y: i64[4]; out z
index unused < 2; index k < 8
routine add { y[i] += gain * x[i] + k }
routine negate { z[i] = -y[i] }
routine reset { y[i] = x[i] }
routine gather { y[i] += x[ids[i]] }
routine absorb { y[i] += merged(x[i]) }
)";

inline constexpr std::array schedulers = {"sync", "multicore", "pipes", "native"};

/// How many commands a stream lets its caller get ahead.
inline constexpr int queue_bound = 1024;

/// A backend with `ledger` compiled. Tests share it, so each leaves it as it was.
struct Rig {
  std::string scheduler;
  std::string plugin;
  Backend backend;
  Device device = backend.device();
  Module module = backend.compile(ledger);

  std::string name() const { return scheduler + "_" + plugin; }
  bool has_worker() const { return scheduler == "multicore" || scheduler == "pipes"; }
  bool defers() const { return plugin == "queued" || plugin == "discrete"; }
  bool has_driver() const { return plugin == "opencl" || plugin == "cuda" || plugin == "hip"; }
  bool has_queue() const { return (defers() || has_driver()) && scheduler != "sync"; }
};

const Rig& rig_of(const std::string& scheduler, const std::string& plugin);

/// Every scheduler over every plugin, the two deferring ones included; or those of `chosen_backends`.
void on_every_backend(const std::function<void(const Rig&)>& test);
void on_every_worker(const std::function<void(const Rig&)>& test);
/// Where a deferring plugin's own queues are in use.
void on_every_queue(const std::function<void(const Rig&, Controls&)>& test);

/// A stream with `ledger` linked to it. Unless they are given, x is 1 to 4, ids is 3 down to 0, and y is zeros.
struct Lane {
  using Buffers = std::map<std::string, Buffer>;

  explicit Lane(const Rig& rig, const Buffers& given = {}, int ordinal = 0);

  void run(const std::string& routine) const { linked.routines.at(routine).run(); }
  void add(std::int64_t k = 0) const { linked.routines.at("add").run({k}); }
  void write(const std::string& name, const Values& values) const { context.from_host(name, array_of(values)); }
  Values read(const std::string& name) const { return elements_of<std::int64_t>(context.to_host(name)); }
  Buffer at(const std::string& name) const { return context.at(name); }

  Stream stream;
  Linked linked;
  Context context = linked.context;
};

/// Holds up a stream's worker, if it has one, until it is opened or leaves scope.
class Gate {
public:
  Gate(const Rig& rig, const Stream& stream);
  void open() { opening_ = {}; }

private:
  std::promise<void> opening_;
};

/// What a task throws to fail its stream.
[[noreturn]] void mishap();

/// Calls `submit`. Whether that already throws a failure that it causes depends on the scheduler, so an `Error` is
/// dropped.
void submit_doomed(const std::function<void()>& submit);

/// For what has no call that waits for it. If it never comes true, the test is ended by its time limit.
void wait_until(const std::function<bool()>& condition);

/// All that the process writes to standard error during `body`, which is given a way to read it so far.
std::string standard_error_of(const std::function<void(const std::function<std::string()>&)>& body);

inline bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

template <typename T>
std::string printed(const T& value) {
  return (std::ostringstream() << value).str();
}

}  // namespace arrayjit
