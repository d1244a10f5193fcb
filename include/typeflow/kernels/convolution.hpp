#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <utility>

#include <typeflow/kernels/bands.hpp>
#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/kernels/product.hpp>
#include <typeflow/kernels/windows.hpp>
#include <typeflow/simd/simd.hpp>

// A convolution is a matrix product: (windows, taps x channels) x (taps x channels, filters). Its kernels have the form
// of `MatrixProduct`: two operands, a result that is not empty, `scratch_size` elements of scratch, and a filter that
// may be packed beforehand, which spares `spared_size` of them. An epilogue's row is the output pixel, counted through
// the batch, and its column is the output channel.
//
// With `Groups`, the channels and the filters are each cut into that many equal parts, and each part of the filters
// sees only its own part of the channels. That is one such product for each group.
namespace typeflow::detail {

/// Windows that are simply all the pixels know nothing of rows or images, so they may as well be one long column.
constexpr Windows straightened(const Windows& w) {
  if (!w.is_pointwise()) return w;
  return {1, {w.count(), 1, 1, 1, 0, w.count()}, {1, 1, 1, 1, 0, 1}, w.channels};
}

/// A filter as the right operand of the product. A window's terms lie in `runs` stretches of memory of one `length`.
struct FilterShape {
  std::size_t runs;
  std::size_t length;
  std::size_t filters;
};

/// Eight filters fill only half of sixteen lanes. With a fold of two, each has two lanes, which take the terms in turn
/// and are added at the end. This is the fold that takes the fewest instructions for so many `windows`.
template <class P>
consteval std::size_t best_fold(FilterShape shape, std::size_t windows) {
  const auto instructions = [&](std::size_t fold) {
    const std::size_t vectors = pieces_of(shape.filters * fold, P::lanes);
    const std::size_t products = shape.runs * pieces_of(shape.length, fold) * vectors;
    std::size_t shuffles = shape.length % fold == 0 ? 0 : 2 * shape.runs;
    for (std::size_t half = fold / 2; half != 0; half /= 2) shuffles += 3 * pieces_of(shape.filters * half, P::lanes);
    const std::size_t packing = fold == 1 ? 0 : 2 * products * P::lanes;
    return windows * (products + shuffles) + packing;
  };
  std::size_t best = 1;
  for (std::size_t fold = 2; std::floating_point<typename P::value_type> && fold <= P::lanes; fold *= 2) {
    if (instructions(fold) + instructions(fold) / 16 < instructions(best)) best = fold;
  }
  return best;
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

  /// Without dilation or groups, the taps in one row of a window are one run of memory.
  static constexpr std::size_t runs_across = windows.x.dilation == 1 && Groups == 1 ? 1 : windows.x.taps;
  static constexpr std::size_t runs = windows.y.taps * runs_across;
  static constexpr std::size_t length = depth / runs;

  static constexpr std::size_t fold =
      may_copy_filters ? best_fold<P>({runs, length, group_filters}, windows.count()) : 1;
  static constexpr std::size_t steps = pieces_of(length, fold);
  static constexpr std::size_t columns = group_filters * fold;
  static constexpr TileShape tile = quickest_tile<P>(Image::size, columns);
  static constexpr std::size_t panel_filters = tile.columns / fold;
  static constexpr std::size_t panels = pieces_of(group_filters, panel_filters);
  static constexpr std::size_t panel_size = runs * steps * tile.columns;

  static constexpr bool is_small = (depth * Filters * sizeof(T) <= first_cache_bytes / 2);
  /// Every panel passes over this many windows before the next ones are read. They share the cost of fetching it.
  static constexpr std::size_t block = (is_small ? 2 : 32) * tile.rows;
  /// A panel stays in the cache only if its rows are next to each other, and a whole vector is the quickest to load.
  static constexpr bool packs = fold != 1 || (may_copy_filters && depth != 0 && windows.count() >= 32 &&
                                              ((panels > 1 && !is_small) || group_filters % P::lanes != 0));
  /// Otherwise threads take panels.
  static constexpr bool divides_bands = Image::count >= 8 || Image::count >= panels;

 public:
  static constexpr std::size_t packed_size = packs ? Groups * panels * panel_size : 0;
  static constexpr std::size_t spared_size = packed_size;
  static constexpr std::size_t scratch_size = packed_size + Image::scratch_size;
  static constexpr std::size_t instructions = windows.count() * runs * steps * Groups * pieces_of(columns, P::lanes);
  static constexpr bool finishes_in_registers = true;

  /// (runs,length,F) -> (groups,panels,runs,steps,filters of a panel,fold)
  [[gnu::noinline]] static void pack_all(const T* filter, T* packed) {
    for (std::size_t group = 0; group != Groups; ++group) {
      for_each_vector<group_filters, panel_filters>([&]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
        pack_panel<Columns>(filter + group * group_filters + column, packed);
        packed += panel_size;
      });
    }
  }

