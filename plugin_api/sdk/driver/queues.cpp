#include "sdk/driver/handles.hpp"

namespace arrayjit::sdk::driver {
namespace {

aj_error* create_queue(aj_device* device, aj_queue** queue) {
  return guarded(
      [&] { hand_over(std::make_unique<OnDevice>(behind(device), Bound(behind(device))->create_stream()), queue); });
}

void destroy_queue(aj_queue* handle) {
  const std::unique_ptr<OnDevice> queue(&behind(handle));
  quietly(queue->device.instance, [&] { Bound(queue->device)->destroy_stream(queue->handle); });
}

void release_event(aj_event* handle) {
  const std::unique_ptr<OnDevice> event(&behind(handle));
  quietly(event->device.instance, [&] { Bound(event->device)->destroy_event(event->handle); });
}

aj_error* record_event(aj_queue* queue, aj_event** event) {
  aj_event* made = nullptr;
  aj_error* error = guarded([&] {
    const Bound gpu(behind(queue).device);
    hand_over(std::make_unique<OnDevice>(behind(queue).device, gpu->create_event()), &made);
    gpu->record_event(behind(made).handle, behind(queue).handle);
    *event = made;
  });
  if (error != nullptr && made != nullptr) release_event(made);
  return error;
}

aj_error* queue_after(aj_queue* queue, aj_event* event) {
  return guarded([&] { Bound(behind(queue).device)->stream_after(behind(queue).handle, behind(event).handle); });
}

aj_error* wait_event(aj_event* event) {
  return guarded([&] { Bound(behind(event).device)->wait_event(behind(event).handle); });
}

aj_error* poll_event(aj_event* event, int* done) {
  return guarded([&] { *done = static_cast<int>(Bound(behind(event).device)->is_done(behind(event).handle)); });
}

aj_error* time_between(aj_event* first, aj_event* last, double* seconds) {
  return guarded([&] {
    *seconds = Bound(behind(first).device)->milliseconds_between(behind(first).handle, behind(last).handle) / 1e3;
  });
}

}  // namespace

void add_queues(aj_plugin& table) {
  table.create_queue = create_queue;
  table.destroy_queue = destroy_queue;
  table.record_event = record_event;
  table.queue_after = queue_after;
  table.wait_event = wait_event;
  table.poll_event = poll_event;
  table.release_event = release_event;
  table.time_between = time_between;
}

}  // namespace arrayjit::sdk::driver
