// Only compiled: operations that are built from others, on Arrays alone. No way to their kernels may be shared.
#include <tuple>
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

void composites(const tf::Array<float, 2, 4>& x, const tf::Array<int, 2>& indices) {
  const auto image = tf::reshape<1, 2, 2, 2>(x);
  [[maybe_unused]] const std::tuple results{tf::nn::log_softmax<0>(x),
                                            tf::nn::sparse_softmax_cross_entropy_with_logits(indices, x),
                                            tf::nn::moments<1>(x),
                                            tf::nn::top_k<2>(x),
                                            tf::nn::conv2d<tf::nn::strides{1, 1}, tf::nn::valid>(image, image),
                                            tf::reduce_mean<1>(x),
                                            tf::reduce_logsumexp(x),
                                            tf::argmax<1>(x),
                                            tf::gather(x, indices),
                                            tf::one_hot<4>(indices),
                                            tf::transpose(x),
                                            tf::stack<1>(x, x),
                                            tf::split<2, 1>(x)};
}
