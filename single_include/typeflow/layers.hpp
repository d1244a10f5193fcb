// Generated from include/ by tools/amalgamate.py. Do not edit.
#pragma once

#include <typeflow/typeflow.hpp>
// ---- typeflow/layers.hpp

// Layers that own their variables, with Keras's weight names and layouts. They are not part of typeflow.hpp, because
// Hana's macros for reflection are slow to parse.


// ---- typeflow/layers/attention.hpp

#include <boost/hana/define_struct.hpp>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <limits>
#include <string_view>

// ---- typeflow/layers/features.hpp

#include <cstddef>


// A layer's features lie along the last axis. It treats all the axes before that alike.
namespace typeflow::detail {

template <std::size_t Features, class Given>
struct layer_needs_a_last_axis_of;

/// The shape rule of a layer that takes (..., Features).
template <class T, std::size_t Features>
struct TakesFeatures : Operation {
  template <class U, class S>
  static constexpr auto infer(Spec<U, S> x) {
    constexpr bool fits = S::rank != 0 && S::extents.back() == Features;
    return first_refusal(SameDtype<Spec<T, S>, Spec<U, S>>{}, Require<fits, layer_needs_a_last_axis_of<Features, S>>{},
                         x);
  }
};

/// `S` with its last axis replaced by `Extents`.
template <class S, std::size_t... Extents>
constexpr auto with_features() {
  return to_shape<spliced(dims_of<S>, S::rank == 0 ? 0 : S::rank - 1, S::rank, {Extents...})>();
}

/// (..., K) x (K, N) -> (..., N), for a plain vector too.
template <class X, class Kernel>
auto project(const X& x, const Kernel& kernel) {
  if constexpr (X::shape::rank == 1) {
    return reshape<-1>(matmul(expand_dims<0>(x), kernel));
  } else {
    return matmul(x, kernel);
  }
}

}  // namespace typeflow::detail
// ---- typeflow/layers/weights.hpp

#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>


// How a layer names its variables, and what they start from.
namespace typeflow {
namespace layers {

struct LayerOptions {
  bool trainable = true;
  /// What messages call the layer; by default its kind, such as "dense". Checkpoints use paths in the model instead.
  std::string name{};
};

/// A dense or convolutional layer with Keras's `use_bias=False`.
template <class Layer>
using WithoutBias = typename Layer::without_bias;

}  // namespace layers

namespace detail {

/// The options of a layer's variable, which is named `dense/kernel` or the like.
inline VariableOptions part_of(const layers::LayerOptions& layer, std::string_view kind, std::string_view part) {
  return {.trainable = layer.trainable, .name = join({layer.name.empty() ? kind : layer.name, "/", part})};
}

/// Stands in a layer for the bias that it lacks. It is no variable, so it is neither trained nor saved.
struct NoBias {
  explicit NoBias(const auto& /*initial_value*/, const VariableOptions&, Site) {}
};

template <bool UseBias, class T, std::size_t Units>
using Bias = std::conditional_t<UseBias, Variable<T, Units>, NoBias>;

auto plus_bias(const auto& x, const auto& bias) { return x + bias; }
auto plus_bias(const auto& x, const NoBias&) { return x; }

/// The last two axes are a kernel's inputs and outputs, and any others its receptive field.
template <class T, std::size_t... Extents>
auto glorot_uniform() {
  constexpr Dims dims{Extents...};
  constexpr std::size_t fans = dims.size(0, dims.rank - 2) * (dims[dims.rank - 2] + dims[dims.rank - 1]);
  const double limit = std::sqrt(6.0 / fans);
  return random_uniform<T, Extents...>({.minval = -limit, .maxval = limit});
}

/// A random matrix with orthonormal rows: the Q of `A = LQ`, where L is the Cholesky factor of `A A'`. That squares the
/// condition number of A, which is small only because A is several times wider than it is high.
template <class T, std::size_t Rows, std::size_t Columns>
auto orthogonal() {
  const auto a = glorot_uniform<T, Rows, Columns>();
  return matrix_solve(cholesky(matmul<transpose_b>(a, a)), a);
}

}  // namespace detail
}  // namespace typeflow

