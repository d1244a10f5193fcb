// The SIMD layer: the only part of typeflow that knows about instruction sets or xsimd.
#pragma once

#include <typeflow/simd/arithmetic.hpp>
#include <typeflow/simd/convert.hpp>
#include <typeflow/simd/dot_product.hpp>
#include <typeflow/simd/erf.hpp>
#include <typeflow/simd/exponential.hpp>
#include <typeflow/simd/floating.hpp>
#include <typeflow/simd/hyperbolic.hpp>
#include <typeflow/simd/inverse_trigonometric.hpp>
#include <typeflow/simd/logarithm.hpp>
#include <typeflow/simd/mask.hpp>
#include <typeflow/simd/memory.hpp>
#include <typeflow/simd/pack.hpp>
#include <typeflow/simd/power.hpp>
#include <typeflow/simd/resize.hpp>
#include <typeflow/simd/rounding.hpp>
#include <typeflow/simd/saturating.hpp>
#include <typeflow/simd/shuffle.hpp>
#include <typeflow/simd/target.hpp>
#include <typeflow/simd/trigonometric.hpp>
#include <typeflow/simd/vector.hpp>
