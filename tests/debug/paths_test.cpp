// Variables, layers and blocks go by their paths in a model, and the reports on a whole model are built on those.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <functional>
#include <memory>
#include <set>
#include <sstream>
#include <string>
#include <tuple>
#include <typeflow/debug.hpp>
#include <typeflow/layers.hpp>
#include <utility>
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

TEST_CASE("paths follow the blocks of a model that has changed") {
  Network model;
  tf::debug::Session dbg;
  dbg.run(tf::variables_initializer(model));
  model.blocks.insert(model.blocks.begin(), Block{});
  dbg.run(tf::variables_initializer(model));
  CHECK(watched(dbg, "blocks.?", model(ones())) == Strings{"blocks.0", "blocks.1", "blocks.2", "blocks.3"});

  // A list of some blocks is no new order.
  const std::vector chosen{model.blocks[3]};
  static_cast<void>(tf::variables_initializer(chosen));
  CHECK(watched(dbg, "*.up", model.blocks[3](ones())) == Strings{"blocks.3.up"});
}

TEST_CASE("a shared layer has its first path, and blocks that share it keep their own") {
  Network model;
  model.blocks[1].up = model.blocks[0].up;
  model.blocks[2].down = model.blocks[0].down;
  tf::debug::Session dbg;
  dbg.run(tf::variables_initializer(model));
  CHECK(watched(dbg, "blocks.?.inner", model(ones())) == Strings{"blocks.0.inner", "blocks.1.inner", "blocks.2.inner"});
  CHECK(watched(dbg, "*.up", model(ones())) == Strings{"blocks.0.up", "blocks.1.blocks.0.up", "blocks.2.up"});
  CHECK(watched(dbg, "*.up", tf::named(model, "tied").blocks[1](ones())) == Strings{"tied.blocks.0.up"});
}

TEST_CASE("no source line lies in the library or in the standard one") {
  const std::array<tf::layers::Dense<4, 4>, 2> fixed;
  const std::vector<tf::layers::Dense<4, 4>> grown(2);
  const auto y = tf::sequential(grown, tf::sequential(fixed, ones()));
  const auto train = tf::train::AdamOptimizer(0.1f).minimize(tf::reduce_sum(y), std::tuple{fixed, grown});
  const std::string report = tf::debug::explain(train) + tf::debug::explain(tf::variables_initializer(grown));
  CHECK_THAT(report, contains("tests/debug/") && !contains("c++/") && !contains("include/typeflow"));
  CHECK_THROWS_WITH(tf::Session().run(y), contains("uninitialized") && !contains("c++/"));

  const Network model;
  const auto head = tf::sequential(std::tie(model.head), tf::constant(tf::Array<float, 2, 4>{}));
  CHECK_THAT(tf::debug::explain(head), contains("paths_test.cpp:" + std::to_string(__LINE__ - 1)));
}

TEST_CASE("layers in no model are told apart, even those that a block makes as it is called") {
  using Dense = tf::layers::Dense<4, 4>;
  const Dense lone;
  const auto fresh = [](const auto& x) { return Dense()(x); };
  const auto y = tf::sequential(std::array{fresh, fresh}, lone(ones()));
  CHECK_THAT(tf::debug::to_dot(y), contains("label=<dense >") && contains("label=<dense_2 >"));
  CHECK_THROWS_WITH(tf::Session().run(y), contains("uninitialized value dense/kernel"));
}

TEST_CASE("a stream's state has a path") {
  struct Echo {
    using Line = tf::layers::DelayLine<float, 2, 4>;
    BOOST_HANA_DEFINE_STRUCT(Echo, (Line, line), (tf::Variable<float>, gain));
  };
  const auto echo = tf::named(Echo{{}, tf::Variable(1.f)}, "echo");
  CHECK_THROWS_WITH(tf::Session().run(echo.line(ones())), contains("uninitialized value echo.line.state_"));
}

std::size_t count(const std::string& text, const char* pattern) {
  std::size_t found = 0;
  for (std::size_t at = text.find(pattern); at != std::string::npos; at = text.find(pattern, at + 1)) ++found;
  return found;
}

std::size_t boxes(const std::string& dot) { return count(dot, "fillcolor"); }

/// Takes away the arrows from boxes that nothing points to, until none or a cycle is left.
bool has_cycle(const std::string& dot) {
  std::vector<std::pair<std::string, std::string>> arrows;
  std::istringstream lines(dot);
  for (std::string line; std::getline(lines, line);) {
    std::string from, arrow, to;
    if (std::istringstream(line) >> from >> arrow >> to && arrow == "->") arrows.emplace_back(from, to);
  }
  REQUIRE(!arrows.empty());
  for (std::size_t before = 0; std::exchange(before, arrows.size()) != arrows.size();) {
    std::set<std::string> targets;
    for (const auto& arrow : arrows) targets.insert(arrow.second);
    std::erase_if(arrows, [&](const auto& arrow) { return !targets.contains(arrow.first); });
  }
  return !arrows.empty();
}

