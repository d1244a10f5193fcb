#pragma once

// What the structs that tools/import-onnx writes are made of. Other programs have no need of it.

#include <typeflow/core/hide_macros.hpp>

#include <array>
#include <cstdint>
#include <limits>
#include <tuple>

#include <typeflow/layers.hpp>

#include <typeflow/onnx/inputs.hpp>
#include <typeflow/onnx/named.hpp>
#include <typeflow/onnx/quantization.hpp>
#include <typeflow/onnx/quantized_products.hpp>
#include <typeflow/onnx/scan_batch.hpp>
#include <typeflow/onnx/weights.hpp>

#include <typeflow/core/restore_macros.hpp>
