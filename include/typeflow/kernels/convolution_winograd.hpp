#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>

#include <typeflow/kernels/bands.hpp>
#include <typeflow/kernels/interleaving.hpp>
#include <typeflow/kernels/product.hpp>
#include <typeflow/kernels/windows.hpp>
#include <typeflow/kernels/winograd_transforms.hpp>
#include <typeflow/simd/simd.hpp>

// Winograd's method takes one product for each pixel of a square patch, and gives the outputs of all the windows in it.
// The sums over the channels are then one matrix product for each of those pixels.
//
//   Filter  Patch  Outputs  Products  Products of the direct sums
//   3x3     4x4    2x2      16        36
//   3x3     6x6    4x4      36        144
//   5x5     6x6    2x2      36        100
namespace typeflow::detail {

/// The patches of `side` by `side` pixels that hold all the windows between them.
constexpr Windows patches_of(const Windows& w, std::size_t side) {
  const auto along = [side](const WindowAxis& axis) {
    const std::size_t outputs = side - axis.taps + 1;
    return WindowAxis{axis.input, side, outputs, 1, axis.before, pieces_of(axis.output, outputs)};
  };
  return {w.batch, along(w.y), along(w.x), w.channels};
}

/// The side of the patches that are quickest, or zero if the direct sums are. A larger one rounds more and makes a
/// larger filter, so it has to win clearly.
template <class P>
constexpr std::size_t winograd_side(const Windows& w, std::size_t filters) {
  using T = typename P::value_type;
  if (!may_copy_filters || !std::floating_point<T> || w.channels < 8 || filters < 16) return 0;

  // In multiply-adds of vectors, for one image. A filter that does not stay in the cache has to come from memory.
  const auto time = [&](const Windows& pieces, std::size_t transforming) {
    const std::size_t bytes = pieces.taps() * w.channels * filters * sizeof(T);
    const std::size_t vectors = pieces_of(filters, P::lanes);
    return pieces.y.output * pieces.x.output * pieces.taps() *
               (w.channels * vectors + transforming * (pieces_of(w.channels, P::lanes) + vectors)) +
           (bytes > second_cache_bytes ? bytes / 8 : 0);
  };
  std::size_t best = 0;
  std::size_t least = time(w, 0);
  for (const std::size_t side : {4U, 6U}) {
    const auto fits = [side](const WindowAxis& axis) {
      return axis.taps >= 3 && axis.taps < side && axis.stride == 1 && axis.dilation == 1;
    };
    if (!fits(w.y) || !fits(w.x)) continue;
    const Windows patches = patches_of(w, side);
    const std::size_t taken = time(patches, side - 1);
    if (patches.y.output * patches.x.output >= 12 && taken + taken / 8 < least) {
      best = side;
      least = taken;
    }
  }
  return best;
}

/// It has the form of `ConvolutionForward`.
template <class P, Windows W, std::size_t Filters, std::size_t Side>
class WinogradForward {
  using T = typename P::value_type;
  using Planes = WinogradPlanes<P, Side>;
  static constexpr std::size_t planes = Planes::count;
  static constexpr Windows patches = patches_of(W, Side);
  using Image = Bands<P, patches, 48>;
  static constexpr TileShape tile = quickest_tile<P>(Image::size, Filters);
  static constexpr std::size_t panels = pieces_of(Filters, tile.columns);
  static constexpr std::size_t panel_size = W.channels * tile.columns;

  /// The patches that are transformed together. With a small filter they stay in the first cache, and with a large one
  /// they share the cost of fetching it.
  static constexpr std::size_t tiles_in_block = even_piece(
      pieces_of(Image::size, tile.rows), planes* panels* panel_size * sizeof(T) <= second_cache_bytes / 2 ? 2 : 10);
  static constexpr std::size_t block = tiles_in_block * tile.rows;
  static constexpr std::size_t input_plane = Planes::spaced(block * W.channels);
  static constexpr std::size_t output_plane = Planes::spaced(block * tile.columns);
  /// Otherwise threads take panels.
  static constexpr bool divides_bands = Image::count >= 8 || Image::count >= panels;

 public:
  static constexpr std::size_t packed_size = planes * panels * panel_size;
  static constexpr std::size_t spared_size = packed_size;
  static constexpr std::size_t scratch_size = packed_size + planes * (input_plane + output_plane) + Image::scratch_size;
  static constexpr std::size_t instructions = patches.count() * planes * W.channels * pieces_of(Filters, P::lanes);
  static constexpr bool finishes_in_registers = true;

