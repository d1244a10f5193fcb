#pragma once

#include <cstddef>
#include <utility>

#include <typeflow/kernels/cached_attention.hpp>
#include <typeflow/layers/attention.hpp>
#include <typeflow/layers/layer_call.hpp>
#include <typeflow/layers/streams.hpp>
#include <typeflow/ops/effects/partial_write.hpp>
#include <typeflow/ops/random/initial_values.hpp>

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
