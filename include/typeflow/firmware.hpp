#pragma once

// For programs that give typeflow its memory, and have their weights read where they lie. It works on any system.

#include <typeflow/core/hide_macros.hpp>

#include <typeflow/typeflow.hpp>

#include <typeflow/core/fixed_memory.hpp>
#include <typeflow/session/bound_weights.hpp>

#include <typeflow/core/restore_macros.hpp>
