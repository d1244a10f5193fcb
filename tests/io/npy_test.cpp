#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <typeflow/io/npy.hpp>
#include <typeflow/typeflow.hpp>
#include <utility>

#include "files.hpp"
#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

auto load_matrix(const std::string& path) { return tf::load_npy<float, 2, 3>(path); }

auto load_bytes(const std::string& content) { return load_matrix(files::Holding(content).path()); }

/// The elements of matrix.npy under another dictionary.
std::string with_header(const std::string& dictionary) {
  const std::string matrix = files::bytes("matrix.npy");
  return matrix.substr(0, 8) + static_cast<char>(dictionary.size()) + '\0' + dictionary + matrix.substr(128);
}

std::string saved(const auto& array) {
  const support::TemporaryFile file;
  tf::save_npy(file.path(), array);
  return file.text();
}

TEST_CASE("npy: every version, order and float type that NumPy writes loads") {
  for (const std::string form :
       {"", "_version_2", "_version_3", "_float64", "_float16", "_big_endian", "_fortran_big_endian"}) {
    CAPTURE(form);
    CHECK(load_matrix(files::path("matrix" + form + ".npy")) == files::matrix);
  }
  CHECK(tf::load_npy<int, 2, 3, 4>(files::path("cube.npy")) == files::cube());
  CHECK(tf::load_npy<int, 2, 3, 4>(files::path("cube_fortran.npy")) == files::cube());
  CHECK(tf::load_npy<std::int64_t>(files::path("scalar.npy")) == files::scalar);
  CHECK(tf::load_npy<bool, 3>(files::path("flags.npy")) == files::flags);
  CHECK_NOTHROW(tf::load_npy<std::uint8_t, 0, 3>(files::path("empty.npy")));
  CHECK(load_bytes(with_header(R"({"shape":(2L,3L),"fortran_order":False,"descr":"=f4"})")) == files::matrix);
  for (const std::string descr : {"f4", "<f", "float32"})
    CHECK(load_bytes(with_header("{'descr':'" + descr + "','fortran_order':False,'shape':(2,3)}")) == files::matrix);
}

TEST_CASE("npy: float16 keeps its subnormals, its signed zero, its infinity and its NaN") {
  const auto halves = tf::load_npy<float, 6>(files::path("halves.npy"));
  CHECK(halves[0] == 0x1p-24f);
  CHECK(halves[1] == 0x1p-14f);
  CHECK(halves[2] == 65504);
  CHECK((halves[3] == 0 && std::signbit(halves[3])));
  CHECK(halves[4] == -std::numeric_limits<float>::infinity());
  CHECK(std::isnan(halves[5]));
}

TEST_CASE("npy: the bytes written are NumPy's") {
  CHECK(saved(files::matrix) == files::bytes("matrix.npy"));
  CHECK(saved(files::cube()) == files::bytes("cube.npy"));
  CHECK(saved(files::scalar) == files::bytes("scalar.npy"));
  CHECK(saved(files::flags) == files::bytes("flags.npy"));
  CHECK(saved(files::empty) == files::bytes("empty.npy"));
}

TEST_CASE("npy: any byte but zero is true") {
  std::string content = files::bytes("flags.npy");
  content.back() = '\xfe';
  CHECK(saved(tf::load_npy<bool, 3>(files::Holding(content).path())) == files::bytes("flags.npy"));
}

TEST_CASE("npy: another shape, another kind of number and a value out of range are refused") {
  CHECK_THROWS_WITH(load_matrix(files::path("halves.npy")),
                    contains("halves.npy") && contains("is float16 [6], but float32 [2,3] is expected"));
  CHECK_THROWS_WITH((tf::load_npy<int, 2, 3>(files::path("matrix.npy"))), contains("not converted"));
  CHECK_THROWS_WITH(tf::load_npy<float>(files::path("scalar.npy")), contains("not converted"));
  CHECK_THROWS_WITH(tf::load_npy<int>(files::path("scalar.npy")), contains("out of the range of int32"));
  CHECK_THROWS_WITH(load_bytes(saved(tf::Array<double, 2, 3>{0, 0, 0, 0, 1e300, 0})),
                    contains("element 4") && contains("out of the range of float32"));
  CHECK_THROWS_WITH(load_matrix(files::path("complex.npy")), contains("<c8"));
  CHECK_THROWS_WITH(load_matrix(files::path("structured.npy")), contains("structured array"));
}

