#pragma once

#include <algorithm>
#include <cstddef>

#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/kernels/product.hpp>
#include <typeflow/kernels/windows.hpp>
#include <typeflow/simd/simd.hpp>

// A convolution is a matrix product: (windows, taps x channels) x (taps x channels, filters). Each kernel here has the
// form of `MatrixProduct`: two operands, a result that is not empty, and `scratch_size` elements of scratch.
namespace typeflow::detail {

/// Images, filter -> output. The rows of a tile are neighbouring windows, read where they lie in the image.
/// The epilogue's row is the output pixel, counted through the batch, and its column is the output channel.
template <class P, Windows W, std::size_t Filters>
class ConvolutionForward {
  using T = typename P::value_type;
  using Image = PaddedImage<P, W>;
  static constexpr std::size_t depth = W.taps() * W.channels;
  static constexpr TileShape tile = best_tile<P>(W.x.output, Filters);
  static constexpr std::size_t panels = pieces_of(Filters, tile.columns);

  /// A panel of a large filter stays in the cache only if its rows are next to each other.
  static constexpr bool packs = panels > 1 && depth* Filters * sizeof(T) > second_cache_bytes&& W.count() >= 32;
  static constexpr std::size_t packed_size = packs ? panels * depth * tile.columns : 0;
  static constexpr std::size_t filter_step = packs ? tile.columns : Filters;

 public:
  static constexpr std::size_t scratch_size = packed_size + Image::scratch_size;

  static constexpr std::size_t instructions = W.count() * depth * pieces_of(Filters, P::lanes);

  template <class Epilogue = NoEpilogue, class Part = Alone>
  static void run(const T* images, const T* filter, T* output, T* scratch, Epilogue epilogue = {}, Part share = {}) {
    if constexpr (packs) {
      for_each_vector<Filters, tile.columns>([=]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
        copy_matrix<P, depth, Columns>(filter + column, Filters, scratch + column * depth, tile.columns);
      });
    }
    for_each_vector<W.batch, 1>(share_if<W.divides_batch()>(share), [&](std::size_t i, auto) {
      const T* const image = Image::of(images + i * W.image_size(), scratch + packed_size);
      for_each_vector<Filters, tile.columns>([&]<std::size_t Columns>(std::size_t column, Lanes<Columns>) {
        const T* const panel = packs ? scratch + column * depth : filter + column;
        for_each_vector<W.y.output, 1>(share_if<!W.divides_batch()>(share), [&](std::size_t y, auto) {
          for_each_vector<W.x.output, tile.rows>([&]<std::size_t Rows>(std::size_t x, Lanes<Rows>) {
            convolve_tile<Rows, Columns>(image + y * Image::window_down + x * Image::window_across, panel, output,
                                         (i * W.y.output + y) * W.x.output + x, column, epilogue);
          });
        });
      });
    });
  }

 private:
  template <std::size_t Rows, std::size_t Columns, class Epilogue>
  static void convolve_tile(const T* corner, const T* panel, T* output, std::size_t pixel, std::size_t column,
                            Epilogue epilogue) {
    // Without dilation, the taps in one row of a window are one run of memory.
    constexpr std::size_t runs = W.x.dilation == 1 ? 1 : W.x.taps;
    constexpr std::size_t length = W.x.taps * W.channels / runs;
    Tile<P, Rows, Columns> sums;
#pragma GCC unroll 1
    for (std::size_t i = 0; i != W.y.taps * runs; ++i) {
      sums.template add_product<length, Image::window_across, 1, filter_step>(
          corner + i / runs * Image::tap_down + i % runs * Image::tap_across, panel + i * length * filter_step);
    }
    sums.template store<Filters>(output, pixel, column, epilogue);
  }
};

/// The backward kernels write the matrix of windows out, for a band of their rows at a time: enough windows for a
/// product to run at full speed. A band that divides the rows needs only one product to be compiled.
constexpr std::size_t band_of(const Windows& windows) {
  if (windows.count() == 0) return 1;
  const std::size_t least = std::min(pieces_of(128, windows.x.output), windows.rows());
  for (std::size_t rows = least; rows <= 3 * least; ++rows) {
    if (windows.rows() % rows == 0) return rows;
  }
  return least;
}

