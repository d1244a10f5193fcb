#pragma once

#include <typeflow/typeflow.hpp>

// Both units take every single header, so that a definition that lacks `inline` fails to link.
#if __has_include(<typeflow/debug.hpp>)
#include <typeflow/debug.hpp>
#endif
#if __has_include(<typeflow/io.hpp>)
#include <typeflow/io.hpp>
#endif

typeflow::Tensor<int, 2> doubled(const typeflow::Tensor<int, 2>& x);
