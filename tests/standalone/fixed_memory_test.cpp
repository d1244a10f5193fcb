// tf::FixedMemory and bound weights. The firmware test tries them on a Cortex-M4.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <typeflow/firmware.hpp>
#include <typeflow/layers.hpp>
#include <vector>

#include "support/allocations.hpp"
#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

// [views]
struct Model {
  BOOST_HANA_DEFINE_STRUCT(Model, (tf::layers::Dense<2, 2>, dense));
};

constexpr float kernel[] = {1, 2, 3, 4};
constexpr float bias[] = {10, 20};
constexpr std::array weights{tf::weight_view<2, 2>("dense.kernel", kernel), tf::weight_view<2>("dense.bias", bias)};
// [/views]

std::size_t printed_bytes = 0;

/// Has weights, state, a name, a branch, a loop, a print and a large Array.
float use_everything() {
  const Model model;
  const tf::Variable calls(0.f, {.name = "a name that is too long for a string to hold in itself"});
  tf::Session sess;
  tf::bind_weights(sess, model, weights);
  sess.redirect_prints([](std::string_view line) { printed_bytes += line.size(); });
  sess.run(tf::variables_initializer(calls));

  const auto x = tf::placeholder<"x", float, 100, 2>();
  const auto rows = tf::named(model.dense(x), "rows");
  const auto sums = tf::scan([](auto sum, auto row) { return sum + row; }, rows, tf::zeros<float, 2>());
  const auto total = tf::cond(
      tf::assign_add(calls, 1.f) > 1.f, [&] { return tf::Print(tf::reduce_max(sums), std::tuple{sums}); },
      [] { return tf::constant(0.f); });
  const auto call = sess.make_callable(total, x);
  tf::Array<float, 100, 2> ones;
  std::fill(ones.begin(), ones.end(), 1.f);
  const float first = call(ones);
  return first + call(ones);
}

constexpr float sum_of_rows = 100 * (2 + 4 + 20);

}  // namespace

TEST_CASE("a FixedMemory takes the heap's place, and knows exactly how much is needed") {
  std::vector<std::byte> room(std::size_t{1} << 18U);
  std::size_t needed = 0;
  float result = 0;
  const long from_heap = support::allocations_in([&] {
    const tf::FixedMemory memory(room);
    result = use_everything();
    needed = memory.needed_bytes();
  });
  CHECK(from_heap == 0);
  CHECK(result == sum_of_rows);
  CHECK(printed_bytes != 0);

  for (const std::size_t start : {0U, 1U, 17U, 63U}) {
    {
      const tf::FixedMemory memory(&room[start], needed);
      CHECK(use_everything() == sum_of_rows);
      CHECK(memory.needed_bytes() == needed);
    }
    const tf::FixedMemory memory(&room[start], needed - 1);
    CHECK_THROWS_WITH(use_everything(), contains("too small: it has " + std::to_string(needed - 1) +
                                                 " bytes, and at least " + std::to_string(needed) + " are needed"));
  }

  // Wherever the memory runs out, all of it is given back.
  for (std::size_t size = 0; size < needed; size += 48) {
    std::vector<std::byte> buffer(size);
    const tf::FixedMemory memory(buffer);
    REQUIRE_THROWS_WITH(use_everything(), contains("too small"));
    REQUIRE(memory.used_bytes() == 0);
  }
}

