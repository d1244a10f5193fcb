#pragma once

#include <memory>

#include <typeflow/core/target.hpp>

// A call returns a reference to results that the callable owns, so that it allocates nothing. Yet `f(3) - f(2)` needs
// two results at once. So each call takes a slot that is free, and holds it with a temporary argument, which C++
// destroys at the end of the caller's whole expression. The next statement finds the first slot free again.
namespace typeflow::detail {

struct ResultSlot {
  bool is_taken = false;
  /// Set if the callable died while the slot was taken. It keeps the slot alive.
  std::shared_ptr<void> orphaned_owner;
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
    std::shared_ptr<void>().swap(slot.orphaned_owner);
  }

  ResultSlot* slot_ = nullptr;
};

}  // namespace typeflow::detail
