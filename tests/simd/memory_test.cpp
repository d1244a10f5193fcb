#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "simd/lanes.hpp"

namespace {

/// A page followed by one that faults when touched.
class GuardedPage {
 public:
  GuardedPage() {
    REQUIRE(start_ != MAP_FAILED);
    REQUIRE(mprotect(last<char>(0), size_, PROT_NONE) == 0);
  }
  GuardedPage(const GuardedPage&) = delete;
  ~GuardedPage() { munmap(start_, 2 * size_); }

  template <class T>
  T* last(std::size_t count) const {
    return reinterpret_cast<T*>(static_cast<char*>(start_) + size_) - count;
  }

 private:
  std::size_t size_ = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* start_ = mmap(nullptr, 2 * size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

/// `copy` moves `count` elements and returns what it loaded. Elements are T, or bool for masks.
template <class Element, class T>
[[gnu::noinline]] void check_copy(std::size_t count, Pack<T> (*copy)(const Element*, Element*)) {
  const GuardedPage source_page, target_page;
  Element* source = source_page.last<Element>(count);
  Element* target = target_page.last<Element>(count);
  for (std::size_t i = 0; i < count; ++i) {
    source[i] = static_cast<Element>(std::is_same_v<Element, bool> ? (i + count) % 3 : ~(i * 0x0101010101010101));
  }
  const Pack<T> loaded = copy(source, target);
  bool right = std::equal(source, source + count, target) && target[-1] == 0;
  for (std::size_t i = 0; i < loaded.lanes; ++i)
    right &= loaded[i] == static_cast<T>(source[simd::repeated_lane(i, count)]);
  INFO("count " << count);
  CHECK(right);
}

template <class T, std::size_t Count>
Pack<T> copy_values(const T* source, T* target) {
  const Pack<T> pack = simd::load<Count>(source);
  simd::store<Count>(target, pack);
  return pack;
}

template <class T, std::size_t Count>
Pack<T> copy_mask(const bool* source, bool* target) {
  const Mask<T> mask = simd::load_mask<T, Count>(source);
  simd::store<Count>(target, mask);
  return as_numbers(mask);
}

template <class T, std::size_t... I>
void check_every_count(std::index_sequence<I...>) {
  (check_copy(I + 1, copy_values<T, I + 1>), ...);
  (check_copy(I + 1, copy_mask<T, I + 1>), ...);
}

}  // namespace

TEMPLATE_TEST_CASE("Partial loads and stores stay inside their elements", "[simd]", EVERY_TYPE) {
  check_every_count<TestType>(std::make_index_sequence<Pack<TestType>::lanes>{});
}

TEST_CASE("load_padded fills the spare lanes with zeros", "[simd]") {
  const float values[] = {1, 2, 3};
  CHECK(fold_lanes(simd::load_padded<3>(values), [](auto a, auto b) { return a + b; }) == 6);
}

TEMPLATE_TEST_CASE("stream stores a whole Pack", "[simd]", float, std::int64_t) {
  alignas(simd::register_bytes) TestType target[Pack<TestType>::lanes]{};
  simd::stream(target, Pack<TestType>(3));
  simd::stream_fence();
  CHECK(std::all_of(std::begin(target), std::end(target), [](TestType x) { return x == 3; }));
}
