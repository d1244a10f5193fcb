// A graph built partly in another translation unit runs in this one.
#include "doubled.hpp"

namespace tf = typeflow;

int main() {
  tf::Session sess;
  const auto result = sess.run(doubled(tf::constant({1, 2})) + 1);
  return result == tf::Array<int, 2>{3, 5} ? 0 : 1;
}
