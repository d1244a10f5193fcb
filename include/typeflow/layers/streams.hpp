#pragma once

#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <type_traits>

#include <typeflow/building/elementwise.hpp>
#include <typeflow/building/tensor.hpp>
#include <typeflow/core/allocation.hpp>
#include <typeflow/core/string.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/ops/control/dependencies.hpp>
#include <typeflow/ops/effects/variable.hpp>
#include <typeflow/ops/effects/variable_list.hpp>
#include <typeflow/session/session.hpp>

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
