// A stand-in for xsimd's batches, where the installed xsimd lacks the processor or the processor lacks the type.
//
// It is the compiler's own vector of 16 bytes. That becomes vector instructions where the compiler knows some, as for
// WebAssembly, and scalar ones elsewhere.
#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <typeflow/system/target.hpp>

namespace typeflow::detail::simd {

static_assert(std::endian::native == std::endian::little, "typeflow needs a little-endian processor");

template <class T, std::size_t Lanes>
struct VectorOf {
  using type [[gnu::vector_size(Lanes * sizeof(T))]] = T;
};

/// The signed integer as wide as T.
template <class T>
using SignedOf =
    std::conditional_t<sizeof(T) == 1, std::int8_t, std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>>;

template <class T>
using UnsignedOf = std::make_unsigned_t<SignedOf<T>>;

/// The same bits as another vector or register type.
template <class To, class From>
[[gnu::always_inline]] inline To reinterpret(From from) {
  return __builtin_bit_cast(To, from);
}

namespace portable {

template <class T>
inline constexpr std::size_t lanes = 16 / sizeof(T);
template <class T>
using Register = typename VectorOf<T, lanes<T>>::type;

/// A lane is all ones or all zeros.
template <class T>
struct BatchBool {
  using register_type = Register<SignedOf<T>>;
  register_type data;

  BatchBool(register_type bits) : data(bits) {}

  friend BatchBool operator~(BatchBool a) { return ~a.data; }
  friend BatchBool operator&(BatchBool a, BatchBool b) { return a.data & b.data; }
  friend BatchBool operator|(BatchBool a, BatchBool b) { return a.data | b.data; }
};

template <class T>
struct Batch {
  using register_type = Register<T>;
  using batch_bool_type = BatchBool<T>;
  register_type data;

  Batch(register_type values) : data(values) {}
  Batch(T value) : data(reinterpret<register_type>(Register<SignedOf<T>>{} | reinterpret<SignedOf<T>>(value))) {}

  static Batch load_unaligned(const T* source) {
    using Whole [[gnu::aligned(alignof(T)), gnu::may_alias]] = register_type;
    return *reinterpret_cast<const Whole*>(source);
  }

  friend Batch operator+(Batch a, Batch b) { return reinterpret<register_type>(a.wrapping() + b.wrapping()); }
  friend Batch operator-(Batch a, Batch b) { return reinterpret<register_type>(a.wrapping() - b.wrapping()); }
  friend Batch operator*(Batch a, Batch b) { return reinterpret<register_type>(a.wrapping() * b.wrapping()); }
  friend Batch operator~(Batch a) { return ~a.data; }
  friend Batch operator&(Batch a, Batch b) { return a.data & b.data; }
  friend Batch operator|(Batch a, Batch b) { return a.data | b.data; }
  friend Batch operator^(Batch a, Batch b) { return a.data ^ b.data; }

  friend BatchBool<T> operator==(Batch a, Batch b) { return reinterpret<Register<SignedOf<T>>>(a.data == b.data); }
  friend BatchBool<T> operator<(Batch a, Batch b) { return reinterpret<Register<SignedOf<T>>>(a.data < b.data); }
  friend BatchBool<T> operator<=(Batch a, Batch b) { return reinterpret<Register<SignedOf<T>>>(a.data <= b.data); }
  friend BatchBool<T> operator>(Batch a, Batch b) { return b < a; }

 private:
  auto wrapping() const { return reinterpret<Register<std::conditional_t<std::integral<T>, UnsignedOf<T>, T>>>(data); }
};

template <class T, class... Batches>
Batch<T> each_lane(auto function, Batch<T> first, Batches... others) {
#pragma GCC unroll 4
  for (std::size_t lane = 0; lane < lanes<T>; ++lane)
    first.data[lane] = function(first.data[lane], others.data[lane]...);
  return first;
}

template <class T>
Batch<T> select(BatchBool<T> condition, Batch<T> yes, Batch<T> no) {
  return condition.data ? yes.data : no.data;
}

template <class T>
bool any(BatchBool<T> mask) {
  const auto halves = reinterpret<Register<std::uint64_t>>(mask.data);
  return (halves[0] | halves[1]) != 0;
}

template <class To, class From>
Batch<To> batch_cast(Batch<From> x) {
  return __builtin_convertvector(x.data, Register<To>);
}

template <class T>
Batch<T> min(Batch<T> a, Batch<T> b) {
  return b.data < a.data ? b.data : a.data;
}

template <class T>
Batch<T> max(Batch<T> a, Batch<T> b) {
  return a.data < b.data ? b.data : a.data;
}

template <std::floating_point T>
Batch<T> abs(Batch<T> x) {
  return each_lane([](T value) { return std::fabs(value); }, x);
}

template <std::floating_point T>
Batch<T> fma(Batch<T> a, Batch<T> b, Batch<T> c) {
  return each_lane([](T x, T y, T z) { return std::fma(x, y, z); }, a, b, c);
}

template <std::floating_point T>
Batch<T> atan(Batch<T> x) {
  return each_lane([](T value) { return std::atan(value); }, x);
}

}  // namespace portable
}  // namespace typeflow::detail::simd
