// Variables, layers and blocks go by their paths in a model, and every line is the user's.
#include <array>
#include <memory>
#include <string>
#include <tuple>
#include <typeflow/debug.hpp>
#include <typeflow/layers.hpp>
#include <vector>

#include "debug/small_model.hpp"
#include "support/catch.hpp"

namespace {

using Strings = std::vector<std::string>;

Strings watched(tf::debug::Session& dbg, const std::string& pattern, const auto& fetch) {
  const auto names = std::make_shared<Strings>();
  dbg.watch(pattern, [names](const tf::debug::Value& value) { names->push_back(value.name()); });
  dbg.run(fetch);
  return *names;
}

TEST_CASE("nodes that were built before a model was walked learn its paths") {
  struct Agent {
    BOOST_HANA_DEFINE_STRUCT(Agent, (Network, online), (Network, target));
  };
  const Agent agent;
  const auto y = agent.target(ones());
  CHECK_THAT(tf::debug::explain(y), contains("in \"sequential.2.up\"") && contains("in \"dense\""));

  static_cast<void>(tf::variables_initializer(agent.target));
  CHECK_THAT(tf::debug::explain(y), contains("in \"blocks.2.up\"") && contains("in \"head\""));

  static_cast<void>(tf::variables_initializer(agent));
  static_cast<void>(tf::variables_initializer(agent.target.blocks));
  CHECK_THAT(tf::debug::explain(y), contains("\"target.blocks.2.inner\"") && contains("add in \"target.blocks.2\"") &&
                                        contains("in \"target.head\""));
  CHECK_THROWS_WITH(tf::Session().run(y), contains("uninitialized value target.blocks.0.up.kernel;"));
  CHECK(agent.target.head.kernel.name() == "dense/kernel");
}

TEST_CASE("a model's own name comes before its paths, and is no part of its keys") {
  // [named]
  const auto target = tf::named(Network(), "target");
  // [/named]
  Strings keys;
  tf::for_each_variable(target, [&](const std::string& key, const auto&) { keys.push_back(key); });
  CHECK(keys.front() == "blocks.0.up.kernel");
  CHECK_THAT(tf::debug::explain(target(ones())), contains("in \"target.blocks.1.down\""));

  const auto scoped = tf::name_scope("online", [] { return Network(); });
  static_cast<void>(tf::variables_initializer(scoped));
  CHECK_THAT(tf::debug::explain(scoped(ones())), contains("in \"online/blocks.1.down\""));
}

TEST_CASE("a watch takes a path, or the name that a variable was given") {
  const Network model;
  const auto y = model(ones());
  const auto train = tf::train::AdamOptimizer(0.1f).minimize(tf::reduce_sum(y), model);
  tf::debug::Session dbg;
  dbg.run(tf::global_variables_initializer());

  CHECK(watched(dbg, "blocks.*.up.kernel", y) ==
        Strings{"blocks.0.up.kernel", "blocks.1.up.kernel", "blocks.2.up.kernel"});
  CHECK(watched(dbg, "dense/kernel", y) == Strings(7, "dense/kernel"));
  CHECK(watched(dbg, "*kernel", y).size() == 7);
  CHECK(watched(dbg, "*inner", y) == Strings{"blocks.0.inner", "blocks.1.inner", "blocks.2.inner"});
  CHECK(watched(dbg, "inner", y).size() == 3);
  CHECK(watched(dbg, "gradients/head.bias", train).size() == 1);
  CHECK(watched(dbg, "gradients/dense/bias", train).size() == 7);
  CHECK_THAT(tf::debug::explain(train), contains("to Variable \"blocks.1.up.kernel/Adam_1\"") &&
                                            contains("in the gradient of matmul in \"blocks.1.down\""));
}

TEST_CASE("the result of a layer or a block goes by its path") {
  const Network model;
  tf::debug::Session dbg;
  dbg.run(tf::variables_initializer(model));
  std::vector<tf::debug::Value> seen;
  for (const char* pattern : {"blocks.0.up", "blocks.0", "head"})
    dbg.watch(pattern, [&](const tf::debug::Value& value) { seen.push_back(value); });

  const auto y = dbg.run(model(ones()));
  const std::vector<tf::debug::Value> values = std::move(seen);
  REQUIRE(values.size() == 3);
  CHECK(values[0][1] == dbg.run(model.blocks[0].up(ones()))(0, 1));
  CHECK(values[1][1] == dbg.run(model.blocks[0](ones()))(0, 1));
  CHECK(values[2][1] == y(1, 0));

  // A name that the user gave wins.
  CHECK(watched(dbg, "head", tf::named(-model(ones()), "head")).size() == 1);
}

TEST_CASE("no source line lies in the library or in the standard one") {
  const std::array<tf::layers::Dense<4, 4>, 2> fixed;
  const std::vector<tf::layers::Dense<4, 4>> grown(2);
  const auto y = tf::sequential(grown, tf::sequential(fixed, ones()));
  const auto train = tf::train::AdamOptimizer(0.1f).minimize(tf::reduce_sum(y), std::tuple{fixed, grown});
  const std::string report = tf::debug::explain(train) + tf::debug::explain(tf::variables_initializer(grown));
  CHECK_THAT(report, contains("tests/debug/") && !contains("c++/") && !contains("include/typeflow"));
  CHECK_THROWS_WITH(tf::Session().run(y), contains("uninitialized") && !contains("c++/"));
}

TEST_CASE("a stream's state has a path") {
  struct Echo {
    using Line = tf::layers::DelayLine<float, 2, 4>;
    BOOST_HANA_DEFINE_STRUCT(Echo, (Line, line), (tf::Variable<float>, gain));
  };
  const auto echo = tf::named(Echo{{}, tf::Variable(1.f)}, "echo");
  CHECK_THROWS_WITH(tf::Session().run(echo.line(ones())), contains("uninitialized value echo.line.state_"));
}

}  // namespace
