// The x86 plugin as it is built for other processors, where it can only say so.

#include "sdk/table.hpp"

const aj_plugin* arrayjit_plugin(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  static const aj_plugin filled = [] {
    aj_plugin table{};
    arrayjit::sdk::add_common_slots(table);
    table.start = arrayjit::sdk::slot([](const aj_host*, const aj_option*, std::size_t, aj_instance**) {
      throw arrayjit::sdk::Absent("the processor is not an x86-64 one");
    });
    return table;
  }();
  return &filled;
}
