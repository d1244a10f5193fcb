// The cases of recorded/tutorial_cases.json. Those that do not compile here are in mistakes/, under their names.
#include <algorithm>
#include <cstddef>
#include <string>
#include <tuple>
#include <typeflow/typeflow.hpp>
#include <vector>

#include "support/capture.hpp"
#include "support/catch.hpp"
#include "support/tutorial_case.hpp"

namespace tf = typeflow;

namespace {

void check_printed(const std::string& id, const auto& action) {
  CAPTURE(id);
  const support::Output output = support::capture(action);
  CHECK(output.err == recorded::tutorial_case(id).printed);
  CHECK(output.out.empty());
}

void check_run(const std::string& id, const auto&... fetches) {
  CAPTURE(id);
  tf::Session sess;
  decltype(sess.run(std::tuple{fetches...})) results;
  check_printed(id, [&] { results = sess.run(std::tuple{fetches...}); });
  std::apply([&](const auto&... values) { recorded::check_fetched(recorded::tutorial_case(id), values...); }, results);
}

TEST_CASE("tutorial: how often a Print fires") {
  const auto print = [](auto a) { return tf::Print(a, std::tuple{"a_value: ", a}); };
  const auto a = tf::constant(0);
  check_run("print_built_in_loop", tf::repeat<10>(a, [&](auto k) { return print(k) + 1; }));

  tf::Tensor<int> erased = a;
  for (int i = 0; i < 10; ++i) erased = print(erased) + 1;
  check_run("print_built_in_loop", erased);

  const auto p = print(a);
  check_run("print_used_ten_times", tf::repeat<10>(a, [&](auto) { return p + 1; }));

  const auto chain = tf::repeat<10>(p, [](auto k) { return k + 1; });
  check_run("print_pruned", a);
  check_run("print_heads_chain", chain);
}

TEST_CASE("tutorial: Print and print in a graph") {
  const auto x = tf::constant({2, 3, 4, 5});
  const auto y = tf::constant({20, 30, 40, 50});
  const auto z = tf::add(x, y);
  check_run("fetch_constant", x);
  check_run("fetch_three", x, y, z);

  const auto debug = std::tuple{x, tf::shape(x), "test", x};
  check_run("debug_message_whole", tf::Print(x, debug, {.message = "Debug message:", .summarize = 100}));
  check_run("debug_message_cut", tf::Print(x, debug, {.message = "Debug message:", .summarize = 2}));

  const auto three = std::tuple{"x:", x, "y:", y, "z:", z};
  check_run("print_three", tf::Print(x, three, {.message = "x+y=z:  ", .summarize = 100}));
  check_run("print_returns_input", tf::Print(x + 100, three, {.message = "x+y=z:  ", .summarize = 100}));

  const auto op = tf::print("x:", x, "y:", y, "z:", z);
  check_printed("run_print_op", [&] { tf::Session().run(op); });
  check_run("print_as_control_dependency", tf::control_dependencies(std::tuple{op}, [&] { return z * 3; }));
  check_run("print_without_control_dependency", z * 3);
}

TEST_CASE("tutorial: print without a Session") {
  const tf::Array<int, 4> a{2, 3, 4, 5};
  const tf::Array<int, 4> b{20, 30, 40, 50};
  check_printed("eager_print_one", [&] { tf::print(a); });
  check_printed("eager_print_three", [&] { tf::print("x:", a, "y:", b, "z:", a + b); });
  const auto traced = tf::function([](auto x, auto y) { tf::print("x:", x, "y:", y, "z:", x + y); });
  check_printed("print_in_function", [&] { traced(a, b); });
}

TEST_CASE("tutorial: variables") {
  const auto v = tf::Variable(tf::constant({0.f}));
  check_run("assign_to_variable", tf::assign(v, tf::constant({-1.f})));

  const auto w = tf::Variable(tf::Print(v, std::tuple{v}, {.message = "\n\nprinting"}));
  tf::Array<float, 1> value;
  check_printed("variable_from_print", [&] {
    tf::Session sess;
    sess.run(tf::global_variables_initializer());
    value = sess.run(tf::assign(w, tf::constant({-1.f})));
  });
  recorded::check_fetched(recorded::tutorial_case("variable_from_print"), value);
}

TEST_CASE("tutorial: cond on constants") {
  const auto add_or_square = [](int first) {
    const auto x = tf::constant(first);
    const auto y = tf::constant(5);
    const auto z = tf::multiply(tf::constant(3), tf::constant(4));
    return tf::cond(x < y, [&] { return x + z; }, [&] { return tf::square(y); });
  };
  check_run("cond_add", add_or_square(2));
  check_run("cond_square", add_or_square(7));
}

TEST_CASE("tutorial: cond on a fed image") {
  const auto image = tf::placeholder<"image", float, 1, 256, 256, 3>();
  const auto flag = tf::placeholder<"switch", int>();
  const auto result = tf::cond(tf::equal(flag, 1), [&] { return image / 2.; }, [&] { return image / 3.; });
  std::vector<float> pixels(std::size_t{256} * 256 * 3);
  for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<float>(i % 256);

  tf::Session sess;
  for (const int value : {1, 0}) {
    const auto scaled = sess.run(result, tf::feed(image, pixels), tf::feed(flag, value));
    tf::Array<float, 2, 3> last_pixels;
    std::copy(scaled.end() - 6, scaled.end(), last_pixels.begin());
    recorded::check_fetched(recorded::tutorial_case(value == 1 ? "cond_image_halved" : "cond_image_thirded"),
                            last_pixels);
  }
}

}  // namespace
