#pragma once

#include <boost/crc.hpp>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <typeflow/core/error.hpp>
#include <typeflow/summary/bytes.hpp>

// The two formats that TensorBoard hands to the browser.
namespace typeflow::detail::board {

/// `data` as a zlib stream of stored blocks, which is valid with no compressor.
inline std::string zlib_stream(std::string_view data) {
  std::uint32_t sum = 1;
  std::uint32_t sum_of_sums = 0;
  for (const char byte : data) {  // Adler-32.
    sum = (sum + static_cast<unsigned char>(byte)) % 65521;
    sum_of_sums = (sum_of_sums + sum) % 65521;
  }
  std::string stream = "\x78\x01";
  do {
    const std::string_view block = data.substr(0, UINT16_MAX);
    data.remove_prefix(block.size());
    const auto length = static_cast<std::uint16_t>(block.size());
    append(stream, {little_endian(std::uint8_t{data.empty()}), little_endian(length),
                    little_endian(static_cast<std::uint16_t>(~length)), block});
  } while (!data.empty());
  return stream + big_endian(sum_of_sums << 16U | sum);
}

/// `pixels` has a byte for each of 1, 3 or 4 channels: grey, RGB or RGBA.
inline std::string png_file(std::string_view pixels, std::uint32_t height, std::uint32_t width, std::size_t channels) {
  const auto chunk = [](std::string_view type, std::string_view data) {
    const std::string body = join({type, data});
    boost::crc_32_type crc;
    crc.process_bytes(body.data(), body.size());
    return join({big_endian(static_cast<std::uint32_t>(data.size())), body,
                 big_endian(static_cast<std::uint32_t>(crc.checksum()))});
  };
  constexpr char bit_depth = 8;
  constexpr char colour_types[] = {0, 0, 4, 2, 6};
  const std::string format{bit_depth, colour_types[channels], 0, 0, 0};

  std::string rows;
  constexpr std::string_view no_filter("\0", 1);
  for (std::size_t row = 0; row != height; ++row)
    append(rows, {no_filter, pixels.substr(row * width * channels, width * channels)});
  return join({"\x89PNG\r\n\x1a\n", chunk("IHDR", join({big_endian(width), big_endian(height), format})),
               chunk("IDAT", zlib_stream(rows)), chunk("IEND", "")});
}

/// `samples` are of 16 bits, little-endian, with the channels interleaved.
inline std::string wav_file(std::string_view samples, std::uint32_t sample_rate, std::uint16_t channels) {
  const auto chunk = [](std::string_view type, std::string_view data) {
    return join({type, little_endian(static_cast<std::uint32_t>(data.size())), data});
  };
  constexpr std::uint16_t pcm = 1;
  constexpr std::uint16_t bits = 16;
  const auto frame_bytes = static_cast<std::uint16_t>(channels * bits / 8);
  const std::string format =
      join({little_endian(pcm), little_endian(channels), little_endian(sample_rate),
            little_endian(sample_rate * frame_bytes), little_endian(frame_bytes), little_endian(bits)});
  return chunk("RIFF", join({"WAVE", chunk("fmt ", format), chunk("data", samples)}));
}

}  // namespace typeflow::detail::board
