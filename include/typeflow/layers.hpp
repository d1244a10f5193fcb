#pragma once

// Layers that own their variables, with Keras's weight names and layouts. They are not part of typeflow.hpp, because
// Hana's macros for reflection are slow to parse.

#include <typeflow/core/hide_macros.hpp>

#include <typeflow/typeflow.hpp>

#include <typeflow/layers/attention.hpp>
#include <typeflow/layers/batch_normalization.hpp>
#include <typeflow/layers/bidirectional.hpp>
#include <typeflow/layers/convolution_stream.hpp>
#include <typeflow/layers/convolutional.hpp>
#include <typeflow/layers/delay_line.hpp>
#include <typeflow/layers/dense.hpp>
#include <typeflow/layers/depthwise.hpp>
#include <typeflow/layers/embedding.hpp>
#include <typeflow/layers/key_value_cache.hpp>
#include <typeflow/layers/normalization.hpp>
#include <typeflow/layers/prelu.hpp>
#include <typeflow/layers/recurrent.hpp>
#include <typeflow/layers/stream_state.hpp>
#include <typeflow/layers/streams.hpp>
#include <typeflow/layers/transposed.hpp>

#include <typeflow/core/restore_macros.hpp>
