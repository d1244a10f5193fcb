// Reads a log back, sharing no code with its writer but protozero.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <protozero/pbf_reader.hpp>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "support/catch.hpp"

namespace events {

/// A protocol buffer, whose fields are asked for by their numbers in TensorFlow's .proto files.
struct Message {
  std::string bytes;

  std::vector<Message> all(unsigned field) const {
    std::vector<Message> found;
    for (protozero::pbf_reader reader(bytes); reader.next(field);) found.push_back({reader.get_bytes()});
    return found;
  }
  Message operator[](unsigned field) const { return all(field).at(0); }

  std::int64_t integer(unsigned field) const { return at(field).get_int64(); }
  float single(unsigned field) const { return at(field).get_float(); }
  double real(unsigned field) const { return at(field).get_double(); }
  std::vector<double> reals(unsigned field) const {
    const auto range = at(field).get_packed_double();
    return {range.begin(), range.end()};
  }

 private:
  protozero::pbf_reader at(unsigned field) const {
    protozero::pbf_reader reader(bytes);
    REQUIRE(reader.next(field));
    return reader;
  }
};

template <class T>
T number_at(std::string_view bytes, std::size_t offset) {
  T number{};
  REQUIRE(offset + sizeof number <= bytes.size());
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

/// One bit at a time, for a polynomial in reflected form.
inline std::uint32_t crc(std::string_view bytes, std::uint32_t polynomial) {
  std::uint32_t remainder = ~0U;
  for (const char byte : bytes) {
    remainder ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1U) ^ ((remainder & 1U) * polynomial);
  }
  return ~remainder;
}

/// Every event of a file after its first, which gives the version. The records must be whole, with right checksums.
inline std::vector<Message> read(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  const std::string contents(std::istreambuf_iterator<char>(file), {});
  std::string_view rest = contents;
  const auto take_checked = [&](std::size_t size) {
    const std::string_view data = rest.substr(0, size);
    const std::uint32_t sum = crc(data, 0x82f63b78);
    REQUIRE(number_at<std::uint32_t>(rest, size) == ((sum >> 15U) | (sum << 17U)) + 0xa282ead8);
    rest.remove_prefix(size + 4);
    return data;
  };
  std::vector<Message> found;
  while (!rest.empty()) found.push_back({std::string(take_checked(number_at<std::uint64_t>(take_checked(8), 0)))});
  REQUIRE(found.at(0)[3].bytes == "brain.Event:2");
  return {found.begin() + 1, found.end()};
}

/// The `Summary.Value`s of a file, in order.
inline std::vector<Message> values(const std::filesystem::path& path) {
  std::vector<Message> found;
  for (const Message& event : read(path)) {
    for (const Message& value : event[5].all(1)) found.push_back(value);
  }
  return found;
}

/// "loss@3=0.5 " for each scalar.
inline std::string scalars(const std::filesystem::path& path) {
  std::ostringstream text;
  for (const Message& event : read(path))
    text << event[5][1][1].bytes << '@' << event.integer(2) << '=' << event[5][1].single(2) << ' ';
  return text.str();
}

}  // namespace events
