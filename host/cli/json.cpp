#include "json.hpp"

#include <nlohmann/json.hpp>

namespace arrayjit::cli {
namespace {

using Json = nlohmann::ordered_json;

/// A path or a driver's message may not be UTF-8, which JSON must be.
std::string json_text(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace); }

}  // namespace

std::string to_json(const Timing& timing) {
  return json_text({{"backend", timing.backend},
                    {"threads", timing.threads},
                    {"compile_ms", timing.compile_ms},
                    {"median_ms", timing.median_ms},
                    {"runs", timing.runs}});
}

std::string to_json(const std::vector<PluginStatus>& plugins) {
  Json list = Json::array();
  for (const PluginStatus& plugin : plugins) {
    list.push_back({{"name", plugin.name},
                    {"path", plugin.path},
                    {"available", !plugin.devices.empty()},
                    {"reason", plugin.reason},
                    {"devices", plugin.devices}});
  }
  return json_text(list);
}

}  // namespace arrayjit::cli
