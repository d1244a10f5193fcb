#include <optional>
#include <tuple>
#include <typeflow/typeflow.hpp>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

TEST_CASE("a shared Session reads the lender's weights, and keeps the rest to itself") {
  const auto weight = tf::Variable(2, {.name = "weight"});
  const auto total = tf::Variable(0);
  const auto add = tf::assign_add(total, weight);
  std::optional<tf::Session> lender(std::in_place);
  lender->run(tf::variables_initializer(std::tuple{weight, total}));
  tf::Session first = lender->share(weight);
  tf::Session second = first.share(weight);

  CHECK_THROWS_WITH(first.run(add), contains("uninitialized"));
  first.run(tf::variables_initializer(total));
  second.run(tf::variables_initializer(total));
  CHECK(first.run(add) == 2);

  lender->run(tf::assign_add(weight, weight));
  CHECK(lender->run(total) == 0);
  lender.reset();
  CHECK(first.run(add) == 6);
  CHECK(second.run(add) == 4);

  CHECK_THROWS_WITH(first.run(tf::assign_add(weight, weight)), contains("can only read it"));
  CHECK_THROWS_WITH(first.run(tf::variables_initializer(weight)), contains("\"weight\""));
  CHECK(first.run(weight) == 4);
}

}  // namespace
