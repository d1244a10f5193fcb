#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>

#include <typeflow/kernels/bands.hpp>
#include <typeflow/kernels/interleaving.hpp>
#include <typeflow/kernels/product.hpp>
#include <typeflow/kernels/windows.hpp>
#include <typeflow/simd/simd.hpp>

// Winograd's F(2x2, 3x3): four outputs of a 3x3 filter from 16 products, where summing directly takes 36.
//
// Along one axis, two outputs of the filter (a, b, c) over the pixels (p, q, r, s) are m0 + m1 + m2 and m1 - m2 - m3,
// where
//
//   m = (p - r, q + r, r - q, q - s) * (a, (a + b + c) / 2, (a - b + c) / 2, c)
//
// The same is done along both axes of a patch of 4x4 pixels. The sums over the channels are then 16 matrix products.
namespace typeflow::detail {

/// The patches of 4x4 pixels that lie under the squares of 2x2 windows.
constexpr Windows patches_of(const Windows& w) {
  const auto along = [](const WindowAxis& axis) {
    return WindowAxis{axis.input, 4, 2, 1, axis.before, pieces_of(axis.output, 2)};
  };
  return {w.batch, along(w.y), along(w.x), w.channels};
}

/// The transforms cost in proportion to the channels and to the filters, and the saving is in proportion to both. The
/// transformed filter is 16/9 as large, so one that has to come from memory needs many patches to pay for it.
template <class P>
constexpr bool suits_winograd(const Windows& w, std::size_t filters) {
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1 && axis.output >= 4;
  };
  using T = typename P::value_type;
  const std::size_t patches = patches_of(w).y.output * patches_of(w).x.output;
  const bool is_cached = 16 * w.channels * filters * sizeof(T) <= second_cache_bytes;
  return std::floating_point<T> && is_plain(w.y) && is_plain(w.x) && w.channels >= 16 && filters >= 16 &&
         patches >= (is_cached ? 12 : 36);
}

/// It has the form of `ConvolutionForward`.
template <class P, Windows W, std::size_t Filters>
class WinogradForward {
  using T = typename P::value_type;
  static constexpr Windows patches = patches_of(W);
  using Image = Bands<P, patches, 48>;
  static constexpr TileShape tile = quickest_tile<P>(Image::size, Filters);
  static constexpr std::size_t panels = pieces_of(Filters, tile.columns);
  static constexpr std::size_t panel_size = W.channels * tile.columns;

  /// The patches that are transformed together. With a small filter they stay in the first cache, and with a large one
  /// they share the cost of fetching it.
  static constexpr std::size_t tiles_in_block = even_piece(
      pieces_of(Image::size, tile.rows), 16 * panels * panel_size * sizeof(T) <= second_cache_bytes / 2 ? 2 : 10);
  static constexpr std::size_t block = tiles_in_block * tile.rows;
  /// Each of the 16 products has a plane of its own. One more line keeps the planes from sharing sets of the cache.
  static constexpr std::size_t line = 64 / sizeof(T);
  static constexpr std::size_t input_plane = (pieces_of(block * W.channels, line) | 1U) * line;
  static constexpr std::size_t output_plane = (pieces_of(block * tile.columns, line) | 1U) * line;
  /// Otherwise threads take panels.
  static constexpr bool divides_bands = Image::count >= 8 || Image::count >= panels;

 public:
  static constexpr std::size_t packed_size = 16 * panels * panel_size;
  static constexpr std::size_t scratch_size = packed_size + 16 * (input_plane + output_plane) + Image::scratch_size;
  static constexpr std::size_t instructions = patches.count() * 16 * W.channels * pieces_of(Filters, P::lanes);
  static constexpr bool finishes_in_registers = true;

  /// (3,3,C,F) -> (panels,16,C,columns of a tile)
  static void pack_all(const T* filter, T* packed) {
    for (std::size_t channel = 0; channel != W.channels; ++channel) {
      for_each_vector<Filters, P::lanes>(
          [&]<std::size_t Count>(std::size_t column, Lanes<Count>) __attribute__((always_inline)) {
            const auto tap = [&](std::size_t i) __attribute__((always_inline)) {
              return simd::load<Count>(filter + (i * W.channels + channel) * Filters + column);
            };
            const Four rows[] = {widen(tap(0), tap(1), tap(2)), widen(tap(3), tap(4), tap(5)),
                                 widen(tap(6), tap(7), tap(8))};
            T* const target =
                packed + column / tile.columns * 16 * panel_size + channel * tile.columns + column % tile.columns;
#pragma GCC unroll 4
            for (std::size_t x = 0; x < 4; ++x)
              store_column<Count, panel_size>(target, x, widen(rows[0][x], rows[1][x], rows[2][x]));
          });
    }
  }

