// A model that was ported from TensorFlow gives other numbers. Comparing it with a dump that TensorFlow made finds the
// layer at fault, whose square kernel is transposed by mistake. data/record_dump.py writes the dump.
#include <iostream>
#include <string>
#include <typeflow/debug.hpp>
#include <typeflow/io.hpp>

namespace tf = typeflow;

int main() {
  // [compare]
  const std::string dump = "data/mlp_dump.safetensors";
  const auto kernel = [&](const char* key) { return tf::train::load_variable<float, 4, 4>(dump, key); };
  const auto x = tf::placeholder<"x", float, 2, 4>();

  const auto first = tf::named(tf::tanh(tf::matmul(x, kernel("kernel1"))), "first");
  const auto second = tf::named(tf::tanh(tf::matmul(first, tf::matrix_transpose(kernel("kernel2")))), "second");
  const auto third = tf::named(tf::tanh(tf::matmul(second, kernel("kernel3"))), "third");

  tf::debug::Session dbg;
  std::cout << tf::debug::compare(dbg, dump, third, tf::feed(x, tf::train::load_variable<float, 2, 4>(dump, "x")));
  // [/compare]
}
