#pragma once

namespace typeflow::detail {

/// What a shape rule gives in place of a Spec. `Message` is never defined: see building/inference.hpp.
template <class Message>
struct Refusal {
  using message = Message;
};

template <class Verdict>
concept refusal = requires { typename Verdict::message; };

}  // namespace typeflow::detail
