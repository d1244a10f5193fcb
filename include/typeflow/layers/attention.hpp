#pragma once

#include <boost/hana/define_struct.hpp>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <limits>
#include <string_view>

#include <typeflow/building/operation.hpp>
#include <typeflow/core/broadcast.hpp>
#include <typeflow/layers/features.hpp>
#include <typeflow/layers/layer_call.hpp>
#include <typeflow/layers/weights.hpp>
#include <typeflow/ops/elementwise/comparison.hpp>
#include <typeflow/ops/elementwise/selection.hpp>
#include <typeflow/ops/indexing/range.hpp>
#include <typeflow/ops/nn/softmax.hpp>
#include <typeflow/ops/shapes/rearrange.hpp>
#include <typeflow/ops/values/fill.hpp>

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
