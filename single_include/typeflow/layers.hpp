// Generated from include/ by tools/amalgamate.py. Do not edit.
#pragma once

#include <typeflow/typeflow.hpp>
// ---- typeflow/layers.hpp

// Layers that own their variables, with Keras's weight names and layouts. They are not part of typeflow.hpp, because
// Hana's macros for reflection are slow to parse.

// ---- typeflow/core/hide_macros.hpp
// Sets aside other libraries' macros that take names which we, Hana, xsimd or nlohmann/json use. Each public header
// starts with this one and ends with restore_macros.hpp, so neither has `#pragma once`.

// Of <windows.h>.
#pragma push_macro("min")
#undef min
#pragma push_macro("max")
#undef max
#pragma push_macro("near")
#undef near
#pragma push_macro("far")
#undef far
#pragma push_macro("small")
#undef small

// Of Xlib.
#pragma push_macro("Bool")
#undef Bool
#pragma push_macro("None")
#undef None
#pragma push_macro("NoValue")
#undef NoValue
#pragma push_macro("TileShape")
#undef TileShape

// Of Qt.
#pragma push_macro("emit")
#undef emit
#pragma push_macro("signals")
#undef signals
#pragma push_macro("slots")
#undef slots

// Of <complex.h>.
#pragma push_macro("I")
#undef I

// Of Arduino.
#pragma push_macro("abs")
#undef abs
#pragma push_macro("round")
#undef round
#pragma push_macro("bit")
#undef bit
#pragma push_macro("word")
#undef word
#pragma push_macro("F")
#undef F

// Of Apple's <AssertMacros.h> and Unreal Engine.
#pragma push_macro("check")
#undef check
#pragma push_macro("require")
#undef require
#pragma push_macro("verify")
#undef verify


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
namespace typeflow {

template <std::size_t Features, class Given>
struct layer_needs_a_last_axis_of;

namespace detail {

/// The shape rule of a layer that takes (..., Features).
template <class T, std::size_t Features>
struct TakesFeatures : ShapeRule {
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

}  // namespace detail
}  // namespace typeflow
// ---- typeflow/layers/layer_call.hpp

#include <cstddef>
#include <string_view>
#include <utility>


namespace typeflow::detail {

/// While it lives, new nodes lie in the scope of a layer, and take the line of the user's call.
class LayerCall : public Call {
 public:
  /// `weight` is the memory of any variable of the layer, and lies `depth` members deep in it.
  [[gnu::noinline]] LayerCall(Site caller, const Handle& weight, std::size_t depth = 1) {
    site = blamed_site(caller);
    enter<Layer>(place, checked(weight.node_)->origin.named_in, depth);
  }

 private:
  struct Layer : Place {
    Layer(const PlacePtr& around, PlacePtr variable, std::size_t levels)
        : Place(around), weight(std::move(variable)), depth(levels) {}

    /// Outside any model, a layer goes by the name of its weight: "dense" for "dense/kernel".
    void add_to(Address& address) const override {
      const auto& variable = static_cast<const VariablePlace&>(*weight);
      const bool is_in_model = !variable.path().empty();
      std::string_view path = is_in_model ? variable.path() : variable.name();
      for (std::size_t level = 0; level != depth; ++level) path = parent_path(path, is_in_model ? '.' : '/');
      add_layer(address, path, variable);
      if (is_in_model || path.empty() || address.namesake != nullptr) return;
      address.namesake = &variable;
      address.namesake_end = address.scope.size() - 1;
    }

    PlacePtr weight;
    std::size_t depth;
  };
};

}  // namespace typeflow::detail
// ---- typeflow/layers/weights.hpp

#include <cstddef>
#include <string_view>
#include <type_traits>


// How a layer names its variables, and does without a bias.
namespace typeflow {
namespace layers {

struct LayerOptions {
  bool trainable = true;
  /// What messages call a layer that has no path in a model; by default its kind, such as "dense".
  detail::String name{};
};

/// A dense or convolutional layer with Keras's `use_bias=False`.
template <class Layer>
using WithoutBias = typename Layer::without_bias;

}  // namespace layers

namespace detail {

/// The options of a layer's variable, which is named `dense/kernel` or the like.
[[gnu::cold, gnu::noinline]] inline VariableOptions part_of(const layers::LayerOptions& layer, std::string_view kind,
                                                            std::string_view part) {
  return {.trainable = layer.trainable,
          .name = String({layer.name.empty() ? kind : std::string_view(layer.name), "/", part})};
}

/// Stands in a layer for the bias that it lacks. It is no variable, so it is neither trained nor saved.
struct NoBias {
  explicit NoBias(const auto& /*initial_value*/, const VariableOptions&, Site) {}
};

template <bool UseBias, class T, std::size_t Units>
using Bias = std::conditional_t<UseBias, Variable<T, Units>, NoBias>;

auto plus_bias(const auto& x, const auto& bias) { return x + bias; }
auto plus_bias(const auto& x, const NoBias&) { return x; }

}  // namespace detail
}  // namespace typeflow

namespace typeflow {

template <class Queries, class Values>
struct attention_needs_two_sequences_with_the_same_batch_axes;
template <class Wanted, class Dtype, class Given>
struct attention_needs_a_bool_mask_that_broadcasts_to;
template <class Keys, class Values>
struct attention_needs_keys_of_the_same_shape_as_its_values;

namespace detail {

/// Whether the argument after the values is meant as the keys, and not as a mask.
template <class X, std::size_t Features>
concept looks_like_keys =
    std::floating_point<typename X::dtype> && X::shape::rank >= 2 && X::shape::extents.back() == Features;

/// The shape rule of attention: queries (..., Q, Features) and values (..., V, Features); then perhaps keys like the
/// values, and perhaps a mask for (..., Q, V).
template <class T, std::size_t Features>
struct TakesSequences : ShapeRule {
  static constexpr Dims batch_of(const Dims& dims) {
    return dims.rank < 2 ? dims : spliced(dims, dims.rank - 2, dims.rank, {});
  }

  /// An `upto` axis may be a batch, but not a sequence.
  static constexpr bool mixes_rows(const Dims& dims) { return dims.rank == 2; }

  template <class Queries, class Values>
  static constexpr auto infer(Queries queries, Values values) {
    using Q = typename Queries::shape;
    using V = typename Values::shape;
    constexpr bool match = Q::rank >= 2 && V::rank >= 2 && batch_of(dims_of<Q>) == batch_of(dims_of<V>);
    return first_refusal(TakesFeatures<T, Features>::infer(queries), TakesFeatures<T, Features>::infer(values),
                         Require<match, attention_needs_two_sequences_with_the_same_batch_axes<Q, V>>{}, queries);
  }

  template <class Queries, class Values, class Third>
  static constexpr auto infer(Queries queries, Values values, Third third) {
    if constexpr (looks_like_keys<Third, Features>) {
      return first_refusal(infer(queries, values), check_keys(values, third), queries);
    } else {
      return infer(queries, values, values, third);
    }
  }

  template <class Queries, class Values, class Keys, class U, class Mask>
  static constexpr auto infer(Queries queries, Values values, Keys keys, Spec<U, Mask>) {
    if constexpr (refusal<decltype(infer(queries, values))>) {
      return infer(queries, values);
    } else {
      constexpr Dims v = dims_of<typename Values::shape>;
      using Pairs = decltype(with_features<typename Queries::shape, v[v.rank - 2]>());
      constexpr bool fits = std::same_as<U, bool> && stretches_to(dims_of<Mask>, dims_of<Pairs>);
      return first_refusal(check_keys(values, keys),
                           Require<fits, attention_needs_a_bool_mask_that_broadcasts_to<Pairs, U, Mask>>{}, queries);
    }
  }

  template <class Values, class Keys, class V = typename Values::shape, class K = typename Keys::shape>
  static constexpr auto check_keys(Values, Keys) {
    return first_refusal(SameDtype<Values, Keys>{},
                         Require<std::same_as<K, V>, attention_needs_keys_of_the_same_shape_as_its_values<K, V>>{});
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

  /// The inputs lie flat along the last axis of `x`, and the outputs along that of the result.
  auto operator()(const auto& x) const {
    const LayerCall call(Site{}, memory_of(kernel));
    return call.gives(matmul(x, reshape<Shape<Inputs...>::size, -1>(kernel)) + reshape<-1>(bias));
  }
};

}  // namespace detail

namespace layers {

/// (..., Q, Features), (..., V, Features) -> (..., Q, Features). Each of the Q queries attends to the V values. The
/// arguments come in Keras's order: queries, values, keys, mask. Self-attention is `attention(x, x)`.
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

  /// The values also give the keys.
  template <class Queries, class Values>
    requires detail::accepts<Rule, Queries, Values>
  auto operator()(const Queries& queries, const Values& values, detail::Site site = detail::Site::current()) const {
    return (*this)(queries, values, values, site);
  }
  template <class Queries, class Values>
  auto operator()(const Queries&, const Values&) const -> decltype(detail::mistake<Rule, Queries, Values>());

  template <class Queries, class Values, detail::tensor_like Third>
    requires detail::accepts<Rule, Queries, Values, Third>
  auto operator()(const Queries& queries, const Values& values, const Third& keys_or_mask,
                  detail::Site site = detail::Site::current()) const {
    if constexpr (detail::looks_like_keys<Third, Features>) {
      const detail::LayerCall call(site, memory_of(query.kernel), 2);
      return call.gives(attend(nn::softmax(scores(queries, keys_or_mask)), values));
    } else {
      return (*this)(queries, values, values, keys_or_mask, site);
    }
  }
  template <class Queries, class Values, detail::tensor_like Third>
  auto operator()(const Queries&, const Values&, const Third&) const
      -> decltype(detail::mistake<Rule, Queries, Values, Third>());

  /// A query attends only where `mask`, which broadcasts to (..., Q, V), is true.
  template <class Queries, class Values, class Keys, detail::tensor_like Mask>
    requires detail::accepts<Rule, Queries, Values, Keys, Mask>
  auto operator()(const Queries& queries, const Values& values, const Keys& keys, const Mask& mask,
                  detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(query.kernel), 2);
    const auto visible = for_each_head(mask);
    const auto weights = nn::softmax(where(visible, scores(queries, keys), std::numeric_limits<T>::lowest()));
    // Softmax spreads a query that may see nothing evenly over the values, so those weights are taken away again.
    return call.gives(attend(where(visible, weights, T{0}), values));
  }
  template <class Queries, class Values, class Keys, detail::tensor_like Mask>
  auto operator()(const Queries&, const Values&, const Keys&, const Mask&) const
      -> decltype(detail::mistake<Rule, Queries, Values, Keys, Mask>());

