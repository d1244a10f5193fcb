// What the library allocates, and what it keeps.
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <span>
#include <sstream>
#include <string_view>
#include <tuple>
#include <typeflow/debug/realtime_printer.hpp>
#include <typeflow/layers.hpp>
#include <vector>

#include "support/allocations.hpp"
#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

using support::alive;
using support::allocations_in;

TEST_CASE("a prepared call never allocates, not even the first") {
  const auto x = tf::placeholder<"x", float, 1000>();
  const auto flag = tf::placeholder<"flag", int>();
  const auto total = tf::Variable(tf::zeros<float, 1000>());
  const auto before = total.read_value();
  const auto updated = tf::cond(
      tf::equal(flag, 1), [&] { return tf::assign_add(total, x / 3); },
      [&] { return tf::Print(x, std::tuple{"all of x", x / 7}, {.summarize = -1}); });
  const auto report = tf::print({.summarize = -1}, "total:", total, flag);

  tf::Session sess;
  int lines = 0;
  sess.redirect_prints([&](std::string_view) { ++lines; });
  sess.run(tf::variables_initializer(total));
  const auto step = sess.make_callable(std::tuple{updated - before, report}, x, flag);
  const std::vector<float> input(1000, -1e-20f);
  tf::Array<float, 1000> kept;

  CHECK(allocations_in([&] {
          step(input, 1);
          kept = std::get<0>(step(std::get<0>(step(input, 0)), 1));
        }) == 0);
  CHECK(lines == 4);
  CHECK(allocations_in([] { tf::Array<float, 1000>(); }) == 1);
}

TEST_CASE("three calls in one expression, which also precompute, take no new memory and hardly a new page") {
  constexpr std::size_t size = 200'000;
  const auto x = tf::placeholder<"x", float>();
  const auto w = tf::Variable(tf::ones<float, size>());
  const tf::Tensor<float, size> scaled = w * 2;
  const tf::Tensor<float, size> shifted = scaled + x;
  tf::Session sess;
  sess.run(tf::variables_initializer(w));
  const auto f = sess.make_callable(shifted * 2, x);

  const auto page_faults = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
  };
  const long before = page_faults();
  float sum = 0;
  CHECK(allocations_in([&] { sum = f(1)[0] + f(2)[0] + f(3)[0]; }) == 0);
  CHECK(page_faults() - before < 150);  // Of 1,000 pages. A sanitizer touches some of its own.
  CHECK(sum == 24);
}

#if __has_include(<boost/lockfree/spsc_queue.hpp>)
TEST_CASE("with a RealtimePrinter, printing to a stream never allocates, even when the ring is full") {
  const auto x = tf::placeholder<"x", float, 1000>();
  std::ostringstream stream;
  tf::Session sess;
  const auto step = sess.make_callable(tf::print({.output_stream = stream, .summarize = -1}, x), x);
  const std::vector<float> input(1000, 0.5f);

  // Its thread sleeps throughout, and so leaves the counts alone.
  tf::debug::RealtimePrinter printer(sess, {.lines = 2, .interval = std::chrono::hours(1)});
  CHECK(allocations_in([&] {
          for (int i = 0; i < 5; ++i) step(input);
        }) == 0);
  CHECK(printer.lost() == 3);
  CHECK(stream.str().empty());
  CHECK(allocations_in([&] { printer.flush(); }) != 0);
  CHECK(stream.str().size() == 2 * (4 * input.size() + 2));
}
#endif

TEST_CASE("a streaming LSTM never allocates") {
  using Cell = tf::layers::LSTMCell<1, 2>;
  const Cell cell;
  const tf::layers::StreamState<Cell> state;
  const auto sample = tf::placeholder<"sample", float, 1>();
  tf::Session sess;
  sess.run(tf::variables_initializer(cell));
  const auto reset = sess.make_callable(state.reset());
  const auto step = sess.make_callable(state.step(cell, sample), sample);

  CHECK(allocations_in([&] {
          reset();
          step(tf::Array<float, 1>{1});
        }) == 0);
}

TEST_CASE("a plan is made once") {
  const auto x = tf::placeholder<"x", float, 4>();
  const auto y = x * x;
  tf::Session sess;
  const auto run = [&] { sess.run(y, tf::feed(x, tf::Array<float, 4>())); };
  CHECK(allocations_in(run) > 0);
  CHECK(allocations_in(run) == 0);
}

TEST_CASE("a Session forgets the plans, counts and variables of dead nodes") {
  const auto x = tf::constant({1.f, 2.f});
  tf::Session sess;
  const auto alive_after = [&](int runs) {
    for (int run = 0; run < runs; ++run) {
      const auto v = tf::Variable(x);
      sess.run(tf::global_variables_initializer());
      sess.run(x, tf::Print(v * 2, std::tuple{x}, {.first_n = 0}));
    }
    return alive.load();
  };
  const long early = alive_after(100);
  CHECK(alive_after(10'000) - early < 500);
}

TEST_CASE("a million runs of new nodes take bounded memory") {
  const auto x = tf::placeholder<"x", float, 4>();
  const auto feed = tf::feed(x, tf::Array<float, 4>());
  tf::Session sess;
  const long at_start = alive;
  long most = 0;
  for (int run = 0; run < 1'000'000; ++run) {
    sess.run(x * x, feed);
    most = std::max(most, alive - at_start);
  }
  CHECK(most < 100);
}

TEST_CASE("an arena that cannot be allocated is an error, after which the Session works") {
  const auto petabytes = tf::random_uniform<double, std::size_t{1} << 50U>();
  const auto exabytes = [] { return tf::random_uniform<double, std::size_t{1} << 59U>(); };
  tf::Session sess;
  CHECK_THROWS_WITH(sess.run(tf::group(petabytes)), contains("out of memory: cannot allocate"));
  CHECK_THROWS_WITH(sess.run(tf::group(exabytes() + exabytes())), contains("more bytes than can be addressed"));
  CHECK(sess.run(tf::constant(1)) == 1);
}

TEST_CASE("a call allocates on no number of rows") {
  const auto x = tf::placeholder<"x", float, tf::upto<2>, 1000>();
  const auto step = tf::Session().make_callable(-x, x);
  const std::vector<float> input(2000, 1);
  for (std::size_t rows = 0; rows <= 2; ++rows)
    CHECK(allocations_in([&] { step(step(std::span(input).first(rows * 1000))); }) == 0);
}

}  // namespace
