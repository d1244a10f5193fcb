#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include <typeflow/kernels/quantized_depthwise.hpp>

#include "support/catch.hpp"

namespace {

using namespace typeflow::detail;

/// Half of them are at the ends of the range, where a step that saturates would show.
template <class Byte>
std::vector<Byte> bytes(std::size_t size, std::uint32_t state) {
  using Limits = std::numeric_limits<Byte>;
  std::vector<Byte> values(size);
  for (Byte& value : values) {
    state = state * 1664525U + 1013904223U;
    value = state >> 30U == 0 ? Limits::min() : state >> 30U == 1 ? Limits::max() : static_cast<Byte>(state >> 16U);
  }
  return values;
}

template <class Byte>
std::vector<std::int32_t> plain_sums(const Windows& w, std::size_t filters, std::size_t groups, const Byte* images,
                                     std::int32_t zero, const std::int8_t* filter) {
  const std::size_t seen = w.channels / groups;
  std::vector<std::int32_t> sums(w.count() * filters);
  for (std::size_t index = 0; index != sums.size(); ++index) {
    const std::size_t window = index / filters;
    for (std::size_t i = 0; i != w.taps() * seen; ++i) {
      const std::size_t y = w.y.place(window / w.x.output % w.y.output, i / seen / w.x.taps);
      const std::size_t x = w.x.place(window % w.x.output, i / seen % w.x.taps);
      if (y >= w.y.input || x >= w.x.input) continue;
      const std::size_t pixel = (window / w.x.output / w.y.output * w.y.input + y) * w.x.input + x;
      const std::size_t channel = index % filters / (filters / groups) * seen + i % seen;
      sums[index] += (images[pixel * w.channels + channel] - zero) * filter[i * filters + index % filters];
    }
  }
  return sums;
}

template <class Result>
Result plain_result(std::int32_t sum, const Requantization<Result>& how, std::size_t filter) {
  if constexpr (std::same_as<Result, std::int32_t>) return sum;
  const float real = (static_cast<float>(sum) + how.bias[filter]) * how.scale[filter];
  if constexpr (std::same_as<Result, float>) return real;
  return static_cast<Result>(std::nearbyint(std::clamp(real, how.least, how.most)) + static_cast<float>(how.zero));
}

/// The work is cut into three threads' shares, which run one after another.
template <class Method, Windows W, std::size_t Filters, std::size_t Groups, class Byte, class Result>
void check_method(std::int32_t zero, Requantization<Result> how) {
  CAPTURE(W.count(), W.taps(), W.channels, Filters, Groups);
  const auto images = bytes<Byte>(W.batch * W.image_size(), 1);
  const auto filter = bytes<std::int8_t>(W.taps() * W.channels / Groups * Filters, 2);
  std::vector<float> bias(Filters);
  std::vector<float> scale(Filters);
  for (std::size_t i = 0; i != Filters; ++i) {
    bias[i] = 100.F * static_cast<float>(i);
    scale[i] = i % 2 == 0 ? 1.F / 512 : 0.0007F;
  }
  how.bias = bias.data();
  how.scale = scale.data();

  std::vector<Result> expected;
  for (const std::int32_t sum : plain_sums(W, Filters, Groups, images.data(), zero, filter.data()))
    expected.push_back(plain_result(sum, how, expected.size() % Filters));

  std::vector<Result> output(expected.size());
  std::vector<std::int8_t> packed(Method::packed_bytes);
  std::vector<std::int8_t> scratch(Method::scratch_bytes);
  if constexpr (Method::packed_bytes != 0) Method::pack(filter.data(), packed.data());
  const QuantizedOperands<Byte, Result> operands{images.data(), zero, packed.empty() ? filter.data() : packed.data(),
                                                 how, output.data()};
  for (std::uint32_t thread = 0; thread != 3; ++thread) Method::run(operands, scratch.data(), Share{thread, 3});
  CHECK(std::ranges::mismatch(output, expected).in1 - output.begin() == std::ssize(output));
}

template <Windows W, std::size_t Filters, std::size_t Groups, class Byte, class Result>
void check(std::int32_t zero, Requantization<Result> how) {
  check_method<QuantizedConvolution<W, Filters, Groups>, W, Filters, Groups, Byte>(zero, how);
}

// Input, taps, stride, dilation, padding in front, and output.
constexpr WindowAxis one{1, 1, 1, 1, 0, 1};
constexpr WindowAxis same{7, 3, 1, 1, 1, 7};
constexpr WindowAxis strided{9, 4, 2, 1, 1, 5};
constexpr WindowAxis dilated{11, 3, 1, 2, 3, 12};

constexpr Requantization<std::int8_t> to_int8{.least = -125, .most = 130, .zero = -3};
constexpr Requantization<std::uint8_t> to_clipped_uint8{.least = 0, .most = 60, .zero = 101};

}  // namespace

TEST_CASE("Products of bytes are exact, with ragged tiles and any depth") {
  check<Windows{13, one, one, 131}, 83, 1, std::uint8_t>(255, Requantization<std::int32_t>{});
  check<Windows{1, one, one, 1}, 1, 1, std::int8_t>(127, Requantization<float>{});
}

TEST_CASE("Convolutions of bytes pad with the zero point, and round halves to even") {
  check<Windows{2, same, strided, 3}, 19, 1, std::int8_t>(-128, to_int8);
  check<Windows{1, strided, dilated, 10}, 6, 2, std::uint8_t>(7, to_clipped_uint8);
}

TEST_CASE("Depthwise convolutions of bytes are exact") {
  constexpr Windows wide{2, strided, dilated, 21};
  check_method<QuantizedDepthwise<wide>, wide, 21, 21, std::int8_t>(83, to_int8);
  constexpr Windows narrow{1, {40, 3, 1, 1, 1, 40}, {37, 3, 1, 1, 1, 37}, 3};
  check_method<QuantizedDepthwise<narrow>, narrow, 3, 3, std::uint8_t>(200, to_clipped_uint8);
}
