// W6 and W9 in Eigen.
#include <algorithm>

#include "common.hpp"

namespace {

template <int Inputs, int Outputs>
struct Layer {
  Layer(bench::Bench& bench, float limit)
      : kernel(bench.uniform<std::size_t{Inputs} * Outputs>(limit).data()),
        bias(bench.uniform<Outputs>(limit).data()) {}

  ConstView<Inputs, Outputs> kernel;
  ConstView<1, Outputs> bias;
};

template <int Rows, int Columns>
View<Rows, Columns> room(bench::Bench& bench) {
  return View<Rows, Columns>(bench.room(std::size_t{Rows} * Columns));
}

template <int Batch>
void classifier(bench::Bench& bench) {
  const float* const pixels = bench.uniform<std::size_t{Batch} * 784>(1).data();
  const Layer<784, 128> first(bench, 0.05f);
  const Layer<128, 10> second(bench, 0.2f);
  auto h = room<Batch, 128>(bench);
  auto y = room<Batch, 10>(bench);
  const auto work = [&] {
    multiply<Batch, 784, 128>(pixels, first.kernel.data(), h.data());
    for (int i = 0; i < Batch; ++i) h.row(i) = (h.row(i) + first.bias).cwiseMax(0.f);
    multiply<Batch, 128, 10>(h.data(), second.kernel.data(), y.data());
    for (int i = 0; i < Batch; ++i) {
      y.row(i) += second.bias;
      y.row(i).array() -= y.row(i).maxCoeff();
    }
    y = y.array().exp();
    for (int i = 0; i < Batch; ++i) y.row(i) *= 1 / y.row(i).sum();
  };
  bench.measure(work, {y.data(), std::size_t{Batch} * 10});
}

template <int Inputs, int Hidden, int Outputs>
void tiny(bench::Bench& bench) {
  const ConstView<1, Inputs> x(bench.uniform<Inputs>(1).data());
  const Layer<Inputs, Hidden> first(bench, 0.5f);
  const Layer<Hidden, Hidden> second(bench, 0.3f);
  const Layer<Hidden, Outputs> third(bench, 0.3f);
  auto y = room<1, Outputs>(bench);
  const auto work = [&] {
    const auto dense = [](const auto& layer, const auto& in) {
      return (in.lazyProduct(layer.kernel) + layer.bias).eval();
    };
    const Matrix<1, Hidden> a = dense(first, x).array().tanh();
    const Matrix<1, Hidden> b = dense(second, a).array().tanh();
    y = dense(third, b);
  };
  bench.measure(work, {y.data(), Outputs});
}

/// A 3x3 convolution by im2col, then the pool, and only then the bias and the relu, on a quarter of the pixels.
template <int Side, int Channels, int Filters>
struct Block {
  Block(bench::Bench& bench, float limit)
      : layer(bench, limit),
        patches(room<Side * Side, 9 * Channels>(bench)),
        convolved(room<Side * Side, Filters>(bench)),
        pooled(room<Side * Side / 4, Filters>(bench)) {}

  const float* operator()(const float* image) {
    for (int tap = 0; tap < 9; ++tap) {
      const int down = tap / 3 - 1;
      const int across = tap % 3 - 1;
      for (int y = std::max(0, -down); y < std::min(Side, Side - down); ++y) {
        for (int x = std::max(0, -across); x < std::min(Side, Side - across); ++x) {
          const int pixel = ((y + down) * Side + x + across) * Channels;
          row_at<Channels>(&patches(y * Side + x, tap * Channels)) = row_at<Channels>(image + pixel);
        }
      }
    }
    multiply<Side * Side, 9 * Channels, Filters>(patches.data(), layer.kernel.data(), convolved.data());
    for (int i = 0; i < pooled.rows(); ++i) {
      const int corner = i / (Side / 2) * 2 * Side + i % (Side / 2) * 2;
      const auto top = convolved.row(corner).cwiseMax(convolved.row(corner + 1));
      const auto bottom = convolved.row(corner + Side).cwiseMax(convolved.row(corner + Side + 1));
      pooled.row(i) = (top.cwiseMax(bottom) + layer.bias).cwiseMax(0.f);
    }
    return pooled.data();
  }

  Layer<9 * Channels, Filters> layer;
  /// The padding's zeros are written once.
  View<Side * Side, 9 * Channels> patches;
  View<Side * Side, Filters> convolved;
  View<Side * Side / 4, Filters> pooled;
};

template <int Side, int First, int Second>
void convolutional(bench::Bench& bench) {
  constexpr int features = Side * Side / 16 * Second;
  const float* const pixels = bench.uniform<std::size_t{Side} * Side>(1).data();
  Block<Side, 1, First> first(bench, 0.5f);
  Block<Side / 2, First, Second> second(bench, 0.1f);
  const Layer<features, 10> third(bench, 0.05f);
  // Ten outputs do not fill a vector, so this layer's weights are kept column by column.
  const Eigen::MatrixXf columns = third.kernel;
  auto y = room<1, 10>(bench);
  const auto work = [&] {
    y.noalias() = ConstView<1, features>(second(first(pixels))) * columns;
    y += third.bias;
  };
  bench.measure(work, {y.data(), 10});
}

const bool added = bench::add({{"W6.b1", classifier<1>},
                               {"W6.b64", classifier<64>},
                               {"W6.tiny", tiny<16, 32, 4>},
                               {"W9", convolutional<28, 16, 32>}}) &&
                   bench::sweep_tiny_networks([]<std::size_t... Sizes> { return tiny<Sizes...>; }) &&
                   bench::sweep_convolutions([]<std::size_t... Sizes> { return convolutional<Sizes...>; });

}  // namespace
