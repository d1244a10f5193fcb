#pragma once

#include <memory>

#include <typeflow/graph/node.hpp>

// A call returns a reference to results that the callable owns, so that it allocates nothing. Yet `f(3) - f(2)` needs
// two results at once. So each call takes a slot that is free, and holds it with a temporary argument, which C++
// destroys at the end of the caller's whole expression. The next statement finds the first slot free again.
namespace typeflow::detail {

/// A link of a callable's chain of slots. It does not know the results' type, so it is compiled once for all callables.
struct ResultSlot : Payload {
  [[gnu::always_inline]] bool is_first_free(const ResultSlot& slot) const {
    for (const ResultSlot* earlier = this; earlier != &slot; earlier = earlier->next.get()) {
      if (!earlier->is_taken) return false;
    }
    return !slot.is_taken;
  }

  /// Adds a slot from `make` to the chain if all are taken.
  [[gnu::noinline]] ResultSlot& first_free(ResultSlot* (*make)()) {
    ResultSlot* slot = this;
    for (; slot->is_taken; slot = slot->next.get()) {
      if (!slot->next) slot->next.reset(make());
    }
    return *slot;
  }

  [[gnu::noinline]] void add_slots(int count, ResultSlot* (*make)()) {
    for (ResultSlot* last = this; count != 0; --count, last = last->next.get()) last->next.reset(make());
  }

  [[gnu::noinline]] void keep_alive_while_taken(const std::shared_ptr<Payload>& owner) {
    for (ResultSlot* slot = this; slot != nullptr; slot = slot->next.get()) {
      if (slot->is_taken) slot->orphaned_owner = owner;
    }
  }

  bool is_taken = false;
  /// Set if the callable died while the slot was taken.
  std::shared_ptr<Payload> orphaned_owner;
  std::unique_ptr<ResultSlot> next;
};

/// The temporary that holds a slot.
class SlotLease {
 public:
  SlotLease() = default;
  SlotLease(const SlotLease&) = delete;
  SlotLease& operator=(const SlotLease&) = delete;
  [[gnu::always_inline]] ~SlotLease() {
    if (slot_ == nullptr) return;
    slot_->is_taken = false;
    if (slot_->orphaned_owner) [[unlikely]]
      release_owner(*slot_);
  }

  void take(ResultSlot& slot) {
    slot.is_taken = true;
    slot_ = &slot;
  }

 private:
  [[gnu::cold, gnu::noinline]] static void release_owner(ResultSlot& slot) {
    std::shared_ptr<Payload>().swap(slot.orphaned_owner);
  }

  ResultSlot* slot_ = nullptr;
};

}  // namespace typeflow::detail
