// The amplifier of the examples, at several block sizes from one graph.
#include "../../examples/amplifier.hpp"
#include "../streams.hpp"
#include "common.hpp"

namespace {

template <std::size_t... Extents>
void randomize(bench::Bench& bench, tf::Session& sess, const tf::Variable<float, Extents...>& weight) {
  sess.run(tf::assign(weight, uniform_array<Extents...>(bench, 0.15f)));
}

void play(bench::Bench& bench, std::size_t block) {
  const WaveNet model;
  tf::Session sess;
  tf::for_each_variable(model, [&](const auto&, const auto& weight) { randomize(bench, sess, weight); });
  const auto process = make_amplifier(sess, model);
  const auto input = bench.uniform<bench::signal_length>(1);
  float* const output = bench.room(input.size());
  const auto sizes = bench::block_sizes(block);
  const auto work = [&] {
    std::size_t done = 0;
    for (const std::size_t size : sizes) {
      process(input.data() + done, output + done, size);
      done += size;
    }
  };
  bench.measure(work, {output, input.size()});
}

template <std::size_t Block>
void wavenet(bench::Bench& bench) {
  play(bench, Block);
}

const bool added = bench::add({{"stream.wavenet.1", wavenet<1>},
                               {"stream.wavenet.16", wavenet<16>},
                               {"stream.wavenet.63", wavenet<63>},
                               {"stream.wavenet.64", wavenet<64>},
                               {"stream.wavenet.random", wavenet<0>}});

}  // namespace
