#pragma once

#include <cstddef>

#include <typeflow/building/make.hpp>
#include <typeflow/kernels/history.hpp>
#include <typeflow/kernels/reduction_loops.hpp>
#include <typeflow/layers/features.hpp>
#include <typeflow/layers/streams.hpp>
#include <typeflow/ops/effects/partial_write.hpp>
#include <typeflow/ops/random/initial_values.hpp>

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