 private:
  /// Exchanges the `Outer` and `Inner` axes of (Batch..., Outer, Inner, KeySize), of which `x` need only have the batch
  /// and the size. The result has the shape (Batch..., Last...).
  template <detail::Dims Batch, std::size_t Outer, std::size_t Inner, std::size_t... Last>
  static auto exchanged(const auto& x) {
    // The first axis stays whole, since it may be an `upto`.
    const auto apart = detail::reshape_to<Shape<Batch.size(0, 1), Batch.size(1), Outer, Inner, KeySize>>(x);
    using Result = decltype(detail::to_shape<detail::spliced(Batch, Batch.rank, Batch.rank, {Last...})>());
    return detail::reshape_to<Result>(transpose<0, 1, 3, 2, 4>(apart));
  }

  /// (..., Length, Features) -> (..., Heads, Length, KeySize)
  template <class X>
  static auto split_heads(const ToHeads& projection, const X& x) {
    constexpr detail::Dims dims = detail::dims_of<typename X::shape>;
    constexpr std::size_t length = dims[dims.rank - 2];
    return exchanged<Rule::batch_of(dims), length, Heads, Heads, length, KeySize>(projection(x));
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
  auto scores(const auto& queries, const auto& keys) const {
    const auto asked = split_heads(query, queries);
    return matmul<transpose_b>(asked, split_heads(key, keys)) * (1 / std::sqrt(double{KeySize}));
  }

  /// (..., Heads, Q, V), (..., V, Features) -> (..., Q, Features)
  template <class Weights>
  auto attend(const Weights& weights, const auto& values) const {
    constexpr detail::Dims dims = detail::dims_of<typename Weights::shape>;
    constexpr detail::Dims batch = detail::spliced(dims, dims.rank - 3, dims.rank, {});
    constexpr std::size_t length = dims[dims.rank - 2];
    const auto mixed = matmul(weights, split_heads(value, values));
    return attention_output(exchanged<batch, Heads, length, length, Heads * KeySize>(mixed));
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
// ---- typeflow/layers/batch_normalization.hpp

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>


namespace typeflow {

template <class Dtype, class Given>
struct training_must_be_one_bool_not;
template <class Given>
struct training_needs_a_batch_axis_before_the_features_of;

namespace detail {

template <class T, std::size_t Features>
struct TakesBatchAndMode : ShapeRule {
  static constexpr auto traits = Traits{.own_dtype = all_of_the_operands, .rows = RowRule::independent};

  template <class X, class Flag, class S>
  static constexpr auto infer(X x, Spec<Flag, S>) {
    return first_refusal(
        Require<(std::same_as<Flag, bool> && S::rank == 0), training_must_be_one_bool_not<Flag, S>>{},
        Require<(X::shape::rank > 1), training_needs_a_batch_axis_before_the_features_of<typename X::shape>>{},
        TakesFeatures<T, Features>::infer(x));
  }
};

inline VariableOptions never_trained(VariableOptions options) {
  options.trainable = false;
  return options;
}

}  // namespace detail

namespace layers {

/// The second argument of a layer that behaves otherwise while it is trained.
inline constexpr bool training = true;

/// (..., Features) -> (..., Features): `(x - mean) / sqrt(variance + epsilon) * gamma + beta`, for each feature.
template <std::size_t Features, std::floating_point T = float>
struct BatchNormalization {
  BOOST_HANA_DEFINE_STRUCT(BatchNormalization, (Variable<T, Features>, gamma), (Variable<T, Features>, beta),
                           (Variable<T, Features>, moving_mean), (Variable<T, Features>, moving_variance));

  /// Keras's defaults. PyTorch's are 1e-5, and what is 0.9 here. A call takes the values that they have then.
  double epsilon = 1e-3;
  double momentum = 0.99;

  [[gnu::cold]] BatchNormalization(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : gamma(detail::all_equal_to<T, Features>(1), part(options, "gamma"), site),
        beta(detail::all_equal_to<T, Features>(0), part(options, "beta"), site),
        moving_mean(detail::all_equal_to<T, Features>(0), detail::never_trained(part(options, "moving_mean")), site),
        moving_variance(detail::all_equal_to<T, Features>(1), detail::never_trained(part(options, "moving_variance")),
                        site) {}

  /// Normalizes by the moving averages.
  template <class X>
    requires detail::accepts<detail::TakesFeatures<T, Features>, X>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(gamma));
    return call.gives(nn::batch_normalization(x, moving_mean, moving_variance, beta, gamma, epsilon));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<detail::TakesFeatures<T, Features>, X>());

  /// If `is_training`, a bool or a scalar node, normalizes by the moments of `x` itself, and moves the averages
  /// towards them whenever the result runs. As in Keras, a layer that is not trainable never does.
  template <class X, detail::operand Flag>
    requires detail::accepts<detail::TakesBatchAndMode<T, Features>, X, Flag>
  auto operator()(const X& x, const Flag& is_training, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(gamma));
    const auto batch = detail::to_node(x);
    // An empty batch has no moments, and would turn the averages into NaN for good.
    const auto can_learn = detail::row_count<std::int64_t>(batch) > 0 && gamma.trainable();
    const auto learns = logical_and(detail::to_node(is_training), can_learn);
    const auto [batch_mean, batch_variance] =
        detail::Moments::reduce<detail::every_axis(X::shape::rank - 1), Shape<Features>>(batch);
    const auto mean = where(learns, batch_mean, moving_mean);
    const auto variance = where(learns, batch_variance, moving_variance);
    const auto mean_update = move_towards(moving_mean, mean);
    const auto variance_update = move_towards(moving_variance, variance);
    return call.gives(control_dependencies(std::tuple{mean_update, variance_update}, [&] {
      return nn::batch_normalization(batch, mean, variance, beta, gamma, epsilon);
    }));
  }
  template <class X, detail::operand Flag>
  auto operator()(const X&, const Flag&) const
      -> decltype(detail::mistake<detail::TakesBatchAndMode<T, Features>, X, Flag>());

 private:
  static VariableOptions part(const LayerOptions& options, std::string_view name) {
    return detail::part_of(options, "batch_normalization", name);
  }

  auto move_towards(const Variable<T, Features>& average, const auto& value) const {
    return assign_add(average, (value - average) * static_cast<T>(1 - momentum));
  }
};

}  // namespace layers
}  // namespace typeflow
// ---- typeflow/layers/bidirectional.hpp

#include <boost/hana/at.hpp>
#include <boost/hana/define_struct.hpp>
#include <cstddef>
#include <string_view>


namespace typeflow {

template <class Given>
struct a_sequence_needs_an_axis_of_time_before_its_features_not;

namespace detail {

/// (Time, ..., Inputs), where the cell's `kernel` has a row for each input.
template <class Cell, class Weights = decltype(Cell::kernel)>
struct TakesSequence : ShapeRule {
  template <class T, class S>
  static constexpr auto infer(Spec<T, S> x) {
    return first_refusal(Require<(S::rank > 1), a_sequence_needs_an_axis_of_time_before_its_features_not<S>>{},
                         TakesFeatures<typename Weights::dtype, Weights::shape::extents[0]>::infer(x));
  }
};

}  // namespace detail

namespace layers {

/// (Time, ..., Inputs) -> (Time, ..., 2 * Units). One cell reads the sequence from its start and another from its end,
/// each from a zero state. At each time, the first one's output comes first.
template <class Cell>
struct Bidirectional {
  BOOST_HANA_DEFINE_STRUCT(Bidirectional, (Cell, forward_layer), (Cell, backward_layer));

  Bidirectional(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : forward_layer(direction(options, "forward_layer"), site),
        backward_layer(direction(options, "backward_layer"), site) {}

  template <class X>
    requires detail::accepts<detail::TakesSequence<Cell>, X>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(forward_layer.kernel), 2);
    const auto sequence = detail::to_node(x);
    const auto forward = outputs(forward_layer, sequence, {});
    return call.gives(concat<-1>(forward, outputs(backward_layer, sequence, {.reverse = true})));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<detail::TakesSequence<Cell>, X>());

 private:
  static LayerOptions direction(const LayerOptions& options, std::string_view name) {
    return {.trainable = options.trainable, .name = detail::part_of(options, "bidirectional", name).name};
  }

  template <std::size_t... Batch>
  static auto zero_state(Shape<Batch...>) {
    return Cell::template zero_state<Batch...>();
  }

  /// A cell's output is the first part of its state.
  template <class X>
  static auto outputs(const Cell& cell, const X& sequence, ScanOptions options) {
    using S = typename X::shape;
    constexpr detail::Dims batch = detail::only_axes(detail::dims_of<S>, detail::every_axis(S::rank - 1) - 1);
    const auto states = scan([&](const auto& state, const auto& x) { return cell(x, state); }, sequence,
                             zero_state(detail::to_shape<batch>()), options);
    return *detail::hana::at_c<0>(detail::leaves(states));
  }
};

}  // namespace layers
}  // namespace typeflow
// ---- typeflow/layers/convolution_stream.hpp

#include <concepts>
#include <cstddef>

// ---- typeflow/layers/convolutional.hpp

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>


namespace typeflow {
namespace detail {

/// A convolution of exactly `Channels`. Left to itself, it would take any multiple of the filter's as more groups.
template <class Op, std::size_t Channels>
struct OfChannels : Op {
  template <class X, class Filter>
  static constexpr auto infer(X x, Filter filter) {
    return first_refusal(Op::infer(x, filter), TakesFeatures<typename X::dtype, Channels>::infer(x),
                         Op::infer(x, filter));
  }
};

constexpr bool divides_into_groups(std::size_t channels, std::size_t filters, std::size_t groups) {
  return groups != 0 && channels % groups == 0 && filters % groups == 0;
}

}  // namespace detail

namespace layers {

/// A convolutional layer with Keras's `groups`.
template <std::size_t Groups, class Layer>
using Grouped = typename Layer::template grouped<Groups>;

/// (N,H,W,Channels) -> (N,H',W',Filters)
template <std::size_t Channels, std::size_t Filters, nn::window Window, nn::padding Padding = nn::valid,
          nn::strides Strides = nn::strides{1, 1}, nn::dilations Dilations = nn::dilations{1, 1},
          std::floating_point T = float, bool UseBias = true, std::size_t Groups = 1>
struct Conv2D {
  static_assert(detail::divides_into_groups(Channels, Filters, Groups), "groups must divide channels and filters");

