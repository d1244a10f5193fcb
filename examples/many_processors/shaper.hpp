#pragma once

#include <functional>
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

// [declaration]
using AudioBlock = tf::Array<float, 64>;
using Shaper = std::function<AudioBlock(const AudioBlock&)>;

template <tf::Variant>
Shaper make_shaper(tf::Session& sess);
// [/declaration]
