// Imported from "waves.onnx" by typeflow-onnx. The weights are in Waves.safetensors.
#pragma once

#include <typeflow/io.hpp>
#include <typeflow/onnx.hpp>

namespace tf = typeflow;
namespace nn = tf::nn;

// clang-format off
struct Waves {
  BOOST_HANA_DEFINE_STRUCT(Waves,
      (tf::layers::Conv1D<1, 8, 5, nn::same>, conv),
      (tf::layers::Dense<8, 3>, head));

  /// Takes "signal": float (N,1,32)
  /// Gives "scores": float (N,3)
  auto operator()(const tf::onnx::tensor<float, tf::onnx::any, 1, 32> auto& signal) const {
    const auto conv_1 =  // (N,32,8) channels last
        tf::named(conv(tf::reshape<-1, 32, 1>(signal)), "/conv/Conv_output_0");
    const auto relu_1 = tf::named(nn::relu(conv_1), "/relu/Relu_output_0");                    // (N,32,8) channels last
    const auto global_average_pool_1 =  // (N,1,8)
        tf::named(tf::reduce_mean<1>(relu_1, tf::keepdims), "/pool/GlobalAveragePool_output_0");
    const auto flatten_1 = tf::named(tf::reshape<-1, 8>(global_average_pool_1), "/flatten/Flatten_output_0");  // (N,8)
    const auto scores = tf::named(head(flatten_1), "scores");                                         // (N,3)
    return scores;
  }
};
// clang-format on
