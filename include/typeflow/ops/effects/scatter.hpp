#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>

#include <typeflow/building/make.hpp>
#include <typeflow/kernels/strided_copy.hpp>
#include <typeflow/ops/effects/assign.hpp>
#include <typeflow/ops/effects/partial_write.hpp>
#include <typeflow/ops/indexing/gather.hpp>

// Assignments to some rows of a variable. Each costs what it writes, however large the variable is.
namespace typeflow {

template <class Needed, class Given>
struct scatter_needs_a_scalar_or_updates_of_first_shape_not_second;

namespace detail {

/// The kinds of scatter. `Whole` is the assignment that does the same to every element.
template <class Whole, bool TakesTuples>
struct ScatterWords : std::conditional_t<TakesTuples, TupleWords<false>, GatherWords> {
  static constexpr std::string_view name =
      std::same_as<Whole, Assign>      ? (TakesTuples ? "scatter_nd_update" : "scatter_update")
      : std::same_as<Whole, AssignAdd> ? (TakesTuples ? "scatter_nd_add" : "scatter_add")
                                       : (TakesTuples ? "scatter_nd_sub" : "scatter_sub");
};

/// A variable's memory, the checked positions of rows of `Width` elements, and a row for each or one scalar for all.
template <class Whole, bool TakesTuples, std::size_t Width>
struct AssignRows : Computed {
  static constexpr auto traits = Traits{.name = ScatterWords<Whole, TakesTuples>::name,
                                        .role = Role::update,
                                        .is_effect = true,
                                        .is_action = true,
                                        .rows = RowRule::counted};
  static constexpr Derivative derivative = passes_no_gradient;
  static constexpr auto infer(auto variable, auto /*positions*/, auto /*updates*/) { return variable; }

  template <class Positions, class Updates, class T = Moved<typename Updates::dtype>>
  [[gnu::flatten]] static void write(const Arguments& arguments) {
    T* const table = arguments.get<T>(0);
    const auto* const positions = Positions::data(arguments);
    const T* const updates = arguments.get<const T>(2);
    const std::size_t picks = live_size<typename Positions::shape>(arguments);
    for (std::size_t pick = 0; pick != picks; ++pick) {
      T* const row = table + static_cast<std::size_t>(positions[pick]) * Width;
      for_each_vector<Width, simd::Pack<T>::lanes, true>([=]<std::size_t Count>(std::size_t column, Lanes<Count>) {
        const auto update =
            Updates::shape::rank == 0 ? simd::Pack<T>(*updates) : simd::load<Count>(updates + pick * Width + column);
        simd::store<Count>(row + column, Whole::apply(simd::load<Count>(row + column), update));
      });
    }
  }
  template <class Region>
  static constexpr KernelInfo kernel{&write<RegionOperand<Region, 1>, RegionOperand<Region, 2>>};

  [[gnu::cold]] static void plan(Draft& draft, Task& task) {
    emit_partial_write(draft, task, 1);
    task.value = borrow(draft, task, task.operands[0]->value);
  }
};

/// Each index picks a row along the first axis of the variable or, if it `TakesTuples`, along the first few.
template <class Whole, bool TakesTuples>
struct Scatter : ShapeRule {
  static constexpr auto traits = Traits{.own_dtype = {1}, .rows = RowRule::counted};

  /// A plain index is a tuple of one.
  template <class Index, std::size_t... Extents>
  static auto as_tuples(Spec<Index, Shape<Extents...>>)
      -> Spec<Index, std::conditional_t<TakesTuples, Shape<Extents...>, Shape<Extents..., 1>>>;

  template <class Indices, class Into>
  using Picks = IndexTuples<decltype(as_tuples(Indices{})), Into>;

  template <class T, class S, class Indices, class U, class Given>
  static constexpr auto infer(Spec<T, S> variable, Indices, Spec<U, Given>) {
    using Needed = WithRowsOf<typename Indices::shape, typename Picks<Indices, S>::Picked>;
    constexpr bool has_whole_tuples = !(TakesTuples && Indices::shape::has_upto && Indices::shape::rank == 1);
    return first_refusal(Whole::infer(variable, Spec<U, S>{}), typename Picks<Indices, S>::Check{},
                         Require<has_whole_tuples, this_operation_cannot_take_upto_rows<Scatter>>{},
                         Require<(Given::rank == 0 || std::same_as<Given, Needed>),
                                 scatter_needs_a_scalar_or_updates_of_first_shape_not_second<Needed, Given>>{},
                         variable);
  }

  template <class Target, class Indices>
  static auto into(Site site, const Target& target, const Indices& indices, const auto& updates) {
    using S = typename Target::shape;
    using Index = Picks<SpecAlone<Indices>, S>;
    using Into = std::conditional_t<TakesTuples, S, Shape<dims_of<S>[0]>>;
    const OnBehalfOf caller(site);
    // All the indices are checked before any row is written.
    const auto positions = make<Locate<ScatterWords<Whole, TakesTuples>, Into, Index::depth, typename Index::Tuples>>(
        Site{}, as_tensor<typename SpecAlone<Indices>::dtype>(indices));
    return build_assignment<AssignRows<Whole, TakesTuples, dims_of<S>.size(Index::depth)>>(site, target, updates,
                                                                                           to_node(positions));
  }
};

}  // namespace detail

#define TYPEFLOW_SCATTER(name, ...)                                                     \
  template <detail::operand Target, detail::operand Indices, detail::operand Updates>   \
    requires detail::can_assign<detail::Scatter<__VA_ARGS__>, Target, Indices, Updates> \
  auto name(const Target& ref, const Indices& indices, const Updates& updates,          \
            detail::Site site = detail::Site::current()) {                              \
    return detail::Scatter<__VA_ARGS__>::into(site, ref, indices, updates);             \
  }                                                                                     \
  template <class Target, class Indices, class Updates>                                 \
  auto name(const Target&, const Indices&, const Updates&)                              \
      -> decltype(message_of(detail::AssignmentVerdict<detail::Scatter<__VA_ARGS__>, Target, Indices, Updates>{}))

/// ref (R, B...), indices (N...), updates (N..., B...) or a scalar. Each is a node that changes those rows, in the
/// order of the indices, and yields the variable's new value. An index out of range is an Error, and changes nothing.
TYPEFLOW_SCATTER(scatter_update, detail::Assign, false);
TYPEFLOW_SCATTER(scatter_add, detail::AssignAdd, false);
TYPEFLOW_SCATTER(scatter_sub, detail::AssignSub, false);

/// The same for ref (A..., B...) and indices (N..., rank of A).
TYPEFLOW_SCATTER(scatter_nd_update, detail::Assign, true);
TYPEFLOW_SCATTER(scatter_nd_add, detail::AssignAdd, true);
TYPEFLOW_SCATTER(scatter_nd_sub, detail::AssignSub, true);

#undef TYPEFLOW_SCATTER

}  // namespace typeflow