/// `Size` rounded up, so that what follows it in the scratch is aligned.
template <class P, std::size_t Size>
inline constexpr std::size_t whole_vectors = pieces_of(Size, P::lanes) * P::lanes;

/// The output's gradient, filter -> the images' gradient.
template <class P, Windows W, std::size_t Filters>
class ConvolutionToImages {
  using T = typename P::value_type;
  static constexpr std::size_t depth = W.taps() * W.channels;
  static constexpr std::size_t band = band_of(W);
  static constexpr std::size_t matrix_size = whole_vectors<P, band * W.x.output * depth>;
  template <std::size_t Rows>
  struct Band : MatrixProduct<P, ProductShape{Rows * W.x.output, Filters, depth, false, true}> {};

 public:
  static constexpr std::size_t scratch_size =
      matrix_size + std::max(Band<band>::scratch_size, Band<W.rows() % band>::scratch_size);

  static void run(const T* grad, const T* filter, T* images, T* scratch) {
    std::fill_n(images, W.batch * W.image_size(), T{0});
    for_each_vector<W.rows(), band>([=]<std::size_t Rows>(std::size_t row, Lanes<Rows>) {
      const std::size_t first = row * W.x.output;
      Band<Rows>::run(grad + first * Filters, filter, scratch, scratch + matrix_size);
      const auto spread = [=]<std::size_t Count>(Window<W> window, std::size_t channel, Lanes<Count>) {
        const T* const terms = scratch + (window.index - first) * depth + channel;
        window.for_each_tap([=](std::size_t tap, std::size_t offset) {
          add_to<Count>(images + offset + channel, simd::load<Count>(terms + tap * W.channels));
        });
      };
      for_each_window<P, W>(spread, row, Rows);
    });
  }
};

/// Images, the output's gradient -> the filter's gradient.
template <class P, Windows W, std::size_t Filters>
class ConvolutionToFilter {
  using T = typename P::value_type;
  static constexpr std::size_t depth = W.taps() * W.channels;
  static constexpr std::size_t band = band_of(W);
  static constexpr std::size_t matrix_size = whole_vectors<P, band * W.x.output * depth>;
  static constexpr std::size_t partial_size = whole_vectors<P, depth * Filters>;
  template <std::size_t Rows>
  struct Band : MatrixProduct<P, ProductShape{depth, Rows* W.x.output, Filters, true, false}> {};

 public:
  static constexpr std::size_t scratch_size =
      matrix_size + partial_size + std::max(Band<band>::scratch_size, Band<W.rows() % band>::scratch_size);

  static void run(const T* images, const T* grad, T* filter, T* scratch) {
    T* const partial = scratch + matrix_size;
    std::fill_n(filter, depth * Filters, T{0});
    for_each_vector<W.rows(), band>([=]<std::size_t Rows>(std::size_t row, Lanes<Rows>) {
      const std::size_t first = row * W.x.output;
      if constexpr (W.y.is_padded() || W.x.is_padded()) std::fill_n(scratch, matrix_size, T{0});
      const auto collect = [=]<std::size_t Count>(Window<W> window, std::size_t channel, Lanes<Count>) {
        T* const terms = scratch + (window.index - first) * depth + channel;
        window.for_each_tap([=](std::size_t tap, std::size_t offset) {
          simd::store<Count>(terms + tap * W.channels, simd::load<Count>(images + offset + channel));
        });
      };
      for_each_window<P, W>(collect, row, Rows);
      Band<Rows>::run(scratch, grad + first * Filters, partial, partial + partial_size);
      for_each_vector<depth * Filters, P::lanes>([=]<std::size_t Count>(std::size_t i, Lanes<Count>) {
        add_to<Count>(filter + i, simd::load<Count>(partial + i));
      });
    });
  }
};

}  // namespace typeflow::detail
