#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

/// Files and programs. Failures are exceptions that name the file and the cause.
namespace arrayjit::sdk {

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Every executable of that name on $PATH, in order; a name with a slash is itself. The working directory is not
/// searched, even if $PATH says so.
std::vector<std::filesystem::path> find_programs(const std::string& name);

/// Text that changes when the file at `path`, or behind it if it is a link, is replaced.
std::string file_identity(const std::filesystem::path& path);

/// As dlopen, binding now and keeping symbols local. A library that was built with -ffast-math turns off subnormals
/// as it loads, which this undoes.
void* open_library(const std::string& name);

/// The loaded library or program that an address lies in.
std::filesystem::path file_holding(const void* address);

/// Splits a command line at spaces. A word in double quotes may hold them.
std::vector<std::string> words_of(const std::string& text);

}  // namespace arrayjit::sdk
