// Deep Q-learning balances a pole, and logs its progress for TensorBoard.
//   dqn [LOG_FOLDER [SEED]]
#include <algorithm>
#include <boost/hana/define_struct.hpp>
#include <cstddef>
#include <cstdio>
#include <random>
#include <string>
#include <typeflow/layers.hpp>
#include <typeflow/summary.hpp>
#include <vector>

#include "cart_pole.hpp"

namespace tf = typeflow;

namespace {

constexpr std::size_t batch = 64;
constexpr int most_steps = 200'000;
constexpr double solved = 475;

struct QNetwork {
  BOOST_HANA_DEFINE_STRUCT(QNetwork, (tf::layers::Dense<4, 64>, first), (tf::layers::Dense<64, 64>, second),
                           (tf::layers::Dense<64, 2>, head));

  /// (..., 4) states -> (..., 2) values of pushing left and right
  auto operator()(const auto& states) const {
    const tf::Array<float, 4> scale{1, 1, 10, 1};  // The angle is small, and matters most.
    return head(tf::nn::relu(second(tf::nn::relu(first(states * scale)))));
  }
};

struct Transition {
  CartPole::State before;
  int action;
  CartPole::State after;
  bool has_failed;
};

/// A function that learns from one batch of what has happened so far.
auto learner(tf::Session& sess, const QNetwork& online, const QNetwork& target, const tf::summary::FileWriter& writer) {
  const auto before = tf::placeholder<"before", float, batch, 4>();
  const auto actions = tf::placeholder<"actions", int, batch>();
  const auto after = tf::placeholder<"after", float, batch, 4>();
  const auto has_failed = tf::placeholder<"has_failed", bool, batch>();

  // [learn]
  const auto step = tf::Variable(0, {.name = "step"});
  const auto wanted = tf::where(has_failed, -1, 0.99f * tf::reduce_max<1>(target(after)));
  const auto loss = tf::losses::huber_loss(tf::stop_gradient(wanted), tf::gather<1, 1>(online(before), actions));
  const auto log = writer.scalar("loss", loss, step, {.every_n = 100});

  const tf::train::AdamWOptimizer optimizer(tf::train::cosine_decay(0.001f, step, most_steps));
  const auto descend = optimizer.minimize(loss, online);
  const auto follow = tf::train::assign_moving_average(target, online, 0.99);
  const auto train = tf::group(log, descend, follow, tf::assign_add(step, 1));
  // [/learn]

  return [call = sess.make_callable(train, before, actions, after, has_failed)](const std::vector<Transition>& memory,
                                                                                std::mt19937& random) {
    tf::Array<float, batch, 4> from, to;
    tf::Array<int, batch> taken;
    tf::Array<bool, batch> failed;
    for (std::size_t row = 0; row != batch; ++row) {
      const Transition& sample = memory[random() % memory.size()];
      std::ranges::copy(sample.before, &from(row, 0));
      std::ranges::copy(sample.after, &to(row, 0));
      taken[row] = sample.action;
      failed[row] = sample.has_failed;
    }
    call(from, taken, to, failed);
  };
}

/// The mean length of some episodes in which `act` always has its way.
double score(const auto& act, int episodes, std::mt19937& random) {
  int total = 0;
  for (int episode = 0; episode < episodes; ++episode) {
    CartPole world(random);
    while (!world.is_over()) world.push(act(world.state));
    total += world.steps;
  }
  return static_cast<double>(total) / episodes;
}

}  // namespace

int main(int argc, char** argv) {
  const tf::summary::FileWriter writer(argc > 1 ? argv[1] : "logs/dqn");
  const auto seed = static_cast<unsigned>(argc > 2 ? std::stoul(argv[2]) : 1);
  tf::set_random_seed(seed);
  std::mt19937 random(seed);

  const QNetwork online, target;
  tf::Session sess;
  const auto learn = learner(sess, online, target, writer);
  const auto state = tf::placeholder<"state", float, 4>();
  const auto act = sess.make_callable(tf::argmax<0, int>(online(state)), state);
  sess.run(tf::global_variables_initializer());
  sess.run(tf::assign(target, online));

  std::vector<Transition> memory;
  CartPole world(random);
  for (int step = 1; step <= most_steps; ++step) {
    const double epsilon = tf::train::polynomial_decay(1.0, step, 5000, {.end_learning_rate = 0.1});
    const CartPole::State before = world.state;
    const int action = std::bernoulli_distribution(epsilon)(random) ? static_cast<int>(random() % 2) : act(before)();
    world.push(action);
    memory.push_back({before, action, world.state, world.has_failed()});
    if (world.is_over()) {
      writer.scalar("episode_length", world.steps, step);
      world = CartPole(random);
    }
    learn(memory, random);

    if (step % 500 != 0) continue;
    const double recent = score(act, 10, random);
    writer.scalar("score", recent, step);
    std::printf("after %5d steps, the pole stays up for %.0f\n", step, recent);
    if (recent < solved) continue;
    if (const double mean = score(act, 100, random); mean >= solved) {
      std::printf("solved in %d steps: %.1f of %d, on average over 100 episodes\n", step, mean,
                  CartPole::longest_episode);
      return 0;
    }
  }
  std::puts("not solved");
  return 1;
}
