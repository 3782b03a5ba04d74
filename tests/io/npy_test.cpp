#include <complex>

#include "samples.hpp"

namespace arrayjit {
namespace {

std::string npy_file(const std::string& header, const std::string& data, char version = 1) {
  return "\x93NUMPY" + std::string{version, 0} + little_endian(header.size(), version == 1 ? 2 : 4) + header + data;
}

std::string npy_header(const std::string& descr, const std::string& shape, const std::string& fortran = "False") {
  return "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }";
}

Array read_npy_sample(const std::string& header, const std::string& data, const ReadOptions& options = {}) {
  return read_sample("x.npy", npy_file(header, data), options);
}

TEST_CASE("npy versions 1 to 3 are read, and no later one") {
  const auto read_version = [](char version) {
    return read_sample("x.npy", npy_file(npy_header("'<f4'", "(2, 3)"), raw_bytes(sample_matrix()), version));
  };
  for (char version = 1; version <= 3; ++version) CHECK(is_sample_matrix(read_version(version)));
  CHECK_REFUSED(read_version(4), "version 4");
}

TEST_CASE("npy in Fortran order is read") {
  const std::string columns = raw_bytes(array_of<float>({0, 3, 1.5, 4, 2, 5}));
  CHECK(is_sample_matrix(read_npy_sample(npy_header("'<f4'", "(2, 3)", "True"), columns)));
}

TEST_CASE("big-endian npy is read") {
  const std::string reversed = raw_bytes(array_of<float>({5, 4, 3, 2, 1.5, 0}));
  CHECK(is_sample_matrix(read_npy_sample(npy_header("'>f4'", "(2, 3)"), {reversed.rbegin(), reversed.rend()})));
}

TEST_CASE("complex npy is read in either order of bytes and of axes") {
  const std::vector<std::complex<float>> expected{{1, 2}, {5, 6}, {3, 4}, {7, 8}};
  const std::string little = raw_bytes(array_of<float>({1, 2, 3, 4, 5, 6, 7, 8}));
  const std::string reversed = raw_bytes(array_of<double>({8, 7, 6, 5, 4, 3, 2, 1}));
  for (const Array& array :
       {read_npy_sample(npy_header("'<c8'", "(2, 2)", "True"), little),
        read_npy_sample(npy_header("'>c16'", "(2, 2)", "True"), {reversed.rbegin(), reversed.rend()})}) {
    CHECK(elements_of<std::complex<float>>(array) == expected);
  }
  CHECK_REFUSED(read_npy_sample(npy_header("'<c8'", "(4,)"), little, {.type = DType::f64}), "x.npy: it is complex");
}

TEST_CASE("npy of the types of ml_dtypes is read only as the type that is declared") {
  struct Sample {
    std::string descr, bytes;
    DType type;
  };
  for (const Sample& sample : {Sample{"'<V2'", "\xC0\x3F", DType::bf16},
                               {"'>V2'", "\x3F\xC0", DType::bf16},
                               {"'<f1'", ">", DType::f8e5m2},
                               {"'|V1'", "<", DType::f8e4m3}}) {
    const std::string header = npy_header(sample.descr, "(1,)");
    CHECK(elements_of(read_npy_sample(header, sample.bytes, {.type = sample.type})) == std::vector{1.5});
    const std::string advice = std::string(name_of(sample.type)) + " from ml_dtypes, declare";
    CHECK_REFUSED(read_npy_sample(header, sample.bytes), advice);
    CHECK_REFUSED(read_npy_sample(header, sample.bytes, {.type = DType::f16}), advice);
  }
}

TEST_CASE("npy headers as other writers spell them are read") {
  const std::string header = R"({"shape":(2L,3L),"fortran_order":False,"descr":"=f4"})";
  CHECK(is_sample_matrix(read_npy_sample(header, raw_bytes(sample_matrix()))));
}

TEST_CASE("doubles convert to the declared type, but fractions do not go into integers") {
  const std::string header = npy_header("'<f8'", "(2, 3)");
  const std::string doubles = raw_bytes(convert(sample_matrix(), DType::f64));
  const Array floats = read_npy_sample(header, doubles, {.type = DType::f32});
  CHECK(floats.dtype() == DType::f32);
  CHECK(is_sample_matrix(floats));
  CHECK_REFUSED(read_npy_sample(header, doubles, {.type = DType::i32}), "x.npy: element [0, 1] is 1.5, which i32");
}

TEST_CASE("npy types that have no counterpart are refused by name") {
  CHECK_REFUSED(read_npy_sample(npy_header("'<c32'", "(0,)"), ""), "complex");
  CHECK_REFUSED(read_npy_sample(npy_header("'|O'", "(0,)"), ""), "Python objects");
  CHECK_REFUSED(read_npy_sample(npy_header("'<U3'", "(0,)"), ""), "strings");
  CHECK_REFUSED(read_npy_sample(npy_header("[('a', '<f4')]", "(0,)"), ""), "structured");
}

TEST_CASE("an npy file is refused wherever it is cut short") {
  const std::string whole = npy_file(npy_header("'<f4'", "(2, 3)"), raw_bytes(sample_matrix()));
  for (std::size_t size = 1; size < whole.size(); ++size) {
    CHECK_REFUSED(read_sample("x.npy", whole.substr(0, size)), "x.npy: it is cut short");
  }
  CHECK_REFUSED(read_sample("x.npy", whole + whole), "holds more than its header says");
}

TEST_CASE("an npy header is checked before anything is allocated") {
  const auto read_shape = [](const std::string& shape) { return read_npy_sample(npy_header("'<f4'", shape), "1234"); };
  CHECK_REFUSED(read_shape("(1000000, 1000000)"), "takes 4000000000000 bytes, but 4 follow");
  CHECK_REFUSED(read_shape("(4611686018427387905,)"), "too large");
  CHECK_REFUSED(read_shape("(-1, -1)"), "negative");
  CHECK_REFUSED(read_shape("(1 1)"), "expected ')'");
  CHECK_REFUSED(read_npy_sample("{'descr': '<f4'}", ""), "lacks");
  CHECK_REFUSED(read_sample("x.npy", "1,2,3\n4,5,6\n"), "does not start as a .npy file does");
}

TEST_CASE("npy is written byte for byte as NumPy writes it") {
  const Scratch scratch;
  const auto check_written = [&](const Array& array, std::string header) {
    write_array(scratch / "x.npy", array);
    header.resize(117, ' ');
    CHECK(scratch.read("x.npy") == npy_file(header + '\n', raw_bytes(array)));
  };
  check_written(sample_matrix(), npy_header("'<f4'", "(2, 3)"));
  check_written(array_of<std::uint8_t>({7}), npy_header("'|u1'", "(1,)"));
  check_written(Array(DType::i64, {}), npy_header("'<i8'", "()"));
}

}  // namespace
}  // namespace arrayjit
