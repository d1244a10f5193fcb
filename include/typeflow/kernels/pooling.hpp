#pragma once

#include <algorithm>
#include <cstddef>

#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/windows.hpp>
#include <typeflow/simd/simd.hpp>

// Vectors run along the channels. Padding is never read: at most, an average counts it.
namespace typeflow::detail {

template <class P, Windows W>
class Pooling {
  using T = typename P::value_type;

 public:
  /// Threads take whole images. Operands of this size are in no near cache, so a tap takes several instructions' time.
  static constexpr bool is_divisible = W.batch > 1 &&
                                       is_worth_threads(W.count() * W.taps() * pieces_of(W.channels, P::lanes) * 8);

  /// Images -> output.
  [[gnu::flatten]] static void maximum(const Arguments& arguments) {
    visit(arguments.share, [images = arguments.get<const T>(0), output = arguments.get<T>(1)]<std::size_t Count>(
                               Window<W> window, std::size_t channel, Lanes<Count>) {
      simd::store<Count>(output + window.index * W.channels + channel, largest<Count>(window, images + channel));
    });
  }

  /// Images, values shaped as the output -> each value added where its window's maximum is.
  [[gnu::flatten]] static void spread_to_maximum(const Arguments& arguments) {
    T* const result = arguments.get<T>(2);
    spread(arguments.share, result,
           [images = arguments.get<const T>(0), values = arguments.get<const T>(1), result]<std::size_t Count>(
               Window<W> window, std::size_t channel, Lanes<Count>) {
             const P value = simd::load<Count>(values + window.index * W.channels + channel);
             find_maximum<Count>(window, images + channel, [=](std::size_t offset, simd::Mask<T> is_here) {
               give<Count>(result + offset + channel, simd::select(is_here, value, 0));
             });
           });
  }

  /// Images, values shaped as the images -> the value from where each window's maximum is.
  [[gnu::flatten]] static void pick_at_maximum(const Arguments& arguments) {
    visit(arguments.share,
          [images = arguments.get<const T>(0), values = arguments.get<const T>(1),
           result = arguments.get<T>(2)]<std::size_t Count>(Window<W> window, std::size_t channel, Lanes<Count>) {
            P picked = 0;
            find_maximum<Count>(window, images + channel, [&](std::size_t offset, simd::Mask<T> is_here) {
              picked = simd::select(is_here, simd::load<Count>(values + offset + channel), picked);
            });
            simd::store<Count>(result + window.index * W.channels + channel, picked);
          });
  }

  /// Images -> output.
  template <bool CountsPadding>
  [[gnu::flatten]] static void average(const Arguments& arguments) {
    visit(arguments.share, [images = arguments.get<const T>(0), output = arguments.get<T>(1)]<std::size_t Count>(
                               Window<W> window, std::size_t channel, Lanes<Count>) {
      P sum = 0;
      window.for_each_tap(
          [&](std::size_t, std::size_t offset) { sum += simd::load<Count>(images + offset + channel); });
      simd::store<Count>(output + window.index * W.channels + channel, sum / counted_taps<CountsPadding>(window));
    });
  }

  /// Values shaped as the output -> each value shared equally among its window's taps.
  template <bool CountsPadding>
  [[gnu::flatten]] static void spread_evenly(const Arguments& arguments) {
    T* const result = arguments.get<T>(1);
    spread(
        arguments.share, result,
        [values = arguments.get<const T>(0), result]<std::size_t Count>(Window<W> window, std::size_t channel,
                                                                        Lanes<Count>) {
          const P share =
              simd::load<Count>(values + window.index * W.channels + channel) / counted_taps<CountsPadding>(window);
          window.for_each_tap([=](std::size_t, std::size_t offset) { give<Count>(result + offset + channel, share); });
        });
  }

 private:
  static constexpr bool takes_each_pixel_once = W.y.takes_each_once() && W.x.takes_each_once();

  /// Adds to a pixel that `spread` prepared.
  template <std::size_t Count>
  static void give(T* target, P terms) {
    if constexpr (takes_each_pixel_once) {
      simd::store<Count>(target, terms);
    } else {
      add_to<Count>(target, terms);
    }
  }

  /// Calls `body` for the windows of the images that fall to `share`.
  static void visit(Share share, auto body) {
    const auto own = share_if<is_divisible>(share);
    const std::size_t first = own.first(W.batch);
    for_each_window<P, W>(body, first * W.y.output, (own.last(W.batch) - first) * W.y.output);
  }

  /// The same for a `body` that adds to `images`. Each is zeroed just before its turn, and so is still in the cache.
  static void spread(Share share, T* images, auto body) {
    for_each_vector<W.batch, 1>(share_if<is_divisible>(share), [=](std::size_t image, auto) {
      if constexpr (!takes_each_pixel_once) std::fill_n(images + image * W.image_size(), W.image_size(), T{0});
      for_each_window<P, W>(body, image * W.y.output, W.y.output);
    });
  }

  template <bool CountsPadding>
  static P counted_taps(Window<W> window) {
    if (CountsPadding) return static_cast<T>(W.taps());
    int taps = 0;
    window.for_each_tap([&](std::size_t, std::size_t) { ++taps; });
    return taps;
  }

  /// A NaN anywhere in the window gives NaN.
  template <std::size_t Count>
  static P largest(Window<W> window, const T* images) {
    P best = simd::lowest<T>();
    window.for_each_tap(
        [&](std::size_t, std::size_t offset) { best = simd::maximum(best, simd::load<Count>(images + offset)); });
    return best;
  }

  /// Calls `body(offset, is_here)` for each tap. Each lane is true once: at the first tap that holds its maximum.
  template <std::size_t Count>
  static void find_maximum(Window<W> window, const T* images, auto body) {
    const P best = largest<Count>(window, images);
    simd::Mask<T> is_found(false);
    window.for_each_tap([&](std::size_t, std::size_t offset) {
      const P value = simd::load<Count>(images + offset);
      const simd::Mask<T> is_best = (value == best) | simd::is_nan(value);
      body(offset, is_best & !is_found);
      is_found = is_found | is_best;
    });
  }
};

}  // namespace typeflow::detail
