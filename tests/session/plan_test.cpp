// What a plan does once, what it leaves out, and how much memory it takes.
#include <algorithm>
#include <cstddef>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <vector>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace typeflow::detail {

/// Copies its operand, and counts how often it has.
struct Counted : Computed {
  static inline int runs = 0;
  static constexpr auto traits = Traits{.name = "counted"};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr auto infer(auto x) { return x; }
  template <class Region>
  static constexpr KernelInfo kernel{[](const Arguments& arguments) {
    ++runs;
    *arguments.get<int>(1) = *arguments.get<const int>(0);
  }};
};

}  // namespace typeflow::detail

namespace {

using tf::detail::Counted;

auto counted(const auto& x) { return tf::detail::make<Counted>({}, x); }

int runs_in(const auto& body) {
  Counted::runs = 0;
  body();
  return Counted::runs;
}

TEST_CASE("work on a variable runs again only after that variable has changed") {
  const auto a = tf::Variable(1);
  const auto b = tf::Variable(10);
  const auto x = tf::placeholder<"x", int>();
  const auto from_a = counted(counted(a));
  const auto y = from_a * x + counted(from_a + b) + counted(x);
  tf::Session sess;
  const auto call = sess.make_callable(y, x);
  const auto set_a = sess.make_callable(tf::assign(a, x), x);
  sess.run(tf::variables_initializer(std::tuple{a, b}));
  const auto shared = sess.share(std::tuple{a, b}).make_callable(y, x);

  CHECK(runs_in([&] { CHECK(call(100) == 211); }) == 4);
  CHECK(runs_in([&] { CHECK(call(200) == 411); }) == 1);
  CHECK(shared(100) == 211);
  sess.run(tf::assign(b, 20));
  CHECK(runs_in([&] { CHECK(call(100) == 221); }) == 2);
  set_a(2);
  CHECK(runs_in([&] { CHECK(call(100) == 322); }) == 4);
  CHECK(shared(100) == 322);
  CHECK(sess.run(y, tf::feed(x, 100), tf::feed(a, 3)) == 423);

  // This plan changes the variable itself.
  const auto doubled = sess.make_callable(tf::assign(a, from_a * 2));
  CHECK(doubled() == 4);
  CHECK(doubled() == 8);
}

TEST_CASE("weights are packed once, and again after an assignment") {
  const auto check = []<std::size_t Rows, std::size_t Depth, std::size_t Columns>(tf::Shape<Rows, Depth, Columns>) {
    tf::Array<float, Rows, Depth> input;
    tf::Array<float, Columns, Depth> weights;
    for (std::size_t i = 0; i < input.size(); ++i) input[i] = static_cast<float>(i % 7) - 3;
    const auto x = tf::placeholder<"x", float, Rows, Depth>();
    const tf::Variable<float, Columns, Depth> w(weights);
    const auto y = tf::matmul<tf::transpose_b>(x, w);
    tf::Session sess;
    const auto call = sess.make_callable(y, x);
    CHECK(call.working_bytes() >= sizeof(float) * weights.size());
    for (const std::size_t period : {5U, 11U}) {
      for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = static_cast<float>(i % period) - 2;
      sess.run(tf::assign(w, weights));
      CHECK(call(input) == tf::matmul<tf::transpose_b>(input, weights));
    }
  };
  check(tf::Shape<256, 301, 601>{});  // Several blocks each way, and a partial panel.
}

TEST_CASE("a broadcast is not kept, and the arena holds little more than is live at once") {
  const auto x = tf::placeholder<"x", int>();
  // Each layer is a Tensor, so that it is stored.
  const auto layer = []<std::size_t Width>(const tf::Tensor<int>& scalar, tf::Shape<Width>) {
    return tf::Tensor<int>(tf::reduce_sum(tf::Tensor<int, Width>(tf::fill<Width>(scalar))));
  };
  const tf::Tensor<int> wide = layer(tf::constant(1), tf::Shape<5000>{});
  const tf::Tensor<int> narrow = layer(wide + x, tf::Shape<3000>{});
  const auto call = tf::Session().make_callable(narrow, x);
  CHECK(call(1) == 5001 * 3000);
  CHECK(call.working_bytes() < 5000 * sizeof(int) * 5 / 4);
}

TEST_CASE("blocks that live at the same time never overlap, and take little more than they must") {
  // A training step: each block is born beside the last, and they die in the other order, among short-lived ones.
  std::vector<tf::detail::Block> blocks(400);
  std::vector<tf::detail::Block*> events;
  std::size_t live = 0;
  std::size_t most_live = 0;
  const auto event = [&](std::size_t i) {
    const bool is_birth = blocks[i].bytes == 0;
    (is_birth ? blocks[i].first : blocks[i].last) = events.size();
    if (is_birth) blocks[i].bytes = 64 * (1 + i * i % 97);
    live = is_birth ? live + blocks[i].bytes : live - blocks[i].bytes;
    most_live = std::max(most_live, live);
    events.push_back(&blocks[i]);
  };
  for (std::size_t i = 0; i < 100; ++i) {
    for (const std::size_t block : {100 + i, i, 100 + i}) event(block);
  }
  for (std::size_t i = 100; i-- != 0;) {
    for (const std::size_t block : {200 + i, 300 + i, i, 200 + i}) event(block);
  }
  for (std::size_t i = 300; i < 400; ++i) event(i);

  const std::size_t room = tf::detail::Packer::pack(events, most_live);
  CHECK(room <= most_live * 5 / 4);
  std::size_t faults = 0;
  for (const auto& a : blocks) {
    faults += a.offset + a.bytes > room ? 1U : 0U;
    for (const auto& b : blocks)
      faults += a.first < b.first && b.first < a.last && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes
                    ? 1U
                    : 0U;
  }
  CHECK(faults == 0);
}

TEST_CASE("of a kernel's several results, one that nothing needs takes no memory") {
  const auto x = tf::placeholder<"x", float, 100, 64>();
  const auto [values, indices] = tf::nn::top_k<64>(x);
  tf::Session sess;
  CHECK(sess.make_callable(values, x).working_bytes() < sizeof(float) * 100 * 64);
  CHECK(sess.make_callable(indices, x).working_bytes() < sizeof(float) * 100 * 64);

  const auto rows = tf::placeholder<"rows", float, tf::upto<4>, 3>();
  const auto [top, places] = tf::nn::top_k<2>(rows);
  const auto slope = tf::gradients(top * top, rows);
  const auto results =
      sess.run(top, places, slope, tf::gradients(slope, rows), tf::feed(rows, std::vector{1.f, 3.f, 2.f}));
  const auto flat = [](const auto& array) { return std::vector<float>(array.begin(), array.end()); };
  CHECK(flat(std::get<0>(results)) == std::vector{3.f, 2.f});
  CHECK(flat(std::get<1>(results)) == std::vector{1.f, 2.f});
  CHECK(flat(std::get<2>(results)) == std::vector{0.f, 6.f, 4.f});
  CHECK(flat(std::get<3>(results)) == std::vector{0.f, 2.f, 2.f});
  CHECK(tf::nn::top_k<1>(tf::Array<int, 3>{4, 6, 5}) == std::tuple{tf::Array<int, 1>{6}, tf::Array<int, 1>{1}});
}

}  // namespace
