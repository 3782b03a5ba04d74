#include "sdk/table.hpp"

#include <algorithm>
#include <cstring>

std::unique_ptr<aj_code> aj_instance::import_code(std::string_view bytes) {
  return std::make_unique<arrayjit::sdk::Binary>(std::string(bytes));
}

void aj_device::multiply(aj_queue* /*queue*/, const aj_product& /*product*/, const void* /*a*/, const void* /*b*/,
                         void* /*c*/) {
  throw std::runtime_error("the plugin accepts no matrix products");
}

namespace arrayjit::sdk {
namespace {

constexpr auto release = [](auto* handle) { delete handle; };

aj_bytes make_bytes(std::string bytes) {
  auto* owner = new std::string(std::move(bytes));
  return {owner->data(), owner->size(), owner, [](void* last) { delete static_cast<std::string*>(last); }};
}

/// Fills as much of the host's growable struct as both sides know.
template <typename Growable>
void fill(Growable* hosts, Growable ours) {
  ours.size = hosts->size;
  std::memcpy(hosts, &ours, std::min(hosts->size, sizeof ours));
}

DiscreteDevice& discrete(aj_device* device) { return static_cast<DiscreteDevice&>(*device); }

}  // namespace

void add_common_slots(aj_plugin& table) {
  table.size = sizeof table;
  table.major = AJ_ABI_MAJOR;
  table.minor = AJ_ABI_MINOR;
  table.describe_target = slot(
      [](aj_instance* self, const char* architecture, aj_target* target) { fill(target, self->target(architecture)); });
  table.print_source = slot([](aj_instance* self, const char* architecture, const aj_module* module, aj_bytes* text) {
    *text = make_bytes(self->source(architecture, *module));
  });
  table.compile = slot([](aj_instance* self, const char* architecture, const aj_module* module, aj_code** code) {
    *code = self->compile(architecture, *module).release();
  });
  table.count_devices = slot([](aj_instance* self, std::uint32_t* count) { *count = self->count_devices(); });
  table.describe_device = slot([](aj_instance* self, std::uint32_t ordinal, aj_device_info* info) {
    fill(info, self->describe_device(ordinal));
  });
  table.open_device = slot([](aj_instance* self, std::uint32_t ordinal, aj_device** device) {
    *device = self->open_device(ordinal).release();
  });
  table.load =
      slot([](aj_device* self, const aj_code* code, aj_image** image) { *image = self->load(*code).release(); });
  table.launch = slot([](aj_image* self, aj_queue* queue, const aj_launch* launch) { self->launch(queue, *launch); });
  table.stop = release;
  table.release_code = release;
  table.close_device = release;
  table.unload = release;
}

void add_cache_slots(aj_plugin& table) {
  table.export_code = slot([](const aj_code* code, aj_bytes* bytes) { *bytes = make_bytes(code->bytes()); });
  table.import_code = slot([](aj_instance* self, const void* data, std::size_t length, aj_code** code) {
    *code = self->import_code({static_cast<const char*>(data), length}).release();
  });
}

void add_product_slots(aj_plugin& table) {
  table.accept_product = [](aj_instance* self, const char* architecture, const aj_product* product) {
    const char* name = nullptr;
    if (aj_error* error = guarded([&] { name = self->accept_product(architecture, *product); })) {
      self->host.log(self->host.context, AJ_LOG_WARNING, error->message);
      error->release(error);
    }
    return name;
  };
  table.multiply =
      slot([](aj_device* self, aj_queue* queue, const aj_product* product, aj_buffer a, aj_buffer b, aj_buffer c) {
        self->multiply(queue, *product, address_of(a), address_of(b), address_of(c));
      });
}

void add_discrete_slots(aj_plugin& table) {
  table.allocate =
      slot([](aj_device* self, std::uint64_t bytes, void** memory) { *memory = discrete(self).allocate(bytes); });
  table.deallocate = [](aj_device* self, void* memory) { discrete(self).deallocate(memory); };
  table.copy =
      slot([](aj_device* self, aj_queue* queue, std::uint32_t kind, aj_buffer to, aj_buffer from, std::uint64_t bytes) {
        discrete(self).copy(queue, static_cast<aj_copy_kind>(kind), to, from, bytes);
      });
  table.zero = slot([](aj_device* self, aj_queue* queue, aj_buffer to, std::uint64_t bytes) {
    discrete(self).zero(queue, to, bytes);
  });
  table.create_queue =
      slot([](aj_device* self, aj_queue** queue) { *queue = discrete(self).create_queue().release(); });
  table.record_event = slot([](aj_queue* self, aj_event** event) { *event = self->record().release(); });
  table.queue_after = slot([](aj_queue* self, aj_event* event) { self->after(*event); });
  table.wait_event = slot([](aj_event* self) { self->wait(); });
  table.poll_event = slot([](aj_event* self, int* done) { *done = self->is_done() ? 1 : 0; });
  table.time_between =
      slot([](aj_event* first, aj_event* last, double* seconds) { *seconds = first->seconds_until(*last); });
  table.destroy_queue = release;
  table.release_event = release;
}

}  // namespace arrayjit::sdk
