#pragma once

#include <type_traits>
#include <utility>

namespace typeflow::detail::debugger {

/// Gives a variable another value for as long as it lives, however the run that it is for ends.
template <class T>
class ScopedValue {
 public:
  ScopedValue(T& variable, std::type_identity_t<T> value)
      : variable_(variable), before_(std::exchange(variable, std::move(value))) {}
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;
  ~ScopedValue() { variable_ = std::move(before_); }

 private:
  T& variable_;
  T before_;
};

}  // namespace typeflow::detail::debugger
