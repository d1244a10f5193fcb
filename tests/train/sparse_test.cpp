// A table that the loss only gathers from is updated as TensorFlow 1 updates it for a sparse gradient.
#include <cstddef>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <vector>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

using Table = tf::Array<float, 5, 2>;

const Table start{-0.5, -0.375, -0.25, -0.125, 0, 0.125, 0.25, 0.375, 0.5, 0.625};

/// The loss of record_sparse.py, from two gathers. One of them has fewer rows than its bound.
void check_recorded(const std::string& name, const auto& optimizer) {
  const auto table = tf::Variable(start);
  const auto picks = tf::placeholder<"picks", int, tf::upto<4>>();
  const auto loss = tf::reduce_sum(tf::square(tf::gather(table, picks) - 1)) +
                    tf::reduce_sum(tf::gather(table, tf::Array<int, 3>{2, 2, 1}));
  tf::Session sess;
  const auto step = sess.make_callable(optimizer.minimize(loss, table), picks);
  sess.run(tf::global_variables_initializer());
  for (const auto& rows : {std::vector{0, 2, 2}, {1, 2, 3}, {3, 3, 1}}) step(rows);

  const auto expected = nlohmann::json::parse(std::ifstream(TYPEFLOW_TESTS_DIR "/train/sparse_cases.json")).at(name);
  const Table actual = sess.run(table);
  CAPTURE(name);
  for (std::size_t i = 0; i != actual.size(); ++i) CHECK(actual[i] == Approx(expected.at(i).get<float>()).margin(1e-5));
}

TEST_CASE("sparse gradients update as TensorFlow's do") {
  check_recorded("descent", tf::train::GradientDescentOptimizer(0.1));
  check_recorded("momentum", tf::train::MomentumOptimizer(0.1, 0.9));
  check_recorded("nesterov", tf::train::MomentumOptimizer(0.1, 0.9, {.use_nesterov = true}));
  check_recorded("rmsprop", tf::train::RMSPropOptimizer(0.1, {.momentum = 0.5}));
  check_recorded("adam", tf::train::AdamOptimizer(0.1));
}

TEST_CASE("of variables with one type, only one that has no other gradient than gather's is sparse") {
  const auto gathered = tf::Variable(Table{});
  const auto summed = tf::Variable(Table{});
  const auto both = tf::Variable(Table{});
  const auto row = tf::placeholder<"row", int>();
  const auto loss =
      tf::reduce_sum(tf::gather(gathered, row) + tf::gather(both, row)) + tf::reduce_sum(summed) + tf::reduce_sum(both);
  const tf::train::MomentumOptimizer optimizer(1., 0.5);
  const auto all = std::tuple{gathered, summed, both};
  tf::Session sess;
  const auto step = sess.make_callable(optimizer.apply_gradients(optimizer.compute_gradients(loss, all)), row);
  sess.run(tf::global_variables_initializer());
  step(0);
  step(1);
  // Momentum carries row 0 further in the second step, unless the gradient is sparse.
  CHECK(sess.run(gathered) == Table{-1, -1, -1, -1, 0, 0, 0, 0, 0, 0});
  CHECK(sess.run(summed)(0, 0) == -2.5f);
  CHECK(sess.run(both) == Table{-4, -4, -3.5, -3.5, -2.5, -2.5, -2.5, -2.5, -2.5, -2.5});
}

}  // namespace
