// A convolutional network that was trained in Keras tells which way a line runs through a noisy image.
#include <cstdio>
#include <typeflow/io.hpp>
#include <typeflow/layers.hpp>

namespace tf = typeflow;
namespace nn = tf::nn;

// [model]
struct Classifier {
  BOOST_HANA_DEFINE_STRUCT(Classifier,                                                     //
                           (tf::layers::Conv2D<1, 4, nn::window{3, 3}, nn::same>, first),  //
                           (tf::layers::Conv2D<4, 8, nn::window{3, 3}>, second),           //
                           (tf::layers::Dense<128, 3>, head));

  /// (N,12,12,1) -> (N,3), for any N.
  auto operator()(const auto& images) const {
    const auto pooled = nn::max_pool<nn::window{2, 2}, nn::strides{2, 2}, nn::valid>(nn::relu(first(images)));
    return nn::softmax(head(tf::reshape<-1, 128>(nn::relu(second(pooled)))));
  }
};
// [/model]

int main() {
  // [run]
  const Classifier model;
  tf::Session sess;
  tf::train::Saver(model).restore(sess, "data/cnn.safetensors");
  const auto chances = sess.run(model(tf::load_npy<float, 3, 12, 12, 1>("data/cnn_images.npy")));
  // [/run]

  for (int i = 0; i != 3; ++i) {
    std::printf("image %d: across %.2f, down %.2f, diagonal %.2f\n", i, chances(i, 0), chances(i, 1), chances(i, 2));
  }

  const bool agrees = tf::reduce_all(tf::abs(chances - tf::load_npy<float, 3, 3>("data/cnn_outputs.npy")) < 1e-5);
  std::puts(agrees ? "All 9 outputs agree with TensorFlow." : "The outputs differ from TensorFlow's.");
  return agrees ? 0 : 1;
}
