#pragma once

#include <algorithm>
#include <cstddef>

#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/kernels/product.hpp>
#include <typeflow/kernels/windows.hpp>
#include <typeflow/simd/simd.hpp>

// The two gradients of the convolution in convolution.hpp, of which the first is also the transposed convolution. Both
// write the matrix of windows out, for one group and one band of rows at a time.
namespace typeflow::detail {

/// How many of `parts`, each of `windows` windows, are enough for a product to run at full speed. A band that divides
/// the parts needs only one product to be compiled.
constexpr std::size_t band_of(std::size_t parts, std::size_t windows) {
  if (parts * windows == 0) return 1;
  const std::size_t least = std::min(pieces_of(128, windows), parts);
  for (std::size_t band = least; band <= 3 * least; ++band) {
    if (parts % band == 0) return band;
  }
  return least;
}

/// The sizes of one group's product.
template <class P, Windows W, std::size_t Filters, std::size_t Groups>
struct ConvolutionGroup {
  using T = typename P::value_type;
  /// The offsets of their taps are those in an image of only this group's channels.
  static constexpr Windows windows{W.batch, W.y, W.x, W.channels / Groups};
  static constexpr std::size_t filters = Filters / Groups;
  static constexpr std::size_t depth = W.taps() * windows.channels;
  static constexpr std::size_t band = band_of(W.rows(), W.x.output);
  static constexpr std::size_t matrix_size = whole_vectors<P, band * W.x.output * depth>;

  static constexpr std::size_t room_for_columns(std::size_t rows) {
    return Groups == 1 ? 0 : pieces_of(rows * filters, P::lanes) * P::lanes;
  }

  /// A group's columns of a (Rows,Filters) matrix, as a matrix of their own.
  template <std::size_t Rows>
  static const T* columns(const T* matrix, [[maybe_unused]] std::size_t group, [[maybe_unused]] T* room) {
    if constexpr (Groups == 1) {
      return matrix;
    } else {
      copy_matrix<P, Rows, filters>(matrix + group * filters, Filters, room, filters);
      return room;
    }
  }
};

/// The output's gradient, filter -> the images' gradient.
template <class P, Windows W, std::size_t Filters, std::size_t Groups = 1>
class ConvolutionToImages {
  using T = typename P::value_type;
  using Group = ConvolutionGroup<P, W, Filters, Groups>;
  template <std::size_t Rows>
  struct Band : MatrixProduct<P, ProductShape{Rows * W.x.output, Group::filters, Group::depth, false, true}> {};

  // The scratch holds the matrix of windows, and then these.
  static constexpr std::size_t filter_at = Group::matrix_size;
  static constexpr std::size_t grad_at = filter_at + Group::room_for_columns(Group::depth);
  static constexpr std::size_t product_at = grad_at + Group::room_for_columns(Group::band * W.x.output);

 public:
  static constexpr std::size_t scratch_size =
      product_at + std::max(Band<Group::band>::scratch_size, Band<W.rows() % Group::band>::scratch_size);

  static void run(const T* grad, const T* filter, T* images, T* scratch) {
    std::fill_n(images, W.batch * W.image_size(), T{0});
    for (std::size_t group = 0; group != Groups; ++group) {
      const T* const weights = Group::template columns<Group::depth>(filter, group, scratch + filter_at);
      for_each_vector<W.rows(), Group::band>([=]<std::size_t Rows>(std::size_t row, Lanes<Rows>) {
        const T* const slopes =
            Group::template columns<Rows * W.x.output>(grad + row * W.x.output * Filters, group, scratch + grad_at);
        Band<Rows>::run(slopes, weights, scratch, scratch + product_at);
        spread(scratch, row, Rows, images + group * Group::windows.channels);
      });
    }
  }

 private:
  /// Adds each row of `matrix` to the pixels that its window covers.
  static void spread(const T* matrix, std::size_t row, std::size_t rows, T* images) {
    const auto add_window = [=]<std::size_t Count>(auto window, std::size_t channel, Lanes<Count>) {
      const T* const terms = matrix + (window.index - row * W.x.output) * Group::depth + channel;
      window.for_each_tap([=](std::size_t tap, std::size_t offset) {
        add_to<Count>(images + offset * Groups + channel, simd::load<Count>(terms + tap * Group::windows.channels));
      });
    };
    for_each_window<P, Group::windows>(add_window, row, rows);
  }
};

/// Images, the output's gradient -> the filter's gradient.
template <class P, Windows W, std::size_t Filters, std::size_t Groups = 1>
class ConvolutionToFilter {
  using T = typename P::value_type;
  using Group = ConvolutionGroup<P, W, Filters, Groups>;
  template <std::size_t Rows>
  struct Band : MatrixProduct<P, ProductShape{Group::depth, Rows* W.x.output, Group::filters, true, false}> {};

