#pragma once

#include <cstddef>
#include <string_view>
#include <tuple>

#include <typeflow/building/make.hpp>
#include <typeflow/building/product.hpp>
#include <typeflow/core/axes.hpp>
#include <typeflow/kernels/convolution.hpp>
#include <typeflow/kernels/convolution_backward.hpp>
#include <typeflow/kernels/convolution_depthwise.hpp>
#include <typeflow/kernels/convolution_winograd.hpp>
#include <typeflow/kernels/convolution_winograd_backward.hpp>
#include <typeflow/kernels/gradient_shares.hpp>
#include <typeflow/lowering/recipes.hpp>
#include <typeflow/ops/convolution/mirrored.hpp>

// A convolution is linear in its images and in its filter. So it and its two gradients are three operations whose
// derivatives are each other, to any order. A `Kind` gives the shapes and the three kernels.
namespace typeflow::detail {

template <class P, Windows W, std::size_t Filters, std::size_t Groups>
constexpr auto best_forward_kernel() {
  if constexpr (Groups == 1 && W.is_pointwise() && W.count() < 4 * P::lanes && 2 * Filters <= P::lanes) {
    return NarrowPointwise<P, W, Filters>{};
  } else if constexpr (constexpr std::size_t side = winograd_side<P>(W, Filters); Groups == 1 && side != 0) {
    return WinogradForward<P, W, Filters, side>{};
  } else {
    return ConvolutionForward<P, W, Filters, Groups>{};
  }
}

template <class P, Windows W, std::size_t Filters, std::size_t Groups>
constexpr auto best_kernel_to_filter() {
  constexpr std::size_t side = winograd_side<P>(W, Filters);
  if constexpr (Groups == 1 && side != 0 && patches_of(W, side).count() >= fewest_patches_for_gradient) {
    return WinogradToFilter<P, W, Filters, side>{};
  } else {
    return ConvolutionToFilter<P, W, Filters, Groups>{};
  }
}

/// Signals and their filters have no axis for the height.
template <Windows W, class Filter, std::size_t Filters>
struct ConvolutionShapes {
  static constexpr Windows windows = W;
  static constexpr std::size_t filters = Filters;
  static constexpr AxisSet axes = Filter::rank == 3 ? 0b1101 : 0b1111;
  static constexpr Dims images = only_axes(W.input_dims(), axes);
  static constexpr Dims filter = dims_of<Filter>;
  static constexpr Dims output = only_axes(W.output_dims(Filters), axes);
};

template <Windows W, class Filter, std::size_t Filters, std::size_t Groups>
struct AcrossChannels : ConvolutionShapes<W, Filter, Filters> {
  static constexpr std::string_view name = "conv2d";
  template <std::size_t Rows>
  using with_rows = AcrossChannels<W.with_batch(Rows), Filter, Filters, Groups>;
  template <Windows Other>
  using with_windows = AcrossChannels<Other, Filter, Filters, Groups>;
  template <class P>
  struct Forward : decltype(best_forward_kernel<P, W, Filters, Groups>()) {};
  template <class P>
  struct ToImages : ConvolutionToImages<P, W, Filters, Groups> {};
  template <class P>
  struct ToFilter : decltype(best_kernel_to_filter<P, W, Filters, Groups>()) {};
};

template <Windows W, class Filter>
struct WithinChannels : ConvolutionShapes<W, Filter, W.channels> {
  static constexpr std::string_view name = "depthwise_conv2d";
  template <std::size_t Rows>
  using with_rows = WithinChannels<W.with_batch(Rows), Filter>;
  template <Windows Other>
  using with_windows = WithinChannels<Other, Filter>;
  template <class P>
  struct Forward : DepthwiseForward<P, W> {};
  template <class P>
  struct ToImages : DepthwiseToImages<P, W> {};
  template <class P>
  struct ToFilter : DepthwiseToFilter<P, W> {};
};

/// A gradient of a convolution, by one of the kernels of gradient_shares.hpp.
template <template <class, class> class Shared, class Kind, class Result>
struct Bilinear : Computed {
  template <class A, class B>
  static constexpr Spec<typename A::dtype, Result> infer(A, B) {
    return {};
  }

  template <class Region, class T = typename Region::dtype>
  static void run([[maybe_unused]] const Arguments& arguments) {
    if constexpr (Result::size != 0) {
      using Method = Shared<Kind, simd::Pack<T>>;
      T* const scratch = Method::scratch_size == 0 ? nullptr : arguments.get<T>(3);
      Method::run(arguments.get<const T>(0), arguments.get<const T>(1), arguments.get<T>(2),
                  scratch + arguments.share.index * (arguments.bytes / sizeof(T)), scratch,
                  share_if<Method::is_divisible>(arguments.share));
    }
  }

  template <class Region, class T = typename Region::dtype>
  static constexpr KernelInfo kernel = [] {
    if constexpr (Result::size == 0) {
      return KernelInfo{&run<Region>};
    } else {
      using Method = Shared<Kind, simd::Pack<T>>;
      return KernelInfo{&run<Region>, Method::scratch_size * sizeof(T), Method::is_divisible};
    }
  }();
};

/// An empty result needs no kernel, and has none.
template <class Kind, class Region>
struct ConvolutionMethod {
  static constexpr std::size_t scratch_bytes = 0;
  static constexpr std::size_t instructions = 0;
};

template <class Kind, class Op, class S, class Images, class Filter>
  requires(S::shape::size != 0)
struct ConvolutionMethod<Kind, Fused<Op, S, Images, Filter>> {
  using T = typename S::dtype;
  using Forward = typename Kind::template Forward<simd::Pack<T>>;

