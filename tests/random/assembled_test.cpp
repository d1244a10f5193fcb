// Graphs that are assembled at run time from typed pieces, against an interpreter. They cost no compile time each, so
// thousands can try the planner: the reuse of buffers, reads that borrow their variable's memory, work that is kept
// from run to run, and the order of effects.
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>

#include "assembled_pieces.hpp"
#include "support/catch.hpp"
#include "support/printing_session.hpp"

#ifndef ASSEMBLED_GRAPHS
#define ASSEMBLED_GRAPHS 1000
#endif

namespace assembled {
namespace {

/// Two nodes to fetch, and one to feed besides the input.
struct Request {
  Id first;
  Id second;
  Id fed;
};

void check_graph(std::uint64_t seed) {
  Pieces graph(seed);
  const auto x = tf::placeholder<"x", double, side, side>();
  Matrix input;
  graph.add(x, {}, [&] { return input; });
  const Id unused = graph.hidden({}, {});
  graph.grow(1 + seed % 16);
  INFO(graph.outline);
  const auto not_x = [&](Id id) { return id == 0 ? graph.last() : id; };

  support::PrintingSession sess;
  sess.run(tf::global_variables_initializer());
  const auto check = [&](const Request& request, const Matrix& given, const auto& results) {
    CAPTURE(request.first, request.second, request.fed);
    graph.interpret({request.first, request.second}, {{request.fed, given}});
    const auto& [first, second] = results;
    REQUIRE(sess.printed() == std::exchange(graph.printed, {}));
    REQUIRE(same(first, graph.value(request.first)));
    REQUIRE(same(second, graph.value(request.second)));
    for (std::size_t v = 0; v != 3; ++v) REQUIRE(same(sess.run(graph.variables[v]), graph.stored[v]));
  };

  // Calls of one callable alternate with runs of other nodes, which change the variables under it.
  const Request prepared{graph.pick(), graph.last(), not_x(graph.pick())};
  const auto call =
      sess.make_callable(std::tuple{graph[prepared.first], graph[prepared.second]}, x, graph[prepared.fed]);
  for (int run = 0; run != 4; ++run) {
    CAPTURE(run);
    input = graph.random_matrix(false);
    const Matrix given = graph.random_matrix(true);
    check(prepared, given, call(input, given));

    const Request request{graph.pick(), graph.pick(), run % 2 == 0 ? unused : not_x(graph.pick())};
    const auto fetches = std::tuple{graph[request.first], graph[request.second]};
    check(request, given,
          request.fed == unused ? sess.run(fetches, tf::feed(x, input))
                                : sess.run(fetches, tf::feed(x, input), tf::feed(graph[request.fed], given)));
  }
}

TEST_CASE("assembled graphs run as an interpreter would") {
  for (std::uint64_t seed = 0; seed != ASSEMBLED_GRAPHS; ++seed) {
    CAPTURE(seed);
    check_graph(seed);
  }
}

}  // namespace
}  // namespace assembled