 private:
  using Op = detail::OfChannels<detail::Conv2D<false, Strides, Padding, Dilations>, Channels>;
  static constexpr std::size_t height = Window.height;
  static constexpr std::size_t width = Window.width;

 public:
  BOOST_HANA_DEFINE_STRUCT(Conv2D, (Variable<T, height, width, Channels / Groups, Filters>, kernel),
                           (detail::Bias<UseBias, T, Filters>, bias));
  using without_bias = Conv2D<Channels, Filters, Window, Padding, Strides, Dilations, T, false, Groups>;
  template <std::size_t Count>
  using grouped = Conv2D<Channels, Filters, Window, Padding, Strides, Dilations, T, UseBias, Count>;

  [[gnu::cold]] Conv2D(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, height, width, Channels / Groups, Filters>(),
               detail::part_of(options, "conv2d", "kernel"), site),
        bias(detail::all_equal_to<T, Filters>(0), detail::part_of(options, "conv2d", "bias"), site) {}

  template <class X>
    requires detail::accepts<Op, X, decltype(kernel)>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(kernel));
    return call.gives(detail::plus_bias(detail::make<Op>(site, x, kernel), bias));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<Op, X, decltype(kernel)>());
};

/// (N,W,Channels) -> (N,W',Filters)
template <std::size_t Channels, std::size_t Filters, std::size_t Window, nn::padding Padding = nn::valid,
          std::size_t Stride = 1, std::size_t Dilation = 1, std::floating_point T = float, bool UseBias = true,
          std::size_t Groups = 1>
struct Conv1D {
  static_assert(detail::divides_into_groups(Channels, Filters, Groups), "groups must divide channels and filters");

 private:
  using Op = detail::OfChannels<detail::Conv1D<Stride, Padding, Dilation>, Channels>;

 public:
  BOOST_HANA_DEFINE_STRUCT(Conv1D, (Variable<T, Window, Channels / Groups, Filters>, kernel),
                           (detail::Bias<UseBias, T, Filters>, bias));
  using without_bias = Conv1D<Channels, Filters, Window, Padding, Stride, Dilation, T, false, Groups>;
  template <std::size_t Count>
  using grouped = Conv1D<Channels, Filters, Window, Padding, Stride, Dilation, T, UseBias, Count>;

  [[gnu::cold]] Conv1D(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, Window, Channels / Groups, Filters>(),
               detail::part_of(options, "conv1d", "kernel"), site),
        bias(detail::all_equal_to<T, Filters>(0), detail::part_of(options, "conv1d", "bias"), site) {}

  template <class X>
    requires detail::accepts<Op, X, decltype(kernel)>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(kernel));
    return call.gives(detail::plus_bias(detail::make<Op>(site, x, kernel), bias));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<Op, X, decltype(kernel)>());
};

}  // namespace layers
}  // namespace typeflow
// ---- typeflow/layers/history.hpp

#include <cstddef>

// ---- typeflow/kernels/history.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>


// Kernels that keep the last frames of a signal in a ring, where each new frame takes the place of the oldest.
//
// Their operands are the ring, the place of its oldest frame, and a block of new frames. The ring's size is
// `Arguments::bytes` and no part of their type, so one kernel serves every length and dilation.
namespace typeflow::detail {

using RingPlace = std::int64_t;

/// The place is a variable, which a checkpoint could have set to anything.
inline std::size_t oldest_of(std::size_t length, const Arguments& arguments) {
  const auto place = static_cast<std::size_t>(*arguments.get<const RingPlace>(1));
  return place < length ? place : 0;
}

/// (Frames, Width) -> (Frames, Width): the frames that leave the ring.
template <class P, std::size_t Width>
[[gnu::flatten]] void delay_frames(const Arguments& arguments, std::size_t frames) {
  using T = typename P::value_type;
  const std::size_t length = arguments.bytes / (Width * sizeof(T));
  T* const ring = arguments.get<T>(0);
  const T* input = arguments.get<const T>(2);
  T* output = arguments.get<T>(3);

  std::size_t oldest = oldest_of(length, arguments);
  while (frames != 0) {
    const std::size_t run = std::min(frames, length - oldest);
    std::memcpy(output, ring + oldest * Width, run * Width * sizeof(T));
    std::memcpy(ring + oldest * Width, input, run * Width * sizeof(T));
    input += run * Width;
    output += run * Width;
    frames -= run;
    oldest = oldest + run == length ? 0 : oldest + run;
  }
  *arguments.get<RingPlace>(1) = static_cast<RingPlace>(oldest);
}

/// (Frames, Signals, Channels) -> (Frames, Signals, Taps, Channels): for each frame, those that a causal convolution
/// meets, from the oldest in the ring to the frame itself at even steps.
template <class P, std::size_t Signals, std::size_t Channels, std::size_t Taps>
[[gnu::flatten]] void tap_frames(const Arguments& arguments, std::size_t frames) {
  using T = typename P::value_type;
  constexpr std::size_t width = Signals * Channels;
  const std::size_t length = arguments.bytes / (width * sizeof(T));
  const std::size_t dilation = length / (Taps - 1);
  T* const ring = arguments.get<T>(0);
  const T* input = arguments.get<const T>(2);
  T* output = arguments.get<T>(3);

  std::size_t oldest = oldest_of(length, arguments);
  for (; frames != 0; --frames) {
    for (std::size_t signal = 0; signal != width; signal += Channels, input += Channels) {
#pragma GCC unroll 4
      for (std::size_t tap = 0; tap != Taps - 1; ++tap, output += Channels) {
        const std::size_t place = oldest + tap * dilation;
        copy_elements<P, Channels>(ring + (place < length ? place : place - length) * width + signal, output);
      }
      copy_elements<P, Channels>(input, output);
      copy_elements<P, Channels>(input, ring + oldest * width + signal);
      output += Channels;
    }
    oldest = oldest + 1 == length ? 0 : oldest + 1;
  }
  *arguments.get<RingPlace>(1) = static_cast<RingPlace>(oldest);
}

}  // namespace typeflow::detail
// ---- typeflow/layers/streams.hpp

#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <type_traits>


// A stream carries values from one run to the next, in variables that are no part of a model's parameters. Each has a
// member type `is_stream`, and a `reset()`. This file has what they all share.
namespace typeflow {

template <class Wanted, class Given>
struct blocks_go_to_process_and_step_needs_one_frame_of_shape;
template <class Frame, class Given>
struct stream_needs_a_block_with_time_first_and_then_frames_of_shape;

namespace detail {

template <class X>
concept stream = requires { typename X::is_stream; };

/// A variable for each tensor of `initial`.
template <class Structure>
auto state_variables(const Structure& initial, Site site) {
  return map_leaves(initial, [&](const auto& value) {
    return leave_out_of_models(decltype(Variable(value))(value, {.trainable = false, .name = "stream_state"}, site));
  });
}

/// Zeroes variables. They are inputs that its type does not name, so no code is compiled for their shapes.
struct Clear : Operation {
  static constexpr auto traits = Traits{.name = "reset", .is_effect = true, .is_action = true};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr NoValue infer() { return {}; }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    constexpr Kernel zero = [](const Arguments& arguments) { std::memset(arguments.get<void>(0), 0, arguments.bytes); };
    for (const Task* variable : task.operands) {
      DraftStep& write = draft.emit(task, zero, {variable->value});
      write.step.arguments.bytes = variable->value.bytes;
      VariableRecord::finish_write(draft, task, *variable, write);
    }
  }
};

/// A template only so that a program with no such stream does not compile it.
template <class Op = Clear>
[[gnu::cold, gnu::noinline]] auto clear_variables(Site site, std::initializer_list<const Handle*> memories) {
  auto clear = build<Op>(site);
  for (const Handle* memory : memories) add_input(*clear.node_, memory->node_, clear.node_->scope.get());
  return clear;
}

/// The shape rules of a stream's input: one frame, or a block of them.
template <class Frame>
struct TakesFrame : ShapeRule {
  template <class T, class Given, class Wanted = typename Frame::shape>
  static constexpr auto infer(Spec<T, Given> x) {
    return first_refusal(
        SameDtype<Frame, Spec<T, Given>>{},
        Require<std::is_same_v<Wanted, Given>, blocks_go_to_process_and_step_needs_one_frame_of_shape<Wanted, Given>>{},
        x);
  }
};

template <class Frame>
struct TakesBlock : ShapeRule {
  template <class T, class Given, class Wanted = typename Frame::shape>
  static constexpr auto infer(Spec<T, Given> x) {
    constexpr bool fits = Given::rank != 0 && spliced(dims_of<Given>, 0, Given::rank != 0, {}) == dims_of<Wanted>;
    return first_refusal(SameDtype<Frame, Spec<T, Given>>{},
                         Require<fits, stream_needs_a_block_with_time_first_and_then_frames_of_shape<Wanted, Given>>{},
                         x);
  }
};

}  // namespace detail

namespace layers {

/// A node that resets, and so initializes, every stream in `holder`: a model, a stream, or a tuple of those.
template <class Holder>
auto reset_streams(const Holder& holder, detail::Site site = detail::Site::current()) {
  const detail::OnBehalfOf caller(site);
  detail::Vector<Tensor<void>> resets;
  const auto add = [&](const auto& reset) __attribute__((noinline)) { resets.emplace_back(reset); };
  detail::walk_model(holder, {}, [&]<class Part>(const detail::String&, const Part& part) {
    if constexpr (detail::stream<Part>) add(part.reset());
  });
  auto all = no_op();
  if (resets.empty()) {
    detail::fail_at(all.node_->origin, {"reset_streams found no stream; list each in its BOOST_HANA_DEFINE_STRUCT"});
  }
  for (const Tensor<void>& reset : resets) detail::add_input(*all.node_, reset.node_, all.node_->scope.get());
  return all;
}

/// A Session for one more signal: it reads the weights of `model` from `sess`, and has its own streams, newly reset.
template <detail::holds_variables Model>
[[nodiscard]] Session new_channel(Session& sess, const Model& model, detail::Site site = detail::Site::current()) {
  Session channel = sess.share(model);
  channel.run(reset_streams(model, site));
  return channel;
}

}  // namespace layers
}  // namespace typeflow

