// Loads the network that train.cpp saved, and classifies the test pictures.
//   classify CHECKPOINT [DATA_FOLDER]
#include <cstddef>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <typeflow/io.hpp>

#include "dataset.hpp"
#include "model.hpp"

namespace tf = typeflow;

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 3) throw std::invalid_argument("usage: classify CHECKPOINT [DATA_FOLDER]");
  const auto test = fashion::test_set(argc > 2 ? argv[2] : fashion::default_folder);

  const fashion::Model model;
  tf::Session sess;
  // The checkpoint also holds the optimizer's state.
  tf::train::Saver(model).restore(sess, argv[1], {.allow_extra = true});

  const auto classes = fashion::classify(sess, model, test);
  for (std::size_t i = 0; i < 5; ++i) {
    std::printf("picture %zu: %s (labelled %s)\n", i, fashion::class_names.at(classes[i]),
                fashion::class_names.at(test.labels[i]));
  }
  std::printf("test accuracy: %zu of %zu\n", fashion::count_correct(classes, test.labels), test.size);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
