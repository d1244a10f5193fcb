#include <typeflow/onnx.hpp>

namespace tf = typeflow;
using tf::onnx::quantized_matmul;
using tf::onnx::zero_points;

void multiply(const tf::onnx::QuantizedWeights<3, 2>& weights) {
  const auto x = tf::placeholder<"x", std::int8_t, 4, 3>();
#if MISTAKE == 1
  auto y = quantized_matmul<float, zero_points{200}>(x, weights);  // error: zero_points_must_fit_their_dtypes
#elif MISTAKE == 2
  auto y = quantized_matmul<float, zero_points{}>(tf::cast<float>(x), weights);  // error: needs_bytes_and_int8_weights
#else
  auto y = quantized_matmul<std::uint8_t, zero_points{-128, 200}>(x, weights);
#endif
}