TEST_CASE("a picture folds equal blocks, and scopes past a depth") {
  Network model;
  model.blocks.resize(12);
  const auto train = tf::train::AdamOptimizer(0.1f).minimize(tf::reduce_sum(model(ones())), model);
  const std::string dot = tf::debug::to_dot(train);
  CHECK(boxes(dot) <= 48);
  CHECK(count(dot, "<b>blocks.1 to blocks.11</b><br/>11 more like blocks.0") == 2);
  CHECK_THAT(dot, contains("440 parameters") && contains("label=<blocks.0 >") && contains("152 assignments"));

  // [depth]
  const std::string every_block = tf::debug::to_dot({.depth = 1, .fold_equal_blocks = false}, train);
  // [/depth]
  CHECK(count(every_block, "<b>blocks.7</b>") == 2);
  CHECK(count(every_block, "down") == 0);
  CHECK(boxes(tf::debug::to_dot({.most_boxes = 1000}, train)) > 100);
  for (std::size_t depth = 0; depth != 4; ++depth) CHECK_FALSE(has_cycle(tf::debug::to_dot({.depth = depth}, train)));
}

TEST_CASE("folding draws no cycle") {
  const Network model;
  const auto train = tf::train::AdamOptimizer(0.1f).minimize(tf::reduce_sum(model(ones())), model);
  const std::string update = tf::debug::to_dot(train);
  CHECK(count(update, "assignment") == 1);
  CHECK_FALSE(has_cycle(update));

  const auto step = [](const char* scope, const auto& x) {
    return tf::name_scope(scope, [&] { return tf::Tensor<float, 2, 4>(-tf::Tensor<float, 2, 4>(x)); });
  };
  const std::string there_and_back =
      tf::debug::to_dot({.depth = 1}, step("a", step("a", step("b", step("a", ones())))));
  CHECK(count(there_and_back, "<b>a</b>") == 2);
  CHECK_FALSE(has_cycle(there_and_back));
  CHECK_THAT(tf::debug::to_dot({.depth = 1}, step("/", step("/", ones()))), contains("<b>") && !contains("<b></b>"));
  CHECK(has_cycle("n0 -> n1\nn1 -> n0\n"));
}

TEST_CASE("a profile adds up by layer and by operation, forward and backward apart") {
  const Network model;
  const auto train = tf::train::AdamOptimizer(0.1f).minimize(tf::reduce_sum(model(ones())), model);
  tf::Session sess;
  sess.run(tf::global_variables_initializer());
  const auto profile = tf::debug::profile(sess, {.runs = 2}, train);
  const auto find = [](const std::vector<tf::debug::Profile::Total>& totals, const char* name) {
    const auto found = std::find_if(totals.begin(), totals.end(), [&](const auto& each) { return each.name == name; });
    REQUIRE(found != totals.end());
    return *found;
  };

  // In each run, 2 x 4 x 4 multiply-adds, and the bias and the relu for 8 elements. Backward, there are two products.
  const auto up = find(profile.by_layer(), "blocks.1.up");
  CHECK(up.shape == "[2,4]");
  CHECK(up.forward.arithmetic == 2 * (64 + 8 + 8));
  CHECK(up.backward.arithmetic >= 2 * 128);
  CHECK(up.update.time.count() > 0);
  CHECK(find(profile.by_operation(), "matmul [2,4] [4,4]").forward.arithmetic == 6 * up.forward.arithmetic);

  std::chrono::nanoseconds unaccounted{};
  for (const auto& kernel : profile.kernels) unaccounted += kernel.time;
  for (const auto& layer : profile.by_layer()) unaccounted -= layer.time();
  CHECK(unaccounted.count() == 0);

  CHECK(profile.table().starts_with("layer "));
  CHECK_THAT(profile.table(), contains("blocks.1.up") && contains("forward us  GFLOP/s  backward us"));
  CHECK_THAT(profile.table(6), contains("blocks.*.up") && contains(" more\n"));
  CHECK(count(profile.table(6), "\n") <= std::size_t{3} * (6 + 4));
}

TEST_CASE("the operations of a user's own layers, and of an imported model, are located") {
  using Vector = tf::Tensor<float, 2, 4>;
  struct Gain {
    BOOST_HANA_DEFINE_STRUCT(Gain, (tf::Variable<float, 2, 4>, gain));
    Gain() : gain(ones()) {}
    Vector operator()(const Vector& x) const { return x * gain; }
  };
  struct Pair {
    BOOST_HANA_DEFINE_STRUCT(Pair, (Gain, first), (Gain, second));
    Vector operator()(const Vector& x) const { return -Vector(second(-Vector(first(x)))); }
  };
  const auto pairs = tf::named(std::array<Pair, 2>{}, "pairs");
  const Vector y = pairs[1](pairs[0](ones()));
  const Vector imported = tf::named(-Vector(-y), "/layers/layers.0/act/Neg_output_0");

  tf::Session sess;
  sess.run(tf::variables_initializer(pairs));
  const auto layers = [&](const Vector& fetch) {
    Strings paths;
    for (const auto& kernel : tf::debug::profile(sess, fetch).kernels) {
      if (kernel.operation.starts_with("multiply") || kernel.operation.starts_with("negative"))
        paths.push_back(kernel.layer);
    }
    return paths;
  };
  CHECK(layers(y) == Strings{"pairs.0.first", "pairs.0", "pairs.0.second", "pairs.0", "pairs.1.first", "pairs.1",
                             "pairs.1.second", ""});
  CHECK(layers(imported).end()[-1] == "layers.0.act");
  CHECK(layers(imported).end()[-2] == "layers.0.act");
}

