#pragma once

#include <cstdint>

#include <typeflow/system/target.hpp>

// The trick that keeps graph types short.
//
// Nested plainly, the type of `x = x + tanh(x)` doubles in length with each step, and so do its symbols and debug
// information. So a type names its operands only by a digest, and this file is the compile-time map from a digest back
// to the type. `Key` declares a function, `Binding` defines it when it is instantiated, and the function's return type
// is the answer. Such friends are all overloads in their namespace, and adding to a large overload set is slow, so the
// keys are dealt over 64 namespaces.
namespace typeflow::detail::fold {

template <std::uint64_t Index>
struct Shard;

#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif

#define TYPEFLOW_SHARD(octal)                                        \
  namespace shard##octal {                                           \
    template <std::uint64_t High, std::uint64_t Low>                 \
    struct Key {                                                     \
      friend auto unfold(Key);                                       \
    };                                                               \
    template <class K, class Value>                                  \
    struct Binding : K {                                             \
      friend auto unfold(K) { return static_cast<Value*>(nullptr); } \
    };                                                               \
  }                                                                  \
  template <>                                                        \
  struct Shard<octal> {                                              \
    template <std::uint64_t High, std::uint64_t Low>                 \
    using Key = shard##octal::Key<High, Low>;                        \
    template <class K, class Value>                                  \
    using Binding = shard##octal::Binding<K, Value>;                 \
  };
// clang-format off
#define TYPEFLOW_EIGHT_SHARDS(prefix)                                                                     \
  TYPEFLOW_SHARD(prefix##0) TYPEFLOW_SHARD(prefix##1) TYPEFLOW_SHARD(prefix##2) TYPEFLOW_SHARD(prefix##3) \
  TYPEFLOW_SHARD(prefix##4) TYPEFLOW_SHARD(prefix##5) TYPEFLOW_SHARD(prefix##6) TYPEFLOW_SHARD(prefix##7)
TYPEFLOW_EIGHT_SHARDS(00) TYPEFLOW_EIGHT_SHARDS(01) TYPEFLOW_EIGHT_SHARDS(02) TYPEFLOW_EIGHT_SHARDS(03)
TYPEFLOW_EIGHT_SHARDS(04) TYPEFLOW_EIGHT_SHARDS(05) TYPEFLOW_EIGHT_SHARDS(06) TYPEFLOW_EIGHT_SHARDS(07)
#undef TYPEFLOW_EIGHT_SHARDS
#undef TYPEFLOW_SHARD
// clang-format on

#pragma GCC diagnostic pop

        template <std::uint64_t High, std::uint64_t Low>
        using Key = typename Shard<High % 64>::template Key<High, Low>;

/// Instantiating this binds the digest to `Value`.
template <std::uint64_t High, std::uint64_t Low, class Value>
using Binding = typename Shard<High % 64>::template Binding<Key<High, Low>, Value>;

template <class Value>
Value pointee(Value*);

/// The type that a digest was bound to.
template <std::uint64_t High, std::uint64_t Low>
struct Bound {
  using type = decltype(fold::pointee(unfold(Key<High, Low>{})));
};

}  // namespace typeflow::detail::fold
