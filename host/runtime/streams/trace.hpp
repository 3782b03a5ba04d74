#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "core/fork.hpp"

namespace arrayjit::runtime {

/// What lies behind an `arrayjit::Trace`. Any thread may use it.
class Recorder {
public:
  struct Entry {
    std::size_t track;
    std::string_view category;
    std::string label;
    std::chrono::steady_clock::time_point start;
    std::chrono::steady_clock::time_point end = {};
    std::optional<std::uint64_t> bytes = {};
  };

  std::size_t add_track(std::string name);
  std::size_t track_of_this_thread();
  void add(Entry entry) noexcept;

  /// In the Trace Event Format, which Perfetto and Chrome open.
  std::string json() const;

private:
  const std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  mutable Mutex mutex_;
  std::vector<std::string> tracks_;
  std::map<std::thread::id, std::size_t> threads_;
  std::vector<Entry> entries_;
  std::atomic<std::uint64_t> dropped_ = 0;
};

/// One row of a trace, or nothing if there is no recorder.
class Track {
public:
  Track(std::shared_ptr<Recorder> recorder, const std::string& name)
      : recorder_(std::move(recorder)), number_(recorder_ ? recorder_->add_track(name) : 0) {}

  static Track of_this_thread(const std::shared_ptr<Recorder>& recorder) {
    return {recorder, recorder ? recorder->track_of_this_thread() : 0};
  }

  bool is_recorded() const { return recorder_ != nullptr; }

private:
  friend class Span;
  Track(std::shared_ptr<Recorder> recorder, std::size_t number) : recorder_(std::move(recorder)), number_(number) {}

  std::shared_ptr<Recorder> recorder_;
  std::size_t number_;
};

/// Records its own lifetime on a track, which must outlive it. `category` is a literal.
class Span {
public:
  Span(const Track& track, std::string_view category, std::string_view label, std::optional<std::uint64_t> bytes = {})
      : recorder_(track.recorder_.get()) {
    if (recorder_ != nullptr)
      entry_ = {track.number_, category, std::string(label), std::chrono::steady_clock::now(), {}, bytes};
  }
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;

  ~Span() {
    if (!entry_) return;
    entry_->end = std::chrono::steady_clock::now();
    recorder_->add(std::move(*entry_));
  }

private:
  Recorder* recorder_;
  std::optional<Recorder::Entry> entry_;
};

}  // namespace arrayjit::runtime
