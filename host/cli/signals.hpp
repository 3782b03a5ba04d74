#pragma once

namespace arrayjit::cli {

/// Sees to it that only a signal from outside, such as Ctrl-C, ends the process as a signal. A closed pipe and a limit
/// on file size fail the write, and a crash, which a plugin or a driver may cause, is reported and gives `status`.
void turn_signals_into_errors(int status);

/// From now on, Ctrl-C and the like wait while the main thread blocks them, though a driver's threads do not block
/// them. They also wait for a long write, so this is for where it matters.
void leave_signals_to_main_thread();

}  // namespace arrayjit::cli
