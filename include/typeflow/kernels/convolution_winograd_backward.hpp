#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include <typeflow/kernels/bands.hpp>
#include <typeflow/kernels/convolution_winograd.hpp>
#include <typeflow/kernels/winograd_transforms.hpp>
#include <typeflow/simd/simd.hpp>

// A filter's gradient is a convolution too, in which the output and the filter have changed places: the slopes of a
// patch's outputs slide over its pixels, and give one sum for each tap. Winograd's products can be added up over all
// the patches before they are turned into those sums.
namespace typeflow::detail {

/// Fewer patches would not pay for turning the products into a filter.
inline constexpr std::size_t fewest_patches_for_gradient = 128;

/// Images, the output's gradient -> the filter's gradient.
template <class P, Windows W, std::size_t Filters, std::size_t Side>
class WinogradToFilter {
  using T = typename P::value_type;
  using Planes = WinogradPlanes<P, Side>;
  static constexpr Windows patches = patches_of(W, Side);
  using Image = Bands<P, patches, 48>;
  static constexpr std::size_t columns = whole_vectors<P, Filters>;
  static constexpr TileShape tile = best_tile<P>(W.channels, columns);

  static constexpr std::size_t sums_plane = Planes::spaced(W.channels * columns);
  /// The patches that are multiplied together. They share the cost of fetching the sums.
  static constexpr std::size_t block = Planes::count * sums_plane * sizeof(T) <= second_cache_bytes ? 16 : 64;
  static constexpr std::size_t pixels_plane = Planes::spaced(block * W.channels);
  static constexpr std::size_t slopes_plane = Planes::spaced(block * columns);

  // The scratch holds the sums, and then these.
  static constexpr std::size_t pixels_at = Planes::count * sums_plane;
  static constexpr std::size_t slopes_at = pixels_at + Planes::count * pixels_plane;
  static constexpr std::size_t band_at = slopes_at + Planes::count * slopes_plane;

 public:
  static constexpr std::size_t scratch_size = band_at + Image::scratch_size;
  /// The most shares that are worth making.
  static constexpr std::size_t bands =
      std::clamp<std::size_t>(patches.count() / (4 * fewest_patches_for_gradient), 1, Image::count);

  /// Sums only the patches that fall to `share`.
  template <class Part = Alone>
  static void run(const T* images, const T* grad, T* filter, T* scratch, Part share = {}) {
    T* const pixels = scratch + pixels_at;
    T* const slopes = scratch + slopes_at;
    std::fill_n(scratch, pixels_at, T{0});
    std::size_t held = 0;
    for_each_vector<Image::count, 1>(share, [&](std::size_t index, auto) {
      const auto band = Image::band(index, images, scratch + band_at);
      for (std::size_t patch = 0; patch != band.windows; ++patch) {
        prefetch_slopes(grad, band.image * W.y.output + band.top * patches.y.stride, patch + 2 * patches.x.output);
        Planes::template store_pixels<W.channels, Image::tap_down, pixels_plane>(band.corner(patch),
                                                                                 pixels + held * W.channels);
        store_slopes(grad + band.image * W.y.output * W.x.output * Filters,
                     (band.top + patch / patches.x.output) * patches.y.stride,
                     patch % patches.x.output * patches.x.stride, slopes + held * columns);
        if (++held == block) add_products(pixels, slopes, std::exchange(held, 0), scratch);
      }
    });
    if (held != 0) add_products(pixels, slopes, held, scratch);
    finish(scratch, filter);
  }

 private:
  /// A patch's slopes lie in several rows, an order that the processor does not foresee. This fetches those that patch
  /// number `patch` would have if all from row `top` on lay end to end.
  [[gnu::always_inline]] static void prefetch_slopes([[maybe_unused]] const T* grad, [[maybe_unused]] std::size_t top,
                                                     [[maybe_unused]] std::size_t patch) {
    constexpr std::size_t total = W.count() * Filters;
    constexpr std::size_t each = patches.y.stride * patches.x.stride * Filters;
    if constexpr (total * sizeof(T) > second_cache_bytes && each <= total) {
      const T* const first = grad + std::min(top * W.x.output * Filters + patch * each, total - each);
#pragma GCC unroll 4
      for (std::size_t i = 0; i < each; i += 64 / sizeof(T)) __builtin_prefetch(first + i, 0, 2);
    }
  }

  /// An output beyond the image's edge has no slope.
  TYPEFLOW_UNCLONED [[gnu::flatten]] static void store_slopes(const T* grad, std::size_t top, std::size_t left,
                                                              T* target) {
    constexpr std::size_t height = patches.y.stride, width = patches.x.stride;
    for_each_vector<Filters, P::lanes>([=]<std::size_t Count>(std::size_t column, Lanes<Count>) {
      const auto slope = [=](std::size_t y, std::size_t x) {
        if (y > (W.y.output - 1) % height && top + y >= W.y.output) return P(0);
        if (x > (W.x.output - 1) % width && left + x >= W.x.output) return P(0);
        return simd::load<Count>(grad + ((top + y) * W.x.output + left + x) * Filters + column);
      };
      Planes::template store_filter<height, width, slopes_plane>(slope, target + column);
    });
  }

  /// Of a block, only the first `count` patches are real.
  [[gnu::noinline]] static void add_products(T* pixels, T* slopes, std::size_t count, T* sums) {
    for (std::size_t plane = 0; plane != Planes::count; ++plane) {
      std::fill(pixels + count * W.channels, pixels + block * W.channels, T{0});
      std::fill(slopes + count * columns, slopes + block * columns, T{0});
      for_each_vector<columns, tile.columns>([=]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
        for_each_vector<W.channels, tile.rows>([=]<std::size_t Rows>(std::size_t row, Lanes<Rows>) {
          add_tile<Rows, Columns>(pixels + row, slopes + column, sums + row * columns + column);
        });
      });
      pixels += pixels_plane;
      slopes += slopes_plane;
      sums += sums_plane;
    }
  }

  template <std::size_t Rows, std::size_t Columns>
  [[gnu::noinline]] static void add_tile(const T* pixels, const T* slopes, T* sums) {
    Tile<P, Rows, Columns> more;
    more.template add_product<block, 1, W.channels, columns>(pixels, slopes);
    more.template add_stored<columns>(sums);
    more.template store<columns>(sums, 0, 0, NoEpilogue{});
  }

  TYPEFLOW_UNCLONED [[gnu::flatten]] static void finish(const T* sums, T* filter) {
    for (std::size_t channel = 0; channel != W.channels; ++channel) {
      for_each_vector<Filters, P::lanes>([=]<std::size_t Count>(std::size_t column, Lanes<Count>) {
        const auto store_row = [=](std::size_t y, const std::array<P, W.x.taps>& row) {
#pragma GCC unroll 5
          for (std::size_t x = 0; x < W.x.taps; ++x)
            simd::store<Count>(filter + ((y * W.x.taps + x) * W.channels + channel) * Filters + column, row[x]);
          return true;
        };
        Planes::template load_outputs<W.y.taps, W.x.taps, sums_plane>(sums + channel * columns + column, store_row);
      });
    }
  }
};

}  // namespace typeflow::detail