  /// (h,w,C,F) -> (panels,planes,C,columns of a tile)
  [[gnu::noinline, gnu::flatten]] static void pack_all(const T* filter, T* packed) {
    for (std::size_t channel = 0; channel != W.channels; ++channel) {
      for_each_vector<Filters, P::lanes>([&]<std::size_t Count>(std::size_t column, Lanes<Count>) {
        Planes::template store_filter<W.y.taps, W.x.taps, panel_size>(
            [&](std::size_t y, std::size_t x) {
              return simd::load<Count>(filter + ((y * W.x.taps + x) * W.channels + channel) * Filters + column);
            },
            packed + column / tile.columns * planes * panel_size + channel * tile.columns + column % tile.columns);
      });
    }
  }

  template <class Epilogue = NoEpilogue, class Part = Alone>
  static void run(const T* images, const T* filter, T* output, T* scratch, Epilogue epilogue = {}, Part share = {},
                  bool is_packed = false) {
    if (!is_packed) pack_all(filter, scratch);
    const T* const packed = is_packed ? filter : scratch;
    T* const inputs = scratch + (is_packed ? 0 : packed_size);
    T* const products = inputs + planes * input_plane;
    for_each_vector<Image::count, 1>(share_if<divides_bands>(share), [&](std::size_t index, auto) {
      const auto band = Image::band(index, images, products + planes * output_plane);
      for (std::size_t first = 0; first < band.windows; first += block) {
        const std::size_t count = std::min(block, band.windows - first);
        transform_patches(band, first, count, inputs);
        for_each_vector<Filters, tile.columns>(
            share_if<!divides_bands>(share), [&]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
              multiply<whole_vectors<P, Columns>>(inputs, packed, column * planes * W.channels, count, products);
              finish<Columns>(products, band, first, count, column, output, epilogue);
            });
      }
    });
  }

 private:
  using Band = typename Image::Band;

  /// The spare rows of a last tile repeat the last patch.
  static void transform_patches(const Band& band, std::size_t first, std::size_t count, T* inputs) {
    for (std::size_t patch = 0; patch != pieces_of(count, tile.rows) * tile.rows; ++patch) {
      Planes::template store_pixels<W.channels, Image::tap_down, input_plane>(
          band.corner(first + std::min(patch, count - 1)), inputs + patch * W.channels);
    }
  }

  template <std::size_t Columns>
  [[gnu::noinline]] static void multiply(const T* inputs, const T* packed, std::size_t first_panel, std::size_t count,
                                         T* products) {
    using Next = NextPanel<W.channels, tile.columns, tiles_in_block, packed_size>;
    // As two loops, g++ would copy a short panel to the stack before the inner one.
    for (std::size_t i = 0; i != planes * tiles_in_block; ++i) {
      const std::size_t plane = i / tiles_in_block;
      const std::size_t patch = i % tiles_in_block * tile.rows;
      if (patch >= count) continue;
      Tile<P, tile.rows, Columns> sums;
      const std::size_t panel = first_panel + plane * panel_size;
      sums.template add_product<W.channels, W.channels, 1, tile.columns, Next::ahead>(
          inputs + plane * input_plane + patch * W.channels, packed + panel,
          packed + Next::part(panel, i % tiles_in_block));
      sums.template store<tile.columns>(products + plane * output_plane, patch, 0, NoEpilogue{});
    }
  }

  /// The last patches of an image may have outputs beyond its edge, which are left out.
  template <std::size_t Columns, class Epilogue>
  TYPEFLOW_UNCLONED [[gnu::flatten]] static void finish(const T* products, const Band band, std::size_t first,
                                                        std::size_t count, std::size_t first_column, T* output,
                                                        Epilogue epilogue) {
    constexpr std::size_t height = patches.y.stride, width = patches.x.stride;
    for (std::size_t patch = 0; patch != count; ++patch) {
      const std::size_t top = height * (band.top + (first + patch) / patches.x.output);
      const std::size_t left = width * ((first + patch) % patches.x.output);
      const std::size_t corner = (band.image * W.y.output + top) * W.x.output + left;
      for_each_vector<Columns, P::lanes>([&]<std::size_t Count>(std::size_t within, Lanes<Count> lanes) {
        const std::size_t column = first_column + within;
        const auto store_row = [&](std::size_t y, const std::array<P, width>& row) {
#pragma GCC unroll 4
          for (std::size_t x = 0; x < width; ++x) {
            const std::size_t pixel = corner + y * W.x.output + x;
            simd::store<Count>(output + pixel * Filters + column, epilogue(pixel, column, lanes, row[x]));
            if (is_last(W.x.output, width, left, x)) break;
          }
          return !is_last(W.y.output, height, top, y);
        };
        Planes::template load_outputs<height, width, output_plane>(products + patch * tile.columns + within, store_row);
      });
    }
  }

  /// Whether output `i` of the `count` from `first` on is the last of `extent`. Only one `i` is left to test in a run.
  [[gnu::always_inline]] static bool is_last(std::size_t extent, std::size_t count, std::size_t first, std::size_t i) {
    return i + 1 == extent % count && first + i + 1 == extent;
  }
};

}  // namespace typeflow::detail