  template <class Epilogue = NoEpilogue, class Part = Alone>
  static void run(const T* images, const T* filter, T* output, T* scratch, Epilogue epilogue = {}, Part share = {},
                  [[maybe_unused]] bool is_packed = false) {
    if constexpr (packs) {
      if (!is_packed) {
        pack_all(std::exchange(filter, scratch), scratch);
        scratch += packed_size;
      }
    }
    for_each_vector<Image::count, 1>(share_if<divides_bands>(share), [&](std::size_t index, auto) {
      const auto band = Image::band(index, images, scratch);
      for (std::size_t first = 0; first < band.windows; first += block) {
        for (std::size_t group = 0; group != Groups; ++group) {
          for_each_vector<group_filters, panel_filters>(
              share_if<!divides_bands>(share), [&]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
                for (std::size_t window = first; window < std::min(first + block, band.windows); window += tile.rows)
                  convolve_tile<Columns>(band, window, group, column, filter, output, epilogue);
              });
        }
      }
    });
  }

 private:
  /// Spare lanes repeat real ones, so they raise no floating-point flag of their own.
  template <std::size_t Columns>
  static void pack_panel(const T* filter, T* panel) {
    for (std::size_t i = 0; i != runs * steps; ++i, panel += tile.columns) {
      const std::size_t term = i % steps * fold;
      const T* const weights = filter + (i / steps * length + term) * Filters;
      if constexpr (fold == 1) {
        for_each_vector<Columns, P::lanes, true>([=]<std::size_t Count>(std::size_t column, Lanes<Count>) {
          simd::store<P::lanes>(panel + column, simd::load<Count>(weights + column));
        });
      } else {
        for (std::size_t lane = 0; lane != tile.columns; ++lane)
          panel[lane] = term + lane % fold < length ? weights[lane % fold * Filters + lane / fold % Columns] : 0;
      }
    }
  }

  template <std::size_t Columns, class Epilogue>
  TYPEFLOW_UNCLONED [[gnu::flatten]] static void convolve_tile(const typename Image::Band& band, std::size_t window,
                                                               std::size_t group, std::size_t within, const T* filter,
                                                               T* output, Epilogue epilogue) {
    constexpr std::size_t filter_step = packs ? tile.columns : Filters;
    const std::size_t column = group * group_filters + within;
    const std::size_t panel = packs ? (group * panels + within / panel_filters) * panel_size : column;
    using Next = NextPanel<runs * steps, tile.columns, pieces_of(std::min(block, Image::size), tile.rows), packed_size>;
    const T* const upcoming = filter + Next::part(panel, window % block / tile.rows);

    // The spare rows of a last tile repeat the last window.
    const std::size_t rows = Image::has_only_multiples_of(tile.rows) ? tile.rows : band.windows - window;
    const T* corners[tile.rows];
#pragma GCC unroll 8
    for (std::size_t row = 0; row < tile.rows; ++row) {
      // Taps at known distances from one corner share a register, and their loads where windows overlap.
      corners[row] = row != 0 && windows.x.output % tile.rows == 0
                         ? corners[0] + row * windows.x.stride * windows.channels
                         : band.corner(window + std::min(row, rows - 1)) + group * group_channels;
    }

    Tile<P, tile.rows, (packs ? whole_vectors<P, Columns * fold> : Columns)> sums;
#pragma GCC unroll 1
    for (std::size_t i = 0; i != runs; ++i) {
      const std::size_t offset = i / runs_across * Image::tap_down + i % runs_across * Image::tap_across;
      const T* const weights = filter + panel + i * steps * filter_step;
      sums.template add_product<length / fold, 1, fold, filter_step, Next::ahead>(
          ScatteredRows<P, fold>{corners, offset}, weights, upcoming + i * steps * Next::ahead);
      if constexpr (constexpr std::size_t rest = length % fold; rest != 0) {
        sums.template add_product<1, 1, fold, filter_step>(
            ScatteredRows<P, fold, rest>{corners, offset + length - rest}, weights + (steps - 1) * filter_step);
      }
    }
    const std::size_t pixel = (band.image * windows.y.output + band.top) * windows.x.output + window;
    sums.template unfolded<Columns, fold>().template store<Filters>(output, pixel, column, epilogue, rows);
  }
};

/// A few pixels under a filter of one pixel cannot pay for packing it. A matrix product has other ways to fill lanes.
template <class P, Windows W, std::size_t Filters>
struct NarrowPointwise : MatrixProduct<P, ProductShape{W.count(), W.channels, Filters, false, false}> {
  static constexpr std::size_t spared_size = 0;
  static constexpr std::size_t instructions = pieces_of(W.count() * W.channels * Filters, P::lanes);
};

}  // namespace typeflow::detail
