// A truth value for each lane of a Pack.
#pragma once

#include <concepts>
#include <cstddef>

#include <typeflow/simd/mask_register.hpp>

namespace typeflow::detail::simd {

template <class T>
class TYPEFLOW_PER_TARGET Mask {
 public:
  using value_type = bool;
  using Register = typename MaskRegister<T>::type;
  static constexpr std::size_t lanes = lanes_of<T>;

  Mask() = default;

  template <std::same_as<bool> Bool>
  [[gnu::always_inline]] Mask(Bool value) : raw_(value ? MaskRegister<T>::template first<lanes>() : Register{}) {}

  [[gnu::always_inline]] static Mask from_raw(Register raw) {
    Mask mask;
    mask.raw_ = raw;
    return mask;
  }

  [[gnu::always_inline]] Register raw() const { return raw_; }

  [[gnu::always_inline]] Mask operator!() const { return from_raw(static_cast<Register>(~raw_)); }

  template <class U>
  [[gnu::always_inline]] Mask operator&(Mask<U> other) const {
    return from_raw(raw_ & MaskRegister<T>::template from<U>(other.raw()));
  }

  template <class U>
  [[gnu::always_inline]] Mask operator|(Mask<U> other) const {
    return from_raw(raw_ | MaskRegister<T>::template from<U>(other.raw()));
  }

  template <class U>
  [[gnu::always_inline]] Mask operator^(Mask<U> other) const {
    return from_raw(raw_ ^ MaskRegister<T>::template from<U>(other.raw()));
  }

 private:
  Register raw_;
};

/// True in the first Count lanes only.
template <class T, std::size_t Count>
  requires(Count <= lanes_of<T>)
[[gnu::always_inline]] inline Mask<T> first_lanes() {
  return Mask<T>::from_raw(MaskRegister<T>::template first<Count>());
}

/// Whether any of the first Count lanes is true.
template <std::size_t Count, class T>
[[gnu::always_inline]] inline bool any(Mask<T> mask) {
  return MaskRegister<T>::any((mask & first_lanes<T, Count>()).raw());
}

}  // namespace typeflow::detail::simd
