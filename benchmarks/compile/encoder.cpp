// What a large model costs to compile: a transformer encoder of six blocks, each with its own weights. Nothing in it is
// a tf::Tensor, so the compiler sees the whole graph.
#include <array>
#include <cstddef>
#include <cstdio>
#include <typeflow/layers.hpp>

namespace tf = typeflow;
namespace layers = tf::layers;

namespace {

constexpr std::size_t tokens = 128;
constexpr std::size_t width = 512;

struct Block {
  BOOST_HANA_DEFINE_STRUCT(Block, (layers::MultiHeadAttention<width, 8>, attention),
                           (layers::LayerNormalization<width>, attention_norm),
                           (layers::Dense<width, 4 * width>, expand), (layers::Dense<4 * width, width>, contract),
                           (layers::LayerNormalization<width>, output_norm));

  auto operator()(const auto& x) const {
    const auto attended = attention_norm(x + attention(x, x));
    return output_norm(attended + contract(tf::nn::relu(expand(attended))));
  }
};

struct Encoder {
  BOOST_HANA_DEFINE_STRUCT(Encoder, (std::array<Block, 6>, blocks));

  auto operator()(const auto& x) const { return blocks[5](blocks[4](blocks[3](blocks[2](blocks[1](blocks[0](x)))))); }
};

}  // namespace

int main() {
  const Encoder encoder;
  const auto x = tf::placeholder<"x", float, 1, tokens, width>();

  tf::Session sess;
  sess.run(tf::variables_initializer(encoder));
  const auto encode = sess.make_callable(encoder(x), x);
  std::printf("%g\n", encode(sess.run(tf::random_uniform<float, 1, tokens, width>()))(0, 0, 0));
}