namespace typeflow {
namespace detail {

template <class Queries, class Values>
struct attention_needs_two_sequences_with_the_same_batch_axes;
template <class Wanted, class Dtype, class Given>
struct attention_needs_a_bool_mask_that_broadcasts_to;

/// The shape rule of attention: (..., Q, Features), (..., V, Features), and perhaps a mask for (..., Q, V).
template <class T, std::size_t Features>
struct TakesSequences : Operation {
  static constexpr Dims batch_of(const Dims& dims) {
    return dims.rank < 2 ? dims : spliced(dims, dims.rank - 2, dims.rank, {});
  }

  template <class Queries, class Values>
  static constexpr auto infer(Queries queries, Values values) {
    using Q = typename Queries::shape;
    using V = typename Values::shape;
    constexpr bool match = Q::rank >= 2 && V::rank >= 2 && batch_of(dims_of<Q>) == batch_of(dims_of<V>);
    return first_refusal(TakesFeatures<T, Features>::infer(queries), TakesFeatures<T, Features>::infer(values),
                         Require<match, attention_needs_two_sequences_with_the_same_batch_axes<Q, V>>{}, queries);
  }

  template <class Queries, class Values, class U, class Mask>
  static constexpr auto infer(Queries queries, Values values, Spec<U, Mask>) {
    if constexpr (refusal<decltype(infer(queries, values))>) {
      return infer(queries, values);
    } else {
      constexpr Dims v = dims_of<typename Values::shape>;
      using Pairs = decltype(with_features<typename Queries::shape, v[v.rank - 2]>());
      constexpr bool fits = std::same_as<U, bool> && stretches_to(dims_of<Mask>, dims_of<Pairs>);
      return first_refusal(Require<fits, attention_needs_a_bool_mask_that_broadcasts_to<Pairs, U, Mask>>{}, queries);
    }
  }
};

/// A dense layer whose inputs and outputs each have any number of axes, as Keras keeps those of attention.
template <class T, class Inputs, class Outputs>
struct Projection;

template <class T, std::size_t... Inputs, std::size_t... Outputs>
struct Projection<T, Shape<Inputs...>, Shape<Outputs...>> {
  BOOST_HANA_DEFINE_STRUCT(Projection, (Variable<T, Inputs..., Outputs...>, kernel), (Variable<T, Outputs...>, bias));

  Projection(const layers::LayerOptions& options, std::string_view role, Site site)
      : kernel(glorot_uniform<T, Inputs..., Outputs...>(), part_of(options, "attention", join({role, "/kernel"})),
               site),
        bias(zeros<T, Outputs...>(), part_of(options, "attention", join({role, "/bias"})), site) {}

  /// A matrix, with a row for each position in `x`.
  auto operator()(const auto& x) const {
    constexpr std::size_t depth = Shape<Inputs...>::size;
    return matmul(reshape<-1, depth>(x), reshape<depth, -1>(kernel)) + reshape<-1>(bias);
  }
};

}  // namespace detail

namespace layers {

/// (..., Q, Features), (..., V, Features) -> (..., Q, Features). Each of the Q queries attends to the V values, which
/// also give the keys. Self-attention is `attention(x, x)`.
template <std::size_t Features, std::size_t Heads, std::size_t KeySize = Features / Heads,
          std::floating_point T = float>
struct MultiHeadAttention {
 private:
  using Rule = detail::TakesSequences<T, Features>;
  using ToHeads = detail::Projection<T, Shape<Features>, Shape<Heads, KeySize>>;
  using FromHeads = detail::Projection<T, Shape<Heads, KeySize>, Shape<Features>>;

 public:
  BOOST_HANA_DEFINE_STRUCT(MultiHeadAttention, (ToHeads, query), (ToHeads, key), (ToHeads, value),
                           (FromHeads, attention_output));

