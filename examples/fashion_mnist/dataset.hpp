// Fashion-MNIST, by Zalando Research (MIT licence): 28 by 28 pictures of clothes in ten classes, as gzipped IDX files.
#pragma once

#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "pictures.hpp"

namespace fashion {

inline constexpr const char* default_folder = "/usr/share/datasets/fashion-mnist";

/// The bytes of an IDX file, which must have exactly these extents.
inline std::vector<std::uint8_t> read_idx(const std::string& path, std::initializer_list<std::size_t> extents) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rb"), &gzclose);
  if (!file)
    throw std::runtime_error("cannot open " + path + "; install dataset-fashion-mnist, or name the data's folder");
  const auto read = [&](std::size_t count) {
    std::vector<std::uint8_t> bytes(count);
    if (gzfread(bytes.data(), 1, count, file.get()) != count)
      throw std::runtime_error(path + " is damaged or cut short");
    return bytes;
  };

  constexpr std::uint8_t unsigned_bytes = 8;
  std::vector<std::uint8_t> header{0, 0, unsigned_bytes, static_cast<std::uint8_t>(extents.size())};
  std::size_t size = 1;
  for (const std::size_t extent : extents) {
    for (const unsigned shift : {24U, 16U, 8U, 0U}) header.push_back(static_cast<std::uint8_t>(extent >> shift));
    size *= extent;
  }
  if (read(header.size()) != header) throw std::runtime_error(path + " is not the Fashion-MNIST file of that name");
  return read(size);
}

template <std::size_t Count>
struct Dataset {
  static constexpr std::size_t size = Count;

  explicit Dataset(const std::string& prefix)
      : images(read_idx(prefix + "-images-idx3-ubyte.gz", {Count, side, side})),
        labels(read_idx(prefix + "-labels-idx1-ubyte.gz", {Count})) {}

  std::span<const std::uint8_t> pictures(std::size_t first, std::size_t count) const {
    return std::span(images).subspan(first * pixels, count * pixels);
  }

  std::vector<std::uint8_t> images;
  std::vector<std::uint8_t> labels;
};

inline auto training_set(const std::string& folder) { return Dataset<60'000>(folder + "/train"); }
inline auto test_set(const std::string& folder) { return Dataset<10'000>(folder + "/t10k"); }

}  // namespace fashion
