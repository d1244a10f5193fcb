#include <typeflow/layers.hpp>
#include <vector>

namespace tf = typeflow;
namespace layers = tf::layers;

using Cell = layers::LSTMCell<3, 4>;

void feed_forward(const layers::Dense<3, 2>& dense, const layers::LayerNormalization<2>& norm,
                  const layers::Conv2D<1, 8, tf::nn::window{3, 3}>& conv2d, const layers::Conv1D<2, 8, 3>& conv1d) {
#if MISTAKE == 1
  auto y = dense(tf::ones<float, 5, 4>());  // error: layer_needs_a_last_axis_of<3, .*Shape<5, 4>
#elif MISTAKE == 2
  auto y = dense(tf::ones<double, 5, 3>());  // error: dtype.*<float, double>
#elif MISTAKE == 3
  auto y = norm(tf::ones<float, 5, 3>());  // error: layer_needs_a_last_axis_of<2, .*Shape<5, 3>
#elif MISTAKE == 4
  auto y = conv2d(tf::ones<float, 1, 5, 5, 3>());  // error: needs_NxHxWxC_input.*Shape<1, 5, 5, 3>, .*Shape<3, 3, 1, 8>
#elif MISTAKE == 5
  auto y = conv1d(tf::ones<float, 5, 2>());  // error: needs_NxWxC_input.*Shape<5, 2>, .*Shape<3, 2, 8>
#else
  auto y = std::tuple{norm(dense(tf::ones<float, 5, 3>())), conv2d(tf::ones<float, 1, 5, 5, 1>()), conv1d(tf::ones<float, 1, 5, 2>())};
#endif
}

void recur(const Cell& lstm, const layers::GRUCell<3, 4>& gru, const layers::StreamState<Cell>& stream) {
  const auto x = tf::placeholder<"x", float, 2, 3>();
#if MISTAKE == 6
  auto y = lstm(x, lstm.zero_state<1>());  // error: cell_needs_a_state_of_shape<.*Shape<2, 4>, .*Shape<1, 4>
#elif MISTAKE == 7
  auto y = lstm(x, gru.zero_state<2>());  // error: LSTMCell_needs_a_tuple_of_h_and_c
#elif MISTAKE == 8
  auto y = gru(x, lstm.zero_state<2>());  // error: GRUCell_needs_one_tensor
#elif MISTAKE == 9
  auto y = stream.step(lstm, x);  // error: blocks_go_to_process_and_step_needs_one_frame_of_shape<.*Shape<3>, .*Shape<2, 3>
#else
  auto y = std::tuple{lstm(x, lstm.zero_state<2>()), gru(x, gru.zero_state<2>()), stream.step(lstm, tf::ones<float, 3>())};
#endif
}

void attend(const layers::MultiHeadAttention<4, 2>& attention) {
  const auto x = tf::placeholder<"x", float, 2, 3, 4>();
#if MISTAKE == 10
  auto y = attention(x, tf::ones<float, 1, 3, 4>());  // error: same_batch_axes<.*Shape<2, 3, 4>, .*Shape<1, 3, 4>
#elif MISTAKE == 11
  auto y = attention(x, x, layers::causal_mask<4>());  // error: bool_mask_that_broadcasts_to<.*Shape<2, 3, 3>, bool, .*Shape<4, 4>
#elif MISTAKE == 12
  auto y = attention(x, x, tf::ones<float, 2, 5, 4>());  // error: keys_of_the_same_shape_as_its_values<.*Shape<2, 5, 4>, .*Shape<2, 3, 4>
#else
  auto y = attention(x, x, layers::causal_mask<3>());
#endif
}

void delay(const layers::DelayLine<float, 8, 3>& line) {
#if MISTAKE == 13
  auto y = line(tf::ones<float, 3, 5>());  // error: block_with_time_first_and_then_frames_of_shape<.*Shape<3>, .*Shape<3, 5>
#else
  auto y = line(tf::ones<float, 5, 3>());
#endif
}

struct Unlisted {
  BOOST_HANA_DEFINE_STRUCT(Unlisted, (layers::Dense<3, 2>, first));
  layers::Dense<3, 2> second;
};

void list(const Unlisted& unlisted, const std::vector<layers::Dense<3, 2>>& stack) {
#if MISTAKE == 40
  auto all = tf::variables_initializer(unlisted);  // error: list_every_layer_and_Variable.*<Unlisted>
#elif MISTAKE == 41
  auto all = tf::variables_of(stack);  // error: pass_the_model_itself
#else
  auto all = std::tuple{tf::variables_initializer(stack), tf::variables_of(unlisted.first)};
#endif
}

int main() {}
