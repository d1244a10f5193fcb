// Tensors whose first extent only a run knows. Each count of rows is checked against the same graph without `upto`.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <vector>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

std::vector<float> numbers(std::size_t count) {
  std::vector<float> values(count);
  for (std::size_t i = 0; i != count; ++i) values[i] = std::sin(static_cast<float>(i * i + count));
  return values;
}

template <std::size_t... Extents>
auto weights() {
  return tf::constant(tf::Array<float, Extents...>(numbers(tf::Shape<Extents...>::size)));
}

std::vector<double> flat(const auto& results) {
  std::vector<double> all;
  std::apply([&](const auto&... result) { (all.insert(all.end(), result.begin(), result.end()), ...); }, results);
  return all;
}

/// `model` gives a tuple. A call on `Rows` rows, after one on more rows of NaN, must give what a fixed shape does.
template <std::size_t Bound, std::size_t Rows, std::size_t... Rest>
void check_against_fixed(const auto& model) {
  const auto live = tf::placeholder<"x", float, tf::upto<Bound>, Rest...>();
  const auto fixed = tf::placeholder<"x", float, Rows, Rest...>();
  constexpr std::size_t row = tf::Shape<Rest...>::size;
  tf::Session sess;
  const auto call = sess.make_callable(model(live), live);
  call(std::vector(Bound * row, not_a_number));
  call(std::vector((Bound - 1) * row, not_a_number));

  const auto input = numbers(Rows * row);
  const auto expected = flat(sess.run(model(fixed), tf::feed(fixed, input)));
  const auto actual = flat(call(input));
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i != actual.size(); ++i) {
    CAPTURE(i);
    REQUIRE(actual[i] == Approx(expected[i]).margin(1e-4));
  }
}

}  // namespace

TEST_CASE("a dense layer, its loss and their gradients are right on every number of rows") {
  const auto x = tf::placeholder<"x", float, tf::upto<40>, 3>();
  const auto w = tf::constant({{1.f, -1.f}, {2.f, .5f}, {0.f, 3.f}});
  const auto y = tf::nn::relu(tf::matmul(x, w) + 1);
  const auto loss = tf::reduce_sum(y);
  tf::Session sess;
  const auto call = sess.make_callable(std::tuple{y, loss, tf::gradients(loss, w), tf::reduce_max<0>(x)}, x);

  for (std::size_t rows = 41; rows-- != 0;) {
    CAPTURE(rows);
    call(std::vector(120, not_a_number));
    const auto input = numbers(3 * rows);
    const auto& [outputs, total, slopes, peaks] = call(input);
    REQUIRE(outputs.rows() == rows);
    REQUIRE(outputs.size() == 2 * rows);

    float sum = 0;
    float slope = 0;
    float peak = -std::numeric_limits<float>::infinity();
    for (std::size_t i = 0; i != rows; ++i) {
      const float* const row = &input[3 * i];
      const float second = std::max(-row[0] + .5f * row[1] + 3 * row[2] + 1, 0.f);
      REQUIRE(outputs(i, 1) == Approx(second).margin(1e-5));
      sum += std::max(row[0] + 2 * row[1] + 1, 0.f) + second;
      slope += second > 0 ? row[2] : 0;
      peak = std::max(peak, row[1]);
    }
    CHECK(total() == Approx(sum).margin(1e-4));
    CHECK(slopes(2, 1) == Approx(slope).margin(1e-4));
    CHECK(peaks(1) == peak);
  }
}

TEST_CASE("normalization, losses, indexing and their gradients see only the live rows") {
  check_against_fixed<4, 3, 4>([](const auto& x) {
    const auto table = weights<4, 4>();
    const auto gain = weights<4>();
    const auto labels = tf::argmax<1>(x);
    const auto [mean, variance] = tf::nn::moments<0>(x);
    const auto logits = tf::nn::layer_norm(x - mean, gain, variance) + tf::gather(table, labels);
    const auto losses = tf::nn::sparse_softmax_cross_entropy_with_logits(labels, logits);
    const auto [for_x, for_table, for_gain] = tf::gradients(tf::reduce_mean(losses), std::tuple{x, table, gain});
    return std::tuple{tf::nn::softmax(losses), tf::argmax<0>(x), for_x, for_table, for_gain, tf::shape(x), tf::size(x)};
  });
}

