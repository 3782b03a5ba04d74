#include "samples.hpp"

namespace arrayjit {
namespace {

/// From numpy.savez_compressed(file, first=x + 1, second=x), where x is the sample matrix. It has ZIP64 fields.
std::string compressed_npz() {
  const std::string hex =
      "504b0304140000000800000021004c2498ff5a000000980000000900140066697273742e6e70790100100098000000000000005a00000000"
      "0000009bec17ea1b10c9c850c650ad9e925a9c5ca46ea5a06e9366a2aea3a09e965f54529498179f5f94920a12774bcc294e058a17672416"
      "a402f91a463a0ac69a3a0ab50a64032e0686067b06060507060607206e00e205407cc00100504b0304140000000800000021002f998d9055"
      "000000980000000a0014007365636f6e642e6e707901001000980000000000000055000000000000009bec17ea1b10c9c850c650ad9e925a"
      "9c5ca46ea5a06e9366a2aea3a09e965f54529498179f5f94920a12774bcc294e058a17672416a402f91a463a0ac69a3a0ab50a64032e0630"
      "38600f241c8008881b8078810300504b01021403140000000800000021004c2498ff5a000000980000000900000000000000000000008001"
      "0000000066697273742e6e7079504b01021403140000000800000021002f998d9055000000980000000a0000000000000000000000800195"
      "0000007365636f6e642e6e7079504b050600000000020002006f000000260100000000";
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  return bytes;
}

std::string safetensors_file(const std::string& header, const std::string& data) {
  return little_endian(header.size(), 8) + header + data;
}

Array read_tensor_sample(const std::string& fields, const std::string& data) {
  return read_sample("x.safetensors", safetensors_file(R"({"t":{)" + fields + "}}", data));
}

TEST_CASE("a compressed npz from NumPy is listed and read by key") {
  const Scratch scratch;
  const auto file = scratch.write("x.npz", compressed_npz());
  CHECK(list_arrays(file) == std::vector<std::string>{"first", "second"});
  CHECK(is_sample_matrix(read_array(file, {.key = "second"})));
  CHECK_REFUSED(read_array(file, {.key = "secnod"}), "x.npz: it has no array called 'secnod'; did you mean 'second'?");
  CHECK_REFUSED(read_array(file), "first, second");
  CHECK_REFUSED(read_array(file, {.key = "first", .type = DType::u8}), "x.npz: array 'first': element [0, 1] is 2.5");
}

TEST_CASE("an npz file is refused wherever it is cut short") {
  const std::string whole = compressed_npz();
  for (std::size_t size = 2; size < whole.size(); ++size) {
    CHECK_REFUSED(read_sample("x.npz", whole.substr(0, size)), "x.npz: it is a zip archive that is cut short");
  }
}

TEST_CASE("an npz with any one byte changed is refused, or else gives the same array") {
  const std::string whole = compressed_npz();
  int refused = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(~damaged[at]);
    try {
      const Array array = read_sample("x.npz", damaged, {.key = "second"});
      CHECK(is_sample_matrix(array));
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 0);
}

TEST_CASE("a change to the data of a stored npz fails its checksum") {
  const Scratch scratch;
  write_array(scratch / "x.npz", sample_matrix());
  std::string bytes = scratch.read("x.npz");
  bytes.at(bytes.find(raw_bytes(sample_matrix()))) = 1;
  CHECK_REFUSED(read_sample("x.npz", bytes), "array 'arr_0': it is damaged");
}

TEST_CASE("an npz member's size is checked before anything is allocated") {
  std::string bytes = compressed_npz();
  constexpr std::size_t size_in_directory_entry = 24;
  bytes.replace(bytes.find("PK\1\2") + size_in_directory_entry, 4, little_endian(4'000'000'000, 4));
  CHECK_REFUSED(read_sample("x.npz", bytes, {.key = "first"}), "claims 4000000000 bytes");
}

TEST_CASE("a tensor is read though its data is not aligned") {
  std::string header = R"({"__metadata__":{"format":"pt"},"t":{"dtype":"F32","shape":[2,3],"data_offsets":[0,24]}})";
  header.resize(header.size() | 1, ' ');
  const std::string bytes = safetensors_file(header, raw_bytes(sample_matrix()));
  CHECK(is_sample_matrix(read_sample("x.safetensors", bytes, {.key = "t"})));
  CHECK(is_sample_matrix(read_sample("x.safetensors", bytes)));
}

TEST_CASE("a safetensors header is checked before anything is allocated") {
  CHECK_REFUSED(read_tensor_sample(R"("dtype":"F32","shape":[1000000,1000000],"data_offsets":[0,4])", "1234"),
                "x.safetensors: array 't': f32[1000000, 1000000] takes 4000000000000 bytes, but it has 4");
  CHECK_REFUSED(read_tensor_sample(R"("dtype":"F32","shape":[2],"data_offsets":[0,8])", "1234"), "cut short");
  CHECK_REFUSED(read_tensor_sample(R"("dtype":"F32","shape":[1],"data_offsets":[4,0])", "1234"), "data_offsets");
  CHECK_REFUSED(read_tensor_sample(R"("dtype":"F32","shape":[-1],"data_offsets":[0,4])", "1234"), "'shape'");
  CHECK_REFUSED(read_tensor_sample(R"("dtype":"F32","shape":[1e999])", "1234"), "out of range");
  CHECK_REFUSED(read_tensor_sample(R"("dtype":"F8_E8M0","shape":[4],"data_offsets":[0,4])", "1234"), "F8_E8M0");
  CHECK_REFUSED(read_tensor_sample("", ""), "no 'dtype'");
  CHECK_REFUSED(read_tensor_sample("oops", ""), "not valid JSON");
  CHECK_REFUSED(read_sample("x.safetensors", little_endian(~0ULL, 8) + "{}"), "its header takes");
}

TEST_CASE("safetensors is written with no gaps and each tensor aligned") {
  const Scratch scratch;
  const Array bytes = array_of<std::uint8_t>({1, 2, 3});
  write_arrays(scratch / "x.safetensors", {{"a", bytes}, {"b", sample_matrix()}});
  std::string header = R"({"a":{"data_offsets":[24,27],"dtype":"U8","shape":[3]},)"
                       R"("b":{"data_offsets":[0,24],"dtype":"F32","shape":[2,3]}})";
  header.resize((header.size() + 7) / 8 * 8, ' ');
  CHECK(scratch.read("x.safetensors") == safetensors_file(header, raw_bytes(sample_matrix()) + raw_bytes(bytes)));
}

TEST_CASE("a safetensors file that is written over keeps its metadata") {
  const Scratch scratch;
  const std::string metadata = R"("__metadata__":{"format":"pt","note":"a \"b\""})";
  const auto file = scratch.write("x.safetensors", safetensors_file("{" + metadata + "}", ""));
  write_array(file, sample_matrix());
  CHECK(scratch.read("x.safetensors").find(metadata) != std::string::npos);
  CHECK(is_sample_matrix(read_array(file)));
}

TEST_CASE("keys are kept as they are, or refused") {
  const Scratch scratch;
  const std::vector<std::string> keys{"a \"b\"/c.npy", "gr\u00F6\u00DFe"};
  for (const auto& file : {scratch / "x.npz", scratch / "x.safetensors"}) {
    write_arrays(file, {{keys[0], sample_matrix()}, {keys[1], sample_matrix()}});
    CHECK_REFUSED(write_arrays(file, {{"\xFF", sample_matrix()}}), file.string());
    CHECK(list_arrays(file) == keys);
  }
  CHECK_REFUSED(write_arrays(scratch / "x.safetensors", {{"__metadata__", sample_matrix()}}), "__metadata__");
}

TEST_CASE("an array in a file has up to 64 axes") {
  const Scratch scratch;
  for (const auto& file : {scratch / "x.npy", scratch / "x.npz", scratch / "x.safetensors"}) {
    write_array(file, Array(DType::u8, Shape(64, 1)));
    CHECK_REFUSED(write_array(file, Array(DType::u8, Shape(65, 1))), "up to 64 axes");
    CHECK(read_array(file).shape() == Shape(64, 1));
  }
}

}  // namespace
}  // namespace arrayjit
