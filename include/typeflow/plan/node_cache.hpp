#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include <typeflow/core/allocation.hpp>
#include <typeflow/core/span.hpp>
#include <typeflow/graph/digest.hpp>
#include <typeflow/graph/node.hpp>
#include <typeflow/plan/index.hpp>

namespace typeflow::detail {

/// Keeps things for as long as the nodes they belong to are alive. Keys come from serial numbers, never from addresses.
class NodeCache {
 public:
  NodeCache() = default;
  NodeCache(const NodeCache&) = delete;
  NodeCache& operator=(const NodeCache&) = delete;
  [[gnu::noinline]] ~NodeCache() {
    while (newest_ != nullptr) delete std::exchange(newest_, newest_->older);
  }

  Payload* find(Digest key) const { return index_.find(key); }

  /// Keeps `payload`, which weighs about `bytes`, until one of `owners` dies. There is at least one.
  [[gnu::cold]] void keep(Digest key, Span<const NodePtr> owners, std::unique_ptr<Payload> payload, std::size_t bytes) {
    // Sweeping each time the weight has doubled bounds both the dead weight and the time spent.
    if (bytes_ + bytes > 2 * bytes_after_sweep_) sweep();
    for (const NodePtr& owner : owners) newest_ = new Claim{{}, key, owner, newest_};
    index_.set(key, payload.get());
    newest_->payload = std::move(payload);
    newest_->bytes = bytes;
    bytes_ += bytes;
  }

 private:
  /// One owner of an entry. An entry's claims are neighbours in the list, and the first of them holds it.
  struct Claim : Allocated {
    Digest key;
    std::weak_ptr<Node> owner;
    Claim* older;
    std::unique_ptr<Payload> payload{};
    std::size_t bytes = 0;
  };

  [[gnu::cold]] void sweep() {
    for (Claim** link = &newest_; *link != nullptr;) {
      const Digest key = (*link)->key;
      bool orphaned = false;
      Claim** end = link;
      for (; *end != nullptr && (*end)->key == key; end = &(*end)->older)
        orphaned = orphaned || (*end)->owner.expired();
      if (orphaned) {
        index_.erase(key);
        bytes_ -= (*link)->bytes;
        for (const Claim* const kept = *end; *link != kept;) delete std::exchange(*link, (*link)->older);
      } else {
        link = end;
      }
    }
    bytes_after_sweep_ = bytes_;
  }

  Index<Payload> index_{Lifetime::lasting};
  Claim* newest_ = nullptr;
  std::size_t bytes_ = 0;
  std::size_t bytes_after_sweep_ = 0;
};

}  // namespace typeflow::detail