TEST_CASE("reshapes, slices, joins, branches and loops keep the live rows") {
  check_against_fixed<4, 3, 4>([](const auto& x) {
    const auto [left, right] = tf::split<2, 1>(x);
    const auto pairs = tf::reshape<-1, 2>(tf::concat<1>(right, left));
    const auto turned = tf::transpose<0, 2, 1>(tf::reshape<-1, 2, 2>(pairs));
    const auto chosen = tf::cond(tf::reduce_sum(x) > 100, [&] { return x; }, [&] { return x * x; });
    const auto sums =
        tf::scan([](auto sum, auto row) { return sum * row + 1; }, chosen, weights<4>(), {.reverse = true});
    const auto [count, halved] = tf::while_loop(
        [](auto i, auto) { return i < 2; }, [](auto i, auto h) { return std::tuple{i + 1, h * h}; }, std::tuple{0, x});
    const auto last = tf::gather(x, tf::gather(tf::shape(x), 0) - 1);
    const auto slopes = tf::gradients(std::tuple{sums, turned * turned, halved, last}, x);
    return std::tuple{
        pairs, turned, sums, halved, slopes, tf::ones_like(pairs), tf::gather<1>(x, tf::constant({3, 0}))};
  });
}

TEST_CASE("convolutions, pools and their gradients take live rows as their batch") {
  check_against_fixed<3, 2, 2, 2, 1>([](const auto& x) {
    namespace nn = tf::nn;
    const auto filter = weights<2, 2, 1, 1>();
    const auto y = nn::max_pool<nn::window{2, 2}, nn::strides{2, 2}, nn::valid>(
        nn::relu(nn::conv2d<nn::strides{1, 1}, nn::same>(x, filter)));
    const auto [for_x, for_filter] = tf::gradients(y, std::tuple{x, filter});
    return std::tuple{y, for_x, for_filter};
  });
}

TEST_CASE("a table and the indices into it each have their own rows") {
  const auto table = tf::placeholder<"table", float, tf::upto<4>, 2>();
  const auto indices = tf::placeholder<"indices", int, tf::upto<3>, 2>();
  const auto picked = tf::gather(table, indices);
  const auto slope = tf::gradients(picked, table, picked);
  tf::Session sess;
  const auto call = sess.make_callable(std::tuple{picked, slope, tf::gradients(slope, table)}, table, indices);
  call(std::vector(8, not_a_number), std::vector{0, 1, 2, 3, 1, 1});

  const std::vector<float> three{1, 2, 3, 4, 5, 6};
  CHECK(flat(call(three, std::vector{2, 0, 2, 2})) ==
        std::vector<double>{5, 6, 1, 2, 5, 6, 5, 6, 1, 2, 0, 0, 15, 18, 1, 1, 0, 0, 3, 3});
  CHECK(flat(call(three, std::vector<int>{})) == std::vector<double>(12));
  CHECK_THROWS_WITH(call(three, std::vector{0, 3}), contains("indices[0,1] = 3 is not among the 3 live rows"));
}

TEST_CASE("feeds that do not fit are refused before anything runs, and unrelated ones may differ") {
  const auto a = tf::placeholder<"a", float, tf::upto<4>, 2>();
  const auto b = tf::placeholder<"b", float, tf::upto<4>, 2>();
  tf::Session sess;
  std::string printed;
  sess.redirect_prints([&](std::string_view line) { printed += line; });
  const auto sum = sess.make_callable(tf::Print(a, std::tuple{a}, {.summarize = -1}) + b, a, b);
  const std::vector<float> one{1, 2};
  const std::vector<float> two{1, 2, 3, 4};

  CHECK_THROWS_WITH(sum(numbers(10), one), contains("\"a\"") && contains("at most 4 rows, but was given 5"));
  CHECK_THROWS_WITH(sum(one, numbers(3)), contains("\"b\"") && contains("whole rows of 2 elements, but was given 3"));
  CHECK_THROWS_WITH(sum(one, two),
                    contains("\"b\"") && contains("has 2 rows") && contains("\"a\"") && contains("has 1"));
  CHECK_THROWS_WITH(tf::feed(a, numbers(10)), contains("\"a\"") && contains("at most 4 rows, but was given 5"));
  CHECK(printed.empty());

  CHECK(sum(sum(two, two), two) == tf::Array<float, tf::upto<4>, 2>(std::vector<float>{3, 6, 9, 12}));
  CHECK(printed == "[[1 2][3 4]]\n[[2 4][6 8]]\n");

  const auto [gap, copy] = sess.run(tf::reduce_mean(a) - tf::reduce_mean(b), b, tf::feed(a, two), tf::feed(b, one));
  CHECK(gap() == 1);
  CHECK(std::ranges::equal(copy, one));
  CHECK_THROWS_WITH(sess.run(tf::reshape<-1, 4>(a), tf::feed(a, one)), contains("\"a\"") && contains("multiple of 2"));
  CHECK_THROWS_WITH(sess.run(tf::gather(a, 1), tf::feed(a, one)), contains("1 is not among the 1 live rows"));
  CHECK_THROWS_WITH(sess.run(tf::shape(a)), contains("no feed says"));
}
