#pragma once

#include <algorithm>
#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include <typeflow/building/make.hpp>
#include <typeflow/kernels/quantized_convolution.hpp>
#include <typeflow/kernels/quantized_depthwise.hpp>
#include <typeflow/onnx/weights.hpp>
#include <typeflow/ops/convolution/convolution.hpp>

// Convolutions and matrix products of bytes by int8 weights, with exact int32 sums.
namespace typeflow {
namespace onnx {

/// A kernel whose last axis is the filters, and for each filter what makes a result of a sum: `(sum + bias) * scale`.
template <std::size_t... Extents>
struct QuantizedWeights {
  static constexpr std::size_t filters = Shape<Extents...>::extents.back();
  BOOST_HANA_DEFINE_STRUCT(QuantizedWeights, (Table<std::int8_t, Extents...>, kernel), (Table<float, filters>, bias),
                           (Table<float, filters>, scale));
};

/// The bytes that stand for zero in the input and in the result. A result of bytes is also kept from `least` to `most`,
/// which is what becomes of an activation such as `relu6`.
struct zero_points {
  int input = 0;
  int output = 0;
  int least = std::numeric_limits<std::int8_t>::min();
  int most = std::numeric_limits<std::uint8_t>::max();
};

}  // namespace onnx

template <class Input, class Kernel>
struct quantized_product_needs_bytes_and_int8_weights;
template <class Kernel>
struct quantized_kernel_must_not_be_empty;
template <class Result>
struct quantized_result_must_be_int8_uint8_float_or_int32;
template <class Input, class Result>
struct zero_points_must_fit_their_dtypes;
template <class Input, class Kernel>
struct quantized_matmul_needs_a_kernel_with_a_row_for_each_feature;

namespace detail {

template <class T>
concept byte_dtype = std::same_as<T, std::int8_t> || std::same_as<T, std::uint8_t>;

/// The shape rule of (...,K) x (K,F) -> (...,F), in the form of `Convolution`'s.
struct RowsByMatrix {
  template <class Input, class Kernel>
  static constexpr ConvolutionSizes sizes = [] {
    const std::size_t features = dims_of<Kernel>[0];
    const std::size_t rows = Input::size / std::max<std::size_t>(features, 1);
    const WindowAxis one{1, 1, 1, 1, 0, 1};
    return ConvolutionSizes{{rows, one, one, features}, dims_of<Kernel>[1], 1, true};
  }();

  template <class T, class Input, class Kernel>
  static constexpr auto infer(Spec<T, Input>, Spec<T, Kernel>) {
    if constexpr (Input::rank == 0 || Kernel::rank != 2 || dims_of<Input>[Input::rank - 1] != dims_of<Kernel>[0]) {
      return Refusal<quantized_matmul_needs_a_kernel_with_a_row_for_each_feature<Input, Kernel>>{};
    } else {
      return to_spec<T, with_extent(dims_of<Input>, one_axis<Input, -1>, dims_of<Kernel>[1])>();
    }
  }
};

/// Input, kernel, bias, scale -> result. A result of int32 is the plain sums, and takes only the first two.
template <class Geometry, class Result, onnx::zero_points Zeros>
struct QuantizedProduct : Computed {
  static constexpr auto traits =
      Traits{.name = std::same_as<Geometry, RowsByMatrix> ? "quantized_matmul" : "quantized_conv",
             .rows = RowRule::independent};
  static constexpr Derivative derivative = passes_no_gradient;

  template <class Byte, class Input, class Weight, class Kernel>
  static constexpr auto infer(Spec<Byte, Input>, Spec<Weight, Kernel>, auto... /*bias_and_scale*/) {
    constexpr bool takes_bytes = byte_dtype<Byte> && std::same_as<Weight, std::int8_t>;
    constexpr bool has_weights = Kernel::size != 0;
    constexpr bool has_result = byte_dtype<Result> || std::same_as<Result, float> || std::same_as<Result, std::int32_t>;
    constexpr bool zeros_fit = fits<Byte>(Zeros.input) && fits<Result>(Zeros.output) && least() <= most();
    return first_refusal(Require<takes_bytes, quantized_product_needs_bytes_and_int8_weights<Byte, Weight>>{},
                         Require<has_weights, quantized_kernel_must_not_be_empty<Kernel>>{},
                         Require<has_result, quantized_result_must_be_int8_uint8_float_or_int32<Result>>{},
                         Require<zeros_fit, zero_points_must_fit_their_dtypes<Byte, Result>>{},
                         Geometry::infer(Spec<Result, Input>{}, Spec<Result, Kernel>{}));
  }

 private:
  template <class T>
  static constexpr bool fits(int number) {
    return !byte_dtype<T> || (std::is_signed_v<T> ? number >= -128 && number <= 127 : number >= 0 && number <= 255);
  }
  static constexpr int least() { return std::max(Zeros.least, std::is_signed_v<Result> ? -128 : 0); }
  static constexpr int most() { return std::min(Zeros.most, std::is_signed_v<Result> ? 127 : 255); }

  template <class Region>
  struct Run {
    static constexpr KernelInfo info{.run = +[](const Arguments&) {}};
  };

