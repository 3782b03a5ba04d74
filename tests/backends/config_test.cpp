#include "backends/config.hpp"

#include <doctest/doctest.h>

#include <list>

#include "arrays.hpp"
#include "backends/library.hpp"
#include "environment.hpp"
#include "scratch.hpp"

namespace arrayjit::backends {
namespace {

using Names = std::vector<std::string>;
using Options = std::map<std::string, std::string>;

/// An empty home folder, and none of the variables that the config reads.
struct Home : Scratch {
  Home() {
    variables.emplace_back("HOME", path());
    for (const char* name : {"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "ARRAYJIT_CONFIG", "ARRAYJIT_BACKEND",
                             "ARRAYJIT_THREADS", "ARRAYJIT_CACHE_DIR", "ARRAYJIT_PLUGIN_PATH"}) {
      variables.emplace_back(name, std::nullopt);
    }
  }

  Config load(std::string_view text) const { return load_config(write("c.yaml", text)); }

  std::list<ScopedVariable> variables;
};

Names plugin_names(const Config& config) {
  Names names;
  for (const PluginConfig& plugin : config.plugins) names.push_back(plugin.name);
  return names;
}

PluginConfig plugin_in(const Config& config, const std::string& name) {
  const Names names = plugin_names(config);
  return config.plugins.at(std::find(names.begin(), names.end(), name) - names.begin());
}

}  // namespace

TEST_CASE("with no config there are defaults") {
  const Home home;
  const Config config = load_config();
  CHECK(config.default_backends == Names{"x86", "cc", "tcc"});
  CHECK(config.scheduler == "native");
  CHECK_FALSE(config.threads.has_value());
  CHECK(config.cache.directory == home / ".cache/arrayjit");
  CHECK(config.cache.max_bytes == 1 << 30);
  CHECK(is_regular_file(plugin_in(config, "cc").path));
  CHECK(is_regular_file(plugin_in(config, "tcc").path));
}

TEST_CASE("every key can be set") {
  const Home home;
  const Config config = home.load(
      "default: sync_tcc\nscheduler: pipes\ntiered: [a, b]\nlog_level: debug\nthreads: 3\n"
      "streams: most_parallel_streams\ncache: {directory: ~/k, max_size: 1.5 MB}\n");
  CHECK(config.default_backends == Names{"sync_tcc"});
  CHECK(config.scheduler == "pipes");
  CHECK(config.tiered == Names{"a", "b"});
  CHECK(config.log.threshold == LogLevel::debug);
  CHECK(config.threads == 3);
  CHECK(std::get<StreamPolicy>(config.streams) == StreamPolicy::most_parallel_streams);
  CHECK(config.cache.directory == home / "k");
  CHECK(config.cache.max_bytes == 1'500'000);
  CHECK(std::get<int>(home.load("streams: 4").streams) == 4);
  CHECK(home.load("cache: {directory: near}").cache.directory == home / "near");
}

TEST_CASE("an empty file and blank values change nothing") {
  const Home home;
  for (const char* text : {"", "# nothing\n", "---\ndefault:\nplugins:\ncache:\n...\n"}) {
    CHECK(home.load(text).default_backends == Names{"x86", "cc", "tcc"});
  }
}

TEST_CASE("only the first of the argument, ARRAYJIT_CONFIG and the XDG file is read") {
  const Home home;
  home.write(".config/arrayjit/config.yaml", "threads: 1\nscheduler: sync");
  CHECK(load_config().threads == 1);
  const ScopedVariable xdg("XDG_CONFIG_HOME", home / "xdg");
  home.write("xdg/arrayjit/config.yaml", "threads: 2");
  CHECK(load_config().threads == 2);
  const ScopedVariable named("ARRAYJIT_CONFIG", home.write("named.yaml", "threads: 3"));
  CHECK(load_config().threads == 3);
  CHECK(home.load("threads: 4").threads == 4);
  CHECK(load_config().scheduler == "native");
}

TEST_CASE("the environment overrides the file") {
  const Home home;
  const ScopedVariable backend("ARRAYJIT_BACKEND", "tcc");
  const ScopedVariable threads("ARRAYJIT_THREADS", "auto");
  const ScopedVariable cache("ARRAYJIT_CACHE_DIR", "/elsewhere");
  const Config config = home.load("default: cc\nthreads: 2\ncache: {directory: /here}");
  CHECK(config.default_backends == Names{"tcc"});
  CHECK_FALSE(config.threads.has_value());
  CHECK(config.cache.directory == "/elsewhere");
  const ScopedVariable bad("ARRAYJIT_THREADS", "2x");
  CHECK_REFUSED(load_config(), "ARRAYJIT_THREADS: this should be auto or a whole number");
}

TEST_CASE("commas make a list of backends, wherever it is given") {
  const Home home;
  CHECK(home.load("default: a:1, b").default_backends == Names{"a:1", "b"});
  const ScopedVariable backend("ARRAYJIT_BACKEND", "c,sync_d");
  CHECK(home.load("default: a").default_backends == Names{"c", "sync_d"});
  CHECK(load_config({}, " e , f").default_backends == Names{"e", "f"});
}

TEST_CASE("without a home there is no cache, and no error") {
  const Home home;
  const ScopedVariable unset("HOME", std::nullopt);
  CHECK(load_config().cache.directory.empty());
  CHECK(home.load("cache: {directory: ~/k}").cache.directory.empty());
}

TEST_CASE("plugins and their options merge by name, with drop-ins in name order") {
  const Home home;
  home.write("plugins.d/b.yaml", "plugins: [{name: cc, options: {flags: -O3}}]");
  home.write("plugins.d/a.yaml", "plugins: [{name: cc, options: {flags: -O1}}, {name: mine, path: mine.so}]");
  home.write("plugins.d/mine.so", "");
  home.write("plugins.d/c.yaml.bak", "plugins: [{name: old}]");
  const Config config = home.load("plugins: [{name: cc, options: {compiler: clang}}, {name: tcc, enabled: false}]");
  CHECK(plugin_in(config, "cc").options == Options{{"compiler", "clang"}, {"flags", "-O3"}});
  CHECK(plugin_in(config, "cc").path == install_prefix() / "lib/arrayjit/libarrayjit_cc.so");
  CHECK(plugin_in(config, "mine").path == home / "plugins.d/mine.so");
  CHECK_FALSE(plugin_in(config, "tcc").enabled);
  CHECK(plugin_names(config).back() == "mine");
}

TEST_CASE("ARRAYJIT_PLUGIN_PATH adds folders of drop-ins, which the user's override") {
  const Home home;
  home.write("a/libarrayjit_first.so", "");
  home.write("b/b.yaml", "threads: 9\nscheduler: pipes\nplugins: [{name: first, options: {key: value}}]");
  const ScopedVariable path("ARRAYJIT_PLUGIN_PATH", (home / "a").string() + "::~/absent:~/b");
  const Config config = home.load("threads: 2");
  CHECK(plugin_in(config, "first").path == home / "a/libarrayjit_first.so");
  CHECK(plugin_in(config, "first").options == Options{{"key", "value"}});
  CHECK(config.scheduler == "pipes");
  CHECK(config.threads == 2);
}

TEST_CASE("the user's config wins over drop-ins") {
  const Home home;
  const std::string own = "threads: 2\nplugins: [{name: mine, enabled: false, options: {a: own}}]";
  home.write(".config/arrayjit/plugins.d/z.yaml",
             "threads: 9\nplugins: [{name: mine, path: m.so, enabled: true, options: {a: vendor, b: vendor}}]");
  home.write(".config/arrayjit/config.yaml", own);
  home.write("plugins.d/z.yaml", "threads: 8");
  for (const Config& config : {load_config(), home.load(own)}) {
    CHECK(config.threads == 2);
    CHECK_FALSE(plugin_in(config, "mine").enabled);
    CHECK(plugin_in(config, "mine").options == Options{{"a", "own"}, {"b", "vendor"}});
  }
}

TEST_CASE("naming a config leaves the user's dropped-in plugins in sight") {
  const Home home;
  home.write(".config/arrayjit/plugins.d/mine.yaml", "plugins: [{name: mine, path: mine.so}]");
  const auto mine = home.write(".config/arrayjit/plugins.d/mine.so", "");
  const auto bare = home.write(".config/arrayjit/plugins.d/libarrayjit_bare.so", "");
  CHECK(plugin_in(home.load(""), "mine").path == mine);
  const ScopedVariable named("ARRAYJIT_CONFIG", home.write(".config/arrayjit/other.yaml", ""));
  CHECK(plugin_in(load_config(), "mine").entries.size() == 1);
  CHECK(plugin_in(load_config(), "bare").path == bare);
}

TEST_CASE("a broken drop-in disables only itself") {
  const Home home;
  home.write("plugins.d/cc.yaml", "plugins: [{name: cc, enabled: false}, {name: cc, pth: x}]");
  home.write("plugins.d/gpu.yaml", "plugins: [");
  home.write("plugins.d/other.yaml", "plugins: [{name: other, path: other.so}]");
  const Config config = home.load("log_level: error");
  CHECK(plugin_in(config, "cc").enabled);
  CHECK(plugin_in(config, "cc").fault.empty());
  CHECK(plugin_in(config, "other").fault.empty());
  CHECK(plugin_in(config, "cc.yaml").fault.ends_with("cc.yaml:1: unknown key 'pth'; did you mean 'path'?"));
  CHECK(plugin_in(config, "gpu").fault.find("not valid YAML") != std::string::npos);
}

TEST_CASE("a fault in the config names its line and its cause") {
  const Home home;
  const std::pair<const char*, const char*> faults[] = {
      {"default: cc\n\ntreads: 2", "c.yaml:3: unknown key 'treads'; did you mean 'threads'?"},
      {"cache:\n  maxsize: 1", "c.yaml:2: unknown key 'maxsize'; did you mean 'max_size'?"},
      {"threads: 1\nthreads: 2", "c.yaml:2: the key 'threads' is given twice"},
      {"threads: 0", "c.yaml:1: 'threads' should be auto or a whole number from 1 to 4096, but is '0'"},
      {"threads: 99999999999", "'threads' should be"},
      {"threads: [1]", "but is a list"},
      {"streams: many", "'streams' should be only_devices_parallel"},
      {"scheduler: async", "'scheduler' should be one of sync, multicore, pipes, native"},
      {"log_level: loud", "'log_level' should be one of error, warning, info, debug"},
      {"default: []", "'default' should be one or more backend names"},
      {"tiered: cc", "'tiered' takes two names"},
      {"cache: {max_size: -1GiB}", "'max_size' should be a size"},
      {"cache: {max_size: 1e30}", "'max_size' should be a size"},
      {"cache: off", "'cache' should be a set of 'key: value' lines"},
      {"plugins: {cc: {}}", "'plugins' should be a list"},
      {"plugins:\n  - path: x", "c.yaml:2: a plugin needs a 'name'"},
      {"plugins: [{name: sync_gpu}]", "may not start with the scheduler name 'sync'"},
      {"plugins: [{name: 'a:1'}]", "'name' should be made of letters"},
      {"plugins: [{name: cc, enabled: maybe}]", "'enabled' should be true or false"},
      {"plugins: [{name: cc, options: {flags: [a]}}]", "'flags' should be one value"},
      {"threads: 1\ndefault: [cc\n", "c.yaml:3: not valid YAML"},
      {"threads: 1\n---\nthreads: 2", "c.yaml:3: a config file is one YAML document"},
      {"cache:\n\tmax_size: 1", "indent with spaces, not tabs"},
      {"default: cc\nthreads:\u00a01\nstreams: 1", "the file has a non-breaking space"},
      {"default: &a [*a]", "'default' should be one value, but is a list"},
      {"just words", "c.yaml:1: this should be a set of 'key: value' lines"},
  };
  for (const auto& fault : faults) CHECK_REFUSED(home.load(fault.first), fault.second);
  CHECK_REFUSED(load_config(home / "gone.yaml"), "gone.yaml: cannot read the config: No such file");
  CHECK_REFUSED(load_config(home.path()), "cannot read the config: Is a directory");
  CHECK_REFUSED(home.load(std::string(2 << 20, '#')), "too large for a config file");
}

TEST_CASE("a config saved on Windows reads the same") {
  const Home home;
  const std::string text = "default: tcc\r\nthreads: 5\r\n";
  std::string utf16 = "\xff\xfe";
  for (const char letter : text) utf16 += {letter, '\0'};
  for (const std::string& saved : {text, "\xef\xbb\xbf" + text, utf16}) {
    CHECK(home.load(saved).default_backends == Names{"tcc"});
    CHECK(home.load(saved).threads == 5);
  }
}

}  // namespace arrayjit::backends
