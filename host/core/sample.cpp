#include "core/sample.hpp"

#include <cmath>
#include <cstring>
#include <numbers>
#include <utility>

namespace arrayjit {
namespace {

/// Comparing this many dense elements takes a small part of the time that starting a routine does.
constexpr std::int64_t most_sampled_whole = 1024;

// Each run is about a cache line, and the misses of all together take about a microsecond.
constexpr int sampled_runs = 16;
constexpr std::int64_t sampled_run_length = 16;

}  // namespace

Sample::Sample(Array array) : array_(std::move(array)) {
  if (array_.size() <= most_sampled_whole) {
    add_elements(0, array_.size());
  } else {
    // Both ends, and then steps of the golden ratio, which fall in with no length of row.
    const std::int64_t last = array_.size() - sampled_run_length;
    add_elements(last, sampled_run_length);
    for (int run = 0; run < sampled_runs - 1; ++run) {
      const double fraction = std::fmod(run * std::numbers::phi, 1);
      add_elements(static_cast<std::int64_t>(fraction * static_cast<double>(last)), sampled_run_length);
    }
  }
  retake();
}

void Sample::add_elements(std::int64_t first, std::int64_t count) {
  const std::size_t bytes = size_of(array_.dtype());
  for (std::int64_t position = first; position < first + count; ++position) {
    std::int64_t offset = 0;
    std::int64_t rest = position;
    for (std::size_t axis = array_.shape().size(); axis-- > 0;) {
      offset += rest % array_.shape()[axis] * array_.strides()[axis];
      rest /= array_.shape()[axis];
    }
    const std::byte* element = static_cast<const std::byte*>(array_.data()) + offset * static_cast<std::int64_t>(bytes);
    if (!places_.empty() && places_.back().data() + places_.back().size() == element) {
      places_.back() = {places_.back().data(), places_.back().size() + bytes};
    } else {
      places_.emplace_back(element, bytes);
    }
  }
}

bool Sample::has_changed() const {
  const std::byte* value = values_.data();
  for (const std::span<const std::byte> place : places_) {
    if (std::memcmp(place.data(), value, place.size()) != 0) return true;
    value += place.size();
  }
  return false;
}

void Sample::retake() {
  values_.clear();
  for (const std::span<const std::byte> place : places_) values_.insert(values_.end(), place.begin(), place.end());
}

}  // namespace arrayjit
