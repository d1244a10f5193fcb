#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/convolution_backward.hpp>
#include <typeflow/kernels/reduction_loops.hpp>
#include <typeflow/kernels/windows.hpp>
#include <typeflow/simd/simd.hpp>

// How threads divide the two gradients of a convolution of some `Kind`: see ops/convolution/primitives.hpp. One thread
// takes the same pieces in turn, so the number of threads changes no result.
namespace typeflow::detail {

template <class Kind, class P>
inline constexpr bool gradient_is_divisible =
    is_worth_threads(Kind::windows.count() * (pieces_of(Kind::filter.size(), P::lanes) + 2 * Kind::windows.taps()));

/// The output's gradient, filter -> the images' gradient. Neighbouring windows add to the same pixels, so a piece is
/// whole images.
template <class Kind, class P>
class ImagesGradientKernel {
  using T = typename P::value_type;
  static constexpr Windows windows = Kind::windows;
  static constexpr std::size_t windows_each = windows.y.output * windows.x.output;
  template <std::size_t Images>
  using Method = typename Kind::template with_rows<Images>::template ToImages<P>;

 public:
  static constexpr bool is_divisible = gradient_is_divisible<Kind, P>;

 private:
  static constexpr std::size_t piece = is_divisible ? band_of(windows.batch, windows_each) : windows.batch;
  static constexpr std::size_t last_piece = (windows.batch - 1) % piece + 1;

 public:
  static constexpr std::size_t scratch_size = std::max(Method<piece>::scratch_size, Method<last_piece>::scratch_size);

  static void run(const T* grad, const T* filter, T* images, T* own_scratch, T* /*first_scratch*/, auto share) {
    for_each_vector<windows.batch, piece>(share, [=]<std::size_t Images>(std::size_t first, Lanes<Images>) {
      Method<Images>::run(grad + first * windows_each * Kind::filters, filter, images + first * windows.image_size(),
                          own_scratch);
    });
  }
};

/// Images, the output's gradient -> the filter's gradient. Each piece of the rows gives a whole filter, and those are
/// added up in order. So a larger filter has fewer pieces.
template <class Kind, class P>
class FilterGradientKernel {
  using T = typename P::value_type;
  using Method = typename Kind::template ToFilter<P>;
  static constexpr std::size_t size = Kind::filter.size();
  static constexpr std::size_t room_for_pieces = (std::size_t{1} << 20U) / sizeof(T);

 public:
  static constexpr bool is_divisible = gradient_is_divisible<Kind, P> && Method::bands > 1;

 private:
  static constexpr std::size_t most_pieces = std::clamp<std::size_t>(room_for_pieces / size, 2, 16);
  /// A power of two, as numbers of threads tend to be.
  static constexpr auto pieces =
      static_cast<std::uint32_t>(is_divisible ? std::bit_floor(std::min(most_pieces, Method::bands)) : 1);
  /// All pieces but the first lie in the first thread's scratch memory, after its own.
  static constexpr std::size_t pieces_at = pieces_of(Method::scratch_size, P::lanes) * P::lanes;

 public:
  static constexpr std::size_t scratch_size = pieces_at + (pieces - 1) * size;

  static void run(const T* images, const T* grad, T* filter, T* own_scratch, T* first_scratch, auto share) {
    if constexpr (pieces == 1) {
      Method::run(images, grad, filter, own_scratch, Alone{});
    } else {
      const auto place_of = [=](std::size_t piece) {
        return piece == 0 ? filter : first_scratch + pieces_at + (piece - 1) * size;
      };
      for_each_vector<pieces, 1>(share, [=](std::size_t piece, auto) {
        Method::run(images, grad, place_of(piece), own_scratch, Share{static_cast<std::uint32_t>(piece), pieces});
      });
      share.wait_for_the_others();
      fold_down_columns<Summing, P, pieces, size, P::lanes>(
          [=](std::size_t piece) { return memory_reader(place_of(piece)); }, memory_writer(filter), share);
    }
  }
};

}  // namespace typeflow::detail
