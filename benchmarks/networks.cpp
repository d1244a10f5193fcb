// W6 and W9: inference in two multilayer perceptrons and a small convolutional network.

// Larger packing buffers would come from the heap, and Eigen would pay for their page faults in every call.
#define EIGEN_STACK_ALLOCATION_LIMIT 1048576

#include <Eigen/Core>
#include <algorithm>
#include <cstddef>

#include <typeflow/typeflow.hpp>

#include "harness.hpp"

namespace tf = typeflow;
namespace nn = tf::nn;

namespace {

template <int Rows, int Columns>
using Matrix = Eigen::Matrix<float, Rows, Columns, Eigen::RowMajor>;
template <int Rows, int Columns>
using View = Eigen::Map<Matrix<Rows, Columns>>;
template <int Rows, int Columns>
using ConstView = Eigen::Map<const Matrix<Rows, Columns>>;

/// One layer's weights, for both sides.
template <std::size_t Outputs, std::size_t... Inputs>
struct Layer {
  static constexpr int depth = (1 * ... * Inputs);
  tf::Array<float, Inputs..., Outputs> kernel;
  tf::Array<float, Outputs> bias;

  explicit Layer(float limit)
      : kernel(bench::uniform<decltype(kernel)>(limit)), bias(bench::uniform<decltype(bias)>(limit)) {}

  auto dense(const auto& x) const { return tf::matmul(x, tf::constant(kernel)) + tf::constant(bias); }
  auto convolve(const auto& x) const {
    return nn::conv2d<nn::strides{1, 1}, nn::same>(x, tf::constant(kernel)) + tf::constant(bias);
  }

  auto eigen_kernel() const { return ConstView<depth, Outputs>(kernel.data()); }
  auto eigen_bias() const { return ConstView<1, Outputs>(bias.data()); }

  /// Eigen's blocked product is fastest for large matrices, and its unrolled one for a shallow depth.
  template <int Rows>
  void eigen_multiply(const float* x, float* result) const {
    if constexpr (depth <= 32) {
      View<Rows, Outputs>(result).noalias() = ConstView<Rows, depth>(x).lazyProduct(eigen_kernel());
    } else if constexpr (Rows == 1) {
      View<1, Outputs>(result).noalias() = ConstView<1, depth>(x) * eigen_kernel();
    } else {
      using Any = ConstView<Eigen::Dynamic, Eigen::Dynamic>;
      View<Eigen::Dynamic, Eigen::Dynamic>(result, Rows, Outputs).noalias() =
          Any(x, Rows, depth) * Any(kernel.data(), depth, Outputs);
    }
  }
};

template <std::size_t Batch>
void classifier(const char* row) {
  const auto pixels = bench::uniform<tf::Array<float, Batch, 784>>(1);
  const Layer<128, 784> first(0.05f);
  const Layer<10, 128> second(0.2f);

  const auto x = tf::placeholder<"x", float, Batch, 784>();
  const auto call = tf::Session().make_callable(nn::softmax(second.dense(nn::relu(first.dense(x)))), x);

  tf::Array<float, Batch, 128> hidden;
  tf::Array<float, Batch, 10> out;
  const auto peer = [&] {
    View<Batch, 128> h(hidden.data());
    View<Batch, 10> y(out.data());
    first.eigen_multiply<Batch>(pixels.data(), h.data());
    for (int i = 0; i < h.rows(); ++i) h.row(i) = (h.row(i) + first.eigen_bias()).cwiseMax(0.f);
    second.eigen_multiply<Batch>(h.data(), y.data());
    for (int i = 0; i < y.rows(); ++i) {
      y.row(i) += second.eigen_bias();
      y.row(i).array() -= y.row(i).maxCoeff();
    }
    y = y.array().exp();
    for (int i = 0; i < y.rows(); ++i) y.row(i) *= 1 / y.row(i).sum();
  };
  bench::compare(row, [&] { call(pixels); }, peer);
  bench::check_equal(row, call(pixels), out.data());
}

void tiny(const char* row) {
  const auto input = bench::uniform<tf::Array<float, 1, 16>>(1);
  const Layer<32, 16> first(0.5f);
  const Layer<32, 32> second(0.3f);
  const Layer<4, 32> third(0.3f);

  const auto x = tf::placeholder<"x", float, 1, 16>();
  const auto call = tf::Session().make_callable(third.dense(tf::tanh(second.dense(tf::tanh(first.dense(x))))), x);

  tf::Array<float, 1, 4> out;
  const auto peer = [&] {
    const auto dense = [](const auto& layer, const auto& in) {
      return (in.lazyProduct(layer.eigen_kernel()) + layer.eigen_bias()).eval();
    };
    const Matrix<1, 32> a = dense(first, ConstView<1, 16>(input.data())).array().tanh();
    const Matrix<1, 32> b = dense(second, a).array().tanh();
    View<1, 4>(out.data()) = dense(third, b);
  };
  bench::compare(row, [&] { call(input); }, peer);
  bench::check_equal(row, call(input), out.data());
}

/// A 3x3 convolution by im2col, then the pool, and only then the bias and the relu, on a quarter of the pixels.
template <std::size_t Side, std::size_t Channels, std::size_t Filters>
struct EigenBlock {
  /// The padding's zeros are written once.
  tf::Array<float, Side, Side, 3, 3, Channels> patches;
  tf::Array<float, Side * Side, Filters> convolved;
  tf::Array<float, Side * Side / 4, Filters> pooled;