  MultiHeadAttention(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : query(options, "query", site),
        key(options, "key", site),
        value(options, "value", site),
        attention_output(options, "attention_output", site) {}

  template <class Queries, class Values>
    requires detail::accepts<Rule, Queries, Values>
  auto operator()(const Queries& queries, const Values& values, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return attend<typename Queries::shape>(scores(queries, values), values);
  }
  template <class Queries, class Values>
  auto operator()(const Queries&, const Values&) const -> detail::Mistake<Rule, Queries, Values>;

  /// A query attends only where `mask`, which broadcasts to (..., Q, V), is true.
  template <class Queries, class Values, detail::tensor_like Mask>
    requires detail::accepts<Rule, Queries, Values, Mask>
  auto operator()(const Queries& queries, const Values& values, const Mask& mask,
                  detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    const auto masked = where(for_each_head(mask), scores(queries, values), std::numeric_limits<T>::lowest());
    return attend<typename Queries::shape>(masked, values);
  }
  template <class Queries, class Values, detail::tensor_like Mask>
  auto operator()(const Queries&, const Values&, const Mask&) const -> detail::Mistake<Rule, Queries, Values, Mask>;

 private:
  /// (..., Length, Features) -> (..., Heads, Length, KeySize)
  template <class X>
  static auto split_heads(const ToHeads& projection, const X& x) {
    constexpr detail::Dims dims = detail::dims_of<typename X::shape>;
    constexpr std::size_t length = dims[dims.rank - 2];
    using ByHead =
        decltype(detail::to_shape<detail::spliced(dims, dims.rank - 2, dims.rank, {Heads, length, KeySize})>());
    return detail::reshape_to<ByHead>(transpose<0, 2, 1, 3>(reshape<-1, length, Heads, KeySize>(projection(x))));
  }

  template <class Mask>
  static auto for_each_head(const Mask& mask) {
    if constexpr (Mask::shape::rank > 2) {
      return expand_dims<-3>(mask);
    } else {
      return mask;
    }
  }

  /// (..., Heads, Q, V)
  auto scores(const auto& queries, const auto& values) const {
    const auto asked = split_heads(query, queries);
    return matmul<transpose_b>(asked, split_heads(key, values)) * (1 / std::sqrt(double{KeySize}));
  }

  template <class Result>
  auto attend(const auto& logits, const auto& values) const {
    constexpr std::size_t length = Result::extents[Result::rank - 2];
    const auto mixed = matmul(nn::softmax(logits), split_heads(value, values));
    return detail::reshape_to<Result>(
        attention_output(transpose<0, 2, 1, 3>(reshape<-1, Heads, length, KeySize>(mixed))));
  }
};

/// A (Length, Length) mask under which no position attends to a later one.
template <int Length>
auto causal_mask(detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  const auto positions = range<Length>();
  return greater_equal(expand_dims<1>(positions), positions);
}

}  // namespace layers
}  // namespace typeflow
// ---- typeflow/layers/convolutional.hpp

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>


namespace typeflow::layers {

/// (N,H,W,Channels) -> (N,H',W',Filters)
template <std::size_t Channels, std::size_t Filters, nn::window Window, nn::padding Padding = nn::valid,
          nn::strides Strides = nn::strides{1, 1}, nn::dilations Dilations = nn::dilations{1, 1},
          std::floating_point T = float, bool UseBias = true>
struct Conv2D {
 private:
  using Op = detail::Conv2D<false, Strides, Padding, Dilations>;
  static constexpr std::size_t height = Window.height;
  static constexpr std::size_t width = Window.width;

 public:
  BOOST_HANA_DEFINE_STRUCT(Conv2D, (Variable<T, height, width, Channels, Filters>, kernel),
                           (detail::Bias<UseBias, T, Filters>, bias));
  using without_bias = Conv2D<Channels, Filters, Window, Padding, Strides, Dilations, T, false>;

  Conv2D(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, height, width, Channels, Filters>(),
               detail::part_of(options, "conv2d", "kernel"), site),
        bias(zeros<T, Filters>(), detail::part_of(options, "conv2d", "bias"), site) {}

