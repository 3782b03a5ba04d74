#include "core/compiler.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "core/hardware.hpp"
#include "core/module.hpp"
#include "sdk/process.hpp"
#include "sdk/system.hpp"

namespace arrayjit::stand_in {
namespace {

constexpr auto nowhere = std::string::npos;

/// Reads a declaration word by word.
class Words {
public:
  explicit Words(std::string_view text) : rest_(text) {}

  std::string next() {
    const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    const auto begin = std::find_if(rest_.begin(), rest_.end(), in_word);
    const auto end = std::find_if_not(begin, rest_.end(), in_word);
    rest_ = {end, rest_.end()};
    return {begin, end};
  }

  /// What the next pair of parentheses holds.
  std::string parenthesized() {
    const std::size_t begin = std::min(rest_.find('('), rest_.size() - 1) + 1;
    std::size_t end = begin;
    for (int depth = 1; end < rest_.size(); ++end) {
      depth += static_cast<int>(rest_[end] == '(') - static_cast<int>(rest_[end] == ')');
      if (depth == 0) break;
    }
    std::string inside(rest_.substr(begin, end - begin));
    rest_.remove_prefix(end);
    return inside;
  }

private:
  std::string_view rest_;
};

/// Where `words` are in code, leaving out comments that start with two slashes.
std::size_t find_in_code(const std::string& source, std::string_view words, std::size_t from) {
  for (std::size_t at = source.find(words, from); at != nowhere; at = source.find(words, at + 1)) {
    const std::size_t line = source.rfind('\n', at) + 1;
    if (std::string_view(source).substr(line, at - line).find("//") == nowhere) return at;
  }
  return nowhere;
}

/// A line for each kernel, which tells the emulator its parameters and its launch bounds.
std::string entries_for(const std::string& source) {
  std::string entries;
  for (std::size_t at = 0; (at = find_in_code(source, "__global__", at)) != nowhere; ++at) {
    Words words(std::string_view(source).substr(at));
    std::string name = words.next();
    std::string bounds;
    for (; name == "void" || name.starts_with("__"); name = words.next()) {
      if (name == "__launch_bounds__") bounds = words.parenthesized();
      if (name == "__attribute__") words.parenthesized();
    }
    entries += "STAND_IN_ENTRY(" + name + ", " + bounds + ")\n";
  }
  return entries;
}

/// Turns `extern __shared__ T name[];` into a pointer to the launch's shared memory.
std::string with_dynamic_shared(std::string source) {
  constexpr std::string_view marker = "extern __shared__";
  for (std::size_t at = 0; (at = find_in_code(source, marker, at)) != nowhere;) {
    const std::size_t brackets = source.find("[]", at);
    if (brackets == nowhere) break;
    const std::size_t name_at = source.rfind(' ', brackets) + 1;
    const std::string name = source.substr(name_at, brackets - name_at);
    source.replace(name_at, brackets + 2 - name_at,
                   "* const " + name + " = static_cast<decltype(" + name + ")>(stand_in_state.dynamic_shared)");
    source.erase(at, marker.size());
  }
  return source;
}

}  // namespace

bool Program::compile(const std::string& architecture, const std::vector<std::string>& definitions) try {
  const bool is_cuda = architecture.starts_with("sm_");
  const Hardware& hardware = is_cuda ? nvidia : amd;
  const sdk::TemporaryFolder folder;
  const std::filesystem::path input = folder.path() / "kernels.cpp";
  const std::filesystem::path output = folder.path() / "kernels.so";
  sdk::write_file(input, "#line 1 \"" + name + "\"\n" + with_dynamic_shared(source) + "\n" + entries_for(source) +
                             R"(extern "C" const char stand_in_architecture[] = ")" + architecture + "\";\n");

  // Like the vendors' compilers, this one assumes that types do not alias and that signed integers do not overflow.
  std::vector<std::string> command = {STAND_IN_COMPILER, "-std=c++17", "-O1", "-fstrict-aliasing", "-ffp-contract=off"};
  command.insert(command.end(), {"-fsanitize=thread,signed-integer-overflow", "-fno-exceptions", "-fno-math-errno"});
#ifdef __clang__
  // Else a read goes unannounced if a write to the same place follows it, and loops become library calls.
  command.insert(command.end(), {"-mllvm", "-tsan-instrument-read-before-write", "-fno-builtin"});
#endif
  command.insert(command.end(), {"-w", "-pipe", "-fPIC", "-shared", "-nostdlib", "-nostdinc", "-Wl,-Bsymbolic"});
  command.insert(command.end(),
                 {"-DSTAND_IN_WARP=" + std::to_string(hardware.warp), is_cuda ? "-D__CUDACC__" : "-D__HIP__"});
  command.insert(command.end(), definitions.begin(), definitions.end());
  command.insert(command.end(), {"-include", STAND_IN_PRELUDE, input, "-o", output});
  sdk::run(command, folder);

  image = sdk::read_file(output);
  const Module module(image.data());
  for (const auto& [kernel_name, kernel] : module.kernels()) {
    if (kernel.shared_bytes() > hardware.shared_bytes) {
      throw std::runtime_error(kernel_name + " uses too much shared memory");
    }
  }
  return true;
} catch (const std::exception& failure) {
  image.clear();
  log = failure.what();
  return false;
}

}  // namespace arrayjit::stand_in