  const float* operator()(const Layer<Filters, 3, 3, Channels>& layer, const float* image) {
    using Pixel = Eigen::Matrix<float, Channels, 1>;
    for (std::size_t tap = 0; tap < 9; ++tap) {
      const std::size_t down = tap / 3;
      const std::size_t across = tap % 3;
      for (std::size_t y = down == 0 ? 1 : 0; y < std::min(Side, Side + 1 - down); ++y) {
        for (std::size_t x = across == 0 ? 1 : 0; x < std::min(Side, Side + 1 - across); ++x) {
          Pixel::Map(patches.data() + ((y * Side + x) * 9 + tap) * Channels) =
              Pixel::Map(image + ((y + down - 1) * Side + x + across - 1) * Channels);
        }
      }
    }
    layer.template eigen_multiply<Side * Side>(patches.data(), convolved.data());
    const View<Side * Side, Filters> in(convolved.data());
    View<Side * Side / 4, Filters> out(pooled.data());
    constexpr int side = Side;
    for (int i = 0; i < out.rows(); ++i) {
      const int corner = i / (side / 2) * 2 * side + i % (side / 2) * 2;
      const auto top = in.row(corner).cwiseMax(in.row(corner + 1));
      const auto bottom = in.row(corner + side).cwiseMax(in.row(corner + side + 1));
      out.row(i) = (top.cwiseMax(bottom) + layer.eigen_bias()).cwiseMax(0.f);
    }
    return pooled.data();
  }
};

void convolutional(const char* row) {
  const auto pixels = bench::uniform<tf::Array<float, 1, 28, 28, 1>>(1);
  const Layer<16, 3, 3, 1> first(0.5f);
  const Layer<32, 3, 3, 16> second(0.1f);
  const Layer<10, 1568> third(0.05f);

  const auto x = tf::placeholder<"x", float, 1, 28, 28, 1>();
  const auto block = [](const auto& layer, const auto& image) {
    return nn::max_pool<nn::window{2, 2}, nn::strides{2, 2}, nn::valid>(nn::relu(layer.convolve(image)));
  };
  const auto call = tf::Session().make_callable(third.dense(tf::reshape<1, -1>(block(second, block(first, x)))), x);

  EigenBlock<28, 1, 16> first_block;
  EigenBlock<14, 16, 32> second_block;
  // Ten outputs do not fill a vector, so the peer keeps this layer's weights column by column.
  const Eigen::MatrixXf columns = third.eigen_kernel();
  tf::Array<float, 1, 10> out;
  const auto peer = [&] {
    const ConstView<1, 1568> features(second_block(second, first_block(first, pixels.data())));
    View<1, 10> logits(out.data());
    logits.noalias() = features * columns;
    logits += third.eigen_bias();
  };
  bench::compare(row, [&] { call(pixels); }, peer);
  bench::check_equal(row, call(pixels), out.data());
}

}  // namespace

int main() {
  classifier<1>("W6.b1");
  classifier<64>("W6.b64");
  tiny("W6.tiny");
  convolutional("W9");
}