  template <class X>
    requires detail::accepts<Op, X, decltype(kernel)>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return detail::plus_bias(detail::make<Op>(site, x, kernel), bias);
  }
  template <class X>
  auto operator()(const X&) const -> detail::Mistake<Op, X, decltype(kernel)>;
};

/// (N,W,Channels) -> (N,W',Filters)
template <std::size_t Channels, std::size_t Filters, std::size_t Window, nn::padding Padding = nn::valid,
          std::size_t Stride = 1, std::size_t Dilation = 1, std::floating_point T = float, bool UseBias = true>
struct Conv1D {
 private:
  using Op = detail::Conv1D<Stride, Padding, Dilation>;

 public:
  BOOST_HANA_DEFINE_STRUCT(Conv1D, (Variable<T, Window, Channels, Filters>, kernel),
                           (detail::Bias<UseBias, T, Filters>, bias));
  using without_bias = Conv1D<Channels, Filters, Window, Padding, Stride, Dilation, T, false>;

  Conv1D(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, Window, Channels, Filters>(), detail::part_of(options, "conv1d", "kernel"),
               site),
        bias(zeros<T, Filters>(), detail::part_of(options, "conv1d", "bias"), site) {}

  template <class X>
    requires detail::accepts<Op, X, decltype(kernel)>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return detail::plus_bias(detail::make<Op>(site, x, kernel), bias);
  }
  template <class X>
  auto operator()(const X&) const -> detail::Mistake<Op, X, decltype(kernel)>;
};

}  // namespace typeflow::layers
// ---- typeflow/layers/dense.hpp

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>


namespace typeflow::layers {

/// (..., Inputs) -> (..., Units): `x * kernel + bias`.
template <std::size_t Inputs, std::size_t Units, std::floating_point T = float, bool UseBias = true>
struct Dense {
  BOOST_HANA_DEFINE_STRUCT(Dense, (Variable<T, Inputs, Units>, kernel), (detail::Bias<UseBias, T, Units>, bias));
  using without_bias = Dense<Inputs, Units, T, false>;

  Dense(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, Inputs, Units>(), detail::part_of(options, "dense", "kernel"), site),
        bias(zeros<T, Units>(), detail::part_of(options, "dense", "bias"), site) {}

  template <class X>
    requires detail::accepts<detail::TakesFeatures<T, Inputs>, X>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return detail::plus_bias(detail::project(x, kernel), bias);
  }
  template <class X>
  auto operator()(const X&) const -> detail::Mistake<detail::TakesFeatures<T, Inputs>, X>;
};

}  // namespace typeflow::layers
// ---- typeflow/layers/normalization.hpp

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>


namespace typeflow::layers {

/// (..., Features) -> (..., Features): `(x - mean) / sqrt(variance + epsilon) * gamma + beta`, over each row.
template <std::size_t Features, std::floating_point T = float>
struct LayerNormalization {
  BOOST_HANA_DEFINE_STRUCT(LayerNormalization, (Variable<T, Features>, gamma), (Variable<T, Features>, beta));

  /// Keras's default; PyTorch's is 1e-5. A call takes the value that it has then.
  double epsilon = 1e-3;

  LayerNormalization(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : gamma(ones<T, Features>(), detail::part_of(options, "layer_normalization", "gamma"), site),
        beta(zeros<T, Features>(), detail::part_of(options, "layer_normalization", "beta"), site) {}

  template <class X>
    requires detail::accepts<detail::TakesFeatures<T, Features>, X>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    return nn::layer_norm(x, gamma, beta, {.epsilon = epsilon}, site);
  }
  template <class X>
  auto operator()(const X&) const -> detail::Mistake<detail::TakesFeatures<T, Features>, X>;
};

}  // namespace typeflow::layers
// ---- typeflow/layers/recurrent.hpp

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>
#include <tuple>


