#pragma once

namespace typeflow::detail {

/// What a shape rule gives in place of a Spec. `Message` is never defined: see building/inference.hpp.
template <class Message>
struct Refusal {
  using message = Message;
};

template <class Verdict>
concept refusal = requires { typename Verdict::message; };

/// Only for `decltype`. An alias would do the same, but g++ prints an alias and its arguments ahead of the message.
template <class Message>
Message message_of(Refusal<Message>);

}  // namespace typeflow::detail