  static constexpr std::size_t scratch_bytes = Forward::scratch_size * sizeof(T);
  static constexpr std::size_t instructions = Forward::instructions;
  static constexpr bool finishes_in_registers = Forward::finishes_in_registers;

  static constexpr std::size_t packed_bytes = Forward::packed_size * sizeof(T);
  static constexpr std::size_t spared_bytes = Forward::spared_size * sizeof(T);
  static constexpr std::size_t packed_operand = Filter::index;
  static void pack(const Arguments& arguments) { Forward::pack_all(arguments.get<const T>(0), arguments.get<T>(1)); }

  static void run(const Arguments& arguments, T* output, T* scratch, auto epilogue, auto share) {
    Forward::run(Images::data(arguments), Filter::data(arguments), output, scratch, epilogue, share,
                 arguments.is_packed);
  }
};

/// The same windows, over images that lack the zeros that `Border` puts around them.
template <class Border, class Images>
constexpr Windows without_border(Windows windows) {
  windows.y.input = Images::rank == 4 ? Images::extents[1] : 1;
  windows.y.before += Border::top;
  windows.x.input = Images::extents[Images::rank - 2];
  windows.x.before += Border::left;
  return windows;
}

template <class Kind, class Op, class S, class Border, class Padded, class Images, class Filter>
  requires(S::shape::size != 0)
struct ConvolutionMethod<Kind, Fused<Op, S, Fused<Border, Padded, Images>, Filter>>
    : ConvolutionMethod<
          typename Kind::template with_windows<without_border<Border, typename Images::shape>(Kind::windows)>,
          Fused<Op, S, Images, Filter>> {};

template <class Kind>
struct ImagesGradient;
template <class Kind>
struct FilterGradient;
template <class Kind>
struct Convolve;

/// The output's gradient, filter -> the images' gradient.
template <class Kind>
auto images_gradient(Kind, const auto& grad, const auto& filter) {
  return make<ImagesGradient<Kind>>(Site{}, grad, filter);
}
template <Windows W, class Filter, std::size_t Filters>
  requires(is_worth_mirroring(W, Filters))
auto images_gradient(AcrossChannels<W, Filter, Filters, 1>, const auto& grad, const auto& filter) {
  const auto turned = mirrored_filter(filter);
  using Mirrored = AcrossChannels<mirrored(W, Filters), typename decltype(turned)::shape, W.channels, 1>;
  return make<Convolve<Mirrored>>(Site{}, grad, turned);
}

/// Images, filter -> output.
template <class Kind>
struct Convolve : Product {
  static constexpr auto traits =
      Traits{.name = Kind::name, .fuses = Fusing::padding, .fuses_at_any_depth = true, .rows = RowRule::independent};
  template <std::size_t Rows>
  using with_rows = Convolve<typename Kind::template with_rows<Rows>>;

  template <class Images>
  static constexpr auto infer(Images, auto /*filter*/) {
    return to_spec<typename Images::dtype, Kind::output>();
  }
  template <class Region>
  using Method = ConvolutionMethod<Kind, Region>;

  static auto pullback(const auto& grad, const auto& /*out*/, const auto& images, const auto& filter) {
    return std::tuple{images_gradient(Kind{}, grad, filter), make<FilterGradient<Kind>>(Site{}, images, grad)};
  }
};

/// The output's gradient, filter -> the images' gradient.
template <class Kind>
struct ImagesGradient : Bilinear<ImagesGradientKernel, Kind, decltype(to_shape<Kind::images>())> {
  static constexpr auto traits = Traits{.name = "convolution_backprop_input", .rows = RowRule::independent};
  template <std::size_t Rows>
  using with_rows = ImagesGradient<typename Kind::template with_rows<Rows>>;
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& slopes, const auto& filter) {
    return std::tuple{make<Convolve<Kind>>(Site{}, grad, filter), make<FilterGradient<Kind>>(Site{}, grad, slopes)};
  }
};

/// Images, the output's gradient -> the filter's gradient.
template <class Kind>
struct FilterGradient : Bilinear<FilterGradientKernel, Kind, decltype(to_shape<Kind::filter>())> {
  static constexpr auto traits = Traits{.name = "convolution_backprop_filter", .rows = RowRule::combined};
  template <std::size_t Rows>
  using with_rows = FilterGradient<typename Kind::template with_rows<Rows>>;

  /// One element of the result, as a plain sum of `multiply(pixel, slope)`.
  template <class Region, class T = typename Region::dtype>
  static T sum_terms(const Arguments& arguments, std::size_t index, auto multiply) {
    return sum_for_weight(Kind::windows, Kind::filters, Kind::filter.size(), index, arguments.get<const T>(0),
                          arguments.get<const T>(1), multiply);
  }

  static auto pullback(const auto& grad, const auto& /*out*/, const auto& images, const auto& slopes) {
    return std::tuple{make<ImagesGradient<Kind>>(Site{}, slopes, grad), make<Convolve<Kind>>(Site{}, images, grad)};
  }
};

}  // namespace typeflow::detail
