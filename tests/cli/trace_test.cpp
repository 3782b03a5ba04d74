#include <doctest/doctest.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "api/fixtures.hpp"
#include "cli/shell.hpp"

namespace arrayjit::cli {
namespace {

using Spans = std::set<std::string>;

/// The "category: name" of each span, by the name of its track.
std::map<std::string, Spans> tracks_in(const std::string& text) {
  const nlohmann::json trace = nlohmann::json::parse(text);
  std::map<int, std::string> names;
  std::map<std::string, Spans> tracks;
  for (const nlohmann::json& event : trace.at("traceEvents")) {
    if (event.at("ph") == "X") {
      CHECK(event.at("ts") >= 0);
      CHECK(event.at("dur") >= 0);
      tracks[names.at(event.at("tid"))].insert(std::string(event.at("cat")) + ": " + std::string(event.at("name")));
    } else if (event.at("name") == "thread_name") {
      const std::string name = names[event.at("tid")] = event.at("args").at("name");
      CHECK(tracks.emplace(name, Spans{}).second);
    }
  }
  return tracks;
}

TEST_CASE_FIXTURE(Shell, "a trace has compiles, copies, kernels and waits, and keeps a file's name as text") {
  const std::string name = R"("},\{0}%s.aj)";
  folder.write(name, "in x: f32; out y\nroutine twice { y = 2 * x }");
  std::filesystem::create_symlink(TEST_PLUGINS, folder / "plugins");
  CHECK(output_of("run " + name + " x=4 --config plugins/config.yaml --backend native_discrete --trace t.json") ==
        "y: f32 = 8\n");
  auto tracks = tracks_in(folder.read("t.json"));
  CHECK(tracks.size() == 2);
  CHECK(tracks["stream 0"] == Spans{"copy: to device", "kernel: twice: y", "copy: to host"});
  CHECK(tracks["host thread 0"] == Spans{"compile: schedule " + name + " for discrete",
                                         "compile: compile " + name + " with discrete", "wait: stream 0"});
}

TEST_CASE_FIXTURE(Shell, "a trace that cannot be written is an error that names it") {
  folder.write("p.aj", "out y\ny = 1");
  const Outcome outcome = run("run p.aj --trace absent/t.json");
  CHECK(outcome.status == 1);
  CHECK(outcome.err.find("absent/t.json") != std::string::npos);
  CHECK(outcome.out.empty());
}

TEST_CASE_FIXTURE(Shell, "a trace takes the place of neither a result nor the program") {
  const std::string program = "out y\ny = 1";
  folder.write("p.aj", program);
  CHECK(run("run p.aj -o y.npy --trace y.npy").status == 1);
  CHECK_FALSE(std::filesystem::exists(folder / "y.npy"));
  CHECK(run("run p.aj --trace ./p.aj").status == 1);
  CHECK(folder.read("p.aj") == program);
}

TEST_CASE_FIXTURE(Shell, "each stream has a track with its own work and waits, whatever its name") {
  const std::string odd = "\"]}\n\\\x01";
  for (const std::string name : {"sync_tcc", "multicore_tcc", "pipes_discrete", "native_discrete"}) {
    CAPTURE(name);
    const Trace trace;
    Options options = on(name);
    options.trace = trace;
    const Backend backend(options);
    const Linked writer = backend.compile("out y\ny = 1").link(Context(backend.device().make_stream(odd + "\xff")));
    const Context reader = Context(backend.device().make_stream("reader")).with("y", Array(DType::i64, {}));
    writer.routines.at("main").run();
    reader.stream().will_wait_for(writer.context.stream().all_work());
    reader.copy_from(writer.context, "y");
    reader.stream().host_task([] {});
    for (int round = 0; round < 2; ++round) backend.device().copy(Array(DType::i64, {}), reader.at("y"));
    backend.device().await();
    trace.save(folder / "t.json");

    auto tracks = tracks_in(folder.read("t.json"));
    const std::string mended = odd + "\uFFFD";
    CHECK(tracks.size() == 3);
    CHECK(tracks[mended] == Spans{"kernel: main: y"});
    CHECK(tracks["reader"] == Spans{"wait: " + mended, "copy: on device", "host: host task"});
    CHECK(tracks["host thread 0"].contains("copy: to host"));
  }
}

}  // namespace
}  // namespace arrayjit::cli
