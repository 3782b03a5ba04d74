#include <cstdio>
#include <exception>
#include <new>
#include <string_view>
#include <system_error>

#include "arrayjit/error.hpp"
#include "outputs.hpp"
#include "request.hpp"
#include "signals.hpp"

namespace {

constexpr int fault_status = 1;
constexpr int usage_status = 2;

/// Uses stdio, which cannot throw.
int fail(int status, const char* prefix, const char* message, const char* suffix = "") {
  (void)std::fprintf(stderr, "%s%s%s\n", prefix, message, suffix);
  return status;
}

/// A mistake in a program comes as compilers give it, "file:line:column: error: cause", which editors can follow.
bool names_its_place(std::string_view message) { return message.find(": error: ") < message.find('\n'); }

void serve(int argc, const char* const* argv) {
  if (const auto request = arrayjit::cli::parse_request(argc, argv)) request->command(*request);
  arrayjit::cli::flush_output();
}

}  // namespace

int main(int argc, char** argv) {
  arrayjit::cli::turn_signals_into_errors(fault_status);
  const char* const prefix = "arrayjit: error: ";
  try {
    serve(argc, argv);
    return 0;
  } catch (const arrayjit::cli::UsageError& error) {
    return fail(usage_status, prefix, error.what(), "\nFor help, add --help.");
  } catch (const arrayjit::cli::ReportedFailure&) {
    return fault_status;
  } catch (const arrayjit::Error& error) {
    return fail(fault_status, names_its_place(error.what()) ? "" : prefix, error.what());
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::broken_pipe) return fault_status;  // The reader, such as head, has seen enough.
    return fail(fault_status, prefix, error.what());
  } catch (const std::bad_alloc&) {
    return fail(fault_status, prefix, "out of memory");
  } catch (const std::exception& error) {
    return fail(fault_status, "arrayjit: internal error: ", error.what());
  } catch (...) {
    return fail(fault_status, "arrayjit: internal error: ", "an exception of unknown type");
  }
}
