// A character-level transformer learns a verse by heart, and then recites it a character at a time, with its caches.
#include <array>
#include <cstddef>
#include <cstdio>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <typeflow/layers.hpp>
#include <vector>

namespace tf = typeflow;
namespace layers = tf::layers;

constexpr std::size_t alphabet = 128;
constexpr std::size_t context = 64;
constexpr std::size_t model_size = 32;

// [block]
struct Block {
  using Attention = layers::MultiHeadAttention<model_size, 2>;
  BOOST_HANA_DEFINE_STRUCT(Block, (layers::LayerNormalization<model_size>, norm), (Attention, attention),
                           (layers::KeyValueCache<Attention, context>, cache),
                           (layers::Dense<model_size, model_size>, up), (layers::Dense<model_size, model_size>, down));

  /// A whole sequence, for training.
  auto operator()(const auto& x) const {
    const auto normal = norm(x);
    return x + attention(normal, normal, layers::causal_mask<context>()) + down(tf::nn::relu(up(normal)));
  }

  /// The rows at `position`, which attend to those that the cache has seen.
  auto operator()(const auto& x, const auto& position) const {
    const auto normal = norm(x);
    return x + cache.process(attention, normal, position) + down(tf::nn::relu(up(normal)));
  }
};
// [/block]

struct Transformer {
  BOOST_HANA_DEFINE_STRUCT(Transformer, (layers::Embedding<alphabet, model_size>, characters),
                           (layers::Embedding<context, model_size>, positions), (std::array<Block, 2>, blocks),
                           (layers::Dense<model_size, alphabet>, head));
};

constexpr std::array<std::string_view, 4> verse = {
    "The graph is a type, and the type is the plan;", "What no fetch can reach is the code that never ran.",
    "A stream keeps its past, and a cache keeps its keys,", "So each of these letters comes out with some ease."};

void train(tf::Session& sess, const Transformer& model) {
  const auto seen = tf::placeholder<"seen", int, context>();
  const auto next = tf::placeholder<"next", int, context>();
  const auto logits = model.head(tf::sequential(model.blocks, model.characters(seen) + model.positions.embeddings));
  const auto loss = tf::reduce_mean(tf::nn::sparse_softmax_cross_entropy_with_logits(next, logits));
  const tf::train::AdamOptimizer optimizer(0.003f);
  const auto step = sess.make_callable(optimizer.minimize(loss, model), seen, next);
  sess.run(tf::global_variables_initializer());

  for (std::size_t epoch = 0; epoch != 200; ++epoch) {
    for (const std::string_view line : verse) {
      std::vector<int> text(line.begin(), line.end());
      text.resize(context + 1, '\n');
      step(std::span(text.data(), context), std::span(text.data() + 1, context));
    }
  }
}

int main() {
  tf::set_random_seed(1);
  const Transformer model;
  tf::Session sess;
  train(sess, model);

  // [generate]
  const auto character = tf::placeholder<"character", int, 1>();
  const auto position = tf::placeholder<"position", int>();
  const auto x = model.characters(character) + model.positions(position);
  const auto likeliest = tf::argmax<1>(model.head(tf::sequential(model.blocks, x, position)));
  const auto predict = sess.make_callable(likeliest, character, position);
  // [/generate]

  for (const std::string_view line : verse) {
    std::string text(line.substr(0, 2));
    for (std::size_t i = 0; i != context && text.back() != '\n'; ++i) {
      const auto guess = predict(tf::Array<int, 1>{int{text[i]}}, static_cast<int>(i))[0];
      if (i + 1 == text.size()) text += static_cast<char>(guess);
    }
    std::fputs(text.c_str(), stdout);
  }
}