  // The scratch holds the matrix of windows, and then these.
  static constexpr std::size_t partial_at = Group::matrix_size;
  static constexpr std::size_t grad_at = partial_at + whole_vectors<P, Group::depth * Group::filters>;
  static constexpr std::size_t product_at = grad_at + Group::room_for_columns(Group::band * W.x.output);

 public:
  static constexpr std::size_t scratch_size =
      product_at + std::max(Band<Group::band>::scratch_size, Band<W.rows() % Group::band>::scratch_size);

  static constexpr std::size_t bands = pieces_of(W.rows(), Group::band);

  /// Sums only the bands that fall to `share`.
  static void run(const T* images, const T* grad, T* filter, T* scratch, auto share) {
    std::fill_n(filter, Group::depth * Filters, T{0});
    for (std::size_t group = 0; group != Groups; ++group) {
      for_each_vector<W.rows(), Group::band>(share, [=]<std::size_t Rows>(std::size_t row, Lanes<Rows>) {
        collect(images + group * Group::windows.channels, row, Rows, scratch);
        const T* const slopes =
            Group::template columns<Rows * W.x.output>(grad + row * W.x.output * Filters, group, scratch + grad_at);
        Band<Rows>::run(scratch, slopes, scratch + partial_at, scratch + product_at);
        add_columns(scratch + partial_at, filter + group * Group::filters);
      });
    }
  }

 private:
  /// Writes the pixels that each window covers to a row of `matrix`.
  static void collect(const T* images, std::size_t row, std::size_t rows, T* matrix) {
    if constexpr (W.y.is_padded() || W.x.is_padded()) std::fill_n(matrix, Group::matrix_size, T{0});
    const auto copy_window = [=]<std::size_t Count>(auto window, std::size_t channel, Lanes<Count>) {
      T* const terms = matrix + (window.index - row * W.x.output) * Group::depth + channel;
      window.for_each_tap([=](std::size_t tap, std::size_t offset) {
        simd::store<Count>(terms + tap * Group::windows.channels,
                           simd::load<Count>(images + offset * Groups + channel));
      });
    };
    for_each_window<P, Group::windows>(copy_window, row, rows);
  }

  static void add_columns(const T* partial, T* filter) {
    // A lone group has all the columns, so its rows follow each other in one run.
    constexpr std::size_t runs = Groups == 1 ? 1 : Group::depth;
    constexpr std::size_t length = Groups == 1 ? Group::depth * Filters : Group::filters;
    for (std::size_t run = 0; run != runs; ++run) {
      for_each_vector<length, P::lanes>([=]<std::size_t Count>(std::size_t i, Lanes<Count>) {
        add_to<Count>(filter + run * Filters + i, simd::load<Count>(partial + run * length + i));
      });
    }
  }
};

/// The gradient of element `index` of a filter of `size` elements, as a plain sum of `multiply(pixel, slope)`.
template <class T>
T sum_for_weight(const Windows& w, std::size_t filters, std::size_t size, std::size_t index, const T* images,
                 const T* grad, auto multiply) {
  const std::size_t group_channels = size / w.taps() / filters;
  const std::size_t filter = index % filters;
  const std::size_t group = filter * (w.channels / group_channels) / filters;
  const std::size_t channel = group * group_channels + index / filters % group_channels;
  const std::size_t tap = index / filters / group_channels;
  T sum = 0;
  for (std::size_t row = 0; row != w.rows(); ++row) {
    const std::size_t y = w.y.place(row % w.y.output, tap / w.x.taps);
    if (y >= w.y.input) continue;
    const T* const pixels = images + row / w.y.output * w.image_size() + y * w.x.input * w.channels + channel;
    for (std::size_t window = 0; window != w.x.output; ++window) {
      const std::size_t x = w.x.place(window, tap % w.x.taps);
      if (x < w.x.input) sum += multiply(pixels[x * w.channels], grad[(row * w.x.output + window) * filters + filter]);
    }
  }
  return sum;
}

}  // namespace typeflow::detail
