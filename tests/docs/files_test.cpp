// The code in docs/files.md.
#include <iostream>
#include <string>
#include <typeflow/io.hpp>
#include <typeflow/layers.hpp>

#include "support/capture.hpp"
#include "support/catch.hpp"
#include "support/temporary_file.hpp"

namespace tf = typeflow;

namespace {

struct Model {
  BOOST_HANA_DEFINE_STRUCT(Model, (tf::layers::Conv2D<2, 3, tf::nn::window{1, 4}>, conv),
                           (tf::layers::Dense<3, 2>, head));
};

TEST_CASE("docs: arrays in files") {
  const support::TemporaryFile file;
  const std::string path = file.path();
  // [npy]
  const tf::Array<int, 4> counts{1, 2, 3, 4};
  tf::save_npy(path, counts);
  const auto back = tf::load_npy<int, 4>(path);
  // [/npy]
  CHECK(back == counts);

  // [named]
  tf::train::save_variables(path, {{"counts", counts}, {"rate", tf::Array<float>{0.5}}});
  const float rate = tf::train::load_variable<float>(path, "rate");
  // [/named]
  CHECK(rate == 0.5f);

  const auto output = support::capture([&] {
    // [inspect]
    for (const auto& info : tf::train::list_variables(path)) std::cout << info << '\n';  // counts: int32 [4] ...
    tf::train::print_variable(path, "counts");                                           // [1 2 3 4]
    // [/inspect]
  });
  CHECK(output.out == "counts: int32 [4]\nrate: float32 []\n[1 2 3 4]\n");
}

TEST_CASE("docs: checkpoints") {
  const Model model;
  tf::Session sess;
  const std::string from_pytorch = TYPEFLOW_TESTS_DIR "/io/data/torch_layout.safetensors";
  // [pytorch]
  tf::train::Saver(model).restore(
      sess, from_pytorch,
      {.names = {{"conv.kernel", "conv.weight"}, {"head.kernel", "fc.weight"}, {"head.bias", "fc.bias"}},
       .transpose = {{"conv.kernel", {2, 3, 1, 0}}, {"head.kernel", {1, 0}}}});
  // [/pytorch]

  const support::TemporaryFile file;
  const std::string path = file.path();
  // [saver]
  const tf::train::Saver saver(model);
  saver.save(sess, path);

  tf::Session later;
  saver.restore(later, path);  // No initializer has to run first.
  // [/saver]

  CHECK(later.run(model.head.kernel) == tf::Array<float, 3, 2>{1, 4, -2, 0.25, 0.5, -6});
  const auto kernel = later.run(model.conv.kernel);
  for (int i = 0; i != 24; ++i) CHECK(kernel(0, i % 4, i / 4 % 2, i / 8) == static_cast<float>(i));
}

}  // namespace
