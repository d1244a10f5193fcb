// A truth value for each lane of a Pack.
#pragma once

#include <concepts>
#include <cstddef>

#include <typeflow/simd/resize.hpp>
#include <typeflow/simd/target.hpp>
#include <typeflow/simd/vector.hpp>

namespace typeflow::detail::simd {

/// An xsimd::batch_bool that also combines with those of other element types, lane i with lane i.
template <class T>
class TYPEFLOW_PER_TARGET Mask {
 public:
  using value_type = bool;
  static constexpr std::size_t lanes = lanes_of<T>;

  Mask() = default;

  template <std::same_as<BatchBool<T>> B>
  Mask(B batch) : raw_(batch.data) {}

  template <std::same_as<bool> Bool>
  Mask(Bool value) : Mask(Mask<SignedOf<T>>(Batch<SignedOf<T>>(value) > SignedOf<T>{0})) {}

  /// No xsimd converts between masks of different widths.
  template <class U>
  explicit Mask(Mask<U> other) {
    const auto from = other.batch().data;
    if constexpr (sizeof(Register) < register_bytes) {
      // A bit for each lane. Lanes that `other` lacks repeat its first ones, as in `convert_vector`.
      raw_ = static_cast<Register>(sizeof(U) == 8 && sizeof(T) < 8 ? from | from << 8U : from);
    } else {
      raw_ = reinterpret<Register>(convert_vector<SignedOf<T>, SignedOf<U>>(reinterpret<Vector<SignedOf<U>>>(from)));
    }
  }

  BatchBool<T> batch() const { return raw_; }

  Mask operator!() const { return ~batch(); }

  template <class U>
  Mask operator&(Mask<U> other) const {
    return batch() & Mask(other).batch();
  }

  template <class U>
  Mask operator|(Mask<U> other) const {
    return batch() | Mask(other).batch();
  }

  /// That of xsimd 8 is an inclusive or on AVX-512.
  template <class U>
  Mask operator^(Mask<U> other) const {
    return (*this | other) & !(*this & other);
  }

 private:
  using Register = typename BatchBool<T>::register_type;
  Register raw_;
};

}  // namespace typeflow::detail::simd
