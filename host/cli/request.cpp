#include "request.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <limits>

#include "arrayjit/internal.hpp"
#include "commands.hpp"
#include "parse_whole.hpp"

namespace arrayjit::cli {
namespace {

std::map<std::string, std::string> split_values(const std::vector<std::string>& words) {
  std::map<std::string, std::string> values;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == word.size()) {
      throw UsageError(fmt::format("expected NAME=VALUE, but found '{}'", word));
    }
    const std::string name = word.substr(0, equals);
    if (!values.emplace(name, word.substr(equals + 1)).second) {
      throw UsageError(fmt::format("'{}' is given more than once", name));
    }
  }
  return values;
}

template <typename Integer>
void add_count(CLI::App& app, const std::string& flag, Integer& count, const std::string& help,
               Integer most = std::numeric_limits<Integer>::max()) {
  // CLI11's own conversion would read 010 as octal.
  const auto keep = [flag, &count, most](const std::string& text) {
    if (parse_whole(text, count) != std::errc{} || count < 1 || count > most) {
      throw UsageError(fmt::format("{} takes a whole number from 1 to {}, not '{}'", flag, most, text));
    }
  };
  app.add_option_function<std::string>(flag, keep, help)->type_name("N");
}

/// An empty word, as an unset shell variable gives, would pass for the flag being left out.
CLI::Option* refusing_empty(CLI::Option* option) {
  return option->check([](const std::string& word) { return word.empty() ? "expected a value, but it is empty" : ""; });
}

CLI::Option* add_word(CLI::App& app, const std::string& flag, const std::string& form, std::string& word,
                      const std::string& help) {
  return refusing_empty(app.add_option(flag, word, help))->type_name(form);
}

/// Takes one word each time that the flag appears, which leaves the next for NAME=VALUE.
void add_list(CLI::App& app, const std::string& flag, const std::string& form, std::vector<std::string>& list,
              const std::string& help) {
  refusing_empty(app.add_option(flag, list, help))->type_name(form)->allow_extra_args(false);
}

CLI::App& add_command(CLI::App& app, Request& request, const std::string& name, void (*command)(const Request&),
                      const std::string& help) {
  CLI::App& added = *app.add_subcommand(name, help);
  added.callback([&request, command] { request.command = command; });
  Options& options = request.options;
  add_word(added, "--backend", "NAME", options.backend,
           "[SCHEDULER_]PLUGIN[:DEVICE], such as sync_tcc; or a list to try in turn, such as cc,tcc");
  add_word(added, "--config", "FILE", options.config, "A config to read over the installed one");
  add_count(added, "--threads", options.threads, "The most threads that a kernel uses", internal::max_threads);
  return added;
}

CLI::App& add_program(CLI::App& app, Request& request) {
  add_word(app, "PROGRAM", "", request.options.source_name, "A .aj file")->required();
  const auto keep = [&request](const std::vector<std::string>& words) { request.values = split_values(words); };
  app.add_option_function<std::vector<std::string>>("NAME=VALUE", keep, "A number, a file, or ARCHIVE:KEY")
      ->type_name("");
  return app;
}

void add_run_flags(CLI::App& app, Request& request) {
  add_list(app, "-i", "FILE", request.archives, "Take every input that this archive holds");
  add_list(app, "-o", "[NAME=]FILE", request.outputs, "Write every result, or one; without this, they are printed");
  add_list(app, "--routine", "NAME", request.routines, "Run these, in the order given; by default, all");
  add_count(app, "--repeat", request.repeat, "Run the routines this many times");
  add_word(app, "--trace", "FILE", request.trace, "Write a timeline that Perfetto opens");
}

void add_stage(CLI::App& app, Request& request) {
  const auto keep = [&request](const std::string& name) {
    request.stage = name == "plan" ? Stage::plan : name == "loops" ? Stage::loops : Stage::source;
  };
  app.add_option_function<std::string>("--stage", keep, "What to show; by default, the plan")
      ->type_name("STAGE")
      ->check(CLI::IsMember({"plan", "loops", "source"}));
}

void add_architecture(CLI::App& app, Request& request) {
  add_word(app, "--arch", "ARCH", request.options.architecture,
           "Compile for this, such as sm_90, with no need of a device");
}

void add_commands(CLI::App& app, Request& request) {
  const auto command = [&](const char* name, void (*function)(const Request&), const char* help) -> CLI::App& {
    return add_command(app, request, name, function, help);
  };
  const auto add_json = [&](CLI::App& to) {
    to.add_flag("--json", request.json, "Report in JSON")->disable_flag_override();
  };
  add_run_flags(add_program(command("run", run, "Run a program"), request), request);
  add_json(add_program(command("bench", bench, "Time a program"), request));
  CLI::App& explaining = add_program(command("explain", explain, "Show what the compiler makes of a program"), request);
  add_stage(explaining, request);
  add_architecture(explaining, request);
  add_architecture(add_program(command("compile", compile, "Compile a program into the cache"), request), request);
  add_json(command("backends", backends, "List the plugins and their devices"));
  CLI::App& checking = command("check-plugin", check, "Run the conformance suite on a plugin");
  add_word(checking, "PATH", "", request.plugin, "The plugin's shared library")->required();
  add_count(checking, "--timeout", request.timeout_seconds, "The seconds after which one check is taken to hang");
  const auto keep_clear = [&request](const std::string&) { request.clear = true; };
  command("cache", cache, "Show or empty the cache of compiled kernels")
      .add_option_function<std::string>("clear", keep_clear, "Remove every entry")
      ->type_name("")
      ->check(CLI::IsMember({"clear"}).description(""));
}

}  // namespace

std::optional<Request> parse_request(int argc, const char* const* argv) {
  Request request;
  CLI::App app("Compiles array programs, and runs them.", "arrayjit");
  app.require_subcommand(0, 1);
  app.set_version_flag("--version", "arrayjit " ARRAYJIT_VERSION);
  add_commands(app, request);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion& version) {
    fmt::print("{}\n", version.what());
    return std::nullopt;
  } catch (const CLI::Success&) {
    fmt::print("{}", app.help());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (request.command == nullptr) throw UsageError("expected a command, such as run");
  return request;
}

}  // namespace arrayjit::cli
