// The rows `stream.*` in Eigen.
#include "../streams.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "common.hpp"

namespace {

template <int Rows, int Columns>
Matrix<Rows, Columns> weights(bench::Bench& bench) {
  return Matrix<Rows, Columns>(bench.uniform<std::size_t{Rows} * Columns>(0.15f).data());
}

/// A row for each sample of a block.
template <int Channels>
using Block = Eigen::Matrix<float, Eigen::Dynamic, Channels, Channels == 1 ? Eigen::ColMajor : Eigen::RowMajor, 256>;

/// Its past lies in one long buffer, so that each tap is a block of it, and is moved to the front when that is full.
template <int Channels>
struct Layer {
  Layer(bench::Bench& bench, Eigen::Index step)
      : dilation(step),
        kernel(weights<3 * Channels, Channels>(bench)),
        bias(weights<1, Channels>(bench)),
        mix(weights<1, Channels>(bench)),
        out(weights<Channels, Channels>(bench)),
        out_bias(weights<1, Channels>(bench)) {}

  void process(Block<Channels>& x, Block<Channels>& head, const Block<1>& signal) {
    const Eigen::Index size = x.rows();
    if (end + size > past.rows()) {
      past.topRows(2 * dilation) = past.middleRows(end - 2 * dilation, 2 * dilation);
      end = 2 * dilation;
    }
    past.middleRows(end, size) = x;
    Block<Channels> z(size, Channels);
    for (Eigen::Index t = 0; t != size; ++t) {
      const auto tap = [&](Eigen::Index k) {
        return past.row(end + t - (2 - k) * dilation).lazyProduct(kernel.template middleRows<Channels>(k * Channels));
      };
      z.row(t) = tap(0) + tap(1) + tap(2) + bias + signal[t] * mix;
    }
    z = z.array().tanh();
    head += z;
    for (Eigen::Index t = 0; t != size; ++t) x.row(t) += z.row(t).lazyProduct(out) + out_bias;
    end += size;
  }

  Eigen::Index dilation;
  Matrix<3 * Channels, Channels> kernel;
  Matrix<1, Channels> bias, mix;
  Matrix<Channels, Channels> out;
  Matrix<1, Channels> out_bias;
  Matrix<Eigen::Dynamic, Channels> past = Matrix<Eigen::Dynamic, Channels>::Zero(4 * dilation + 512, Channels);
  Eigen::Index end = 2 * dilation;
};

template <int Channels>
std::vector<Layer<Channels>> ten_layers(bench::Bench& bench) {
  std::vector<Layer<Channels>> layers;
  for (Eigen::Index dilation = 1; dilation <= 512; dilation *= 2) layers.emplace_back(bench, dilation);
  return layers;
}

void play(bench::Bench& bench, std::size_t block) {
  const auto first_entry = weights<1, 16>(bench);
  auto first = ten_layers<16>(bench);
  const auto first_exit = weights<16, 8>(bench);
  const auto second_entry = weights<16, 8>(bench);
  auto second = ten_layers<8>(bench);
  const auto second_exit = weights<8, 1>(bench);
  const float last_bias = bench.uniform<1>(0.15f)[0];
  const auto input = bench.uniform<bench::signal_length>(1);
  float* const output = bench.room(input.size());
  const auto sizes = bench::block_sizes(block);

  const auto process = [&](const float* in, float* out, Eigen::Index size) {
    const Block<1> signal = Eigen::Map<const Eigen::VectorXf>(in, size);
    Block<16> x = signal.lazyProduct(first_entry);
    Block<16> head = Block<16>::Zero(size, 16);
    for (auto& layer : first) layer.process(x, head, signal);
    Block<8> narrow_x = x.lazyProduct(second_entry);
    Block<8> narrow_head = head.lazyProduct(first_exit);
    for (auto& layer : second) layer.process(narrow_x, narrow_head, signal);
    Eigen::Map<Eigen::VectorXf>(out, size) = narrow_head.lazyProduct(second_exit).array() + last_bias;
  };
  const auto work = [&] {
    std::size_t done = 0;
    for (const std::size_t size : sizes) {
      process(input.data() + done, output + done, static_cast<Eigen::Index>(size));
      done += size;
    }
  };
  bench.measure(work, {output, input.size()});
}

template <std::size_t Size>
void wavenet(bench::Bench& bench) {
  play(bench, Size);
}

void delay(bench::Bench& bench) {
  const auto frame = bench.uniform<16>(1);
  float* const ring = bench.room(16 * frame.size());
  float* const out = bench.room(frame.size());
  std::size_t next = 0;
  const auto work = [&] {
    auto oldest = row_at<16>(ring + next++ % 16 * frame.size());
    row_at<16>(out) = oldest;
    oldest = row_at<16>(frame.data());
  };
  bench.measure(work, {out, frame.size()});
}

void write_row(bench::Bench& bench) {
  const auto values = bench.uniform<768>(1);
  float* const table = bench.room(4 * values.size());
  std::size_t next = 0;
  bench.measure([&] { std::ranges::copy(values, table + next++ % 4 * values.size()); }, {});
}

void word2vec(bench::Bench& bench) {
  using W = bench::Word2vec;
  const auto start = bench.uniform<W::words * W::size>(0.1f);
  float* const inner = bench.room(start.size());
  float* const outer = bench.room(start.size());
  std::ranges::copy(start, inner);
  std::ranges::copy(start, outer);
  const auto row = [](float* table, auto word) {
    return row_at<W::size>(table + static_cast<std::size_t>(word) * W::size);
  };

  // The whole batch's gradient is taken before any row changes, as in the frameworks.
  float* const old_centres = bench.room(W::batch * W::size);
  float* const centre_steps = bench.room(W::batch * W::size);
  float* const slopes = bench.room(W::batch * W::samples);
  float* const loss = bench.room(1);
  const auto batches = W::batches();
  std::size_t next = 0;
  const auto work = [&] {
    const W& batch = batches[next++ % batches.size()];
    *loss = 0;
    for (std::size_t i = 0; i != W::batch; ++i) {
      row(old_centres, i) = row(inner, batch.centres[i]);
      row(centre_steps, i).setZero();
      for (std::size_t k = i * W::samples; k != (i + 1) * W::samples; ++k) {
        const float sign = k % W::samples == 0 ? -1 : 1;
        const float grown = std::exp(sign * (row(old_centres, i) * row(outer, batch.others[k])).sum());
        *loss += std::log1p(grown);
        slopes[k] = W::rate * sign * grown / (1 + grown);
        row(centre_steps, i) += slopes[k] * row(outer, batch.others[k]);
      }
    }
    for (std::size_t i = 0; i != W::batch; ++i) row(inner, batch.centres[i]) -= row(centre_steps, i);
    for (std::size_t k = 0; k != batch.others.size(); ++k)
      row(outer, batch.others[k]) -= slopes[k] * row(old_centres, k / W::samples);
  };
  bench.measure(work, {loss, 1});
}

const bool added = bench::add({{"stream.wavenet.1", wavenet<1>},
                               {"stream.wavenet.16", wavenet<16>},
                               {"stream.wavenet.63", wavenet<63>},
                               {"stream.wavenet.64", wavenet<64>},
                               {"stream.wavenet.random", wavenet<0>},
                               {"stream.delay", delay},
                               {"stream.row", write_row},
                               {"stream.word2vec", word2vec}});

}  // namespace
