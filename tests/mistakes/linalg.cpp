#include <typeflow/typeflow.hpp>

namespace tf = typeflow;
namespace nn = tf::nn;

int main() {
  const auto wide = tf::placeholder<"wide", float, 2, 3>();
  const auto square = tf::placeholder<"square", float, 2, 2>();
  const auto two = tf::placeholder<"two", float, 2, 4, 4>();
  const auto three = tf::placeholder<"three", float, 3, 4, 4>();
  const auto vector = tf::placeholder<"vector", float, 3>();
  const auto image = tf::placeholder<"image", float, 1, 4, 4, 2>();
  const auto filter = tf::placeholder<"filter", float, 3, 3, 2, 8>();

#if MISTAKE == 1
  auto a = tf::matmul(wide, square);  // error: matmul_needs_MxK_times_KxN<.*Shape<2, 3>, .*Shape<2, 2>
#elif MISTAKE == 2
  auto a = tf::matmul<tf::transpose_b>(square, wide);  // error: matmul_needs_MxK_times_KxN<.*Shape<2, 2>, .*transposed<.*Shape<2, 3>
#elif MISTAKE == 3
  auto a = tf::matmul(two, three);  // error: matmul_batch_axes_do_not_broadcast<.*Shape<2, 4, 4>, .*Shape<3, 4, 4>
#elif MISTAKE == 4
  auto a = tf::matrix_transpose(vector);  // error: matrix_transpose_needs_two_axes_or_more_not<.*Shape<3>
#elif MISTAKE == 5
  auto a = tf::matrix_solve(wide, square);  // error: matrix_solve_needs_NxN_and_NxK<.*Shape<2, 3>, .*Shape<2, 2>
#elif MISTAKE == 6
  auto a = tf::cholesky(wide);  // error: cholesky_needs_square_matrices_not<.*Shape<2, 3>
#else
  auto a = tf::matmul<tf::transpose_a>(wide, tf::matrix_solve(tf::cholesky(square), square));
#endif

#if MISTAKE == 7
  auto b = nn::conv2d<nn::strides{1, 1}, nn::same>(two, filter);  // error: convolution_needs_NxHxWxC_input_and_HxWxCxF_filter<.*Shape<2, 4, 4>, .*Shape<3, 3, 2, 8>
#elif MISTAKE == 8
  auto b = nn::conv2d<nn::strides{1, 1}, nn::valid, nn::dilations{2, 1}>(image, filter);  // error: as_large_as_the_window<.*Shape<1, 4, 4, 2>, .*Shape<5, 3>
#elif MISTAKE == 9
  auto b = nn::conv1d<1, nn::causal>(two, filter);  // error: conv1d_needs_NxWxC_input_and_WxCxF_filter<.*Shape<2, 4, 4>, .*Shape<3, 3, 2, 8>
#elif MISTAKE == 10
  auto b = nn::max_pool<nn::window{2, 2}, nn::strides{0, 1}, nn::same>(image);  // error: strides_and_dilations_must_be_at_least_1
#elif MISTAKE == 11
  auto b = nn::avg_pool<nn::window{2, 2}, nn::strides{2, 2}, nn::same>(two);  // error: pooling_needs_NxHxWxC_input_not<.*Shape<2, 4, 4>
#elif MISTAKE == 12
  auto b = nn::conv1d<1, nn::padding{1, 2}>(two, tf::ones<float, 1, 4, 1>());  // error: signals_need_one_amount_of_padding_or_a_pair
#elif MISTAKE == 13
  auto b = nn::max_pool<nn::window{2, 2}, nn::strides{2, 2}, nn::padding{2}>(image);  // error: padding_must_leave_some_of_the_input
#elif MISTAKE == 14
  auto b = nn::conv2d_transpose<std::array{1, 9, 8, 2}, nn::strides{2, 2}>(tf::ones<float, 1, 4, 4, 8>(), filter);  // error: must_give_the_inputs_shape<.*Shape<1, 9, 8, 2>, .*Shape<1, 5, 4, 8>
#else
  auto b = nn::conv2d<nn::strides{1, 1}, nn::valid>(image, filter);
#endif
}
