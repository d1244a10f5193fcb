#pragma once

// The debugger: see docs/debugging.md. A unit that includes it also compiles each of its graphs unfused.

#include <typeflow/core/hide_macros.hpp>

#include <typeflow/debug/block_names.hpp>
#include <typeflow/debug/summary.hpp>
#include <typeflow/typeflow.hpp>

#include <typeflow/debug/dot.hpp>
#include <typeflow/debug/dump.hpp>
#include <typeflow/debug/explain.hpp>
#include <typeflow/debug/profile.hpp>
#include <typeflow/debug/realtime_printer.hpp>
#include <typeflow/debug/session.hpp>

#include <typeflow/core/restore_macros.hpp>
