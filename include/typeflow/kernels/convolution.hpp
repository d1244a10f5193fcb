#pragma once

#include <algorithm>
#include <cstddef>

#include <typeflow/kernels/bands.hpp>
#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/kernels/product.hpp>
#include <typeflow/kernels/windows.hpp>
#include <typeflow/simd/simd.hpp>

// A convolution is a matrix product: (windows, taps x channels) x (taps x channels, filters). Its kernels have the form
// of `MatrixProduct`: two operands, a result that is not empty, `scratch_size` elements of scratch, and a filter that
// may be packed beforehand. An epilogue's row is the output pixel, counted through the batch, and its column is the
// output channel.
//
// With `Groups`, the channels and the filters are each cut into that many equal parts, and each part of the filters
// sees only its own part of the channels. That is one such product for each group.
namespace typeflow::detail {

/// Windows that are simply all the pixels know nothing of rows or images, so they may as well be one long column.
constexpr Windows straightened(const Windows& w) {
  if (!w.is_pointwise()) return w;
  return {1, {w.count(), 1, 1, 1, 0, w.count()}, {1, 1, 1, 1, 0, 1}, w.channels};
}

/// Images, filter -> output. The rows of a tile are consecutive windows, which may run on into the next row of the
/// image.
template <class P, Windows Given, std::size_t Filters, std::size_t Groups = 1>
class ConvolutionForward {
  using T = typename P::value_type;
  static constexpr Windows windows = straightened(Given);
  using Image = Bands<P, windows, 96>;
  static constexpr std::size_t group_channels = windows.channels / Groups;
  static constexpr std::size_t group_filters = Filters / Groups;
  static constexpr std::size_t depth = windows.taps() * group_channels;
  static constexpr TileShape tile = quickest_tile<P>(Image::size, group_filters);
  static constexpr std::size_t panels = pieces_of(group_filters, tile.columns);

  static constexpr bool is_small = (depth * Filters * sizeof(T) <= first_cache_bytes / 2);
  /// Every panel passes over this many windows before the next ones are read. They share the cost of fetching it.
  static constexpr std::size_t block = (is_small ? 2 : 32) * tile.rows;
  /// A panel stays in the cache only if its rows are next to each other.
  static constexpr bool packs = Groups == 1 && panels > 1 && windows.count() >= 32 && !is_small;
  /// Otherwise threads take panels.
  static constexpr bool divides_bands = Image::count >= 8 || Image::count >= panels;

 public:
  static constexpr std::size_t packed_size = packs ? panels * depth * tile.columns : 0;
  static constexpr std::size_t scratch_size = packed_size + Image::scratch_size;
  static constexpr std::size_t instructions = windows.count() * depth * Groups * pieces_of(group_filters, P::lanes);
  static constexpr bool finishes_in_registers = true;

  static void pack_all(const T* filter, T* packed) {
    for_each_vector<Filters, tile.columns>([=]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
      copy_matrix<P, depth, Columns>(filter + column, Filters, packed + column * depth, tile.columns);
    });
  }

  template <class Epilogue = NoEpilogue, class Part = Alone>
  static void run(const T* images, const T* filter, T* output, T* scratch, Epilogue epilogue = {}, Part share = {},
                  [[maybe_unused]] bool is_packed = false) {
    if constexpr (packs) {
      if (!is_packed) pack_all(filter, scratch);
      if (!is_packed) filter = scratch;
    }
    for_each_vector<Image::count, 1>(share_if<divides_bands>(share), [&](std::size_t index, auto) {
      const auto band = Image::band(index, images, scratch + packed_size);
      for (std::size_t first = 0; first < band.windows; first += block) {
        for (std::size_t group = 0; group != Groups; ++group) {
          for_each_vector<group_filters, tile.columns>(
              share_if<!divides_bands>(share), [&]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
                for (std::size_t window = first; window < std::min(first + block, band.windows); window += tile.rows)
                  convolve_tile<Columns>(band, window, group, column, filter, output, epilogue);
              });
        }
      }
    });
  }

 private:
  template <std::size_t Columns, class Epilogue>
  TYPEFLOW_UNCLONED [[gnu::flatten]] static void convolve_tile(const typename Image::Band& band, std::size_t window,
                                                               std::size_t group, std::size_t within, const T* filter,
                                                               T* output, Epilogue epilogue) {
    // Without dilation or groups, the taps in one row of a window are one run of memory.
    constexpr std::size_t runs = windows.x.dilation == 1 && Groups == 1 ? 1 : windows.x.taps;
    constexpr std::size_t length = windows.x.taps * group_channels / runs;
    constexpr std::size_t filter_step = packs ? tile.columns : Filters;
    const std::size_t column = group * group_filters + within;
    const T* const panel = filter + column * (packs ? depth : 1);

    // The spare rows of a last tile repeat the last window.
    const std::size_t rows = Image::has_only_multiples_of(tile.rows) ? tile.rows : band.windows - window;
    const T* corners[tile.rows];
#pragma GCC unroll 8
    for (std::size_t row = 0; row < tile.rows; ++row)
      corners[row] = band.corner(window + std::min(row, rows - 1)) + group * group_channels;

    Tile<P, tile.rows, Columns> sums;
#pragma GCC unroll 1
    for (std::size_t i = 0; i != windows.y.taps * runs; ++i) {
      const ScatteredRows<T> taps{corners, i / runs * Image::tap_down + i % runs * Image::tap_across};
      sums.template add_product<length, 0, 1, filter_step>(taps, panel + i * length * filter_step);
    }
    const std::size_t pixel = (band.image * windows.y.output + band.top) * windows.x.output + window;
    sums.template store<Filters>(output, pixel, column, epilogue, rows);
  }
};

/// A filter of one pixel with only a few outputs would leave most lanes empty. A matrix product has other ways.
template <class P, Windows W, std::size_t Filters>
struct NarrowPointwise : MatrixProduct<P, ProductShape{W.count(), W.channels, Filters, false, false}> {
  static constexpr std::size_t instructions = pieces_of(W.count() * W.channels * Filters, P::lanes);
};

}  // namespace typeflow::detail
