#include "conformance/suite.hpp"

#include "arrayjit/error.hpp"

namespace arrayjit::conformance {

bool Suite::check(const std::string& name, const std::function<void()>& body) {
  if (const std::size_t number = count_++; number < earlier_.size()) return earlier_[number].verdict == Verdict::passed;
  begin_(prefix + name);
  PluginCheck result{prefix + name, Verdict::passed};
  try {
    body();
  } catch (const std::exception& failure) {
    result = {result.name, Verdict::failed, failure.what()};
  }
  end_(result);
  return result.verdict == Verdict::passed;
}

void Suite::skip(const std::string& name, const std::string& reason) {
  if (count_++ >= earlier_.size()) end_({prefix + name, Verdict::skipped, reason});
}

void Suite::check_if(bool has, std::string_view capability, const std::string& name,
                     const std::function<void()>& body) {
  if (!has) return skip(name, "the plugin has no " + std::string(capability));
  check(name, body);
}

void expect(bool holds, const std::string& otherwise) {
  if (!holds) throw Error(otherwise);
}

}  // namespace arrayjit::conformance
