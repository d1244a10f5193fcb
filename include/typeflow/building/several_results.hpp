#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>

#include <typeflow/building/build.hpp>
#include <typeflow/building/eager.hpp>
#include <typeflow/building/inference.hpp>
#include <typeflow/building/literal.hpp>
#include <typeflow/building/operation.hpp>
#include <typeflow/core/structure.hpp>
#include <typeflow/plan/demand.hpp>
#include <typeflow/plan/draft.hpp>

// One kernel with several results. Such an operation is a plain struct, which `make<SeveralResults<Op>>` applies. It
// has
//
//   traits
//   infer(specs...)                                  a TypeList of Specs, or a Refusal
//   kernel<Region>                                   its addresses are the operands, each result, and scratch memory
//   pullback<Index>(grad, results, operands...)      for each float result; `results` is a std::tuple of them all
//
// The address of a result that no fetch needs is null. In a graph it becomes three kinds of node:
//
//   operands -> JointKernel -> RawResult<0>, RawResult<1> -> OneResult<0>, OneResult<1>
//
// A RawResult is one output buffer. A OneResult, which the user holds, is an alias of one. It also names the others and
// the operands, which its derivative may use, but does not make them run.
namespace typeflow::detail {

template <class Op>
concept gives_several_results = described<Op> && Op::traits.fuses == Fusing::none && !runs_on_chunks(Op::traits.rows);

/// The spec of a JointKernel, which has no value of its own.
using NoElements = Spec<std::uint8_t, Shape<0>>;

template <class Op, std::size_t Count>
struct JointKernel : Computed {
  static constexpr Traits traits = Op::traits;
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr NoElements infer(auto... /*operands*/) { return {}; }

  template <class Region>
  static constexpr KernelInfo kernel = Op::template kernel<Region>;

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    static constexpr void* nowhere = nullptr;
    DraftStep& step = draft.emit(task, task.recipe->kernel);
    step.operands = draft.records.zeroed<Value>(task.operands.size() + Count + 1);
    for (Value& value : step.operands) value = draft.external(&nowhere, 0);
    for (std::size_t i = 0; i < task.operands.size(); ++i) step.operands[i] = task.operands[i]->value;
    step.operands.back() = draft.temporary(task.recipe->scratch_bytes, task.scope());
  }
};

template <std::size_t Index, class... Specs>
std::tuple_element_t<Index, std::tuple<Specs...>> spec_at(TypeList<Specs...>);

template <class Op, std::size_t Index>
struct RawResult : Operation {
  static constexpr auto traits = Traits{.name = Op::traits.name, .role = Role::scaffolding, .rows = RowRule::counted};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr auto infer(auto /*kernel*/, auto... operands) {
    return decltype(spec_at<Index>(Op::infer(operands...))){};
  }

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    const Task& kernel = *task.operands[0];
    kernel.last_step->operands[kernel.operands.size() + Index] = task.value = draft.temporary(task);
  }
};

/// Its operands are the `Count` raw results, and then those of `Op`.
template <class Op, std::size_t Index, std::size_t Count, bool IsFloat>
struct OneResult : Operation {
  static constexpr auto traits = Traits{.name = Op::traits.name, .chooses_inputs = true, .rows = RowRule::counted};
  static constexpr auto derivative = Derivative{.operands = IsFloat ? OperandSet::from(Count) : no_operands};
  static constexpr auto infer(auto... inputs) { return std::get<Index>(std::tuple{inputs...}); }

  static void demand(Demand& demand, Task& task) { demand.require_only_operand(task, Index); }
  static constexpr auto plan = &plan_alias;

  template <class... Inputs>
  static auto pullback(const auto& grad, const auto& /*out*/, const Inputs&... inputs);
};

/// The nodes that the user holds, from the raw results and the operands.
template <class Op, std::size_t... Index, class... Inputs>
auto name_results(std::index_sequence<Index...>, Site site, const Inputs&... inputs) {
  using Dtypes = std::tuple<typename Inputs::dtype...>;
  return std::tuple{
      build<OneResult<Op, Index, sizeof...(Index), std::floating_point<std::tuple_element_t<Index, Dtypes>>>>(
          site, inputs...)...};
}

template <class Op, std::size_t Index, std::size_t Count, bool IsFloat>
template <class... Inputs>
auto OneResult<Op, Index, Count, IsFloat>::pullback(const auto& grad, const auto& /*out*/, const Inputs&... inputs) {
  // Raw results have no derivative, so they are named again for the sake of second derivatives.
  const auto results = name_results<Op>(std::make_index_sequence<Count>{}, Site{}, inputs...);
  const auto terms = [&]<std::size_t... Operand>(std::index_sequence<Operand...>) {
    return Op::template pullback<Index>(grad, results, std::get<Count + Operand>(std::tie(inputs...))...);
  }(std::make_index_sequence<sizeof...(Inputs) - Count>{});
  const auto for_raw_results = map_leaves(results, [](const auto&) { return NoGradient{}; });
  if constexpr (sizeof...(Inputs) == Count + 1) {
    return std::tuple_cat(for_raw_results, std::make_tuple(terms));
  } else {
    return std::tuple_cat(for_raw_results, terms);
  }
}

/// Applies `Op`, and gives a std::tuple of nodes or of Arrays.
template <gives_several_results Op>
struct SeveralResults : Composite {
  static constexpr auto traits = Traits{.own_dtype = Op::traits.own_dtype, .rows = Op::traits.rows};

  static constexpr auto infer(auto... operands) {
    if constexpr (refusal<decltype(Op::infer(operands...))>) {
      return Op::infer(operands...);
    } else {
      return NoElements{};
    }
  }

  template <class... Xs>
  TYPEFLOW_PER_TARGET static auto compose(const Xs&... operands) {
    using Specs = decltype(Op::infer(SpecOf<Xs>{}...));
    if constexpr ((node_like<Xs> || ...)) {
      return build_nodes(std::make_index_sequence<Specs::size>{}, to_node(operands)...);
    } else {
      return run_now(Specs{}, std::index_sequence_for<Xs...>{}, operands...);
    }
  }

 private:
  template <std::size_t... Index>
  static auto build_nodes(std::index_sequence<Index...> indices, const auto&... operands) {
    const auto kernel = build<JointKernel<Op, sizeof...(Index)>>(Site{}, operands...);
    const std::tuple raw{build<RawResult<Op, Index>>(Site{}, kernel, operands...)...};
    return name_results<Op>(indices, Site{}, std::get<Index>(raw)..., operands...);
  }

  template <class... Specs, std::size_t... Operand, class... Arrays>
  TYPEFLOW_PER_TARGET static auto run_now(TypeList<Specs...>, std::index_sequence<Operand...>,
                                          const Arrays&... operands) {
    using Region = Fused<JointKernel<Op, sizeof...(Specs)>, NoElements, Leaf<SpecOf<Arrays>, Operand>...>;
    constexpr KernelInfo kernel = Op::template kernel<Region>;
    std::tuple<ArrayOf<Specs>...> results;
    const AlignedBytes scratch = kernel.scratch_bytes == 0 ? AlignedBytes() : AlignedBytes(kernel.scratch_bytes);
    const Origin origin{Op::traits.name, {}, blamed_site(Site{})};
    std::apply(
        [&](auto&... result) {
          void* const addresses[] = {const_cast<typename Arrays::dtype*>(operands.data())..., result.data()...,
                                     scratch.data()};
          run_in_kernel_mode(kernel.run, {.addresses = addresses, .origin = &origin});
        },
        results);
    return results;
  }
};

}  // namespace typeflow::detail
