#pragma once

#include <memory>

#include <typeflow/graph/node.hpp>

// A call returns a reference to results that the callable owns, so that it allocates nothing. Yet `f(3) - f(2)` needs
// two results at once. So each call takes a slot that is free, and holds it with a temporary argument, which C++
// destroys at the end of the caller's whole expression. The next statement finds the first slot free again.
//
// Inside `std::invoke`, and so `std::ref` and the like, the caller's expression ends before the result is used. So the
// call after such a one passes over its slot.
namespace typeflow::detail {

/// A link of a callable's chain of slots. It does not know the results' type, so it is compiled once for all callables.
struct ResultSlot : Payload {
  [[gnu::always_inline]] bool is_first_free(const ResultSlot& slot) const {
    for (const ResultSlot* earlier = this; earlier != &slot; earlier = earlier->next.get()) {
      if (!earlier->is_taken) return false;
    }
    return !slot.is_taken;
  }

  /// The slot for the call that follows the one in `latest`. It is a new one from `make` if no other will do.
  [[gnu::noinline]] ResultSlot& choose_after(const ResultSlot& latest, ResultSlot* (*make)()) {
    ResultSlot* slot = latest.was_wrapped && latest.next ? latest.next.get() : this;
    for (; slot->is_taken || (slot == &latest && latest.was_wrapped); slot = slot->next.get()) {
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
  /// Its last call came through a wrapper of the standard library.
  bool was_wrapped = false;
  /// Set if the callable died while the slot was taken.
  std::shared_ptr<Payload> orphaned_owner;
  std::unique_ptr<ResultSlot> next;
};

/// The temporary that holds a slot.
class SlotLease {
 public:
  /// Only the standard library's functions have names that start with two underscores.
  [[gnu::always_inline]] explicit SlotLease(const char* caller) : is_wrapped_(caller[0] == '_' && caller[1] == '_') {}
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
    slot.was_wrapped = is_wrapped_;
    slot_ = &slot;
  }

 private:
  [[gnu::cold, gnu::noinline]] static void release_owner(ResultSlot& slot) {
    std::shared_ptr<Payload>().swap(slot.orphaned_owner);
  }

  bool is_wrapped_;
  ResultSlot* slot_ = nullptr;
};

}  // namespace typeflow::detail
