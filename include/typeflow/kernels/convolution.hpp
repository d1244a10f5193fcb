#pragma once

#include <cstddef>

#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/kernels/product.hpp>
#include <typeflow/kernels/windows.hpp>
#include <typeflow/simd/simd.hpp>

// A convolution is a matrix product: (windows, taps x channels) x (taps x channels, filters). Each kernel here has the
// form of `MatrixProduct`: two operands, a result that is not empty, and `scratch_size` elements of scratch.
//
// With `Groups`, the channels and the filters are each cut into that many equal parts, and each part of the filters
// sees only its own part of the channels. That is one such product for each group.
namespace typeflow::detail {

/// Images, filter -> output. The rows of a tile are neighbouring windows, read where they lie in the image.
/// The epilogue's row is the output pixel, counted through the batch, and its column is the output channel.
template <class P, Windows W, std::size_t Filters, std::size_t Groups = 1>
class ConvolutionForward {
  using T = typename P::value_type;
  using Image = PaddedImage<P, W>;
  static constexpr std::size_t group_channels = W.channels / Groups;
  static constexpr std::size_t group_filters = Filters / Groups;
  static constexpr std::size_t depth = W.taps() * group_channels;
  static constexpr TileShape tile = best_tile<P>(W.x.output, group_filters);
  static constexpr std::size_t panels = Groups * pieces_of(group_filters, tile.columns);

  /// A panel of a large filter stays in the cache only if its rows are next to each other.
  static constexpr bool packs = Groups == 1 && panels > 1 &&
                                (depth * Filters * sizeof(T) > second_cache_bytes) && W.count() >= 32;
  static constexpr std::size_t packed_size = packs ? panels * depth * tile.columns : 0;
  static constexpr std::size_t filter_step = packs ? tile.columns : Filters;

 public:
  static constexpr std::size_t scratch_size = packed_size + Image::scratch_size;

  static constexpr std::size_t instructions = W.count() * depth * Groups * pieces_of(group_filters, P::lanes);

  template <class Epilogue = NoEpilogue, class Part = Alone>
  static void run(const T* images, const T* filter, T* output, T* scratch, Epilogue epilogue = {}, Part share = {}) {
    if constexpr (packs) {
      for_each_vector<Filters, tile.columns>([=]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
        copy_matrix<P, depth, Columns>(filter + column, Filters, scratch + column * depth, tile.columns);
      });
    }
    for_each_vector<W.batch, 1>(share_if<W.divides_batch()>(share), [&](std::size_t i, auto) {
      const T* const image = Image::of(images + i * W.image_size(), scratch + packed_size);
      for (std::size_t group = 0; group != Groups; ++group) {
        for_each_vector<group_filters, tile.columns>([&]<std::size_t Columns>(std::size_t within, Lanes<Columns>) {
          const std::size_t column = group * group_filters + within;
          const T* const panel = packs ? scratch + column * depth : filter + column;
          for_each_vector<W.y.output, 1>(share_if<!W.divides_batch()>(share), [&](std::size_t y, auto) {
            const T* const row = image + y * Image::window_down + group * group_channels;
            for_each_vector<W.x.output, tile.rows>([&]<std::size_t Rows>(std::size_t x, Lanes<Rows>) {
              convolve_tile<Rows, Columns>(row + x * Image::window_across, panel, output,
                                           (i * W.y.output + y) * W.x.output + x, column, epilogue);
            });
          });
        });
      }
    });
  }

 private:
  template <std::size_t Rows, std::size_t Columns, class Epilogue>
  static void convolve_tile(const T* corner, const T* panel, T* output, std::size_t pixel, std::size_t column,
                            Epilogue epilogue) {
    // Without dilation or groups, the taps in one row of a window are one run of memory.
    constexpr std::size_t runs = W.x.dilation == 1 && Groups == 1 ? 1 : W.x.taps;
    constexpr std::size_t length = W.x.taps * group_channels / runs;
    Tile<P, Rows, Columns> sums;
#pragma GCC unroll 1
    for (std::size_t i = 0; i != W.y.taps * runs; ++i) {
      sums.template add_product<length, Image::window_across, 1, filter_step>(
          corner + i / runs * Image::tap_down + i % runs * Image::tap_across, panel + i * length * filter_step);
    }
    sums.template store<Filters>(output, pixel, column, epilogue);
  }
};

}  // namespace typeflow::detail
