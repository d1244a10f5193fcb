// Several threads serve one model, with shared weights and their own state. Built with ThreadSanitizer.
#include <cstddef>
#include <cstdio>
#include <functional>
#include <string_view>
#include <thread>
#include <tuple>
#include <typeflow/layers.hpp>
#include <vector>

namespace tf = typeflow;

namespace {

struct Served {
  tf::Array<float, 1, 4> output;
  int lines = 0;
  float noise = 0;
};

}  // namespace

int main() {
  const tf::layers::GRUCell<2, 4> cell;
  const tf::layers::StreamState<decltype(cell), 1> state;
  const auto x = tf::placeholder<"x", float, 1, 2>();
  const auto y = tf::Print(state.step(cell, x), std::tuple{x}, {.first_n = 3});
  const auto noise = tf::random_uniform<float>();

  tf::Session sess;
  sess.run(tf::variables_initializer(cell));

  // Each thread also builds nodes and plans, and gives its stream other inputs than its neighbours do.
  const auto serve = [&](tf::Session own, std::size_t stream, Served& served) {
    own.redirect_prints([&](std::string_view) { ++served.lines; });
    own.run(state.reset());
    const auto step = own.make_callable(y, x);
    for (std::size_t i = 0; i < 200; ++i) served.output = step(tf::Array<float, 1, 2>{stream, i % 2});
    served.noise = own.run(noise);
  };

  std::vector<Served> together(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(together.size());
    for (std::size_t stream = 0; stream < together.size(); ++stream)
      threads.emplace_back(serve, sess.share(cell), stream, std::ref(together[stream]));
    for (int i = 0; i < 200; ++i) sess.run(tf::variables_initializer(tf::Variable(i)));  // The lender stays usable.
  }

  for (std::size_t stream = 0; stream < together.size(); ++stream) {
    Served alone;
    serve(sess.share(cell), stream, alone);
    const Served& found = together[stream];
    const Served& neighbour = together[(stream + 1) % together.size()];
    if (found.output != alone.output || found.output == neighbour.output || found.lines != 3 ||
        found.noise == neighbour.noise) {
      std::printf("stream %zu does not have a state of its own\n", stream);
      return 1;
    }
  }
}
