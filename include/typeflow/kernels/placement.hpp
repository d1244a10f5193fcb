#pragma once

#include <cstddef>

#include <typeflow/kernels/arguments.hpp>
#include <typeflow/kernels/elementwise.hpp>
#include <typeflow/kernels/index_map.hpp>
#include <typeflow/kernels/interleaving.hpp>
#include <typeflow/kernels/region.hpp>
#include <typeflow/kernels/strided_copy.hpp>

// The kernels of pad and concat, which put their operands in place in a larger tensor.
namespace typeflow::detail {

/// Computes `Part` straight into its places in `output`.
template <class Part, class Where>
TYPEFLOW_INTERLEAVED void compute_at(const Arguments& arguments, typename Part::dtype* output) {
  using S = typename Part::shape;
  constexpr std::size_t length = common_divisor(Where::map.run, Part::template row<S>);
  for (std::size_t row = 0; row != S::size / length; ++row) {
    map_row<length, simd::register_bytes / Part::widest, Part::cost>(
        Alone{}, Part::template reader<S, Part::widest>(arguments, row * length),
        memory_writer(output + Where::place_of(row * length)));
  }
}

/// Puts `Part`, which is a leaf or a fused region, at a lattice of `output`.
template <class Part, std::size_t First, class... Sweeps, class T>
[[gnu::always_inline]] inline void put_at([[maybe_unused]] const Arguments& arguments, [[maybe_unused]] T* output,
                                          Lattice<First, Sweeps...>) {
  if constexpr (Part::shape::size == 0) {
    return;
  } else if constexpr (requires { &Part::data; }) {
    copy_sweeps<simd::Pack<Moved<T>>>(reinterpret_cast<const Moved<T>*>(Part::data(arguments)),
                                      reinterpret_cast<Moved<T>*>(output) + First, typename Sweeps::Back{}...);
  } else {
    compute_at<Part, Lattice<First, Sweeps...>>(arguments, output);
  }
}

/// The first operand at the lattice `Where`. The other elements are a second, scalar operand, or else zero.
template <class Where, class Region>
struct EmbedKernel;

template <class Where, class Op, class S, class Part, class... Background>
struct EmbedKernel<Where, Fused<Op, S, Part, Background...>> {
  using T = typename S::dtype;

  static void run(const Arguments& arguments) {
    T* const output = arguments.get<T>((Part::leaves + ... + Background::leaves));
    if constexpr (Where::size != S::shape::size) {
      Moved<T> background{};
      ((background = *Background::data(arguments)), ...);
      fill_elements<simd::Pack<Moved<T>>, S::shape::size>(reinterpret_cast<Moved<T>*>(output), background);
    }
    put_at<Part>(arguments, output, Where{});
  }
};

/// Joins the operands, each of which is `Rows` rows of its own length, side by side.
template <std::size_t Rows, class Region>
struct ConcatKernel;

template <std::size_t Rows, class Op, class S, class... Parts>
struct ConcatKernel<Rows, Fused<Op, S, Parts...>> {
  static void run([[maybe_unused]] const Arguments& arguments) {
    if constexpr (S::shape::size != 0) {
      auto* target = arguments.get<typename S::dtype>((0 + ... + Parts::leaves));
      ((put_at<Parts>(arguments, target, Columns<Parts::shape::size / Rows>{}), target += Parts::shape::size / Rows),
       ...);
    }
  }

 private:
  template <std::size_t Length>
  using Columns =
      Lattice<0, Sweep<Rows, static_cast<std::ptrdiff_t>(S::shape::size / Rows), static_cast<std::ptrdiff_t>(Length)>,
              Sweep<Length, 1, 1>>;
};

}  // namespace typeflow::detail