namespace typeflow::detail {

/// The base of an operation that moves a block through a ring. See kernels/history.hpp for its operands.
struct ThroughRing : Computed {
  static constexpr auto derivative = Derivative{
      .excuse = "keeps frames from earlier runs, which no gradient can reach; train on whole signals, with no stream"};

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    task.value = draft.temporary(task);
    emit_partial_write(draft, task, 2, {task.value}).step.arguments.bytes = task.operands[0]->value.bytes;
  }
};

/// (T, Frame...) -> (T, Frame...), as many frames later as the ring holds.
struct Delay : ThroughRing {
  static constexpr auto traits = Traits{.name = "DelayLine", .is_effect = true, .rows = RowRule::counted};
  static constexpr auto infer(auto /*ring*/, auto /*oldest*/, auto block) { return block; }

  template <class Block>
  static void run(const Arguments& arguments) {
    constexpr Dims dims = dims_of<typename Block::shape>;
    delay_frames<simd::Pack<Moved<typename Block::dtype>>, dims.size(1)>(arguments,
                                                                         live_rows<typename Block::shape>(arguments));
  }
  template <class Region>
  static constexpr KernelInfo kernel{&run<RegionOperand<Region, 2>>};
};

/// (T, Batch..., C) -> (T, Batch..., Count * C): what a causal convolution's `Count` taps meet at each frame.
template <std::size_t Count>
struct Taps : ThroughRing {
  static constexpr auto traits = Traits{.name = "StreamState", .is_effect = true, .rows = RowRule::counted};

  template <class T, class S>
  static constexpr auto infer(auto /*ring*/, auto /*oldest*/, Spec<T, S>) {
    return Spec<T, WithRowsOf<S, decltype(with_features<S, Count * S::extents.back()>())>>{};
  }

  template <class Block>
  static void run(const Arguments& arguments) {
    constexpr Dims dims = dims_of<typename Block::shape>;
    tap_frames<simd::Pack<typename Block::dtype>, dims.size(1, dims.rank - 1), dims[dims.rank - 1], Count>(
        arguments, live_rows<typename Block::shape>(arguments));
  }
  template <class Region>
  static constexpr KernelInfo kernel{&run<RegionOperand<Region, 2>>};
};

/// The last `Length` frames of a signal, which start as zeros. A new frame costs the same whatever `Length` is.
template <class T, std::size_t Length, std::size_t... Frame>
class History {
 public:
  [[gnu::cold]] explicit History(Site site)
      : ring_(state_variables(all_equal_to<T, Length, Frame...>(T{}), site)),
        oldest_(state_variables(all_equal_to<RingPlace>(0), site)) {}

  /// Applies `Op`, which adds the frames of `block`. With nothing to remember, the result is the block.
  template <class Op>
  auto pass(const auto& block) const {
    if constexpr (Shape<Length, Frame...>::size == 0) {
      return to_node(block);
    } else {
      return build<Op>(Site{}, memory_of(ring_), memory_of(oldest_), as_node<T>(block));
    }
  }

  auto reset(Site site) const { return clear_variables(site, {&memory_of(ring_), &memory_of(oldest_)}); }

 private:
  Variable<T, Length, Frame...> ring_;
  Variable<RingPlace> oldest_;
};

}  // namespace typeflow::detail
// ---- typeflow/layers/stream_state.hpp

#include <boost/hana/at.hpp>
#include <cstddef>
#include <tuple>
#include <type_traits>

// ---- typeflow/layers/fused_cell.hpp

#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>

// ---- typeflow/kernels/recurrent_cells.hpp

#include <cstddef>
#include <string_view>
#include <utility>

// ---- typeflow/kernels/gate_sums.hpp

#include <algorithm>
#include <cstddef>
#include <utility>


namespace typeflow::detail {

/// What the gates of a recurrent cell are given in one step: a bias, plus rows times weights.
///
/// The gates lie end to end, as the weights' columns do, so the products leave no lane empty and need no weights
/// rearranged. A shuffle then lines the gates up. Memory would do that too, but a load that spans two recent stores has
/// to wait for both to reach the cache.
template <class P, std::size_t Gates, std::size_t Units>
class GateSums {
  using T = typename P::value_type;
  static constexpr std::size_t columns = Gates * Units;
  static constexpr std::size_t vectors = pieces_of(columns, P::lanes);
  /// How many columns are summed at once, in registers.
  static constexpr std::size_t band = even_piece(vectors, simd::register_count * 3 / 4) * P::lanes;

 public:
  [[gnu::always_inline]] explicit GateSums(const T* bias) {
    for_each_vector<columns, P::lanes, true>([&](std::size_t column, auto lanes) __attribute__((always_inline)) {
      sums_[column / P::lanes] = simd::load<lanes>(bias + column);
    });
  }

  /// Adds (Depth) x (Depth, Gates * Units).
  template <std::size_t Depth>
  [[gnu::always_inline]] void add_product(const T* row, const T* weights) {
    for_each_vector<columns, band>([&](std::size_t column, auto width) __attribute__((always_inline)) {
      add_to_band<Depth, width>(sums_ + column / P::lanes, row, weights + column);
    });
  }

  /// The sums of one gate for `Count` units, from `unit` on, which starts a vector. The spare lanes are as a load's.
  template <std::size_t Gate, std::size_t Count>
  [[gnu::always_inline]] P of(std::size_t unit, Lanes<Count>) const {
    constexpr std::size_t shift = Gate * Units % P::lanes;
    const P* const first = sums_ + Gate * Units / P::lanes + unit / P::lanes;
    return [&]<std::size_t... Lane>(std::index_sequence<Lane...>) __attribute__((always_inline)) {
      return simd::shuffle<(shift + simd::repeated_lane(Lane, Count))...>(first[0], first[shift + Count > P::lanes]);
    }(std::make_index_sequence<P::lanes>{});
  }

 private:
  template <std::size_t Depth, std::size_t Width>
  [[gnu::always_inline]] static void add_to_band(P* sums, const T* row, const T* weights) {
    constexpr std::size_t count = pieces_of(Width, P::lanes);
    // The next step waits for these sums, so copies of them take the terms in turn, to make each chain short.
    constexpr std::size_t copies = std::clamp<std::size_t>(Depth / 2, 1, pieces_of(sums_in_flight, count));
    P partial[copies][count];
    for_each_register<copies * count>(
        [&](auto i) __attribute__((always_inline)) { partial[i / count][i % count] = i < count ? sums[i] : P(0); });
    for_each_vector<Depth, copies, (Depth * count <= 64)>(
        [&](std::size_t k, auto terms) __attribute__((always_inline)) {
          for_each_register<terms * count>([&]<std::size_t I>(Lanes<I>) __attribute__((always_inline)) {
            constexpr std::size_t copy = I / count;
            constexpr std::size_t column = I % count * P::lanes;
            const P right = simd::load<std::min(P::lanes, Width - column)>(weights + (k + copy) * columns + column);
            partial[copy][I % count] = simd::fma(P(row[k + copy]), right, partial[copy][I % count]);
          });
        });
    for_each_register<count>([&](auto i) __attribute__((always_inline)) { sums[i] = total<copies>(partial, i); });
  }

  /// The sum of `Copies` rows in one column, as a balanced tree.
  template <std::size_t Copies>
  [[gnu::always_inline]] static P total(const auto* partial, std::size_t column) {
    if constexpr (Copies == 1) {
      return partial[0][column];
    } else {
      return total<Copies / 2>(partial, column) + total<Copies - Copies / 2>(partial + Copies / 2, column);
    }
  }

  P sums_[vectors];
};

}  // namespace typeflow::detail
// ---- typeflow/simd/prompt.hpp
// tanh and sigmoid for code that waits for their results, as a recurrent cell does. Those of saturating.hpp take fewer
// instructions, but in one long chain. For floats, these are within 6e-7 of the exact values.

#include <concepts>


namespace typeflow::detail::simd {

template <class T>
struct Fraction {
  Pack<T> numerator, denominator;
};

/// `factor` P(s) / Q(s) of the `TanhFit`, where s is `square` / `K`. That is a power of two, which the coefficients
/// take exactly. The halves of each polynomial are evaluated side by side.
template <int K, std::same_as<float> T>
[[gnu::always_inline]] inline Fraction<T> fitted_fraction(Pack<T> factor, Pack<T> square) {
  constexpr auto &p = TanhFit::p, &q = TanhFit::q;
  const Pack<T> fourth = square * square;
  const Pack<T> p_high = fma(fourth, p[4] / (K * K * K * K), fma(square, p[3] / (K * K * K), p[2] / (K * K)));
  const Pack<T> q_high = fma(fourth, q[4] / (K * K * K * K), fma(square, q[3] / (K * K * K), q[2] / (K * K)));
  return {fma(factor * fourth, p_high, factor * fma(square, p[1] / K, p[0])),
          fma(fourth, q_high, fma(square, q[1] / K, q[0]))};
}

/// tanh(x), times a `scale` if one is given. The argument is held to where no rounding can carry the tanh past 1, so
/// the result need not be.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> prompt_tanh(Pack<T> x, auto... scale) {
  if constexpr (std::same_as<T, float>) {
    constexpr double limit = 7.75;
    const Pack<T> held = at_most(at_least(x, -limit), limit);
    const auto [numerator, denominator] = fitted_fraction<1>((held * ... * scale), at_most(x * x, limit * limit));
    return numerator / denominator;
  } else {
    return (tanh(x) * ... * scale);
  }
}

