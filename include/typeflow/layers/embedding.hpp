#pragma once

#include <boost/hana/define_struct.hpp>
#include <concepts>
#include <cstddef>

#include <typeflow/layers/layer_call.hpp>
#include <typeflow/layers/weights.hpp>
#include <typeflow/ops/indexing/gather.hpp>
#include <typeflow/ops/random/uniform.hpp>

namespace typeflow::layers {

/// Integers (...) -> (..., Features): the row of `embeddings` that each one numbers.
template <std::size_t Vocabulary, std::size_t Features, std::floating_point T = float>
struct Embedding {
  BOOST_HANA_DEFINE_STRUCT(Embedding, (Variable<T, Vocabulary, Features>, embeddings));

  Embedding(const LayerOptions& options = {}, detail::Site site = detail::Site::current())
      : embeddings(random_uniform<T, Vocabulary, Features>({.minval = -0.05, .maxval = 0.05}),
                   detail::part_of(options, "embedding", "embeddings"), site) {}

  template <class Indices>
    requires detail::accepts<detail::Gather<0>, decltype(embeddings), Indices>
  auto operator()(const Indices& indices, detail::Site site = detail::Site::current()) const {
    const detail::LayerCall call(site, memory_of(embeddings));
    return call.gives(gather(embeddings, indices));
  }
  template <class Indices>
  auto operator()(const Indices&) const
      -> decltype(detail::mistake<detail::Gather<0>, decltype(embeddings), Indices>());
};

}  // namespace typeflow::layers
