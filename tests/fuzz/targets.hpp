#pragma once

#include <string_view>

/// One function for each parser. It takes any bytes, and tells whether they were accepted. It throws or crashes only if
/// it has found a fault.
namespace arrayjit::fuzz {

/// A program. To be accepted it must also be lowered, for a CPU and for a GPU.
bool language(std::string_view input);

/// A line of subscripts, then lines such as "f32 2 3" for the operands and "out f32 2" for the output.
bool einsum(std::string_view input);

/// A .npy file or, if it starts as a zip archive does, a .npz file.
bool npy(std::string_view input);

bool safetensors(std::string_view input);

/// A text table, which is read under several names, types and ranks.
bool csv(std::string_view input);

}  // namespace arrayjit::fuzz
