#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <utility>

#include <typeflow/debug/finding.hpp>
#include <typeflow/system/mutex.hpp>

namespace typeflow::detail::debugger {

/// The latest actions that were destroyed before any run needed them, which is the commonest way for a Print to be
/// silent. Visible, or each shared library would have its own.
class [[gnu::visibility("default")]] DroppedActions {
 public:
  /// Those that were built after the node with this serial number, oldest first.
  static Findings since(std::uint64_t serial) {
    const std::lock_guard lock(instance().mutex_);
    Findings found;
    for (const Dropped& dropped : instance().latest_) {
      if (dropped.serial > serial) found.push_back(dropped.finding);
    }
    return found;
  }

  static void note(const Node& action) {
    Dropped dropped{action.serial, Finding::about(action, "it was dropped before any run needed it; use its result")};
    const std::lock_guard lock(instance().mutex_);
    std::deque<Dropped>& latest = instance().latest_;
    std::erase_if(latest, [&](const Dropped& known) { return known.finding.action == dropped.finding.action; });
    if (latest.size() == most_kept) latest.pop_front();
    latest.push_back(std::move(dropped));
  }

 private:
  struct Dropped {
    std::uint64_t serial;
    Finding finding;
  };

  static constexpr std::size_t most_kept = 64;

  /// Never destroyed, since a node with static storage may die after it would be.
  static DroppedActions& instance() {
    static auto* const actions = new DroppedActions;
    return *actions;
  }

  Mutex mutex_;
  std::deque<Dropped> latest_;
};

[[gnu::visibility("default")]] inline const auto notes_dropped_actions = on_dropped_action = &DroppedActions::note;

}  // namespace typeflow::detail::debugger
