// Four equal blocks, each written out, and the same through tf::sequential.
#include <array>
#include <cstddef>
#include <string>
#include <tuple>
#include <typeflow/layers.hpp>

#include "common.hpp"

namespace {

namespace layers = tf::layers;

constexpr std::size_t depth = 4;
constexpr std::size_t batch = 4;
constexpr std::size_t tokens = 16;
constexpr std::size_t width = 32;

struct Residual {
  BOOST_HANA_DEFINE_STRUCT(Residual, (layers::Dense<width, width>, dense));

  auto operator()(const auto& x) const { return x + tf::nn::relu(dense(x)); }
};

struct Transformer {
  BOOST_HANA_DEFINE_STRUCT(Transformer, (layers::LayerNormalization<width>, norm),
                           (layers::MultiHeadAttention<width, 2>, attention), (layers::Dense<width, 4 * width>, expand),
                           (layers::Dense<4 * width, width>, contract));

  auto operator()(const auto& x) const {
    const auto normalized = norm(x);
    const auto attended = x + attention(normalized, normalized);
    return attended + contract(tf::nn::relu(expand(attended)));
  }
};

enum class Style : bool { written_out, sequential };
enum class Job : bool { inference, training };

template <Style How>
auto through(const auto& blocks, const auto& x) {
  if constexpr (How == Style::sequential) {
    return tf::sequential(blocks, x);
  } else {
    return tf::repeat<depth>(x, [&, next = std::size_t{0}](const auto& h) mutable { return blocks[next++](h); });
  }
}

template <class Block, Job What, Style How>
void stack(bench::Bench& bench) {
  tf::set_random_seed(1);
  const std::array<Block, depth> blocks;
  const auto x = tf::placeholder<"x", float, batch, tokens, width>();
  const auto y = through<How>(blocks, x);
  const auto values = bench.uniform<batch * tokens * width>(1);

  tf::Session sess;
  sess.run(tf::variables_initializer(blocks));
  if constexpr (What == Job::inference) {
    measure_call(bench, sess.make_callable(y, x), values);
  } else {
    const auto loss = tf::reduce_mean(tf::square(y));
    const auto train = tf::train::GradientDescentOptimizer(1e-4f).minimize(loss, blocks);
    const auto step = sess.make_callable(std::tuple{loss, train}, x);
    float last_loss = 0;
    bench.measure([&] { last_loss = std::get<0>(step(values)); }, {&last_loss, 1});
  }
}

template <class Block, Job What>
bool add_both(const std::string& name) {
  return bench::add(
      {{name, stack<Block, What, Style::written_out>}, {name + "/sequential", stack<Block, What, Style::sequential>}});
}

const bool added =
    add_both<Residual, Job::inference>("residual") && add_both<Residual, Job::training>("residual.train") &&
    add_both<Transformer, Job::inference>("transformer") && add_both<Transformer, Job::training>("transformer.train");

}  // namespace
