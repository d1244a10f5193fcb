#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include <typeflow/kernels/product.hpp>

#include "operands.hpp"
#include "support/catch.hpp"

namespace {

using namespace typeflow::detail;

template <class T>
void check_product(ProductShape shape, std::size_t scratch_size, bool marked, void (*run)(const T*, const T*, T*, T*)) {
  CAPTURE(shape.rows, shape.depth, shape.columns, shape.a_transposed, shape.b_transposed, sizeof(T));
  const auto a = numbers<T>(shape.rows * shape.depth, 1);
  const auto b = numbers<T>(shape.depth * shape.columns, 2);
  std::vector<T> expected;
  for (std::size_t row = 0; row < shape.rows; ++row) {
    for (std::size_t column = 0; column < shape.columns; ++column) {
      std::int64_t sum = 0;
      for (std::size_t k = 0; k < shape.depth; ++k) {
        sum += static_cast<std::int64_t>(a[shape.a_transposed ? k * shape.rows + row : row * shape.depth + k] *
                                         b[shape.b_transposed ? column * shape.depth + k : k * shape.columns + column]);
      }
      expected.push_back(static_cast<T>(marked ? 2 * sum + static_cast<std::int64_t>(3 * row + column) : sum));
    }
  }
  // The last element of each buffer is past its end, and must stay as it is.
  const T guard = 99;
  expected.push_back(guard);
  std::vector<T> result(expected.size(), guard);
  std::vector<T> scratch(scratch_size + 1, guard);
  run(a.data(), b.data(), result.data(), scratch.data());
  CHECK((result == expected));
  CHECK(scratch.back() == guard);
}

template <class T, ProductShape S, class Epilogue = NoEpilogue>
void check() {
  using Kernel = MatrixProduct<simd::Pack<T>, S>;
  check_product<T>(
      S, Kernel::scratch_size, std::is_same_v<Epilogue, Marking>,
      [](const T* a, const T* b, T* result, T* scratch) { Kernel::run(a, b, result, scratch, Epilogue{}); });
}

template <ProductShape S>
constexpr ProductMethod method = MatrixProduct<simd::Pack<float>, S>::method;

static_assert(method<ProductShape{64, 64, 64}> == ProductMethod::along_columns);
static_assert(method<ProductShape{64, 640, 1}> == ProductMethod::along_depth);
static_assert(method<ProductShape{1, 640, 64, false, true}> == ProductMethod::along_depth);
static_assert(method<ProductShape{64, 64, 1, true, false}> == ProductMethod::along_rows);
static_assert(method<ProductShape{1, 67, 2}> == ProductMethod::across_rows);

TEST_CASE("a product of odd sizes is right in all four orientations") {
  check<float, ProductShape{13, 7, 31}, Marking>();
  check<float, ProductShape{13, 7, 31, true, false}>();
  check<float, ProductShape{13, 7, 31, false, true}>();
  check<float, ProductShape{13, 7, 31, true, true}>();
}

TEST_CASE("a product may be narrow along any axis") {
  check<float, ProductShape{1, 1, 1}>();
  check<float, ProductShape{1, 37, 10}>();
  check<float, ProductShape{1, 1003, 1}>();
  check<float, ProductShape{5, 1, 19, false, true}>();
  check<float, ProductShape{35, 67, 1}>();
  check<float, ProductShape{35, 67, 1, true, false}>();
  check<float, ProductShape{35, 131, 2}>();
  check<float, ProductShape{67, 33, 2, true, false}>();
  check<float, ProductShape{2, 131, 19, false, true}>();
  check<float, ProductShape{5, 530, 19, false, true}>();
  check<float, ProductShape{3, 0, 2}>();
}

TEST_CASE("a few rows times a narrow matrix read it in runs") {
  check<float, ProductShape{2, 67, 2}, Marking>();
  check<float, ProductShape{1, 32, 4}, Marking>();
  check<float, ProductShape{1, 203, 3}>();
  check<float, ProductShape{1, 1001, 9}>();
  check<double, ProductShape{1, 90, 3}>();
  check<std::int32_t, ProductShape{1, 77, 5}>();
}

TEST_CASE("a large product is cut into blocks, and its epilogue sees each finished value once") {
  check<float, ProductShape{128, 514, 579, true, false}, Marking>();
  check<float, ProductShape{2, 301, 512}>();
  check<double, ProductShape{48, 515, 16, false, true}>();
}

TEST_CASE("integers are multiplied exactly, and bytes wrap") {
  check<std::int32_t, ProductShape{3, 40, 17}>();
  check<std::int64_t, ProductShape{5, 70, 1}>();
  check<std::int8_t, ProductShape{2, 900, 67, false, true}>();
}

}  // namespace