TEST_CASE("npy: a file of another kind is named") {
  CHECK_THROWS_WITH(load_matrix(files::path("absent.npy")), contains("absent.npy") && contains("No such file"));
  CHECK_THROWS_WITH(load_matrix(files::path("")), contains("directory"));
  CHECK_THROWS_WITH(load_matrix(files::path("archive.npz")), contains(".npz"));
  CHECK_THROWS_WITH(load_matrix(files::path("matrix.pickle")), contains("pickle"));
  CHECK_THROWS_WITH(load_matrix(files::path("dtypes.safetensors")), contains("but a safetensors file"));
  CHECK_THROWS_WITH(load_bytes(""), contains("it is empty"));
  CHECK_THROWS_WITH(load_bytes("\x89HDF\r\n\x1a\n...."), contains("HDF5"));
  CHECK_THROWS_WITH(load_bytes("version https://git-lfs.github.com/spec/v1\n"), contains("git lfs pull"));
  CHECK_THROWS_WITH(load_bytes("1,-2,0.5\n4,0.25,-6\n"), contains("not a .npy file"));
}

TEST_CASE("npy: a file that is cut anywhere is refused") {
  const std::string whole = files::bytes("matrix.npy");
  for (std::size_t size = 1; size != whole.size(); ++size)
    CHECK_THROWS_WITH(load_bytes(whole.substr(0, size)), contains("truncated"));
}

TEST_CASE("npy: only another array may follow the first") {
  std::string content = files::bytes("matrix.npy");
  CHECK(load_bytes(content + files::bytes("cube.npy")) == files::matrix);
  content.insert(content.find('\n'), "\r");
  CHECK_THROWS_WITH(load_bytes(content), contains("copied as text"));
}

TEST_CASE("npy: a damaged header is refused") {
  const std::string start = "{'descr': '<f4', 'fortran_order': False";
  for (const auto& [rest, cause] : {
           std::pair{"}", "expected the keys"},
           {", 'shape': (2, 3), 'shape': (2, 3)}", "each key once"},
           {", 'shape': (2, 3), 'more': 1}", "no key but"},
           {", 'shape': (2, -3)}", "an extent"},
           {", 'shape': (99999999999999999999999,)}", "an extent"},
           {", 'shape': (4294967296, 4294967296)}", "overflows"},
           {", 'shape': (2, 3)} x", "nothing after"},
           {", 'shape", "a string"},
       }) {
    CHECK_THROWS_WITH(load_bytes(with_header(start + rest)), contains(cause));
  }
  std::string content = files::bytes("matrix_version_2.npy");
  content[11] = '\x7f';
  CHECK_THROWS_WITH(load_bytes(content), contains("over the limit of 65535"));
  content[6] = 4;
  CHECK_THROWS_WITH(load_bytes(content), contains("version is 4.0"));
}

TEST_CASE("try_load_npy returns what load_npy throws, and then leaves its Array alone") {
  for (const std::string& text : files::damaged(files::bytes("matrix_fortran_big_endian.npy"))) {
    const auto bytes = std::as_bytes(std::span(text));
    tf::Array<float, 2, 3> array;
    if (const std::optional<tf::Error> failed = tf::try_load_npy(bytes, array)) {
      CHECK_THROWS_WITH((tf::load_npy<float, 2, 3>(bytes)), failed->what());
      CHECK(array == tf::Array<float, 2, 3>{});
    } else {
      const auto bits = [](float x) { return std::bit_cast<std::uint32_t>(x); };  // Damage may make a NaN.
      CHECK(std::ranges::equal(array, tf::load_npy<float, 2, 3>(bytes), {}, bits, bits));
    }
  }
}

}  // namespace