  template <class Epilogue = NoEpilogue, class Part = Alone>
  static void run(const T* images, const T* filter, T* output, T* scratch, Epilogue epilogue = {}, Part share = {},
                  bool is_packed = false) {
    if (!is_packed) pack_all(filter, scratch);
    const T* const packed = is_packed ? filter : scratch;
    T* const inputs = scratch + packed_size;
    T* const products = inputs + 16 * input_plane;
    for_each_vector<Image::count, 1>(share_if<divides_bands>(share), [&](std::size_t index, auto) {
      const auto band = Image::band(index, images, products + 16 * output_plane);
      for (std::size_t first = 0; first < band.windows; first += block) {
        const std::size_t count = std::min(block, band.windows - first);
        transform_patches(band, first, count, inputs);
        for_each_vector<Filters, tile.columns>(
            share_if<!divides_bands>(share), [&]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
              multiply<Columns>(inputs, packed + column * 16 * W.channels, count, products);
              finish<Columns>(products, band, first, count, column, output, epilogue);
            });
      }
    });
  }

 private:
  using Four = std::array<P, 4>;
  using Band = typename Image::Band;

  // The transforms along one axis: of the filter, of the pixels, and of their products.
  [[gnu::always_inline]] static Four widen(P a, P b, P c) { return {a, (a + c + b) * 0.5, (a + c - b) * 0.5, c}; }
  [[gnu::always_inline]] static Four mix(P p, P q, P r, P s) { return {p - r, q + r, r - q, q - s}; }
  [[gnu::always_inline]] static std::array<P, 2> join(P m0, P m1, P m2, P m3) { return {m0 + m1 + m2, m1 - m2 - m3}; }

  template <std::size_t Count, std::size_t Plane>
  [[gnu::always_inline]] static void store_column(T* target, std::size_t x, const Four& values) {
#pragma GCC unroll 4
    for (std::size_t y = 0; y < 4; ++y) simd::store<Count>(target + (4 * y + x) * Plane, values[y]);
  }

  /// The spare rows of a last tile repeat the last patch.
  TYPEFLOW_UNCLONED [[gnu::flatten]] static void transform_patches(const Band band, std::size_t first,
                                                                   std::size_t count, T* inputs) {
    for (std::size_t patch = 0; patch != pieces_of(count, tile.rows) * tile.rows; ++patch) {
      const T* const corner = band.corner(first + std::min(patch, count - 1));
      for_each_vector<W.channels, P::lanes>(
          [&]<std::size_t Count>(std::size_t channel, Lanes<Count>) __attribute__((always_inline)) {
            const auto row = [&](std::size_t y) __attribute__((always_inline)) {
              const auto pixel = [&](std::size_t x) __attribute__((always_inline)) {
                return simd::load<Count>(corner + y * Image::tap_down + x * Image::tap_across + channel);
              };
              return mix(pixel(0), pixel(1), pixel(2), pixel(3));
            };
            const Four rows[] = {row(0), row(1), row(2), row(3)};
#pragma GCC unroll 4
            for (std::size_t x = 0; x < 4; ++x) {
              store_column<Count, input_plane>(inputs + patch * W.channels + channel, x,
                                               mix(rows[0][x], rows[1][x], rows[2][x], rows[3][x]));
            }
          });
    }
  }

  template <std::size_t Columns>
  static void multiply(const T* inputs, const T* panel, std::size_t count, T* products) {
    // As two loops, g++ would copy a short panel to the stack before the inner one.
    for (std::size_t i = 0; i != 16 * tiles_in_block; ++i) {
      const std::size_t plane = i / tiles_in_block;
      const std::size_t patch = i % tiles_in_block * tile.rows;
      if (patch >= count) continue;
      Tile<P, tile.rows, Columns> sums;
      sums.template add_product<W.channels, W.channels, 1, tile.columns>(
          inputs + plane * input_plane + patch * W.channels, panel + plane * panel_size);
      sums.template store<tile.columns>(products + plane * output_plane, patch, 0, NoEpilogue{});
    }
  }

  /// An image of odd height or width leaves out the last row or column of its last squares.
  template <std::size_t Columns, class Epilogue>
  TYPEFLOW_UNCLONED [[gnu::flatten]] static void finish(const T* products, const Band band, std::size_t first,
                                                        std::size_t count, std::size_t first_column, T* output,
                                                        Epilogue epilogue) {
    for (std::size_t patch = 0; patch != count; ++patch) {
      const std::size_t top = 2 * (band.top + (first + patch) / patches.x.output);
      const std::size_t left = 2 * ((first + patch) % patches.x.output);
      const std::size_t corner = (band.image * W.y.output + top) * W.x.output + left;
      for_each_vector<Columns, P::lanes>(
          [&]<std::size_t Count>(std::size_t within, Lanes<Count> lanes) __attribute__((always_inline)) {
            const auto row = [&](std::size_t y) __attribute__((always_inline)) {
              const auto sum = [&](std::size_t x) __attribute__((always_inline)) {
                return simd::load<Count>(products + (4 * y + x) * output_plane + patch * tile.columns + within);
              };
              return join(sum(0), sum(1), sum(2), sum(3));
            };
            const std::array<P, 2> rows[] = {row(0), row(1), row(2), row(3)};
            const std::size_t column = first_column + within;
#pragma GCC unroll 4
            for (std::size_t i = 0; i < 4; ++i) {
              const std::size_t y = i / 2, x = i % 2;
              if (y == 1 && W.y.output % 2 != 0 && top + 1 == W.y.output) continue;
              if (x == 1 && W.x.output % 2 != 0 && left + 1 == W.x.output) continue;
              const std::size_t pixel = corner + y * W.x.output + x;
              const P value = join(rows[0][x], rows[1][x], rows[2][x], rows[3][x])[y];
              simd::store<Count>(output + pixel * Filters + column, epilogue(pixel, column, lanes, value));
            }
          });
    }
  }
};

}  // namespace typeflow::detail
