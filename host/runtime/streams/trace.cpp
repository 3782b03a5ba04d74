#include "runtime/streams/trace.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace arrayjit::runtime {
namespace {

/// About 200 MB of memory, and as much again of text: near the most that a browser's viewer opens.
constexpr std::size_t most_entries = 2'000'000;

/// Users' names may be any bytes.
std::string dump(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

double microseconds(std::chrono::steady_clock::duration time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

}  // namespace

std::size_t Recorder::add_track(std::string name) {
  const BriefLock lock(mutex_);
  tracks_.push_back(std::move(name));
  return tracks_.size();
}

std::size_t Recorder::track_of_this_thread() {
  const BriefLock lock(mutex_);
  const auto [entry, is_new] = threads_.try_emplace(std::this_thread::get_id(), tracks_.size() + 1);
  if (is_new) tracks_.push_back(fmt::format("host thread {}", threads_.size() - 1));
  return entry->second;
}

void Recorder::add(Entry entry) noexcept {
  try {
    const BriefLock lock(mutex_);
    if (entries_.size() < most_entries) return entries_.push_back(std::move(entry));
  } catch (const std::exception&) {  // A trace is not worth failing a command for.
  }
  ++dropped_;
}

std::string Recorder::json() const {
  std::unique_lock lock(mutex_);
  const std::vector<std::string> tracks = tracks_;
  const std::vector<Entry> entries = entries_;
  lock.unlock();  // Printing takes long, and those who wait to add may be delaying a fork.
  const std::string process =
      dropped_ == 0 ? "arrayjit" : fmt::format("arrayjit (the last {} spans did not fit)", dropped_.load());
  std::string text = "{\"traceEvents\":[\n";
  text += dump({{"ph", "M"}, {"name", "process_name"}, {"pid", 1}, {"args", {{"name", process}}}});
  for (std::size_t track = 1; track <= tracks.size(); ++track) {
    text += ",\n" + dump({{"ph", "M"},
                          {"name", "thread_name"},
                          {"pid", 1},
                          {"tid", track + 1},
                          {"args", {{"name", tracks[track - 1]}}}});
  }
  for (const Entry& entry : entries) {
    nlohmann::json span{{"ph", "X"},
                        {"name", entry.label},
                        {"cat", entry.category},
                        {"pid", 1},
                        {"tid", entry.track + 1},
                        {"ts", microseconds(entry.start - origin_)},
                        {"dur", microseconds(entry.end - entry.start)}};
    if (entry.bytes) span["args"] = {{"bytes", *entry.bytes}};
    text += ",\n" + dump(span);
  }
  return text + "\n]}\n";
}

}  // namespace arrayjit::runtime