TEST_CASE("a summary has each layer's shapes, parameters and bytes") {
  const Network model;
  const auto x = ones();
  std::ostringstream log;
  // [summary]
  log << tf::debug::summary(model, model(x));
  // [/summary]
  CHECK(log.str() == R"(layer                 weights                 output  parameters  bytes
blocks.0.up           kernel [4,4], bias [4]  [2,4]           20     80
blocks.0.down         kernel [4,4], bias [4]  [2,4]           20     80
blocks.1 to blocks.2  each as blocks.0                        80    320
head                  kernel [4,1], bias [1]  [2,1]            5     20
in all                                                       125    500
)");

  Network tied;
  tied.blocks[0].down = tied.blocks[0].up;
  tied.head = {{.trainable = false}};
  const auto summary = tf::debug::summary(tied);
  CHECK(std::tuple(summary.layers.size(), summary.parameters, summary.trainable_parameters) ==
        std::tuple(7U, 105U, 100U));
  CHECK_THAT(summary.table(), contains("kernel [4,4] (shared)") && contains("5 not trainable") && !contains("output"));
}

TEST_CASE("a summary keeps models apart, and takes no weight for an output") {
  const auto paths = [](const tf::debug::Summary& summary) {
    Strings rows;
    for (const auto& layer : summary.layers) rows.push_back(layer.path);
    return rows;
  };
  const std::tuple<Block, Block> two;
  CHECK(paths(tf::debug::summary(two)) == Strings{"up", "down", "up_1", "down_1"});
  tf::named(std::get<1>(two), "target");
  CHECK(paths(tf::debug::summary(two)) == Strings{"up", "down", "target.up", "target.down"});
  CHECK(paths(tf::debug::summary(tf::layers::Dense<4, 4>())) == Strings{"dense"});

  const Network model;
  CHECK(tf::debug::summary(model, tf::matmul(tf::transpose(model.head.kernel * 2), tf::transpose(ones())))
            .layers.back()
            .output == "[1,2]");

  const tf::train::AdamOptimizer adam(0.1f);
  static_cast<void>(adam.minimize(tf::reduce_sum(model(ones())), model));
  CHECK(tf::debug::summary(std::tuple{model, adam}).parameters == 125);
}

TEST_CASE("a profile counts only the rows that an update touches") {
  const tf::Variable<float, 100, 4> table;
  tf::Session sess;
  sess.run(tf::variables_initializer(table));
  const auto update = tf::group(tf::scatter_add(table, tf::constant({1, 7}), ones()));
  CHECK(tf::debug::profile(sess, update).by_layer().at(0).forward.arithmetic == 8);
}

TEST_CASE("a profile gives a cell that is one kernel the shape of its whole block") {
  const tf::layers::GRUCell<4, 1> cell;
  const tf::layers::StreamState<tf::layers::GRUCell<4, 1>> state;
  tf::Session sess;
  sess.run(tf::global_variables_initializer());
  const auto layer = tf::debug::profile(sess, state.process(cell, ones())).by_layer().at(0);
  CHECK(layer.shape == "[2,1]");
  CHECK(layer.forward.arithmetic == 2 * 2 * (12 + 3));
}

TEST_CASE("blocks that share a row of a profile show a shape only if it is the same") {
  tf::debug::Profile profile;
  for (const char* layer : {"blocks.0.up", "blocks.1.up"})
    profile.kernels.push_back({.description = "", .title = "", .layer = layer, .shape = "[2,4]", .calls = 1});
  CHECK_THAT(profile.table(1), contains("blocks.*.up") && contains("[2,4]"));
  profile.kernels[1].shape = "[2,8]";
  CHECK_THAT(profile.table(1), contains("blocks.*.up") && !contains("[2,"));
}

TEST_CASE("a function can be watched and checked") {
  std::vector<double> seen;
  // [function]
  const auto level = tf::function([](auto x) { return tf::log(tf::named(x * x, "power")); });

  tf::debug::Session dbg({.stop_on_inf_or_nan = true});
  dbg.watch("power", [&](const tf::debug::Value& value) { seen.push_back(value[0]); });
  const auto watched_level = dbg.debugged(level);
  watched_level(3.f);
  // [/function]
  CHECK(seen == std::vector{9.0});
  CHECK(level(2.f)() == Approx(std::log(4.0)));
  CHECK(std::function<float(float)>([watched_level](float x) { return watched_level(x)(); })(1.f) == 0);
  CHECK(seen == std::vector{9.0, 1.0});
  CHECK_THROWS_WITH(watched_level(0.f), contains("log (") && contains("it made -inf"));
}

}  // namespace
