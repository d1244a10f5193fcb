// A product with elementwise work fused into it gives what the two give apart, which is how eager mode runs them.
#include <cstddef>
#include <tuple>

#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"
#include "support/steps.hpp"

namespace {

const auto dense = [](auto x, auto w, auto b) { return tf::nn::relu(tf::matmul(x, w) + b); };

TEST_CASE("a bias and an activation run in the product's step, whatever its method") {
  CHECK(steps_of(dense, wavy<13, 7>(1), wavy<7, 31>(2), wavy<31>(3)) == 1);
  CHECK(steps_of(dense, wavy<2, 5, 7>(1), wavy<2, 7, 19>(2), wavy<2, 5, 1>(3)) == 1);
  CHECK(steps_of(dense, wavy<35, 64>(1), wavy<64, 1>(2), wavy<35, 1>(3)) == 1);
  const auto against_rows = [](auto x, auto w, auto b) { return tf::tanh(tf::matmul<tf::transpose_b>(x, w) + b); };
  CHECK(steps_of(against_rows, wavy<1, 61>(1), wavy<19, 61>(2), wavy<19>(3)) == 1);
  CHECK(steps_of(dense, wavy<3, 0>(1), wavy<0, 2>(2), wavy<2>(3)) == 1);
  const auto layer = [](auto x, auto w, auto b) {
    return tf::tanh(b - tf::nn::conv2d<tf::nn::strides{1, 1}, tf::nn::same>(x, w));
  };
  CHECK(steps_of(layer, wavy<2, 4, 5, 2>(1), wavy<3, 3, 2, 5>(2), wavy<5>(3)) == 1);
}

TEST_CASE("a convolution of any depth takes a residual sum, unless that would repeat it") {
  const auto convolve = [](auto x, auto w) { return tf::nn::conv2d<tf::nn::strides{1, 1}, tf::nn::same>(x, w); };
  const auto block = [&](auto x, auto w, auto b) { return tf::nn::relu(convolve(x, w) + b + x); };
  CHECK(steps_of(block, wavy<1, 3, 4, 8>(1), wavy<3, 3, 8, 8>(2), wavy<8>(3)) == 1);

  // Both sums have one type. Fused, each would convolve again.
  const auto x = tf::constant(wavy<1, 3, 4, 8>(1));
  const auto drive = convolve(x, tf::constant(wavy<3, 3, 8, 8>(2)));
  tf::Tensor<float, 1, 3, 4, 8> state = x;
  for (int turn = 0; turn != 2; ++turn) state = drive + state;
  CHECK(steps_in(state) == 3);

  // One that depends on no feed is stored, so that a callable computes it once. So are both constants, the feed and
  // the sum.
  const auto sum = tf::nn::relu(drive) + tf::placeholder<"fed", float, 1, 3, 4, 8>();
  CHECK(tf::detail::recipes<tf::detail::FetchedTypes<decltype(sum)>>.entries.size() == 5);
}

TEST_CASE("an epilogue may mix dtypes") {
  const auto masked = [](auto x, auto w, auto y) { return tf::where(tf::cast<double>(y) > 0, tf::matmul(x, w), y); };
  CHECK(steps_of(masked, wavy<13, 7>(1), wavy<7, 31>(2), wavy<13, 31>(3)) == 1);
}

TEST_CASE("a product keeps its own step if fusing could repeat it, or it would not fit the output") {
  CHECK(steps_of(dense, wavy<3, 65>(1), wavy<65, 4>(2), wavy<4>(3)) == 2);
  CHECK(steps_of(dense, wavy<1, 7>(1), wavy<7, 31>(2), wavy<3, 31>(3)) == 2);
  const auto x = wavy<13, 7>(1);
  const auto w = wavy<7, 31>(2);
  CHECK(steps_of([](auto a, auto b) { return tf::matmul(a, b) > 0; }, x, w) == 2);
  CHECK(steps_of([](auto a, auto b, auto c) { return tf::matmul(a, b) - tf::matmul(-a, c); }, x, w, wavy<7, 31>(3)) ==
        3);
}

TEST_CASE("an outer product is a broadcast, and takes no step of its own") {
  const auto outer = [](auto a, auto b) { return tf::reduce_sum<0>(tf::matmul<tf::transpose_b>(a, b)); };
  CHECK(steps_of(outer, wavy<5, 1>(1), wavy<19, 1>(2)) == 1);
  CHECK(tf::matmul<tf::transpose_a>(tf::Array<int, 1, 2>{1, 2}, tf::Array<int, 1, 3>{3, 4, 5}) ==
        tf::Array<int, 2, 3>{3, 4, 5, 6, 8, 10});
}

TEST_CASE("a large step writes over a dead operand, but not over one that it broadcasts or that is needed later") {
  const auto x = wavy<64, 128>(1);
  steps_of(
      [](auto a) {
        const auto powers = tf::exp(a);
        const auto first_row = tf::slice<std::array{0, 0}, std::array{1, 128}>(powers);
        const auto scaled = tf::tanh(powers * first_row);
        const auto shifted = tf::sigmoid(scaled - tf::reduce_max(scaled));
        return shifted / tf::reduce_sum<1>(shifted, tf::keepdims) + scaled;
      },
      x);
}

}  // namespace
