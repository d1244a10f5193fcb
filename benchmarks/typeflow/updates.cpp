// Work on a few rows of a large state: a delay line, a row of a variable, and a step of word2vec.
#include <typeflow/layers.hpp>

#include "../streams.hpp"
#include "common.hpp"

namespace {

template <std::size_t Length>
void delay(bench::Bench& bench) {
  const tf::layers::DelayLine<float, Length, 16> line;
  const auto frame = tf::placeholder<"frame", float, 16>();
  tf::Session sess;
  sess.run(line.reset());
  measure_call(bench, sess.make_callable(line(frame), frame), bench.uniform<16>(1));
}

template <std::size_t Rows>
void write_row(bench::Bench& bench) {
  const auto table = tf::Variable(tf::zeros<float, Rows, 768>());
  const auto place = tf::placeholder<"place", int>();
  const auto row = tf::placeholder<"row", float, 768>();
  tf::Session sess;
  sess.run(tf::variables_initializer(table));
  const auto write = sess.make_callable(tf::group(tf::scatter_update(table, place, row)), place, row);
  const auto values = bench.uniform<768>(1);
  std::size_t next = 0;
  bench.measure([&] { write(static_cast<int>(next++ % Rows), values); }, {});
}

void word2vec(bench::Bench& bench) {
  using W = bench::Word2vec;
  const auto start = uniform_array<W::words, W::size>(bench, 0.1f);
  const auto inner = tf::Variable(start);
  const auto outer = tf::Variable(start);
  const auto centres = tf::placeholder<"centres", int, W::batch, 1>();
  const auto others = tf::placeholder<"others", int, W::batch, W::samples>();
  const auto logits = tf::reduce_sum<2>(tf::gather(inner, centres) * tf::gather(outer, others));
  const auto loss = tf::reduce_sum(tf::nn::softplus(logits * tf::constant({-1.f, 1.f, 1.f, 1.f, 1.f, 1.f})));
  const auto train = tf::train::GradientDescentOptimizer(W::rate).minimize(loss, std::tuple{inner, outer});

  tf::Session sess;
  sess.run(tf::variables_initializer(std::tuple{inner, outer}));
  const auto step = sess.make_callable(std::tuple{loss, train}, centres, others);
  const auto batches = W::batches();
  std::size_t next = 0;
  float* const result = bench.room(1);
  const auto work = [&] {
    const W& batch = batches[next++ % batches.size()];
    *result = std::get<0>(step(batch.centres, batch.others));
  };
  bench.measure(work, {result, 1});
}

const bool added = bench::add({{"stream.delay", delay<16>},
                               {"stream.delay/16384", delay<16384>},
                               {"stream.row", write_row<4>},
                               {"stream.row/1024", write_row<1024>},
                               {"stream.word2vec", word2vec}});

}  // namespace
