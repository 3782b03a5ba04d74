#pragma once

namespace arrayjit::cli {

/// Sees to it that only a signal from outside, such as Ctrl-C, ends the process as a signal. A closed pipe and a limit
/// on file size fail the write, and a crash, which a plugin or a driver may cause, is reported and gives `status`.
void turn_signals_into_errors(int status);

}  // namespace arrayjit::cli
