#pragma once

#include <algorithm>
#include <cstddef>

#include <typeflow/kernels/loops.hpp>
#include <typeflow/kernels/product_tile.hpp>
#include <typeflow/kernels/windows.hpp>
#include <typeflow/simd/simd.hpp>
#include <typeflow/system/bare_metal.hpp>

namespace typeflow::detail {

/// A microcontroller reads its weights from flash, and has little RAM for a quicker arrangement of them.
inline constexpr bool may_copy_filters = !TYPEFLOW_BARE_METAL;

/// Cuts each image into bands of a few rows of windows, so that the loops over a band test no bounds.
///
/// Without padding, a band is read where it lies. With it, the rows that a band covers are written out between zeros.
/// That copy stays in the cache, and each of its elements serves many filters.
template <class P, Windows W, std::size_t FewestWindows>
class Bands {
  using T = typename P::value_type;
  static constexpr bool is_padded = W.y.is_padded() || W.x.is_padded();
  static constexpr std::size_t row_size = W.x.padded() * W.channels;

  /// Neighbouring bands both copy the rows that their windows share, so a band has at least twice as many of its own.
  static constexpr std::size_t shared_rows = is_padded && W.y.span() > W.y.stride ? W.y.span() - W.y.stride : 0;
  static constexpr std::size_t fewest_rows =
      std::max(pieces_of(FewestWindows, W.x.output), pieces_of(2 * shared_rows, W.y.stride));
  /// A few more rows may make a band whole tiles of 3, 4 or 6 windows. An image that is not much taller is left whole.
  static constexpr std::size_t rows = [] {
    if (W.y.output < 2 * fewest_rows) return W.y.output;
    for (std::size_t more = fewest_rows; more < std::min(fewest_rows + 3, W.y.output); ++more) {
      if (more * W.x.output % 12 == 0) return more;
    }
    return fewest_rows;
  }();
  static constexpr std::size_t in_image = pieces_of(W.y.output, rows);

  static constexpr std::size_t rows_covered(std::size_t own) { return (own - 1) * W.y.stride + W.y.span(); }

 public:
  static constexpr std::size_t count = W.batch * in_image;
  /// The windows of a band. The last one of an image may have fewer.
  static constexpr std::size_t size = rows * W.x.output;
  static constexpr std::size_t scratch_size = is_padded ? rows_covered(rows) * row_size : 0;

  static constexpr bool has_only_multiples_of(std::size_t windows) {
    return size % windows == 0 && W.y.output * W.x.output % windows == 0;
  }

  /// How many elements apart neighbouring taps lie.
  static constexpr std::size_t tap_down = W.y.dilation * row_size;
  static constexpr std::size_t tap_across = W.x.dilation * W.channels;

  struct Band {
    const T* pixels;
    std::size_t image;
    /// Its first row of windows in that image.
    std::size_t top;
    std::size_t windows;

    /// The first tap of one of its windows.
    [[gnu::always_inline]] const T* corner(std::size_t window) const {
      if constexpr (rows == 1) return pixels + window * W.x.stride * W.channels;
      return pixels + window / W.x.output * W.y.stride * row_size + window % W.x.output * W.x.stride * W.channels;
    }
  };

  [[gnu::always_inline]] static Band band(std::size_t index, const T* images, [[maybe_unused]] T* scratch) {
    const std::size_t top = index % in_image * rows;
    const std::size_t own = W.y.output % rows == 0 ? rows : std::min(rows, W.y.output - top);
    const T* pixels = images + index / in_image * W.image_size();
    if constexpr (is_padded) {
      pad(pixels, top, rows_covered(own), scratch);
      pixels = scratch;
    } else {
      pixels += top * W.y.stride * row_size;
    }
    return {pixels, index / in_image, top, own * W.x.output};
  }

 private:
  static void pad(const T* image, std::size_t top, std::size_t height, T* target) {
    constexpr std::size_t left = W.x.before * W.channels;
    constexpr std::size_t length = W.x.input * W.channels;
    for (std::size_t i = 0; i != height; ++i, target += row_size) {
      const std::size_t y = W.y.place(top, 0) + i;
      if (y >= W.y.input) {
        clear<row_size>(target);
        continue;
      }
      clear<left>(target);
      for_each_vector<length, P::lanes>([=]<std::size_t Count>(std::size_t x, Lanes<Count>) {
        simd::store<Count>(target + left + x, simd::load_padded<Count>(image + y * length + x));
      });
      clear<row_size - left - length>(target + left + length);
    }
  }

  template <std::size_t Length>
  [[gnu::always_inline]] static void clear(T* target) {
    for_each_vector<Length, P::lanes>(
        [=]<std::size_t Count>(std::size_t i, Lanes<Count>) { simd::store<Count>(target + i, P(0)); });
  }
};

/// The tile that takes the fewest cycles over `rows` by `columns`, where a last tile that is short of rows costs as
/// much as a whole one.
template <class P>
consteval TileShape quickest_tile(std::size_t rows, std::size_t columns) {
  // In half cycles: the units take one multiply-add and one load in each, and a sum waits ten for its last term.
  const auto time = [](std::size_t height, std::size_t width) {
    return width == 0 ? 0 : std::max({height * width, height + width, std::size_t{10}});
  };
  const std::size_t vectors = pieces_of(columns, P::lanes);
  const std::size_t spare = simd::has_fma<typename P::value_type> ? 1 : 2;
  TileShape best{1, P::lanes};
  std::size_t least = ~std::size_t{0};
  for (std::size_t width = 1; width <= vectors && 2 * width + spare <= simd::register_count; ++width) {
    for (std::size_t height = 1; height <= cache_ways && (height + 1) * width + spare <= simd::register_count;
         ++height) {
      const std::size_t row_of_tiles = vectors / width * time(height, width) + time(height, vectors % width);
      // Ties go to the tile with fewer loads. A narrower last panel is more code, so it has to earn its place.
      // So has a panel that shares a line of the cache with the next.
      const bool splits_lines = width != vectors && width * simd::register_bytes % 64 != 0;
      const std::size_t weight = 32U + (vectors % width == 0 ? 0U : 2U) + (splits_lines ? 2U : 0U);
      const std::size_t loads = vectors + pieces_of(vectors, width) * height;
      const std::size_t total = pieces_of(rows, height) * (weight * row_of_tiles + 4 * loads);
      if (total < least) {
        least = total;
        best = {height, width * P::lanes};
      }
    }
  }
  return best;
}

}  // namespace typeflow::detail
