#pragma once

#include <cstddef>
#include <cstring>

#include <typeflow/core/origin.hpp>

namespace typeflow::detail {

/// All that a kernel is given. Its operands come first, then its output, then any scratch memory.
struct Arguments {
  void* const* addresses = nullptr;
  /// For kernels that are not templates: whatever their operation prepared, and a byte count.
  void* context = nullptr;
  std::size_t bytes = 0;
  const Origin* origin = nullptr;

  template <class T>
  [[gnu::always_inline]] T* get(std::size_t index) const {
    return static_cast<T*>(addresses[index]);
  }
};

using Kernel = void (*)(const Arguments&);

inline void copy_kernel(const Arguments& arguments) {
  std::memmove(arguments.get<void>(1), arguments.get<const void>(0), arguments.bytes);
}

}  // namespace typeflow::detail
