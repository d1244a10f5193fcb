#include <cmath>
#include <cstddef>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <typeflow/typeflow.hpp>

#include "recorded_cases.hpp"
#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

/// `rate(attrs, step)` must give what TensorFlow's `op` did.
void check_schedule(const std::string& op, const auto& rate) {
  for (const auto& each : recorded::cases_of(op)) {
    const auto& steps = each["inputs"][0]["values"];
    for (std::size_t i = 0; i < steps.size(); ++i) {
      CAPTURE(each["id"].dump(), steps[i].dump());
      const double expected = each["outputs"][0]["values"][i];
      CHECK(rate(each["attrs"], steps[i].template get<int>())() == Approx(expected).epsilon(1e-5).margin(1e-7));
    }
  }
}

TEST_CASE("schedules give TensorFlow's rates") {
  using namespace tf::train;
  using Attrs = const nlohmann::json&;
  const auto rate = [](Attrs attrs) { return attrs["learning_rate"].get<float>(); };
  const auto stairs = [](Attrs attrs) { return DecayOptions{attrs.value("staircase", DecayOptions{}.staircase)}; };

  check_schedule("train.exponential_decay", [&](Attrs attrs, int step) {
    return exponential_decay(rate(attrs), step, attrs["decay_steps"], attrs["decay_rate"], stairs(attrs));
  });
  check_schedule("train.natural_exp_decay", [&](Attrs attrs, int step) {
    return natural_exp_decay(rate(attrs), step, attrs["decay_steps"], attrs["decay_rate"], stairs(attrs));
  });
  check_schedule("train.inverse_time_decay", [&](Attrs attrs, int step) {
    return inverse_time_decay(rate(attrs), step, attrs["decay_steps"], attrs["decay_rate"], stairs(attrs));
  });
  check_schedule("train.polynomial_decay", [&](Attrs attrs, int step) {
    PolynomialDecayOptions given;
    given.end_learning_rate = attrs.value("end_learning_rate", given.end_learning_rate);
    given.power = attrs.value("power", given.power);
    given.cycle = attrs.value("cycle", given.cycle);
    return polynomial_decay(rate(attrs), step, attrs["decay_steps"], given);
  });
  for (const char* op : {"train.cosine_decay", "train.cosine_decay_with_warmup"}) {
    check_schedule(op, [&](Attrs attrs, int step) {
      CosineDecayOptions given;
      given.alpha = attrs.value("alpha", given.alpha);
      given.warmup_steps = attrs.value("warmup_steps", given.warmup_steps);
      if (attrs.contains("warmup_target")) given.warmup_target = attrs["warmup_target"].get<double>();
      return cosine_decay(rate(attrs), step, attrs["decay_steps"], given);
    });
  }
  check_schedule("train.cosine_decay_restarts", [&](Attrs attrs, int step) {
    CosineRestartsOptions given;
    given.t_mul = attrs.value("t_mul", given.t_mul);
    given.m_mul = attrs.value("m_mul", given.m_mul);
    given.alpha = attrs.value("alpha", given.alpha);
    return cosine_decay_restarts(rate(attrs), step, attrs["first_decay_steps"], given);
  });
  check_schedule("train.piecewise_constant", [&](Attrs attrs, int step) {
    return piecewise_constant(step, attrs["boundaries"].get<std::array<int, 2>>(),
                              attrs["values"].get<std::array<float, 3>>());
  });
}

TEST_CASE("a restart falls on its very step, however late") {
  for (std::int64_t length = 30, start = 10; start < 1'000'000'000; start += length, length *= 3) {
    CHECK(tf::train::cosine_decay_restarts(1.f, start, 10, {.t_mul = 3})() == Approx(1));
    CHECK(tf::train::cosine_decay_restarts(1.f, start - 1, 10, {.t_mul = 3})() < 0.03);
  }
}

TEST_CASE("an optimizer follows its schedule, from the step's value before it is counted") {
  const auto w = tf::Variable(0.f);
  const auto step = tf::Variable(0);
  const tf::train::GradientDescentOptimizer optimizer(tf::train::piecewise_constant(step, {0, 2}, {100., 10., 1.}));
  const auto count = tf::assign_add(step, 1);
  const auto train = tf::group(count, optimizer.minimize(-w, w));
  tf::Session sess;
  sess.run(tf::global_variables_initializer());
  for (int i = 0; i < 4; ++i) sess.run(train);
  CHECK(sess.run(w) == 121.f);
}

TEST_CASE("a schedule that would give NaN or nonsense is refused") {
  using namespace tf::train;
  CHECK_THROWS_WITH(exponential_decay(1.f, 0, 0, 0.5), contains("exponential_decay") && contains("more than 0 steps"));
  CHECK_THROWS_WITH(cosine_decay(1.f, 0, 10, {.warmup_steps = 5}), contains("warmup_target"));
  CHECK_THROWS_WITH(cosine_decay_restarts(1.f, 0, 10, {.t_mul = 0.5}), contains("t_mul"));
  CHECK_THROWS_WITH(piecewise_constant(0, {2, 1}, {1.f, 2.f, 3.f}), contains("rising order"));
}

}  // namespace
