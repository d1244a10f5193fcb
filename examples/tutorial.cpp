// The program that docs/tutorial.md builds up.
// [includes]
#include <cmath>
#include <iostream>
#include <typeflow/debug.hpp>
#include <typeflow/layers.hpp>

namespace tf = typeflow;
// [/includes]

#include "data/Waves.hpp"

void first_print() {
  // [print]
  const auto x = tf::placeholder<"x", float, 3>();
  const auto doubled = x * 2;
  const auto shown = tf::Print(doubled, std::tuple{doubled}, {.message = "doubled: "});

  tf::Session sess;
  const tf::Array<float, 3> input{1, 2, 3};
  sess.run(doubled, tf::feed(x, input));                         // Silent: nothing needs the Print.
  std::cout << sess.run(shown + 1, tf::feed(x, input)) << "\n";  // doubled: [2 4 6], and then [3 5 7]
  // [/print]
}

// [data]
struct Recordings {
  tf::Array<float, 60, 1, 32> signals;
  tf::Array<std::int64_t, 60> kinds;

  explicit Recordings(float offset) {
    for (int i = 0; i != 60; ++i) {
      kinds[i] = i % 3;
      for (int t = 0; t != 32; ++t) {
        const float phase = std::fmod(offset + static_cast<float>(i) / 60 + static_cast<float>(t) / 11, 1.f);
        const float waves[] = {std::sin(6.2831853f * phase), 2 * phase - 1, 1 - 2 * phase};
        signals(i, 0, t) = waves[i % 3];
      }
    }
  }
};
// [/data]

// [model]
struct Classifier {
  BOOST_HANA_DEFINE_STRUCT(Classifier, (tf::layers::Dense<32, 64>, hidden), (tf::layers::Dense<64, 3>, head));

  auto operator()(const auto& signals) const {
    const auto rows = tf::reshape<-1, 32>(signals);
    const auto peak = tf::named(tf::reduce_max<1>(tf::abs(rows), tf::keepdims), "peak");
    return head(tf::nn::relu(hidden(tf::named(rows / peak, "scaled"))));
  }
};
// [/model]

int main() {
  first_print();

  // [train]
  tf::set_random_seed(1);
  const Classifier model;
  const auto signals = tf::placeholder<"signals", float, 60, 1, 32>();
  const auto kinds = tf::placeholder<"kinds", std::int64_t, 60>();
  const auto scores = model(signals);
  const auto loss = tf::reduce_mean(tf::nn::sparse_softmax_cross_entropy_with_logits(kinds, scores));
  const auto train = tf::train::AdamOptimizer(0.01f).minimize(loss, model);

  tf::Session sess;
  sess.run(tf::global_variables_initializer());
  const auto step = sess.make_callable(train, signals, kinds);
  for (int i = 0; i != 300; ++i) {
    const Recordings batch(static_cast<float>(i) / 97);
    step(batch.signals, batch.kinds);
  }
  // [/train]

  // [score]
  Recordings unseen(0.123f);
  const auto count_right = [&](const auto& logits) {
    const auto is_right = tf::equal(tf::argmax<1>(logits), kinds);
    return sess.run(tf::reduce_sum(tf::cast<int>(is_right)), tf::feed(signals, unseen.signals),
                    tf::feed(kinds, unseen.kinds));
  };
  std::cout << "Ours: " << count_right(scores) << " of 60\n" << tf::debug::summary(model, scores);
  // [/score]

  // [import]
  const Waves imported;
  tf::train::Saver(imported).restore(sess, "data/Waves.safetensors");
  std::cout << "PyTorch's: " << count_right(imported(signals)) << " of 60\n";
  // [/import]

  // [debug]
  for (int t = 0; t != 32; ++t) unseen.signals(7, 0, t) = 0;

  tf::debug::Session dbg({.stop_on_inf_or_nan = true});
  dbg.run(tf::variables_initializer(model));
  try {
    dbg.run(scores, tf::feed(signals, unseen.signals));
  } catch (const tf::Error& stopped) {
    std::cout << stopped.what() << "\n";
  }
  // [/debug]
}