// A cell is one step of a recurrent layer. It keeps no state: `cell(x, state)` gives the next one.
namespace typeflow {
namespace detail {

template <class Wanted, class... Given>
struct cell_needs_a_state_of_shape;
struct LSTMCell_needs_a_tuple_of_h_and_c_as_its_state;
struct GRUCell_needs_one_tensor_as_its_state;

/// The shape rule of a cell: (..., Inputs), and (..., Units) for each part of its state.
template <class T, std::size_t Inputs, std::size_t Units>
struct TakesInputAndState : Operation {
  template <class X, class... Parts>
  static constexpr auto infer(X x, Parts...) {
    using Wanted = decltype(with_features<typename X::shape, Units>());
    return first_refusal(TakesFeatures<T, Inputs>::infer(x), SameDtype<X, Parts...>{},
                         Require<(std::same_as<Wanted, typename Parts::shape> && ...),
                                 cell_needs_a_state_of_shape<Wanted, typename Parts::shape...>>{},
                         x);
  }
};

}  // namespace detail

namespace layers {

/// (..., Inputs) and a tuple (h, c) of (..., Units) -> the next (h, c). The output is h.
/// The weights' columns are the input gate's, the forget gate's, the candidate's and then the output gate's.
template <std::size_t Inputs, std::size_t Units, std::floating_point T = float>
struct LSTMCell {
  BOOST_HANA_DEFINE_STRUCT(LSTMCell, (Variable<T, Inputs, 4 * Units>, kernel),
                           (Variable<T, Units, 4 * Units>, recurrent_kernel), (Variable<T, 4 * Units>, bias));

  LSTMCell(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, Inputs, 4 * Units>(), detail::part_of(options, "lstm_cell", "kernel"), site),
        recurrent_kernel(detail::orthogonal<T, Units, 4 * Units>(),
                         detail::part_of(options, "lstm_cell", "recurrent_kernel"), site),
        bias(unit_forget_bias(), detail::part_of(options, "lstm_cell", "bias"), site) {}

  /// `Batch` is the input's leading axes.
  template <std::size_t... Batch>
  static auto zero_state() {
    return std::tuple{zeros<T, Batch..., Units>(), zeros<T, Batch..., Units>()};
  }

  template <class X, class H, class C>
    requires detail::accepts<detail::TakesInputAndState<T, Inputs, Units>, X, H, C>
  auto operator()(const X& x, const std::tuple<H, C>& state, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    const auto& [h, c] = state;
    const auto [input, forget, candidate, output] =
        split<4, -1>(detail::project(x, kernel) + detail::project(h, recurrent_kernel) + bias);
    const auto next_c = sigmoid(forget) * c + sigmoid(input) * tanh(candidate);
    return std::tuple{sigmoid(output) * tanh(next_c), next_c};
  }
  template <class X, class H, class C>
  auto operator()(const X&, const std::tuple<H, C>&) const
      -> detail::Mistake<detail::TakesInputAndState<T, Inputs, Units>, X, H, C>;
  template <class X, detail::operand State>
  auto operator()(const X&, const State&) const -> detail::LSTMCell_needs_a_tuple_of_h_and_c_as_its_state;

 private:
  /// A forget gate that starts open lets gradients reach far back.
  static auto unit_forget_bias() {
    Array<T, 4 * Units> initial{};
    for (std::size_t unit = 0; unit != Units; ++unit) initial(Units + unit) = 1;
    return initial;
  }
};

/// (..., Inputs) and h of (..., Units) -> the next h, which is also the output.
/// The weights' columns are the update gate's, the reset gate's and then the candidate's. The reset gate acts after the
/// recurrent product (Keras's `reset_after`), so `bias` has a row for each product.
template <std::size_t Inputs, std::size_t Units, std::floating_point T = float>
struct GRUCell {
  BOOST_HANA_DEFINE_STRUCT(GRUCell, (Variable<T, Inputs, 3 * Units>, kernel),
                           (Variable<T, Units, 3 * Units>, recurrent_kernel), (Variable<T, 2, 3 * Units>, bias));

  GRUCell(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, Inputs, 3 * Units>(), detail::part_of(options, "gru_cell", "kernel"), site),
        recurrent_kernel(detail::orthogonal<T, Units, 3 * Units>(),
                         detail::part_of(options, "gru_cell", "recurrent_kernel"), site),
        bias(zeros<T, 2, 3 * Units>(), detail::part_of(options, "gru_cell", "bias"), site) {}

