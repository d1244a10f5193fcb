#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <typeflow/building/inference.hpp>
#include <typeflow/core/shape.hpp>
#include <typeflow/kernels/windows.hpp>

// The template arguments that convolutions and pools share, and the shape rule that follows from them.
namespace typeflow {
namespace nn {

struct strides {
  std::size_t height;
  std::size_t width;
};

struct window {
  std::size_t height;
  std::size_t width;
};

/// The distance between the input pixels that neighbouring elements of a filter meet.
struct dilations {
  std::size_t height;
  std::size_t width;
};

enum class padding : std::uint8_t {
  /// None: every window lies inside the input.
  valid,
  /// Enough for ceil(input / stride) windows, half in front and half behind, where an odd one goes.
  same,
  /// For `conv1d`: all in front, so that no output depends on a later input.
  causal,
};

inline constexpr padding valid = padding::valid;
inline constexpr padding same = padding::same;
inline constexpr padding causal = padding::causal;

}  // namespace nn

namespace detail {

struct windows_strides_and_dilations_must_be_at_least_1;
struct causal_padding_is_only_for_conv1d;
template <class Input, class Span>
struct valid_padding_needs_an_input_as_large_as_the_window;

/// Arguments that make no sense give no windows, and shape rules refuse them.
constexpr WindowAxis slide_along(std::size_t input, std::size_t taps, std::size_t stride, std::size_t dilation,
                                 nn::padding padding) {
  WindowAxis axis{input, taps, stride, dilation, 0, 0};
  if (input == 0 || taps == 0 || stride == 0) return axis;
  if (padding == nn::valid) {
    if (axis.span() <= input) axis.output = (input - axis.span()) / stride + 1;
  } else {
    axis.output = (input - 1) / stride + 1;
    axis.before = padding == nn::causal ? axis.span() - 1 : (axis.padded() - input) / 2;
  }
  return axis;
}

/// The windows over images of shape (N,H,W,C).
constexpr Windows slide(const Dims& images, nn::window window, nn::strides strides, nn::padding padding,
                        nn::dilations dilations = {1, 1}) {
  return {images[0], slide_along(images[1], window.height, strides.height, dilations.height, padding),
          slide_along(images[2], window.width, strides.width, dilations.width, padding), images[3]};
}

/// `Accepted`, or what is wrong with the windows `W` over an input of shape `Input`.
template <class Input, Windows W, nn::padding Padding>
constexpr auto check_windows() {
  if constexpr (W.taps() * W.y.stride * W.x.stride * W.y.dilation * W.x.dilation == 0) {
    return Refusal<windows_strides_and_dilations_must_be_at_least_1>{};
  } else if constexpr (Padding == nn::causal && Input::rank != 3) {
    return Refusal<causal_padding_is_only_for_conv1d>{};
  } else if constexpr (Padding == nn::valid && (W.y.output == 0 || W.x.output == 0)) {
    using Span = std::conditional_t<Input::rank == 3, Shape<W.x.span()>, Shape<W.y.span(), W.x.span()>>;
    return Refusal<valid_padding_needs_an_input_as_large_as_the_window<Input, Span>>{};
  } else {
    return Accepted{};
  }
}

}  // namespace detail
}  // namespace typeflow