  template <class S, class Input, class Kernel, class... BiasAndScale>
    requires(S::shape::size != 0)
  struct Run<Fused<QuantizedProduct, S, Input, Kernel, BiasAndScale...>> {
    static constexpr ConvolutionSizes sizes = Geometry::template sizes<typename Input::shape, typename Kernel::shape>;
    static constexpr bool is_depthwise = sizes.groups != 1 && sizes.groups == sizes.windows.channels &&
                                         sizes.groups == sizes.filters &&
                                         sizes.windows.taps() <= most_quantized_depthwise_taps;
    // The zero points are no part of its type, so layers of one shape share their code.
    using Method = std::conditional_t<is_depthwise, QuantizedDepthwise<sizes.windows>,
                                      QuantizedConvolution<sizes.windows, sizes.filters, sizes.groups>>;
    static constexpr std::size_t output = 2 + sizeof...(BiasAndScale);
    static constexpr bool is_divisible = is_worth_threads(Method::instructions);

    static void run(const Arguments& arguments) {
      QuantizedOperands<typename Input::dtype, Result> operands{
          Input::data(arguments), Zeros.input, Kernel::data(arguments), {}, arguments.get<Result>(output)};
      if constexpr (sizeof...(BiasAndScale) != 0) {
        operands.requantization = {BiasAndScale::data(arguments)..., least() - Zeros.output, most() - Zeros.output,
                                   Zeros.output};
      }
      std::int8_t* scratch = arguments.get<std::int8_t>(output + 1) + arguments.share.index * arguments.bytes;
      if constexpr (Method::packed_bytes != 0) {
        if (!arguments.is_packed) {
          Method::pack(operands.filter, scratch);
          operands.filter = std::exchange(scratch, scratch + Method::packed_bytes);
        }
      }
      Method::run(operands, scratch, share_if<is_divisible>(arguments.share));
    }

    static void pack(const Arguments& arguments) {
      Method::pack(arguments.get<const std::int8_t>(0), arguments.get<std::int8_t>(1));
    }
    static constexpr Packing packing{&pack, Kernel::index, Method::packed_bytes, Method::packed_bytes};

    static constexpr KernelInfo info{.run = &run,
                                     .scratch_bytes = Method::packed_bytes + Method::scratch_bytes,
                                     .is_divisible = is_divisible,
                                     .packing = [] {
                                       if constexpr (Method::packed_bytes != 0) return &packing;
                                       return static_cast<const Packing*>(nullptr);
                                     }()};
  };

 public:
  template <class Region>
  static constexpr KernelInfo kernel = Run<Region>::info;
};

/// A result of int32 needs no bias or scale, so its weights are only a kernel.
template <class Result, class Weights>
struct KernelOf : std::type_identity<Weights> {};
template <class Result, class Weights>
  requires(!std::same_as<Result, std::int32_t>)
struct KernelOf<Result, Weights> : std::type_identity<decltype(Weights::kernel)> {};

template <class Result, class Op, class Weights>
auto make_quantized(Site site, const auto& input, const Weights& weights) {
  if constexpr (std::same_as<Result, std::int32_t>) {
    return make<Op>(site, input, weights);
  } else {
    return make<Op>(site, input, weights.kernel, weights.bias, weights.scale);
  }
}

template <class Result, onnx::zero_points Zeros>
using QuantizedMatmul = QuantizedProduct<RowsByMatrix, Result, Zeros>;

template <class Result, onnx::zero_points Zeros, nn::strides Strides, nn::padding Padding, nn::dilations Dilations>
using QuantizedConv2D = QuantizedProduct<Conv2D<false, Strides, Padding, Dilations>, Result, Zeros>;

}  // namespace detail

namespace onnx {

/// (...,K), (K,F) -> (...,F). The weights are `QuantizedWeights`, or for a Result of int32 a plain int8 tensor.
template <class Result, zero_points Zeros, class Input, class Weights,
          class Op = detail::QuantizedMatmul<Result, Zeros>>
  requires detail::accepts<Op, Input, typename detail::KernelOf<Result, Weights>::type>
auto quantized_matmul(const Input& input, const Weights& weights, detail::Site site = detail::Site::current()) {
  return detail::make_quantized<Result, Op>(site, input, weights);
}
template <class Result, zero_points Zeros, class Input, class Weights>
auto quantized_matmul(const Input&, const Weights&)
    -> decltype(detail::mistake<detail::QuantizedMatmul<Result, Zeros>, Input,
                                typename detail::KernelOf<Result, Weights>::type>());

/// As `nn::conv2d`, with weights as for `quantized_matmul`.
template <class Result, zero_points Zeros, nn::strides Strides, nn::padding Padding,
          nn::dilations Dilations = nn::dilations{1, 1}, class Input, class Weights,
          class Op = detail::QuantizedConv2D<Result, Zeros, Strides, Padding, Dilations>>
  requires detail::accepts<Op, Input, typename detail::KernelOf<Result, Weights>::type>
auto quantized_conv(const Input& input, const Weights& weights, detail::Site site = detail::Site::current()) {
  return detail::make_quantized<Result, Op>(site, input, weights);
}
template <class Result, zero_points Zeros, nn::strides Strides, nn::padding Padding,
          nn::dilations Dilations = nn::dilations{1, 1}, class Input, class Weights>
auto quantized_conv(const Input&, const Weights&)
    -> decltype(detail::mistake<detail::QuantizedConv2D<Result, Zeros, Strides, Padding, Dilations>, Input,
                                typename detail::KernelOf<Result, Weights>::type>());

}  // namespace onnx
}  // namespace typeflow