TEST_CASE("a FixedMemory's blocks are aligned, never overlap, and leave no trace") {
  namespace detail = tf::detail;
  std::vector<std::byte> room(std::size_t{1} << 18U);
  std::vector<std::span<unsigned char>> blocks(50);
  const tf::Array<float, 1000> from_before;
  const tf::FixedMemory memory(room);
  CHECK_THROWS_WITH(tf::FixedMemory{room}, contains("while another is alive"));

  const auto release = [&](std::size_t place) {
    REQUIRE(std::count(blocks[place].begin(), blocks[place].end(), place) == std::ssize(blocks[place]));
    detail::deallocate(blocks[place].data(), blocks[place].size());
  };
  std::mt19937 random(1);
  for (int i = 0; i != 5000; ++i) {
    const std::size_t place = random() % blocks.size();
    const std::size_t bytes = random() % 300;
    const std::size_t alignment = place % 3 == 0 ? detail::buffer_alignment : detail::usual_alignment;
    release(place);
    void* const block =
        detail::allocate(bytes, alignment, place % 3 == 1 ? detail::Lifetime::brief : detail::Lifetime::lasting);
    REQUIRE(reinterpret_cast<std::uintptr_t>(block) % alignment == 0);
    blocks[place] = {static_cast<unsigned char*>(block), bytes};
    std::fill(blocks[place].begin(), blocks[place].end(), place);
  }
  for (std::size_t place = 0; place != blocks.size(); ++place) release(place);
  CHECK(memory.used_bytes() == 0);
  CHECK(memory.needed_bytes() < blocks.size() * 400);
  const std::size_t all = room.size() - detail::buffer_alignment;
  detail::deallocate(detail::allocate(all), all);
}

TEST_CASE("bound weights are read where they lie, and never written") {
  float numbers[] = {1, 2, 3, 4};
  const std::array views{tf::weight_view<2, 2>("dense.kernel", numbers), weights[1]};
  const Model model;
  tf::Session sess;
  tf::bind_weights(sess, model, views);
  const auto y = model.dense(tf::constant_view<1, 2>(bias));
  CHECK(sess.run(y) == tf::Array<float, 1, 2>{80, 120});
  numbers[0] = 2;
  CHECK(sess.run(y) == tf::Array<float, 1, 2>{90, 120});
  CHECK(sess.share(model).run(y) == tf::Array<float, 1, 2>{90, 120});
  CHECK(sess.run(model.dense.bias) == tf::Array<float, 2>{10, 20});

  CHECK_THROWS_WITH(sess.run(tf::assign_add(model.dense.bias, model.dense.bias)), contains("can only be read"));
  CHECK_THROWS_WITH(sess.run(tf::global_variables_initializer()), contains("can only be read"));
  CHECK_THROWS_WITH(tf::bind_weights(sess, model, weights), contains("\"dense.kernel\" is already in use"));
}

TEST_CASE("weights that do not fit the model bind nothing") {
  const Model model;
  tf::Session sess;
  const auto bind_to = [&](const std::vector<tf::WeightView>& views) { tf::bind_weights(sess, model, views); };
  const tf::WeightView extra = tf::weight_view<2>("other", bias);
  CHECK_THROWS_WITH(bind_to({weights[0]}), contains("\"dense.bias\" has no weight"));
  CHECK_THROWS_WITH(bind_to({weights[0], weights[1], extra}), contains("\"other\" belongs to no variable"));
  CHECK_THROWS_WITH(bind_to({weights[0], weights[1], weights[1]}), contains("two weights have the key \"dense.bias\""));
  CHECK_THROWS_WITH(bind_to({weights[0], tf::weight_view<1, 2>("dense.bias", bias)}),
                    contains("\"dense.bias\" is float32 [2], but its weight is float32 [1,2]"));

  tf::bind_weights(sess, model, std::array{weights[0], extra}, {.allow_missing = true, .allow_extra = true});
  sess.run(tf::variables_initializer(model.dense.bias));
  CHECK(sess.run(model.dense(tf::constant_view<1, 2>(bias))) == tf::Array<float, 1, 2>{70, 100});
}

TEST_CASE("a print handler takes what would go to the standard streams") {
  static std::string text;
  const tf::PrintHandler before = tf::set_print_handler([](std::string_view line) { text += line; });
  const tf::Array<float, 2> x{1, 2};
  tf::print({.output_stream = "stdout"}, x);
  tf::Session().run(tf::Print(tf::constant(x), std::tuple{x}, {.message = "x"}));
  tf::set_print_handler(before);
  CHECK(text == "[1 2]\nx[1 2]\n");
}
