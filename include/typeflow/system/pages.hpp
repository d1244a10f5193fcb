#pragma once

#include <cstddef>

#if defined(__linux__)
#include <sys/mman.h>
#endif

#include <typeflow/system/target.hpp>

namespace typeflow::detail {

inline constexpr std::size_t page_bytes = 4096;
inline constexpr std::size_t huge_page = std::size_t{2} << 20U;

/// Walking down the columns of a large matrix touches more small pages than the processor can remember.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#if defined(__linux__)
  ::madvise(memory, bytes / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

}  // namespace typeflow::detail
