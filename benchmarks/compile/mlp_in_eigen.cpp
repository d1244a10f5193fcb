// The same as mlp.cpp, in Eigen.
#include <Eigen/Dense>

#ifndef BATCH
#define BATCH 64
#endif

template <int Rows, int Columns>
using View = Eigen::Map<Eigen::Matrix<float, Rows, Columns, Eigen::RowMajor>>;

struct Network {
  View<784, 128> w1;
  View<1, 128> b1;
  View<128, 10> w2;
  View<1, 10> b2;
  View<BATCH, 128> hidden, d_hidden;
  View<BATCH, 10> logits, out;
};

void predict(Network& net, const View<BATCH, 784>& x) {
  net.hidden.noalias() = x * net.w1;
  net.hidden = (net.hidden.rowwise() + net.b1).cwiseMax(0.f);
  net.logits.noalias() = net.hidden * net.w2;
  for (int i = 0; i < BATCH; ++i) {
    net.logits.row(i) += net.b2;
    net.out.row(i) = (net.logits.row(i).array() - net.logits.row(i).maxCoeff()).exp();
    net.out.row(i) /= net.out.row(i).sum();
  }
}

#ifdef TRAINING
float train(Network& net, const View<BATCH, 784>& x, const View<BATCH, 10>& labels) {
  constexpr float rate = 0.01f;
  predict(net, x);
  const float loss = -(labels.array() * net.out.array().log()).sum() / BATCH;
  net.out = (net.out - labels) / BATCH;
  net.d_hidden.noalias() = net.out * net.w2.transpose();
  net.d_hidden = (net.hidden.array() > 0).select(net.d_hidden, 0.f);
  net.w2.noalias() -= rate * net.hidden.transpose() * net.out;
  net.b2 -= rate * net.out.colwise().sum();
  net.w1.noalias() -= rate * x.transpose() * net.d_hidden;
  net.b1 -= rate * net.d_hidden.colwise().sum();
  return loss;
}
#endif
