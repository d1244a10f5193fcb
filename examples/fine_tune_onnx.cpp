// A network from PyTorch tells sines from rising and falling sawteeth. A new sensor is wired the other way round, so it
// confuses the last two, until it is fine-tuned here. data/train_waves.py trained and exported it.
#include <cmath>
#include <cstdio>

#include "data/Waves.hpp"

constexpr int count = 60;

struct Recordings {
  tf::Array<float, count, 1, 32> signals;
  tf::Array<std::int64_t, count> kinds;
};

/// Each kind of wave in turn, at many phases.
Recordings record(float gain, float period) {
  Recordings made;
  for (int i = 0; i != count; ++i) {
    made.kinds[i] = i % 3;
    for (int t = 0; t != 32; ++t) {
      const float phase = std::fmod(static_cast<float>(i) / count + static_cast<float>(t) / period, 1.f);
      const float shapes[] = {std::sin(6.2831853f * phase), 2 * phase - 1, 1 - 2 * phase};
      made.signals(i, 0, t) = gain * shapes[i % 3];
    }
  }
  return made;
}

int main() {
  // [fine_tune]
  const Waves model;
  const auto signals = tf::placeholder<"signals", float, count, 1, 32>();
  const auto kinds = tf::placeholder<"kinds", std::int64_t, count>();
  const auto scores = model(signals);
  const auto loss = tf::reduce_mean(nn::sparse_softmax_cross_entropy_with_logits(kinds, scores));
  const auto train = tf::train::AdamOptimizer(0.05f).minimize(loss, model);

  tf::Session sess;
  sess.run(tf::global_variables_initializer());  // For Adam's variables. It goes first, or it would undo the restoring.
  tf::train::Saver(model).restore(sess, "data/Waves.safetensors");
  const auto step = sess.make_callable(train, signals, kinds);
  // [/fine_tune]

  const auto classify = sess.make_callable(tf::argmax<1>(scores), signals);
  const auto report = [&](const char* when, const Recordings& unseen) {
    const auto& answers = classify(unseen.signals);
    int right = 0;
    for (int i = 0; i != count; ++i) right += answers[i] == unseen.kinds[i] ? 1 : 0;
    std::printf("%s: %d of %d right\n", when, right, count);
  };

  report("The old sensor", record(1, 11));
  report("The new sensor", record(-1, 11));
  const Recordings examples = record(-1, 12.5f);
  for (int i = 0; i != 200; ++i) step(examples.signals, examples.kinds);
  report("After fine-tuning", record(-1, 11));
}
