// A call of set_random_seed lasts for the whole process, so this test needs its own.
#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"

namespace tf = typeflow;

TEST_CASE("each Session draws other numbers, until a seed is set") {
  const auto unseeded = tf::random_uniform<double>();
  CHECK(tf::Session().run(unseeded) != tf::Session().run(unseeded));

  tf::set_random_seed(1);
  const auto seeded = tf::random_uniform<double>();
  CHECK(tf::Session().run(seeded) == tf::Session().run(seeded));
}
