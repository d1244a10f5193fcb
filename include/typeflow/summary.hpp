#pragma once

// Logs for TensorBoard: see docs/tensorboard.md. Only this header needs protozero and Boost.CRC.

#include <typeflow/core/hide_macros.hpp>

#include <typeflow/typeflow.hpp>

#include <typeflow/summary/file_writer.hpp>

#include <typeflow/core/restore_macros.hpp>
