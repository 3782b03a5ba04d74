#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

namespace arrayjit::stand_in {

class Queue;

/// A place in a queue. With no queue, it has been reached.
struct Point {
  std::shared_ptr<Queue> queue = {};
  std::uint64_t count = 0;

  bool is_reached() const;
  /// Does the work before it, what that waits for, and nothing else.
  void reach() const;
};

/// Work in order, none of which is done until something needs it. So a missing wait gives wrong data every time.
class Queue : public std::enable_shared_from_this<Queue> {
public:
  void add(std::vector<Point> after, std::function<void()> work) {
    tasks_.push_back({std::move(after), std::move(work)});
  }
  Point end() { return {shared_from_this(), done_ + tasks_.size()}; }

private:
  friend Point;

  struct Task {
    std::vector<Point> after;
    std::function<void()> work;
  };

  std::deque<Task> tasks_;
  std::uint64_t done_ = 0;
};

inline bool Point::is_reached() const { return !queue || queue->done_ >= count; }

inline void Point::reach() const {
  for (; !is_reached(); ++queue->done_) {
    const Queue::Task task = std::move(queue->tasks_.front());
    queue->tasks_.pop_front();
    for (const Point& point : task.after) point.reach();
    task.work();
  }
}

}  // namespace arrayjit::stand_in
