#include <cstddef>
#include <cstdint>
#include <sstream>
#include <string>
#include <typeflow/io.hpp>
#include <utility>

#include "files.hpp"
#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

const std::string odd_name = "é/層.0 \"\\\n";

auto list_bytes(const std::string& content) { return tf::train::list_variables(files::Holding(content).path()); }

/// A file with this header, and four bytes after it.
std::string with_header(const std::string& header) {
  std::string length(8, '\0');
  for (std::size_t i = 0; i != length.size(); ++i) length[i] = static_cast<char>(header.size() >> 8 * i);
  return length + header + "1234";
}

std::string entry(const std::string& name, const std::string& shape, const std::string& offsets) {
  return '"' + name + R"(":{"dtype":"U8","shape":[)" + shape + R"(],"data_offsets":[)" + offsets + "]}";
}

std::string printed(const std::string& file, const std::string& name, int summarize = 3) {
  std::ostringstream text;
  tf::train::print_variable(files::path(file), name, text, summarize);
  return text.str();
}

TEST_CASE("safetensors: every float and integer type that Python writes loads") {
  const std::string path = files::path("dtypes.safetensors");
  for (const char* name : {"float16", "bfloat16", "float32", "float64"})
    CHECK(tf::train::load_variable<float, 2, 3>(path, name) == files::matrix);
  for (const char* name : {"int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"})
    CHECK(tf::train::load_variable<int, 3>(path, name) == tf::Array<int, 3>{0, 1, 127});
  CHECK_THROWS_WITH((tf::train::load_variable<float, 2, 3>(path, "float8_e4m3fn")),
                    contains("F8_E4M3") && contains("cannot be loaded"));
  CHECK_THROWS_WITH((tf::train::load_variable<int, 3>(path, "int")),
                    contains("no tensor \"int\"; it has \"bfloat16\""));
}

TEST_CASE("safetensors: the bytes written are Python's") {
  const support::TemporaryFile file;
  tf::train::save_variables(file.path(), {{"flags", files::flags},
                                          {odd_name, files::matrix},
                                          {"b", files::matrix},
                                          {"a", tf::Array<double, 2, 3>{1, -2, 0.5, 4, 0.25, -6}},
                                          {"scalar", files::scalar},
                                          {"cube", files::cube()},
                                          {"empty", files::empty},
                                          {"int8", tf::Array<std::int8_t, 3>{0, 1, 127}}});
  CHECK(file.text() == files::bytes("as_typeflow_writes.safetensors"));
  CHECK(tf::train::load_variable<float, 2, 3>(file.path(), odd_name) == files::matrix);
}

TEST_CASE("safetensors: a name that could not be read back is not written") {
  const files::Holding file("old");
  const auto save_beside_x = [&](const char* name) {
    tf::train::save_variables(file.path(), {{name, files::matrix}, {"x", files::flags}});
  };
  CHECK_THROWS_WITH(save_beside_x("x"), contains("two tensors are named \"x\""));
  CHECK_THROWS_WITH(save_beside_x("caf\xe9"), contains("not UTF-8"));
  CHECK_THROWS_WITH(save_beside_x("__metadata__"), contains("__metadata__"));
  CHECK(file.text() == "old");
}

TEST_CASE("safetensors: tensors are listed and printed without their types being known") {
  const auto listed = tf::train::list_variables(files::path("dtypes.safetensors"));
  REQUIRE(listed.size() == 13);
  CHECK(listed[0] == tf::train::VariableInfo{"bfloat16", "bfloat16", {2, 3}});
  CHECK(listed[4] == tf::train::VariableInfo{"float8_e4m3fn", "F8_E4M3", {2, 3}});
  CHECK(printed("dtypes.safetensors", "bfloat16") == "[[1 -2 0.5]\n [4 0.25 -6]]\n");
  CHECK(printed("dtypes.safetensors", "uint16", 1) == "[0 ... 127]\n");
  CHECK(printed("as_typeflow_writes.safetensors", "scalar") == "-1099511627776\n");
  CHECK(printed("as_typeflow_writes.safetensors", "empty") == "[]\n");
}

TEST_CASE("safetensors: a cut, lengthened or foreign file is refused") {
  const std::string whole = files::bytes("torch_layout.safetensors");
  for (std::size_t size = 1; size != whole.size(); ++size)
    CHECK_THROWS_WITH(list_bytes(whole.substr(0, size)), contains("truncated"));
  CHECK_THROWS_WITH(list_bytes(whole + "ab"), contains("2 bytes after its last tensor"));
  CHECK_THROWS_WITH(list_bytes(std::string(8, '\xff') + "{}"), contains("over the limit of 100000000"));
  CHECK_THROWS_WITH(list_bytes(files::bytes("matrix.npy")), contains("use tf::load_npy"));
}

TEST_CASE("safetensors: metadata and unknown fields are skipped") {
  const std::string a = entry("a", "4", "0,4");
  for (const std::string& header : {
           "{" + a + R"(,"__metadata__":null})",
           "{" + a + R"(,"__metadata__":{"dtype":"x"}})",
           std::string(R"({"a":{"more":{"shape":[1.5]},"data_offsets":[0,4],"shape":[4],"dtype":"U8"}})"),
       }) {
    CHECK(list_bytes(with_header(header)).at(0) == tf::train::VariableInfo{"a", "uint8", {4}});
  }
}

TEST_CASE("safetensors: a damaged header is refused") {
  const std::string a = entry("a", "4", "0,4");
  for (const auto& [entries, cause] : {
           std::pair{a + "," + entry("a", "0", "4,4"), "\"a\" is listed twice"},
           {a + "," + entry("b", "2", "2,4"), "\"b\" overlaps"},
           {entry("a", "2", "2,4"), "after a gap"},
           {entry("a", "3", "0,4"), "do not fit uint8 [3]"},
           {entry("a", "4", "18446744073709551612,0"), "do not fit"},
           {entry("a", "4294967296,4294967296", "0,0"), "overflows"},
           {entry("a", "1000000000000", "0,1000000000000"), "truncated"},
           {entry("a", "-4", "0,4"), "the shape of \"a\""},
           {entry("a", "[4]", "0,4"), "the shape of \"a\""},
           {entry("a", "4", "0,4.0"), "the data_offsets of \"a\""},
           {entry("a", "4", "4"), "two data_offsets"},
           {entry("a", R"(4],"shape":[)", "0,4"), "its shape twice"},
           {entry("caf\xe9", "4", "0,4"), "UTF-8"},
           {R"("a":[])", "not an object"},
           {R"("a":{"x":)" + std::string(100'000, '['), "nested"},
           {a + '}' + '\0', "a zero byte"},
           {R"("__metadata__":{},"__metadata__":{})", "listed twice"},
           {R"("__metadata__":{"typeflow_format":2})", "not a string"},
           {R"("__metadata__":{"x":null})", "not a string"},
           {R"("__metadata__":{"typeflow_format":"2"})", "later release"},
       }) {
    CHECK_THROWS_WITH(list_bytes(with_header("{" + entries + "}")), contains(cause));
  }
}

}  // namespace