/// The sigmoid, as (1 + tanh(x / 2)) / 2. Its negative tail loses its digits, which a gate does not need. It does
/// reach 0 and 1 exactly, so a cell can hold a value for ever.
template <std::floating_point T>
[[gnu::always_inline]] inline Pack<T> prompt_gate(Pack<T> x) {
  if constexpr (std::same_as<T, float>) {
    const auto [numerator, denominator] = fitted_fraction<4>(0.5 * x, at_most(x * x, 4 * TanhFit::largest_square));
    return (held_within(numerator, denominator) + denominator) / (denominator + denominator);
  } else {
    return sigmoid(x);
  }
}

}  // namespace typeflow::detail::simd

// Whole steps of the cells in layers/recurrent.hpp. Each step waits for the one before it, so a small cell's time is
// the length of its longest chain of instructions, and not their number.
namespace typeflow::detail {

template <class T>
struct CellWeights {
  const T* kernel;
  const T* recurrent_kernel;
  const T* bias;
};

/// A step's `advance` moves one row of each part of the state on by the input `x`, in place, and writes the output too.
template <class T, std::size_t Units>
struct CellStep {
  using dtype = T;
  static constexpr std::size_t units = Units;
};

/// Calls `body(unit, lanes)` for each vector of units. A few are written out, so that their sums stay in registers.
template <class P, std::size_t Units>
[[gnu::always_inline]] inline void for_each_unit(auto body) {
  for_each_vector<Units, P::lanes, (Units <= 4 * P::lanes)>(body);
}

template <class T, std::size_t Inputs, std::size_t Units>
struct LSTMStep : CellStep<T, Units> {
  static constexpr std::string_view name = "LSTMCell";
  static constexpr std::size_t state_parts = 2;
  using P = simd::Pack<T>;

  [[gnu::always_inline]] static void advance(CellWeights<T> weights, const T* x, T* output, T* h, T* c) {
    GateSums<P, 4, Units> sums(weights.bias);
    sums.template add_product<Inputs>(x, weights.kernel);
    sums.template add_product<Units>(h, weights.recurrent_kernel);

    P next_c[pieces_of(Units, P::lanes)];
    for_each_unit<P, Units>([&](std::size_t unit, auto lanes) __attribute__((always_inline)) {
      const P forget = simd::prompt_gate(sums.template of<1>(unit, lanes));
      const P input = simd::prompt_gate(sums.template of<0>(unit, lanes));
      const P candidate = simd::prompt_tanh(sums.template of<2>(unit, lanes));
      next_c[unit / P::lanes] = simd::fma(input, candidate, forget * simd::load<lanes>(c + unit));
    });
    for_each_unit<P, Units>([&](std::size_t unit, auto lanes) __attribute__((always_inline)) {
      const P next_h = simd::prompt_tanh(next_c[unit / P::lanes], simd::prompt_gate(sums.template of<3>(unit, lanes)));
      simd::store<lanes>(h + unit, next_h);
      simd::store<lanes>(c + unit, next_c[unit / P::lanes]);
      simd::store<lanes>(output + unit, next_h);
    });
  }
};

template <class T, std::size_t Inputs, std::size_t Units>
struct GRUStep : CellStep<T, Units> {
  static constexpr std::string_view name = "GRUCell";
  static constexpr std::size_t state_parts = 1;
  using P = simd::Pack<T>;

  [[gnu::always_inline]] static void advance(CellWeights<T> weights, const T* x, T* output, T* h) {
    GateSums<P, 3, Units> of_x(weights.bias);
    GateSums<P, 3, Units> of_h(weights.bias + 3 * Units);
    of_x.template add_product<Inputs>(x, weights.kernel);
    of_h.template add_product<Units>(h, weights.recurrent_kernel);

    for_each_unit<P, Units>([&](std::size_t unit, auto lanes) __attribute__((always_inline)) {
      const P reset = simd::prompt_gate(of_x.template of<1>(unit, lanes) + of_h.template of<1>(unit, lanes));
      const P update = simd::prompt_gate(of_x.template of<0>(unit, lanes) + of_h.template of<0>(unit, lanes));
      const P candidate = simd::fma(reset, of_h.template of<2>(unit, lanes), of_x.template of<2>(unit, lanes));
      const P next_h =
          simd::prompt_tanh(candidate, 1 - update) + simd::in_register(update * simd::load<lanes>(h + unit));
      simd::store<lanes>(h + unit, next_h);
      simd::store<lanes>(output + unit, next_h);
    });
  }
};

/// The parts of the state, of (Batch,Units), then the weights, and frames of (Batch,Inputs) in a tensor of shape `X` ->
/// the output for each frame.
template <class Step, std::size_t Batch, class X>
void cell_kernel(const Arguments& arguments) {
  constexpr std::size_t inputs = X::extents.back();
  constexpr std::size_t parts = Step::state_parts;
  using T = typename Step::dtype;
  [&]<std::size_t... Part>(std::index_sequence<Part...>) __attribute__((always_inline)) {
    T* const state[] = {arguments.get<T>(Part)...};
    const CellWeights<T> weights{arguments.get<T>(parts), arguments.get<T>(parts + 1), arguments.get<T>(parts + 2)};
    const T* const x = arguments.get<T>(parts + 3);
    T* const output = arguments.get<T>(parts + 4);
    const std::size_t rows = live_size<X>(arguments) / inputs;
#pragma GCC unroll 1
    for (std::size_t row = 0; row != rows; ++row)
      Step::advance(weights, x + row * inputs, output + row * Step::units, state[Part] + row % Batch * Step::units...);
  }(std::make_index_sequence<parts>{});
}

}  // namespace typeflow::detail
// ---- typeflow/layers/recurrent.hpp

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>
#include <tuple>


// A cell is one step of a recurrent layer. It keeps no state: `cell(x, state)` gives the next one.
namespace typeflow {

template <class Wanted, class... Given>
struct cell_needs_a_state_of_shape;
template <class...>
struct LSTMCell_needs_a_tuple_of_h_and_c_as_its_state;
template <class...>
struct GRUCell_needs_one_tensor_as_its_state;

namespace detail {

/// The shape rule of a cell: (..., Inputs), and (..., Units) for each part of its state.
template <class T, std::size_t Inputs, std::size_t Units>
struct TakesInputAndState : ShapeRule {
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

  [[gnu::cold]] LSTMCell(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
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
    const detail::LayerCall call(site, memory_of(kernel));
    return call.gives(advance(project_input(x), state));
  }
  template <class X, class H, class C>
  auto operator()(const X&, const std::tuple<H, C>&) const
      -> decltype(detail::mistake<detail::TakesInputAndState<T, Inputs, Units>, X, H, C>());
  template <class X, detail::operand State>
  auto operator()(const X&, const State&) const -> LSTMCell_needs_a_tuple_of_h_and_c_as_its_state<>;

  /// A step in two parts. The first needs no state, so a stream does it for a whole block in one product.
  auto project_input(const auto& x) const { return detail::project(x, kernel) + bias; }
  auto advance(const auto& projected, const auto& state) const {
    const auto& [h, c] = state;
    const auto [input, forget, candidate, output] = split<4, -1>(projected + detail::project(h, recurrent_kernel));
    const auto next_c = sigmoid(forget) * c + sigmoid(input) * tanh(candidate);
    return std::tuple{sigmoid(output) * tanh(next_c), next_c};
  }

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

  [[gnu::cold]] GRUCell(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, Inputs, 3 * Units>(), detail::part_of(options, "gru_cell", "kernel"), site),
        recurrent_kernel(detail::orthogonal<T, Units, 3 * Units>(),
                         detail::part_of(options, "gru_cell", "recurrent_kernel"), site),
        bias(detail::all_equal_to<T, 2, 3 * Units>(0), detail::part_of(options, "gru_cell", "bias"), site) {}

  /// `Batch` is the input's leading axes.
  template <std::size_t... Batch>
  static auto zero_state() {
    return zeros<T, Batch..., Units>();
  }

  template <class X, class H>
    requires detail::accepts<detail::TakesInputAndState<T, Inputs, Units>, X, H>
  auto operator()(const X& x, const H& h, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(kernel));
    return call.gives(advance(project_input(x), h));
  }
  template <class X, class H>
  auto operator()(const X&, const H&) const
      -> decltype(detail::mistake<detail::TakesInputAndState<T, Inputs, Units>, X, H>());
  template <class X, detail::tuple State>
  auto operator()(const X&, const State&) const -> GRUCell_needs_one_tensor_as_its_state<>;

  /// A step in two parts, as for `LSTMCell`.
  auto project_input(const auto& x) const { return detail::project(x, kernel) + std::get<0>(unstack(bias)); }
  auto advance(const auto& projected, const auto& h) const {
    const auto [x_update, x_reset, x_candidate] = split<3, -1>(projected);
    const auto [h_update, h_reset, h_candidate] =
        split<3, -1>(detail::project(h, recurrent_kernel) + std::get<1>(unstack(bias)));
    const auto update = sigmoid(x_update + h_update);
    const auto candidate = tanh(x_candidate + sigmoid(x_reset + h_reset) * h_candidate);
    return update * h + (1 - update) * candidate;
  }
};

}  // namespace layers
}  // namespace typeflow

// A stream runs a small LSTM or GRU as one kernel, which loops over the frames itself and updates the state in place.
namespace typeflow::detail {

/// The memory of each part of the state, the three weights, and frames of (Batch,Inputs) -> the output for each.
template <class Step, std::size_t Batch>
struct AdvanceCell : Computed {
  static constexpr auto traits =
      Traits{.name = Step::name, .is_effect = true, .is_action = true, .rows = RowRule::counted};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr std::size_t frames_operand = Step::state_parts + 3;

  template <class... Operands>
  static constexpr auto infer(Operands...) {
    using X = std::tuple_element_t<frames_operand, std::tuple<Operands...>>;
    using S = typename X::shape;
    return Spec<typename X::dtype, WithRowsOf<S, decltype(with_features<S, Step::units>())>>{};
  }

  template <class Region>
  static constexpr KernelInfo kernel{
      &interleaved<&cell_kernel<Step, Batch, typename RegionOperand<Region, frames_operand>::shape>>};

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    task.value = draft.temporary(task);
    emit_partial_write(draft, task, Step::state_parts, {task.value});
  }
};

/// The kernel takes one row at a time. With many rows, or many weights for the input, products of whole matrices gain
/// more than its short steps do.
constexpr bool is_worth_one_kernel(std::size_t inputs, std::size_t units, std::size_t batch) {
  return inputs * units * batch != 0 && batch <= 4 && units <= 128 && inputs * units <= 2048;
}