  /// `Batch` is the input's leading axes.
  template <std::size_t... Batch>
  static auto zero_state() {
    return zeros<T, Batch..., Units>();
  }

  template <class X, class H>
    requires detail::accepts<detail::TakesInputAndState<T, Inputs, Units>, X, H>
  auto operator()(const X& x, const H& h, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    const auto [input_bias, recurrent_bias] = unstack(bias);
    const auto [x_update, x_reset, x_candidate] = split<3, -1>(detail::project(x, kernel) + input_bias);
    const auto [h_update, h_reset, h_candidate] = split<3, -1>(detail::project(h, recurrent_kernel) + recurrent_bias);
    const auto update = sigmoid(x_update + h_update);
    const auto candidate = tanh(x_candidate + sigmoid(x_reset + h_reset) * h_candidate);
    return update * h + (1 - update) * candidate;
  }
  template <class X, class H>
  auto operator()(const X&, const H&) const -> detail::Mistake<detail::TakesInputAndState<T, Inputs, Units>, X, H>;
  template <class X, detail::tuple State>
  auto operator()(const X&, const State&) const -> detail::GRUCell_needs_one_tensor_as_its_state;
};

}  // namespace layers
}  // namespace typeflow
// ---- typeflow/layers/stream_state.hpp

#include <boost/hana/at.hpp>
#include <concepts>
#include <cstddef>


namespace typeflow {
namespace detail {

template <class Wanted, class Given>
struct stream_needs_an_input_of_shape;

/// The shape rule of a step: (Batch..., Inputs), where the cell's `kernel` has a row for each input.
template <class Cell, std::size_t... Batch>
struct TakesStream : Operation {
  using Weights = decltype(Cell::kernel);
  using Wanted = Shape<Batch..., Weights::shape::extents[0]>;

  template <class T, class Given>
  static constexpr auto infer(Spec<T, Given> x) {
    return first_refusal(SameDtype<SpecOf<Weights>, Spec<T, Given>>{},
                         Require<std::same_as<Wanted, Given>, stream_needs_an_input_of_shape<Wanted, Given>>{}, x);
  }
};

template <class Structure>
auto state_variables(const Structure& initial, Site site) {
  return map_leaves(initial, [&](const auto& value) {
    return decltype(Variable(value))(value, {.trainable = false, .name = "stream_state"}, site);
  });
}

}  // namespace detail

namespace layers {

/// Carries a cell's state from one run to the next. `Batch` is the input's leading axes.
/// Hana does not reflect it, so even as a member of a model it is no part of that model's parameters or checkpoints.
template <class Cell, std::size_t... Batch>
struct StreamState {
  using Variables = decltype(detail::state_variables(Cell::template zero_state<Batch...>(), {}));

  /// In the form of the cell's state, and not trainable.
  Variables variables;

  StreamState(detail::Site site = detail::Site::current())
      : variables(detail::state_variables(Cell::template zero_state<Batch...>(), site)) {}

  /// A node that moves the state on by the input `x`, and yields the cell's output: the first part of its state.
  template <class X>
    requires detail::accepts<detail::TakesStream<Cell, Batch...>, X>
  auto step(const Cell& cell, const X& x, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    const auto assigned = assign_all(cell(x, variables));
    return control_dependencies(assigned, [&] { return *detail::hana::at_c<0>(detail::leaves(assigned)); });
  }
  template <class X>
  auto step(const Cell&, const X&) const -> detail::Mistake<detail::TakesStream<Cell, Batch...>, X>;

  /// A node that zeroes the state. It also serves as the state's initializer.
  auto reset(detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return group(assign_all(Cell::template zero_state<Batch...>()));
  }

 private:
  auto assign_all(const auto& values) const {
    return detail::zip_leaves(variables, values,
                              [](const auto& part, const auto& value) { return assign(part, value); });
  }
};

}  // namespace layers
}  // namespace typeflow
