#pragma once

// Arrays in NumPy's .npy files, and checkpoints in safetensors files. Only this header needs nlohmann/json.

#include <typeflow/core/hide_macros.hpp>

#include <typeflow/typeflow.hpp>

#include <typeflow/io/checkpoint.hpp>
#include <typeflow/io/npy.hpp>
#include <typeflow/io/saver.hpp>

#include <typeflow/core/restore_macros.hpp>
