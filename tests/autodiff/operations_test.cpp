// Every differentiable operation against finite differences. A new operation adds a line.
#include <array>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <typeflow/typeflow.hpp>

#include "finite_differences.hpp"
#include "support/catch.hpp"

namespace tf = typeflow;
namespace nn = tf::nn;

namespace operations_test {

struct Hypot : tf::ElementwiseOp {
  static constexpr std::string_view name = "hypot";
  static auto apply(auto x, auto y) { return sqrt(x * x + y * y); }
  static auto pullback(auto grad, auto out, auto x, auto y) { return std::tuple{grad * x / out, grad * y / out}; }
};

struct Trace : tf::CustomOp {
  static constexpr std::string_view name = "trace";
  static tf::Shape<> shape(tf::Shape<3, 3>);
  static void compute(auto out, auto x) { out() = x(0, 0) + x(1, 1) + x(2, 2); }
  static auto pullback(auto grad, auto /*out*/, auto /*x*/) { return grad * tf::eye<double, 3>(); }
};

}  // namespace operations_test

namespace {

using differences::matches_differences;
using differences::sample;

// A function of one, two or three operands.
#define OF_X(...) [](const auto& x) { return __VA_ARGS__; }
#define OF_XY(...) [](const auto& x, const auto& y) { return __VA_ARGS__; }
#define OF_XYZ(...) [](const auto& x, const auto& y, const auto& z) { return __VA_ARGS__; }

constexpr nn::window window{2, 2};
constexpr nn::strides strides{2, 1};

struct Samples {
  tf::Array<double, 2, 3> matrix = sample<2, 3>();
  tf::Array<double, 2, 3> other = sample<2, 3>(-1, 1, 1);
  tf::Array<double, 2, 3> positive = sample<2, 3>(0.5, 3);
  tf::Array<double, 3> row = sample<3>(0.2, 0.9, 2);
  tf::Array<double, 1, 4, 3, 2> image = sample<1, 4, 3, 2>();
};

/// Its own derivative, so that the second derivative is checked.
auto slope(const auto& y, const auto& x) { return tf::gradients(tf::square(y), x); }

TEST_CASE_METHOD(Samples, "finite differences: elementwise operations of one operand") {
  CHECK(matches_differences(OF_X(-tf::identity(x)), matrix));
  CHECK(matches_differences(OF_X(tf::abs(x) + tf::sign(x)), matrix));
  CHECK(matches_differences(OF_X(tf::square(x)), matrix));
  CHECK(matches_differences(OF_X(tf::sqrt(x)), positive));
  CHECK(matches_differences(OF_X(tf::rsqrt(x)), positive));
  CHECK(matches_differences(OF_X(tf::reciprocal(x)), positive));
  CHECK(matches_differences(OF_X(tf::exp(x)), matrix));
  CHECK(matches_differences(OF_X(tf::expm1(x)), matrix));
  CHECK(matches_differences(OF_X(tf::log(x)), positive));
  CHECK(matches_differences(OF_X(tf::log1p(x)), positive));
  CHECK(matches_differences(OF_X(tf::sin(x)), matrix));
  CHECK(matches_differences(OF_X(tf::cos(x)), matrix));
  CHECK(matches_differences(OF_X(tf::tan(x)), matrix));
  CHECK(matches_differences(OF_X(tf::atan(x)), matrix));
  CHECK(matches_differences(OF_X(tf::tanh(x)), matrix));
  CHECK(matches_differences(OF_X(tf::erf(x)), matrix));
  CHECK(matches_differences(OF_X(tf::sigmoid(x)), matrix));
  CHECK(matches_differences(OF_X(nn::relu(x)), matrix));
  CHECK(matches_differences(OF_X(nn::relu6(x)), sample<2, 3>(-5, 10)));
  CHECK(matches_differences(OF_X(nn::leaky_relu(x)), matrix));
  CHECK(matches_differences(OF_X(nn::elu(x)), matrix));
  CHECK(matches_differences(OF_X(nn::selu(x)), matrix));
  CHECK(matches_differences(OF_X(nn::softplus(x)), matrix));
  CHECK(matches_differences(OF_X(nn::softsign(x)), matrix));
}

TEST_CASE_METHOD(Samples, "finite differences: elementwise operations that broadcast") {
  CHECK(matches_differences(OF_XY(x + y), sample<2, 1>(), row));
  CHECK(matches_differences(OF_XY(x - y), matrix, row));
  CHECK(matches_differences(OF_XY(x * y), matrix, row));
  CHECK(matches_differences(OF_XY(x / y), matrix, row));
  CHECK(matches_differences(OF_XY(x % y), matrix, row));
  CHECK(matches_differences(OF_XY(tf::truncatemod(x, y)), matrix, row));
  CHECK(matches_differences(OF_XY(tf::pow(x, y)), positive, row));
  CHECK(matches_differences(OF_XY(tf::squared_difference(x, y)), matrix, row));
  CHECK(matches_differences(OF_XY(tf::maximum(x, y)), matrix, row));
  CHECK(matches_differences(OF_XY(tf::minimum(x, y)), matrix, row));
  CHECK(matches_differences(OF_XY(tf::where(x > 0, x, y)), matrix, row));
  CHECK(matches_differences(OF_XY(tf::clip_by_value(x, -y, y)), sample<2, 3>(-1.5, 1.5), row));
  CHECK(matches_differences(OF_XY(tf::add_n(std::tuple{x, y, x})), matrix, other));
  CHECK(matches_differences(OF_XY(nn::bias_add(x, y)), matrix, row));
  CHECK(matches_differences(OF_XY(tf::apply<operations_test::Hypot>(x, y)), matrix, row));
}

TEST_CASE_METHOD(Samples, "finite differences: reductions") {
  CHECK(matches_differences(OF_X(tf::reduce_sum<0>(x)), matrix));
  CHECK(matches_differences(OF_X(tf::reduce_mean<0>(x)), matrix));
  CHECK(matches_differences(OF_X(tf::reduce_prod<0>(x)), matrix));
  CHECK(matches_differences(OF_X(tf::reduce_max<0>(x)), matrix));
  CHECK(matches_differences(OF_X(tf::reduce_min<0>(x)), matrix));
  CHECK(matches_differences(OF_X(tf::reduce_logsumexp<0>(x)), matrix));
  CHECK(matches_differences(OF_X(std::get<1>(nn::moments<0>(x))), matrix));
  CHECK(matches_differences(OF_X(tf::cumsum<1>(x, {.exclusive = true, .reverse = true})), matrix));
  CHECK(matches_differences(OF_X(tf::apply<operations_test::Trace>(x)), sample<3, 3>()));
}

TEST_CASE_METHOD(Samples, "finite differences: shapes and indexing") {
  const auto pairs = [] { return tf::constant({{1, 2}, {0, 0}, {1, 2}}); };
  CHECK(matches_differences(OF_X(tf::reshape<2, 3>(tf::transpose<1, 0>(x))), matrix));
  CHECK(matches_differences(OF_X(tf::squeeze(tf::expand_dims<1>(x))), matrix));
  CHECK(matches_differences(OF_X(tf::reverse<1>(x)), matrix));
  CHECK(matches_differences(OF_X(tf::broadcast_to<2, 3>(x)), row));
  CHECK(matches_differences(OF_X(tf::fill<3>(x)), sample<>()));
  CHECK(matches_differences(OF_X(tf::tile<2>(x)), row));
  CHECK(matches_differences(OF_X(tf::pad<tf::paddings{{1, 2}}>(x, {.constant_values = 5})), row));
  CHECK(matches_differences(OF_X(tf::pad<tf::paddings{{1, 2}}, tf::reflect>(x)), row));
  CHECK(matches_differences(OF_X(tf::slice<std::array{1, 0}, std::array{1, 3}>(x)), matrix));
  CHECK(matches_differences(OF_X(tf::strided_slice<std::array{2}, std::array{-4}, std::array{-2}>(x)), row));
  CHECK(matches_differences(OF_X(std::get<1>(tf::split<2, 0>(x))), matrix));
  CHECK(matches_differences(OF_X(std::get<1>(tf::unstack<0>(x))), matrix));
  CHECK(matches_differences(OF_X(tf::concat<0>(x, x)), row));
  CHECK(matches_differences(OF_X(tf::stack<0>(x, x)), row));
  CHECK(matches_differences(OF_X(tf::gather<1>(x, tf::constant({2, 0, 2}))), matrix));
  CHECK(matches_differences([&](const auto& x) { return tf::gather_nd(x, pairs()); }, matrix));
  CHECK(matches_differences([&](const auto& x) { return tf::scatter_nd<2, 3>(pairs(), x); }, row));
}

TEST_CASE_METHOD(Samples, "finite differences: matrices") {
  const auto batch = sample<2, 3, 2>(-1, 1, 3);
  const auto square = sample<3, 3>();
  const auto dominant = [](const auto& x) { return x + 4 * tf::eye<double, 3>(); };
  CHECK(matches_differences(OF_XY(tf::matmul(x, y)), matrix, batch));
  CHECK(matches_differences(OF_XY(tf::matmul<tf::transpose_a, tf::transpose_b>(y, x)), matrix, batch));
  CHECK(matches_differences(OF_X(tf::matmul(tf::matrix_transpose(x), x)), batch));
  CHECK(matches_differences([&](auto x, auto y) { return tf::matrix_solve(dominant(x), y); }, square, batch));
  CHECK(matches_differences([&](auto x) { return tf::cholesky(dominant(x + tf::matrix_transpose(x))); }, square));
}

TEST_CASE_METHOD(Samples, "finite differences: networks") {
  const auto filter = sample<2, 2, 2, 2>(-1, 1, 1);
  CHECK(matches_differences(OF_X(nn::softmax(x)), matrix));
  CHECK(matches_differences(OF_X(nn::log_softmax(x)), matrix));
  CHECK(matches_differences(OF_X(nn::l2_loss(x)), matrix));
  CHECK(matches_differences(OF_XY(nn::softmax_cross_entropy_with_logits(nn::softmax(x), y)), matrix, other));
  CHECK(matches_differences(OF_X(nn::sparse_softmax_cross_entropy_with_logits(tf::constant({2, 0}), x)), matrix));
  CHECK(matches_differences(OF_XY(nn::sigmoid_cross_entropy_with_logits(x, y)), matrix, other));
  CHECK(matches_differences(OF_XY(tf::losses::mean_squared_error(x, y)), matrix, other));
  CHECK(matches_differences(OF_XYZ(nn::layer_norm(x, y, z)), matrix, row, row));
  CHECK(matches_differences(OF_XY(nn::conv1d<1, nn::causal, 2>(x, y)), sample<1, 5, 2>(), sample<2, 2, 3>()));
  CHECK(matches_differences(OF_XY(nn::conv2d<strides, nn::same>(x, y)), image, filter));
  CHECK(matches_differences(OF_XY(nn::depthwise_conv2d<strides, nn::same>(x, y)), image, filter));
  CHECK(matches_differences(OF_X(nn::max_pool<window, strides, nn::same>(x)), image));
  CHECK(matches_differences(OF_X(nn::avg_pool<window, strides, nn::same>(x)), image));

  // The derivatives of these are primitives with derivatives of their own.
  CHECK(matches_differences(OF_XY(slope(nn::conv2d<strides, nn::same>(x, y), x)), image, filter));
  CHECK(matches_differences(OF_XY(slope(nn::conv2d<strides, nn::same>(x, y), y)), image, filter));
  CHECK(matches_differences(OF_X(slope(nn::max_pool<window, strides, nn::same>(x), x)), image));
  CHECK(matches_differences(OF_X(slope(nn::avg_pool<window, strides, nn::same>(x), x)), image));
  CHECK(matches_differences(OF_X(slope(tf::reduce_prod<0>(x), x)), matrix));
}

TEST_CASE_METHOD(Samples, "finite differences expose a wrong gradient") {
  CHECK_FALSE(matches_differences(OF_X(x * tf::stop_gradient(x)), matrix));
}

}  // namespace
