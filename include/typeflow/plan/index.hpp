#pragma once

#include <map>

#include <typeflow/graph/digest.hpp>

namespace typeflow::detail {

/// The one map that every `Index` shares, so that it is compiled once.
class UntypedIndex {
 public:
  [[gnu::noinline]] ~UntypedIndex() = default;

 protected:
  [[gnu::noinline, gnu::cold]] void*& slot(Digest key) { return entries_.insert({key, nullptr}).first->second; }

  [[gnu::noinline]] void* lookup(Digest key) const {
    const auto entry = entries_.find(key);
    return entry == entries_.end() ? nullptr : entry->second;
  }

  std::map<Digest, void*> entries_;
};

/// An ordered map to records that are owned elsewhere.
template <class T>
class Index : UntypedIndex {
 public:
  T* find(Digest key) const { return static_cast<T*>(lookup(key)); }
  void set(Digest key, T* record) { slot(key) = const_cast<void*>(static_cast<const void*>(record)); }
  void erase(Digest key) { entries_.erase(entries_.find(key)); }

  /// In the order of the keys.
  void for_each(auto visit) const {
    for (const auto& entry : entries_) visit(*static_cast<T*>(entry.second));
  }

  void for_each_backwards(auto visit) const {
    for (auto entry = entries_.end(); entry != entries_.begin();) visit(*static_cast<T*>((--entry)->second));
  }
};

}  // namespace typeflow::detail
