#pragma once

#include <cstddef>
#include <cstdlib>
#include <new>
#include <utility>

#include <typeflow/core/allocation.hpp>
#include <typeflow/core/span.hpp>
#include <typeflow/graph/digest.hpp>
#include <typeflow/plan/pool.hpp>

namespace typeflow::detail {

/// The one hash table that every `Index` shares. Every program compiles the planner, and a standard map is slow to
/// compile.
class UntypedIndex {
 public:
  explicit UntypedIndex(Lifetime lifetime) : lifetime_(lifetime) {}
  UntypedIndex(const UntypedIndex&) = delete;
  UntypedIndex& operator=(const UntypedIndex&) = delete;
  ~UntypedIndex() { release(slots_); }

 protected:
  /// A slot whose record is null stays taken until the table is rebuilt.
  struct Slot {
    Digest key;
    void* record;
    bool is_taken;
  };

  [[gnu::noinline]] void* lookup(Digest key) const { return slots_.empty() ? nullptr : slot_for(key).record; }

  [[gnu::noinline]] void store(Digest key, void* record) {
    if (4 * taken_ >= 3 * slots_.size()) rebuild();
    Slot& slot = slot_for(key);
    if (!slot.is_taken) ++taken_;
    slot = {key, record, true};
  }

  /// The records in the order of their keys, listed in `pool`.
  [[gnu::noinline]] Span<void*> sorted(Pool& pool) const {
    void** const entries = pool.zeroed<void*>(taken_).data();
    std::size_t count = 0;
    for (Slot& slot : slots_) {
      if (slot.record != nullptr) entries[count++] = &slot;
    }
    std::qsort(static_cast<void*>(entries), count, sizeof(void*), [](const void* a, const void* b) {
      const auto key_at = [](const void* entry) { return slot_at(*static_cast<const void* const*>(entry)).key; };
      return key_at(a) < key_at(b) ? -1 : 1;
    });
    for (std::size_t i = 0; i != count; ++i) entries[i] = slot_at(entries[i]).record;
    return {entries, count};
  }

 private:
  static const Slot& slot_at(const void* address) { return *static_cast<const Slot*>(address); }

  [[gnu::noinline]] Slot& slot_for(Digest key) const {
    std::size_t place = static_cast<std::size_t>(key.then(key.low).high) % slots_.size();
    while (slots_[place].is_taken && slots_[place].key != key) place = (place + 1) % slots_.size();
    return slots_[place];
  }

  [[gnu::noinline]] void rebuild() {
    std::size_t size = 4;
    for (const Slot& slot : slots_) size += slot.record == nullptr ? 0 : 2;
    void* const memory = allocate(size * sizeof(Slot), usual_alignment, lifetime_);
    const Span<Slot> old = std::exchange(slots_, {static_cast<Slot*>(memory), size});
    for (Slot& slot : slots_) ::new (&slot) Slot{};
    taken_ = 0;
    for (const Slot& slot : old) {
      if (slot.record != nullptr) store(slot.key, slot.record);
    }
    release(old);
  }

  static void release(Span<Slot> table) { deallocate(table.data(), table.size() * sizeof(Slot)); }

  Span<Slot> slots_;
  std::size_t taken_ = 0;
  Lifetime lifetime_;
};

/// A map to records that are owned elsewhere.
template <class T>
class Index : UntypedIndex {
 public:
  Index() : UntypedIndex(Lifetime::brief) {}
  explicit Index(Lifetime lifetime) : UntypedIndex(lifetime) {}

  T* find(Digest key) const { return static_cast<T*>(lookup(key)); }
  void set(Digest key, T* record) { store(key, const_cast<void*>(static_cast<const void*>(record))); }
  void erase(Digest key) { store(key, nullptr); }

  /// Visits the records that are there now, in the order of their keys.
  void for_each(auto visit) const {
    Pool pool(Lifetime::brief);
    for (void* const record : sorted(pool)) visit(*static_cast<T*>(record));
  }

  void for_each_backwards(auto visit) const {
    Pool pool(Lifetime::brief);
    const Span<void*> entries = sorted(pool);
    for (std::size_t i = entries.size(); i-- != 0;) visit(*static_cast<T*>(entries[i]));
  }
};

}  // namespace typeflow::detail
