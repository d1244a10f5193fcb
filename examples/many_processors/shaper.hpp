#pragma once

#include <functional>
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

// [declaration]
using Block = tf::Array<float, 64>;
using Shaper = std::function<Block(const Block&)>;

template <tf::Variant>
Shaper make_shaper(tf::Session& sess);
// [/declaration]
