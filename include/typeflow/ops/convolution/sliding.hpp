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

/// How far windows may reach past the input: by one of three rules, or by given amounts.
struct padding {
  /// None: every window lies inside the input.
  static const padding valid;
  /// Enough for ceil(input / stride) windows, half in front and half behind, where an odd one goes.
  static const padding same;
  /// For signals: all in front, so that no output depends on a later input.
  static const padding causal;

  using Sides = std::size_t[2];
  enum class Kind : std::uint8_t { valid, same, causal, every_side, of_signal, of_image };

  constexpr padding() = default;
  /// `padding{1}`, for images and signals alike.
  constexpr explicit padding(std::size_t amount) : padding(Kind::every_side, {amount, amount}, {amount, amount}) {}
  /// `padding{1, 2}` is 1 above and below, and 2 on the left and the right, as in PyTorch.
  constexpr padding(std::size_t height, std::size_t width) : padding({height, height}, {width, width}) {}
  /// `padding{{top, bottom}, {left, right}}`
  constexpr padding(const Sides& height, const Sides& width) : padding(Kind::of_image, height, width) {}
  /// `padding{{before, after}}`, for signals.
  constexpr explicit padding(const Sides& width) : padding(Kind::of_signal, {0, 0}, width) {}

  friend constexpr bool operator==(const padding&, const padding&) = default;

  Kind kind = Kind::valid;
  std::size_t top = 0;
  std::size_t bottom = 0;
  std::size_t left = 0;
  std::size_t right = 0;

 private:
  constexpr padding(Kind which, const Sides& height, const Sides& width)
      : kind(which), top(height[0]), bottom(height[1]), left(width[0]), right(width[1]) {}
};

inline constexpr padding padding::valid{};
inline constexpr padding padding::same{Kind::same, {0, 0}, {0, 0}};
inline constexpr padding padding::causal{Kind::causal, {0, 0}, {0, 0}};

inline constexpr padding valid = padding::valid;
inline constexpr padding same = padding::same;
inline constexpr padding causal = padding::causal;

}  // namespace nn

template <class...>
struct windows_strides_and_dilations_must_be_at_least_1;
template <class...>
struct causal_padding_is_only_for_conv1d;
template <class...>
struct images_need_padding_for_both_height_and_width;
template <class...>
struct signals_need_one_amount_of_padding_or_a_pair_in_double_braces;
template <class Input, class Span>
struct valid_padding_needs_an_input_as_large_as_the_window;
template <class Input, class Span>
struct padded_input_must_be_as_large_as_the_window;

namespace detail {

/// Whether the padding grows to fit the window, so that no input is too small.
constexpr bool fits_any_input(nn::padding padding) { return padding == nn::same || padding == nn::causal; }

/// Fills in the padding in front of `axis`, and its number of windows. `before` and `after` are the given amounts.
/// Arguments that make no sense give no windows, and shape rules refuse them.
constexpr WindowAxis slide_along(WindowAxis axis, nn::padding padding, std::size_t before, std::size_t after) {
  if (axis.input == 0 || axis.taps == 0 || axis.stride == 0) return axis;
  if (fits_any_input(padding)) {
    axis.output = (axis.input - 1) / axis.stride + 1;
    axis.before = padding == nn::causal ? axis.span() - 1 : (axis.padded() - axis.input) / 2;
  } else if (const std::size_t padded = before + axis.input + after; axis.span() <= padded) {
    axis.output = (padded - axis.span()) / axis.stride + 1;
    axis.before = before;
  }
  return axis;
}

/// The windows over images of shape (N,H,W,C), or over signals of shape (N,W,C), which are images one pixel high.
constexpr Windows slide(const Dims& input, nn::window window, nn::strides strides, nn::padding padding,
                        nn::dilations dilations = {1, 1}) {
  const auto across = [&](std::size_t width) {
    return slide_along({width, window.width, strides.width, dilations.width, 0, 0}, padding, padding.left,
                       padding.right);
  };
  if (input.rank == 3) return {input[0], {1, 1, 1, 1, 0, 1}, across(input[1]), input[2]};
  const WindowAxis down{input[1], window.height, strides.height, dilations.height, 0, 0};
  return {input[0], slide_along(down, padding, padding.top, padding.bottom), across(input[2]), input[3]};
}

/// `Accepted`, or what is wrong with the windows `W` over an input of shape `Input`.
template <class Input, Windows W, nn::padding Padding>
constexpr auto check_windows() {
  constexpr bool is_signal = Input::rank == 3;
  if constexpr (W.taps() * W.y.stride * W.x.stride * W.y.dilation * W.x.dilation == 0) {
    return Refusal<windows_strides_and_dilations_must_be_at_least_1<>>{};
  } else if constexpr (Padding == nn::causal && !is_signal) {
    return Refusal<causal_padding_is_only_for_conv1d<>>{};
  } else if constexpr (Padding.kind == nn::padding::Kind::of_signal && !is_signal) {
    return Refusal<images_need_padding_for_both_height_and_width<>>{};
  } else if constexpr (Padding.kind == nn::padding::Kind::of_image && is_signal) {
    return Refusal<signals_need_one_amount_of_padding_or_a_pair_in_double_braces<>>{};
  } else if constexpr (!fits_any_input(Padding) && (W.y.output == 0 || W.x.output == 0)) {
    using Span = std::conditional_t<is_signal, Shape<W.x.span()>, Shape<W.y.span(), W.x.span()>>;
    return Refusal<
        std::conditional_t<Padding == nn::valid, valid_padding_needs_an_input_as_large_as_the_window<Input, Span>,
                           padded_input_must_be_as_large_as_the_window<Input, Span>>>{};
  } else {
    return Accepted{};
  }
}

}  // namespace detail
}  // namespace typeflow
