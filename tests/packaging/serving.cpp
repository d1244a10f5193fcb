// Several threads serve one model, with shared weights and their own state, and one prints through a RealtimePrinter.
// Built with ThreadSanitizer.
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <typeflow/debug.hpp>
#include <typeflow/layers.hpp>
#include <vector>

namespace tf = typeflow;

namespace {

struct Served {
  tf::Array<float, 1, 4> output;
  int lines = 0;
  float noise = 0;
};

#if __has_include(<boost/lockfree/spsc_queue.hpp>)
/// The ring is so small that it wraps, fills and drains all the time. Each line must come whole and in order, or be
/// counted as lost.
bool prints_in_real_time() {
  const auto n = tf::placeholder<"n", int>();
  tf::Session sess;
  std::size_t written = 0;
  int latest = -1;
  bool is_sound = true;
  sess.redirect_prints([&](std::string_view line) {
    if (line.starts_with("typeflow:")) return;
    const int number = std::stoi(std::string(line));
    is_sound = is_sound && number > latest && line == std::to_string(number) + " " + std::to_string(-number) + "\n";
    latest = number;
    ++written;
  });
  const auto step = sess.make_callable(tf::print(n, -n), n);

  tf::debug::RealtimePrinter printer(sess, {.lines = 7, .bytes = 500, .interval = std::chrono::milliseconds(1)});
  std::size_t calls = 0;
  std::thread([&] {
    while (calls - printer.lost() < 200) step(static_cast<int>(calls++));
  }).join();
  printer.flush();
  return is_sound && written + printer.lost() == calls;
}
#endif

}  // namespace

int main() {
#if __has_include(<boost/lockfree/spsc_queue.hpp>)
  if (!prints_in_real_time()) {
    std::puts("a RealtimePrinter's lines are damaged, out of order or miscounted");
    return 1;
  }
#endif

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
  std::vector<std::thread> threads;
  threads.reserve(together.size());
  for (std::size_t stream = 0; stream < together.size(); ++stream)
    threads.emplace_back(serve, sess.share(cell), stream, std::ref(together[stream]));
  for (int i = 0; i < 200; ++i) sess.run(tf::variables_initializer(tf::Variable(i)));  // The lender stays usable.
  for (std::thread& thread : threads) thread.join();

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
