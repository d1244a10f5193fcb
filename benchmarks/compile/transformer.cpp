// What depth costs to compile: the training step of a small language model with DEPTH blocks. With SEQUENTIAL, they go
// through tf::sequential, and otherwise each is written out.
#include <array>
#include <cstddef>
#include <cstdio>
#include <typeflow/layers.hpp>

#ifndef DEPTH
#define DEPTH 2
#endif

namespace tf = typeflow;
namespace layers = tf::layers;

namespace {

constexpr int batch = 16;
constexpr int tokens = 64;
constexpr std::size_t width = 64;
constexpr std::size_t vocabulary = 128;

struct Block {
  BOOST_HANA_DEFINE_STRUCT(Block, (layers::LayerNormalization<width>, attention_norm),
                           (layers::MultiHeadAttention<width, 4>, attention),
                           (layers::LayerNormalization<width>, dense_norm), (layers::Dense<width, 4 * width>, expand),
                           (layers::Dense<4 * width, width>, contract));

  auto operator()(const auto& x) const {
    const auto normalized = attention_norm(x);
    const auto attended = x + attention(normalized, normalized, layers::causal_mask<tokens>());
    return attended + contract(tf::nn::relu(expand(dense_norm(attended))));
  }
};

struct LanguageModel {
  BOOST_HANA_DEFINE_STRUCT(LanguageModel, (std::array<Block, DEPTH>, blocks), (layers::Dense<width, vocabulary>, head));

  auto operator()(const auto& x) const {
#ifdef SEQUENTIAL
    return head(tf::sequential(blocks, x));
#else
    return head(
        tf::repeat<DEPTH>(x, [this, next = std::size_t{0}](const auto& h) mutable { return blocks[next++](h); }));
#endif
  }
};

}  // namespace

int main() {
  const LanguageModel model;
  const auto logits = model(tf::random_normal<float, batch, tokens, width>());
  const auto loss =
      tf::reduce_mean(tf::nn::sparse_softmax_cross_entropy_with_logits(tf::ones<int, batch, tokens>(), logits));
  const auto train = tf::train::AdamOptimizer().minimize(loss, model);

  tf::Session sess;
  sess.run(tf::global_variables_initializer());
  for (int step = 0; step < 3; ++step) std::printf("%g\n", std::get<0>(sess.run(loss, train))());
}