/// `type` is the kernel's step for a cell that has one.
template <class Cell, std::size_t Batch>
struct FusedStep {};
template <std::size_t Inputs, std::size_t Units, class T, std::size_t Batch>
  requires(is_worth_one_kernel(Inputs, Units, Batch))
struct FusedStep<layers::LSTMCell<Inputs, Units, T>, Batch> : std::type_identity<LSTMStep<T, Inputs, Units>> {};
template <std::size_t Inputs, std::size_t Units, class T, std::size_t Batch>
  requires(is_worth_one_kernel(Inputs, Units, Batch))
struct FusedStep<layers::GRUCell<Inputs, Units, T>, Batch> : std::type_identity<GRUStep<T, Inputs, Units>> {};

template <class Cell, std::size_t Batch>
concept fused_cell = requires { typename FusedStep<Cell, Batch>::type; };

/// A node that moves the variables `state` on by each of `frames`, and yields the outputs.
template <std::size_t Batch, fused_cell<Batch> Cell>
auto advance_in_place(const Cell& cell, const auto& state, const auto& frames) {
  const LayerCall call(Site{}, memory_of(cell.kernel));
  return call.gives(hana::unpack(leaves(state), [&](const auto*... part) {
    return build<AdvanceCell<typename FusedStep<Cell, Batch>::type, Batch>>(
        Site{}, memory_of(*part)..., to_node(cell.kernel), to_node(cell.recurrent_kernel), to_node(cell.bias), frames);
  }));
}

}  // namespace typeflow::detail
// ---- typeflow/ops/control/twin.hpp

#include <tuple>


namespace typeflow::detail {

/// Its first operand, which a special kernel computes, with the derivative of its second: a twin that gives the same
/// value by ordinary operations. The twin's kernels are compiled, and run, only where a gradient needs them.
struct WithDerivativeOf : Operation {
  static constexpr auto traits =
      Traits{.name = "identity", .role = Role::scaffolding, .chooses_inputs = true, .ends_in_twin = true};
  static constexpr auto derivative = Derivative{.operands = {1}, .ties_effects = true};
  static constexpr auto infer(auto value, auto /*twin*/) { return value; }

  static void demand(Demand& demand, Task& task) { demand.require_only_operand(task, 0); }
  static constexpr auto plan = &plan_alias;

  /// The kernel may have an effect, which a run that fetches only gradients must have too.
  static auto pullback(const auto& grad, const auto& /*out*/, const auto& value, const auto& /*twin*/) {
    return std::tuple{NoGradient{}, build<After>(Site{}, grad, value)};
  }
};

}  // namespace typeflow::detail

namespace typeflow {
namespace detail {

template <class Cell, std::size_t... Batch>
auto zero_state_of() {
  if constexpr (sizeof...(Batch) == 0) {
    return Cell::zero_state();
  } else {
    return Cell::template zero_state<Batch...>();
  }
}

/// How a stream runs a user's cell: only the cell knows what input it takes, and each step is one call.
template <class Cell, std::size_t... Batch>
struct StreamedCell {
  struct FrameRule : ShapeRule {
    static constexpr auto infer(auto x) { return x; }
  };
  struct BlockRule : ShapeRule {
    template <class T, class S>
    static constexpr auto infer(Spec<T, S> x) {
      return first_refusal(Require<(S::rank != 0), scan_needs_elements_with_one_first_extent<S>>{}, x);
    }
  };

  static auto before_loop(const Cell&, const auto& block) { return block; }
  static auto in_loop(const Cell& cell, const auto& x, const auto& state) { return cell(x, state); }
};

/// The library's own cells take their input's product out of the loop. A class that derives from one does not, since it
/// may have an `operator()` of its own.
template <class Cell, class Frame>
struct StreamedInTwoParts {
  using FrameRule = TakesFrame<Frame>;
  using BlockRule = TakesBlock<Frame>;

  static auto before_loop(const Cell& cell, const auto& block) {
    const LayerCall call(Site{}, memory_of(cell.kernel));
    return cell.project_input(block);
  }
  static auto in_loop(const Cell& cell, const auto& x, const auto& state) {
    const LayerCall call(Site{}, memory_of(cell.kernel));
    return call.gives(cell.advance(x, state));
  }
};

template <std::size_t Inputs, std::size_t Units, class T, std::size_t... Batch>
struct StreamedCell<layers::LSTMCell<Inputs, Units, T>, Batch...>
    : StreamedInTwoParts<layers::LSTMCell<Inputs, Units, T>, Spec<T, Shape<Batch..., Inputs>>> {};
template <std::size_t Inputs, std::size_t Units, class T, std::size_t... Batch>
struct StreamedCell<layers::GRUCell<Inputs, Units, T>, Batch...>
    : StreamedInTwoParts<layers::GRUCell<Inputs, Units, T>, Spec<T, Shape<Batch..., Inputs>>> {};

}  // namespace detail

namespace layers {

/// Carries the state of a `recurrent_cell` from one run to the next. `Batch` is the leading axes of one step's input.
/// Copies share their state. convolution_stream.hpp has the same for a convolution.
template <class Cell, std::size_t... Batch>
class StreamState {
  static_assert(recurrent_cell<Cell>, "a StreamState is for a causal Conv1D, or a cell: a type with a zero_state()");
  using Streamed = detail::StreamedCell<Cell, Batch...>;
  static constexpr std::size_t batch_size = Shape<Batch...>::size;

 public:
  using is_stream = void;
  using Variables = decltype(detail::state_variables(detail::zero_state_of<Cell, Batch...>(), {}));

  /// In the form of the cell's state, and not trainable.
  Variables variables;

  StreamState(detail::Site site = detail::Site::current())
      : variables(detail::state_variables(detail::zero_state_of<Cell, Batch...>(), site)) {}

  /// A node that moves the state on by the input `x`, and yields the cell's output: the first part of its state.
  template <class X>
    requires detail::accepts<typename Streamed::FrameRule, X>
  auto step(const Cell& cell, const X& x, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    if constexpr (detail::fused_cell<Cell, batch_size>) {
      return detail::advance_in_place<batch_size>(cell, variables, detail::to_node(x));
    } else {
      const auto assigned = assign_all(cell(x, read_all()));
      return control_dependencies(assigned, [&] { return output_of(assigned); });
    }
  }
  template <class X>
  auto step(const Cell&, const X&) const -> decltype(detail::mistake<typename Streamed::FrameRule, X>());

  /// A step for each row of `block`, and their outputs, stacked. A gradient reaches back to the start of the block.
  template <class X>
    requires detail::accepts<typename Streamed::BlockRule, X>
  auto process(const Cell& cell, const X& block, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    const auto frames = detail::to_node(block);
    const auto inputs = Streamed::before_loop(cell, frames);
    const auto loop = detail::build_scan_loop(
        site, inputs, read_all(), {},
        [&](const auto& state, const auto& x, const auto& /*is_first*/) { return Streamed::in_loop(cell, x, state); });
    const auto outputs = loop.results(output_of(loop.extra));
    if constexpr (detail::fused_cell<Cell, batch_size>) {
      return detail::build<detail::WithDerivativeOf>(
          site, detail::advance_in_place<batch_size>(cell, variables, frames), outputs);
    } else {
      return control_dependencies(assign_all(loop.results(std::get<1>(loop.variables))), [&] { return outputs; });
    }
  }
  template <class X>
  auto process(const Cell&, const X&) const -> decltype(detail::mistake<typename Streamed::BlockRule, X>());

  /// A node that gives the state the cell's `zero_state`. It also serves as the state's initializer.
  auto reset(detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return group(assign_all(detail::zero_state_of<Cell, Batch...>()));
  }

 private:
  static auto output_of(const auto& state) { return *detail::hana::at_c<0>(detail::leaves(state)); }

  /// Before any part is assigned, since a cell may hand one part on as another.
  auto read_all() const {
    return detail::map_leaves(variables, [](const auto& part) { return part.read_value(); });
  }

  auto assign_all(const auto& values) const {
    return detail::zip_leaves(variables, values,
                              [](const auto& part, const auto& value) { return assign(part, value); });
  }
};

/// For `decltype(layer)`, where the layer is const.
template <class Layer, std::size_t... Batch>
class StreamState<const Layer, Batch...> : public StreamState<Layer, Batch...> {
 public:
  StreamState(detail::Site site = detail::Site::current()) : StreamState<Layer, Batch...>(site) {}
};

}  // namespace layers
}  // namespace typeflow

namespace typeflow::layers {

/// Carries the frames that a causal convolution still needs from one run to the next, so that a signal can be given in
/// blocks. `Batch` is the axes between time and the channels. Copies share their state.
template <std::size_t Channels, std::size_t Filters, std::size_t Window, nn::padding Padding, std::size_t Stride,
          std::size_t Dilation, std::floating_point T, bool UseBias, std::size_t Groups, std::size_t... Batch>
class StreamState<Conv1D<Channels, Filters, Window, Padding, Stride, Dilation, T, UseBias, Groups>, Batch...> {
  static_assert(Padding == nn::causal && Stride == 1 && Window * Dilation != 0,
                "only a Conv1D with nn::causal padding and a stride of 1 can stream");
  using Conv = Conv1D<Channels, Filters, Window, Padding, Stride, Dilation, T, UseBias, Groups>;
  using Frame = detail::Spec<T, Shape<Batch..., Channels>>;

 public:
  using is_stream = void;

  StreamState(detail::Site site = detail::Site::current()) : history_(site) {}

  /// (N, Batch..., Channels) -> (N, Batch..., Filters), going on from the last run.
  template <class X>
    requires detail::accepts<detail::TakesBlock<Frame>, X>
  auto process(const Conv& conv, const X& block, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(conv.kernel));
    return call.gives(
        detail::plus_bias(weigh(history_.template pass<detail::Taps<Window>>(block), conv.kernel), conv.bias));
  }
  template <class X>
  auto process(const Conv&, const X&) const -> decltype(detail::mistake<detail::TakesBlock<Frame>, X>());

