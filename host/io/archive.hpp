#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "arrayjit/array.hpp"
#include "io/file.hpp"

namespace arrayjit {

/// For each key of an archive, what reads its array. A member that is damaged or unsupported fails only if it is read.
/// The file must outlive them.
using Members = std::map<std::string, std::function<Array(std::optional<DType> declared)>>;

using NamedArrays = std::map<std::string, Array>;

Members open_npz(const InputFile& file);
void write_npz(const Replacement& file, const NamedArrays& arrays);

Members open_safetensors(const InputFile& file);
/// Keeps the metadata of the file that it replaces.
void write_safetensors(const Replacement& file, const NamedArrays& arrays);

}  // namespace arrayjit
