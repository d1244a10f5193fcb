#include <tuple>
#include <typeflow/typeflow.hpp>

#include "support/capture.hpp"
#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

TEST_CASE("the README's sample") {
  const support::Redirect errors(STDERR_FILENO);
  // [sample]
  auto x = tf::placeholder<"x", float, 4>();
  auto y = tf::where(x > 0, x * 2 + 1, -x);  // One vector loop.
  auto shown = tf::Print(y, std::tuple{y}, {.message = "y = ", .summarize = 4});

  tf::Session sess;
  tf::Array<float, 4> input{-2, -1, 1, 2};
  auto output = sess.run(shown, tf::feed(x, input));  // y = [2 1 3 5]
  // sess.run(shown) does not compile: missing_feed_for<Placeholder<"x", ...>>
  // [/sample]
  CHECK(output == tf::Array<float, 4>{2, 1, 3, 5});
  CHECK(errors.text() == "y = [2 1 3 5]\n");
}

}  // namespace