  /// The same for one frame.
  template <class X>
    requires detail::accepts<detail::TakesFrame<Frame>, X>
  auto step(const Conv& conv, const X& x, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return squeeze<0>(process(conv, expand_dims<0>(x)));
  }
  template <class X>
  auto step(const Conv&, const X&) const -> decltype(detail::mistake<detail::TakesFrame<Frame>, X>());

  /// A node that makes the past silent. It also serves as the state's initializer.
  auto reset(detail::Site site = detail::Site::current()) const { return history_.reset(site); }

 private:
  /// With each frame's taps side by side, dilation is gone, and what is left is one product for each group.
  template <class Taps>
  static auto weigh(const Taps& taps, const auto& kernel) {
    if constexpr (Groups == 1) {
      return matmul(taps, detail::reshape_to<Shape<Window * Channels, Filters>>(kernel));
    } else {
      // Each frame is an image, with a row for each signal.
      constexpr std::size_t frames = Taps::shape::extents[0];
      const auto images = detail::reshape_to<Shape<frames, Shape<Batch...>::size, Window, Channels>>(taps);
      return detail::reshape_to<Shape<frames, Batch..., Filters>>(
          nn::conv2d<nn::strides{1, 1}, nn::valid>(images, expand_dims<0>(kernel)));
    }
  }

  detail::History<T, (Window - 1) * Dilation, Batch..., Channels> history_;
};

}  // namespace typeflow::layers
// ---- typeflow/layers/delay_line.hpp

#include <cstddef>


namespace typeflow::layers {

/// Gives each frame back `Length` frames later, and zeros until then. `Frame` is the shape of one; a sample has none.
template <dtype T, std::size_t Length, std::size_t... Frame>
class DelayLine {
  using FrameSpec = detail::Spec<T, Shape<Frame...>>;

 public:
  using is_stream = void;

  DelayLine(detail::Site site = detail::Site::current()) : history_(site) {}

  /// A block (N, Frame...) -> (N, Frame...), going on from the last run.
  template <class X>
    requires detail::accepts<detail::TakesBlock<FrameSpec>, X>
  auto operator()(const X& block, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return history_.template pass<detail::Delay>(block);
  }

  /// One frame.
  template <detail::operand_of<FrameSpec> X>
  auto operator()(const X& frame, detail::Site site = detail::Site::current()) const {
    const detail::OnBehalfOf caller(site);
    return squeeze<0>((*this)(expand_dims<0>(detail::as_tensor<T>(frame))));
  }

  template <class X>
    requires(!detail::operand_of<X, FrameSpec>)
  auto operator()(const X&) const -> decltype(detail::mistake<detail::TakesBlock<FrameSpec>, X>());

  /// A node that fills the line with zeros. It also serves as its initializer.
  auto reset(detail::Site site = detail::Site::current()) const { return history_.reset(site); }

 private:
  detail::History<T, Length, Frame...> history_;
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

  [[gnu::cold]] Dense(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, Inputs, Units>(), detail::part_of(options, "dense", "kernel"), site),
        bias(detail::all_equal_to<T, Units>(0), detail::part_of(options, "dense", "bias"), site) {}

  template <class X>
    requires detail::accepts<detail::TakesFeatures<T, Inputs>, X>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(kernel));
    return call.gives(detail::plus_bias(detail::project(x, kernel), bias));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<detail::TakesFeatures<T, Inputs>, X>());
};

}  // namespace typeflow::layers
// ---- typeflow/layers/depthwise.hpp

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>


namespace typeflow::layers {

/// (N,H,W,Channels) -> (N,H',W',Channels * Multiplier). Each channel has `Multiplier` filters of its own.
template <std::size_t Channels, nn::window Window, nn::padding Padding = nn::valid,
          nn::strides Strides = nn::strides{1, 1}, nn::dilations Dilations = nn::dilations{1, 1},
          std::size_t Multiplier = 1, std::floating_point T = float, bool UseBias = true>
struct DepthwiseConv2D {
 private:
  using Op = detail::Conv2D<true, Strides, Padding, Dilations>;
  static constexpr std::size_t height = Window.height;
  static constexpr std::size_t width = Window.width;
  static constexpr std::size_t filters = Channels * Multiplier;

 public:
  BOOST_HANA_DEFINE_STRUCT(DepthwiseConv2D, (Variable<T, height, width, Channels, Multiplier>, kernel),
                           (detail::Bias<UseBias, T, filters>, bias));
  using without_bias = DepthwiseConv2D<Channels, Window, Padding, Strides, Dilations, Multiplier, T, false>;

  [[gnu::cold]] DepthwiseConv2D(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, height, width, Channels, Multiplier>(),
               detail::part_of(options, "depthwise_conv2d", "kernel"), site),
        bias(detail::all_equal_to<T, filters>(0), detail::part_of(options, "depthwise_conv2d", "bias"), site) {}

  template <class X>
    requires detail::accepts<Op, X, decltype(kernel)>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(kernel));
    return call.gives(detail::plus_bias(detail::make<Op>(site, x, kernel), bias));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<Op, X, decltype(kernel)>());
};

}  // namespace typeflow::layers
// ---- typeflow/layers/embedding.hpp

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>


namespace typeflow::layers {

/// Integers (...) -> (..., Features): the row of `embeddings` that each one numbers.
template <std::size_t Vocabulary, std::size_t Features, std::floating_point T = float>
struct Embedding {
  BOOST_HANA_DEFINE_STRUCT(Embedding, (Variable<T, Vocabulary, Features>, embeddings));

  Embedding(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : embeddings(random_uniform<T, Vocabulary, Features>({.minval = -0.05, .maxval = 0.05}),
                   detail::part_of(options, "embedding", "embeddings"), site) {}

  template <class Indices>
    requires detail::accepts<detail::Gather<0>, decltype(embeddings), Indices>
  auto operator()(const Indices& indices, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(embeddings));
    return call.gives(gather(embeddings, indices));
  }
  template <class Indices>
  auto operator()(const Indices&) const
      -> decltype(detail::mistake<detail::Gather<0>, decltype(embeddings), Indices>());
};

}  // namespace typeflow::layers
// ---- typeflow/layers/key_value_cache.hpp

#include <cstddef>
#include <utility>

// ---- typeflow/kernels/cached_attention.hpp

#include <algorithm>
#include <cmath>
#include <cstddef>


namespace typeflow::detail {

/// One head's attention to the first rows of a cache, each of `Size` elements. It costs what those rows cost.
template <class P, std::size_t Size>
class AttendToRows {
  using T = typename P::value_type;

 public:
  /// `weights` is scratch memory for `rows` elements, rounded up to whole vectors.
  [[gnu::flatten]] static void run(const T* query, const T* keys, const T* values, std::size_t rows, T* weights,
                                   T* output) {
    const T scale = static_cast<T>(1 / std::sqrt(double{Size}));
    T largest = weights[0] = dot(query, keys);
    for (std::size_t row = 1; row < rows; ++row) {
      weights[row] = dot(query, keys + row * Size);
      largest = std::max(largest, weights[row]);
    }
    for (std::size_t spare = rows; spare % P::lanes != 0; ++spare) weights[spare] = largest;
    for (std::size_t row = 0; row < rows; row += P::lanes) {
      simd::store<P::lanes>(weights + row, simd::exp((simd::load<P::lanes>(weights + row) - largest) * scale));
    }

    T total = 0;
    P sums[pieces_of(Size, P::lanes)];
    for (P& sum : sums) sum = P(0);
    for (std::size_t row = 0; row != rows; ++row) {
      total += weights[row];
      for_each_vector<Size, P::lanes, true>([&]<std::size_t Count>(std::size_t column, Lanes<Count>) {
        P& sum = sums[column / P::lanes];
        sum = simd::fma(simd::load<Count>(values + row * Size + column), P(weights[row]), sum);
      });
    }
    for_each_vector<Size, P::lanes, true>([&]<std::size_t Count>(std::size_t column, Lanes<Count>) {
      simd::store<Count>(output + column, sums[column / P::lanes] / total);
    });
  }

 private:
  static T dot(const T* left, const T* right) {
    P sum(0);
    for_each_vector<Size, P::lanes, true>([&]<std::size_t Count>(std::size_t column, Lanes<Count>) {
      sum = simd::fma(simd::load_padded<Count>(left + column), simd::load_padded<Count>(right + column), sum);
    });
    return simd::fold_lanes(sum, [](P a, P b) { return a + b; });
  }
};

}  // namespace typeflow::detail

namespace typeflow {

template <class Batch, class Given>
struct cache_needs_a_sequence_with_the_batch_axes;
template <class Given>
struct cache_needs_a_scalar_position_not;

namespace detail {

/// The shape rule of a cache: (Batch..., Length, Features), and a position.
template <class T, std::size_t Features, class Batch>
struct TakesSequenceAt : ShapeRule {
  static constexpr auto traits = Traits{.own_dtype = {1}, .rows = RowRule::counted};

  template <class X, class Index, class Position, class S = typename X::shape>
  static constexpr auto infer(X x, Spec<Index, Position>) {
    constexpr bool fits = S::rank >= 2 && (S::rank == 2 || !S::has_upto) &&
                          TakesSequences<T, Features>::batch_of(dims_of<S>) == dims_of<Batch>;
    return first_refusal(TakesFeatures<T, Features>::infer(x),
                         Require<fits, cache_needs_a_sequence_with_the_batch_axes<Batch, S>>{}, Integers<Index>{},
                         Require < Position::rank == 0, cache_needs_a_scalar_position_not < Position >> {}, x);
  }
};

/// Its operands are the cached keys and values, each (Sequences, Heads, Capacity, Size); new queries, keys and values,
/// each (Batch..., Length, Heads * Size); and the position of the first of those. The result is like the queries.
struct AttendWithCache : Computed {
  static constexpr auto traits = Traits{.name = "KeyValueCache", .is_effect = true, .rows = RowRule::counted};
  static constexpr auto derivative = Derivative{
      .excuse = "keeps keys from earlier runs, which no gradient can reach; train with layers::causal_mask instead"};
  static constexpr auto infer(auto /*keys*/, auto /*values*/, auto queries, auto... /*rest*/) { return queries; }

