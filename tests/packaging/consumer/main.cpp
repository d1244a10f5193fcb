#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

int main() {
  tf::Session sess;
  const auto sum = sess.run(tf::constant({1, 2}) + tf::constant({10, 20}));
  return sum == tf::Array<int, 2>{11, 22} ? 0 : 1;
}