  template <class Cache, class Queries, class Position, class T = typename Cache::dtype>
  static void run(const Arguments& arguments) {
    constexpr Dims dims = dims_of<typename Cache::shape>;
    constexpr std::size_t sequences = dims[0], heads = dims[1], capacity = dims[2], size = dims[3];
    const std::size_t length = live_size<typename Queries::shape>(arguments) / (sequences * heads * size);
    const std::size_t first = checked_position(*Position::data(arguments), length, capacity, *arguments.origin);

    for (std::size_t head = 0; head != sequences * heads; ++head) {
      T* const keys = arguments.get<T>(0) + head * capacity * size;
      T* const values = arguments.get<T>(1) + head * capacity * size;
      for (std::size_t time = 0; time != length; ++time) {
        const std::size_t given = ((head / heads * length + time) * heads + head % heads) * size;
        copy_elements<simd::Pack<T>, size>(arguments.get<const T>(3) + given, keys + (first + time) * size);
        copy_elements<simd::Pack<T>, size>(arguments.get<const T>(4) + given, values + (first + time) * size);
        AttendToRows<simd::Pack<T>, size>::run(arguments.get<const T>(2) + given, keys, values, first + time + 1,
                                               arguments.get<T>(7), arguments.get<T>(6) + given);
      }
    }
  }

  template <class Region, class Cache = RegionOperand<Region, 0>, class T = typename Region::dtype>
  static constexpr KernelInfo kernel{
      .run = &run<Cache, RegionOperand<Region, 2>, RegionOperand<Region, 5>>,
      .scratch_bytes = (dims_of<typename Cache::shape>[2] + simd::Pack<T>::lanes) * sizeof(T)};

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    task.value = draft.temporary(task);
    emit_partial_write(draft, task, 2, {task.value, draft.temporary(task.recipe->scratch_bytes, task.scope())});
  }

 private:
  static std::size_t checked_position(auto position, std::size_t length, std::size_t capacity, const Origin& origin) {
    if (std::cmp_less(position, 0) || length > capacity || std::cmp_greater(position, capacity - length)) {
      fail_at(origin, {Decimal(length), " positions from ", Decimal(position), " on are not all in [0, ",
                       Decimal(capacity), "); give the cache a larger capacity, or start again from 0"});
    }
    return static_cast<std::size_t>(position);
  }
};

}  // namespace detail

namespace layers {

/// The keys and values of up to `Capacity` positions, so that generating a token costs one position's work rather than
/// the whole sequence's. `Batch` is the input's leading axes.
template <class Attention, std::size_t Capacity, std::size_t... Batch>
class KeyValueCache {
  using Weights = decltype(Attention::key.kernel);
  using T = typename Weights::dtype;
  using Rule = detail::TakesSequenceAt<T, Weights::shape::extents[0], Shape<Batch...>>;
  static constexpr std::size_t sequences = Shape<Batch...>::size;
  static constexpr std::size_t heads = Weights::shape::extents[1];
  static constexpr std::size_t key_size = Weights::shape::extents[2];

 public:
  using is_stream = void;

  KeyValueCache(detail::Site site = detail::Site::current()) : keys_(blank(site)), values_(blank(site)) {}

  /// Causal self-attention for the rows of `x`, (Batch..., Length, Features), which stand at `position` and after it.
  /// Their keys and values go into the cache, and each row attends to itself and to all positions before it.
  template <class X, class Position>
    requires detail::accepts<Rule, X, Position>
  auto process(const Attention& attention, const X& x, const Position& position,
               detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(attention.query.kernel), 2);
    const auto mixed =
        detail::build<detail::AttendWithCache>(site, memory_of(keys_), memory_of(values_), attention.query(x),
                                               attention.key(x), attention.value(x), detail::to_node(position));
    return call.gives(attention.attention_output(mixed));
  }
  template <class X, class Position>
  auto process(const Attention&, const X&, const Position&) const -> decltype(detail::mistake<Rule, X, Position>());

  /// A node that zeroes the cache, and serves as its initializer. To start a new sequence, position 0 is enough.
  auto reset(detail::Site site = detail::Site::current()) const {
    return detail::clear_variables(site, {&memory_of(keys_), &memory_of(values_)});
  }

 private:
  static auto blank(detail::Site site) {
    return detail::state_variables(detail::all_equal_to<T, sequences, heads, Capacity, key_size>(0), site);
  }

  Variable<T, sequences, heads, Capacity, key_size> keys_;
  Variable<T, sequences, heads, Capacity, key_size> values_;
};

}  // namespace layers
}  // namespace typeflow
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

  [[gnu::cold]] LayerNormalization(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : gamma(detail::all_equal_to<T, Features>(1), detail::part_of(options, "layer_normalization", "gamma"), site),
        beta(detail::all_equal_to<T, Features>(0), detail::part_of(options, "layer_normalization", "beta"), site) {}

  template <class X>
    requires detail::accepts<detail::TakesFeatures<T, Features>, X>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(gamma));
    return call.gives(nn::layer_norm(x, gamma, beta, {.epsilon = epsilon}));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<detail::TakesFeatures<T, Features>, X>());
};

}  // namespace typeflow::layers
// ---- typeflow/layers/prelu.hpp

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>


namespace typeflow::layers {

/// (..., Features) -> (..., Features): a leaky relu that learns a slope for each feature.
template <std::size_t Features, std::floating_point T = float>
struct PReLU {
  BOOST_HANA_DEFINE_STRUCT(PReLU, (Variable<T, Features>, alpha));

  [[gnu::cold]] PReLU(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : alpha(detail::all_equal_to<T, Features>(0), detail::part_of(options, "p_re_lu", "alpha"), site) {}

  template <class X>
    requires detail::accepts<detail::TakesFeatures<T, Features>, X>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(alpha));
    return call.gives(nn::prelu(x, alpha));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<detail::TakesFeatures<T, Features>, X>());
};

}  // namespace typeflow::layers
// ---- typeflow/layers/transposed.hpp

#include <algorithm>
#include <array>
#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>


namespace typeflow {
namespace detail {

/// The extent that a transposed layer gives: Keras's under `same` and `valid`, and PyTorch's under given amounts, which
/// add up to `trimmed`.
constexpr std::ptrdiff_t transposed_extent(WindowAxis axis, nn::padding padding, std::size_t trimmed) {
  const std::size_t last_window = padding == nn::same    ? axis.stride
                                  : padding == nn::valid ? std::max(axis.span(), axis.stride)
                                                         : axis.span();
  return static_cast<std::ptrdiff_t>((axis.input - 1) * axis.stride + last_window - trimmed);
}

/// A transposed convolution that works out its own output shape.
template <nn::strides Strides, nn::padding Padding, nn::dilations Dilations>
struct Upsampling : Composite {
  static constexpr std::array<std::ptrdiff_t, 4> output_shape(const Dims& input, const Dims& filter) {
    const WindowAxis down{input[1], filter[0], Strides.height, Dilations.height, 0, 0};
    const WindowAxis across{input[2], filter[1], Strides.width, Dilations.width, 0, 0};
    return {-1, transposed_extent(down, Padding, Padding.top + Padding.bottom),
            transposed_extent(across, Padding, Padding.left + Padding.right), static_cast<std::ptrdiff_t>(filter[2])};
  }
  template <class Input, class Filter>
  using Op = Conv2DTranspose<output_shape(dims_of<Input>, dims_of<Filter>), Strides, Padding, Dilations>;

  template <class T, class Input, class W>
  static constexpr auto infer(Spec<T, Input> input, W filter) {
    using Filter = typename W::shape;
    if constexpr (Input::rank == 4) {
      return Op<Input, Filter>::infer(input, filter);
    } else {
      return Refusal<convolution_needs_NxHxWxC_input_and_HxWxCxF_filter<Input, Filter>>{};
    }
  }
  template <class X, class W>
  static auto compose(const X& input, const W& filter) {
    return Op<typename X::shape, typename W::shape>::compose(input, filter);
  }
};

}  // namespace detail

namespace layers {

/// (N,H,W,Channels) -> (N,H',W',Filters), about `Strides` times as high and wide.
template <std::size_t Channels, std::size_t Filters, nn::window Window, nn::padding Padding = nn::valid,
          nn::strides Strides = nn::strides{1, 1}, nn::dilations Dilations = nn::dilations{1, 1},
          std::floating_point T = float, bool UseBias = true>
struct Conv2DTranspose {
 private:
  using Op = detail::Upsampling<Strides, Padding, Dilations>;
  static constexpr std::size_t height = Window.height;
  static constexpr std::size_t width = Window.width;

 public:
  BOOST_HANA_DEFINE_STRUCT(Conv2DTranspose, (Variable<T, height, width, Filters, Channels>, kernel),
                           (detail::Bias<UseBias, T, Filters>, bias));
  using without_bias = Conv2DTranspose<Channels, Filters, Window, Padding, Strides, Dilations, T, false>;

  [[gnu::cold]] Conv2DTranspose(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : kernel(detail::glorot_uniform<T, height, width, Filters, Channels>(),
               detail::part_of(options, "conv2d_transpose", "kernel"), site),
        bias(detail::all_equal_to<T, Filters>(0), detail::part_of(options, "conv2d_transpose", "bias"), site) {}

  template <class X>
    requires detail::accepts<Op, X, decltype(kernel)>
  auto operator()(const X& x, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(kernel));
    return call.gives(detail::plus_bias(detail::make<Op>(site, x, kernel), bias));
  }
  template <class X>
  auto operator()(const X&) const -> decltype(detail::mistake<Op, X, decltype(kernel)>());
};

}  // namespace layers
}  // namespace typeflow

// ---- typeflow/core/restore_macros.hpp
// Gives back what hide_macros.hpp set aside.
#pragma pop_macro("min")
#pragma pop_macro("max")
#pragma pop_macro("near")
#pragma pop_macro("far")
#pragma pop_macro("small")
#pragma pop_macro("Bool")
#pragma pop_macro("None")
#pragma pop_macro("NoValue")
#pragma pop_macro("TileShape")
#pragma pop_macro("emit")
#pragma pop_macro("signals")
#pragma pop_macro("slots")
#pragma pop_macro("I")
#pragma pop_macro("abs")
#pragma pop_macro("round")
#pragma pop_macro("bit")
#pragma pop_macro("word")
#pragma pop_macro("F")
#pragma pop_macro("check")
#pragma pop_macro("require")
#pragma pop_macro("verify")
