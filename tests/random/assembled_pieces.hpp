// The typed pieces that graphs are assembled from. Each builds its nodes, and tells the interpreter what they mean.
// Many call `meanwhile` in their middle, which builds any other pieces there, assignments among them.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "assembled_graph.hpp"

namespace assembled {

class Pieces : public Graph {
 public:
  using Variable = tf::Variable<double, side, side>;

  /// The first two stay finite, so that their gradients have one right value.
  std::array<Matrix, 3> stored{random_matrix(true), random_matrix(true), random_matrix(false)};
  const std::array<Variable, 3> variables{Variable(stored[0]), Variable(stored[1]), Variable(stored[2])};
  std::string printed;

  using Graph::Graph;

  void grow(std::size_t count) {
    using P = Pieces;
    // Those that hold other pieces come last.
    constexpr std::array pieces{
        &P::constant, &P::read,        &P::read,       &P::arithmetic,    &P::maximum,
        &P::assign,   &P::assign,      &P::assign_add, &P::scatter,       &P::print,
        &P::after,    &P::empty,       &P::pool,       &P::function,      &P::view,
        &P::product,  &P::convolution, &P::gradient,   &P::loop_gradient, &P::convolution_gradient,
        &P::guarded,  &P::minimize,    &P::cond,       &P::cond,          &P::loop};
    constexpr std::size_t simple = 14;
    for (std::size_t i = 0; i != count; ++i) (this->*pieces[random(nesting_ < 3 ? pieces.size() : simple)])();
  }

 private:
  void meanwhile(std::size_t most = 3) {
    ++nesting_;
    grow(random(most + 1));
    --nesting_;
  }

  /// No gradient passes through a Tensor, so one that might depend on a variable is cut off.
  auto data(Id id) const { return tf::stop_gradient((*this)[id]); }

  static auto wrap(const auto& x) { return tf::where(tf::is_finite(x), x - 7 * tf::floor(x / 7) - 3, x); }
  static auto as_image(const auto& x) { return tf::reshape<1, side, side, 1>(x); }
  static auto as_matrix(const auto& x) { return tf::reshape<side, side>(x); }
  static auto convolve(const auto& x, const Variable& filter) {
    const auto taps = tf::slice<std::array{0}, std::array{9}>(tf::reshape<-1>(filter));
    return as_matrix(tf::nn::conv2d<tf::nn::strides{1, 1}, tf::nn::same>(as_image(x), tf::reshape<3, 3, 1, 1>(taps)));
  }

  /// Keeps sums exact, and out of the reach of overflow.
  Id add_wrapped(const auto& x, const std::vector<Id>& inputs, const std::function<Matrix()>& compute,
                 const char* piece = __builtin_FUNCTION()) {
    return add(wrap(x), inputs, [compute] { return each(wrapped, compute()); }, piece);
  }

  /// A node whose elements are small and finite.
  Id small() {
    const Id a = pick();
    const Tensor x = (*this)[a];
    return add(tf::where(tf::is_finite(x), wrap(x), 1), {a},
               [=, this] { return each([](double e) { return std::isfinite(e) ? wrapped(e) : 1; }, value(a)); });
  }

  /// For a piece that uses a variable as an operand here.
  Id read_now(std::size_t v) {
    return hidden({}, [=, this] { return stored[v]; });
  }

  void constant() {
    const Matrix given = random_matrix(false);
    add(tf::constant(given), {}, [=] { return given; });
  }

  void read() {
    const std::size_t v = random(3);
    add(variables[v], {}, [=, this] { return stored[v]; });
  }

  void arithmetic() {
    const Id a = pick();
    const Id b = pick();
    add_wrapped((*this)[a] * 2 - (*this)[b], {a, b},
                [=, this] { return each([](double x, double y) { return x * 2 - y; }, value(a), value(b)); });
  }

  void maximum() {
    const Id a = pick();
    const Id b = pick();
    add(tf::maximum((*this)[a], tf::transpose((*this)[b])), {a, b},
        [=, this] { return each(larger, value(a), transposed(value(b))); });
  }

  void assign() {
    const std::size_t v = random(3);
    const Id a = v == 2 ? pick() : small();
    add(tf::assign(variables[v], (*this)[a]), {a}, [=, this] { return stored[v] = value(a); });
  }

  void assign_add() {
    const std::size_t v = random(3);
    const Id a = small();
    add(tf::assign_add(variables[v], (*this)[a]), {a},
        [=, this] { return stored[v] = each(std::plus(), stored[v], value(a)); });
  }

  /// The last variable's first row takes the second row of a node, which may be a read of that variable.
  void scatter() {
    const Id a = pick();
    const auto row = tf::slice<std::array{1, 0}, std::array{1, side}>((*this)[a]);
    add(tf::scatter_update(variables[2], tf::Array<int, 1>{0}, row), {a}, [=, this] {
      for (int j = 0; j != side; ++j) stored[2](0, j) = value(a)(1, j);
      return stored[2];
    });
  }

  static auto positives(const auto& x) { return tf::reduce_sum(tf::cast<int>(x > 0)); }
  void note_positives(Id a) {
    const double count = total(each([](double e) { return e > 0 ? 1. : 0.; }, value(a)));
    printed.append("[").append(std::to_string(static_cast<int>(count))).append("]\n");
  }

  void print() {
    const Id a = pick();
    const Id b = pick();
    add(tf::Print((*this)[a], std::tuple{positives((*this)[b])}), {a, b}, [=, this] {
      note_positives(b);
      return value(a);
    });
  }

  void after() {
    const Id a = pick();
    const Id b = pick();
    add(tf::control_dependencies(std::tuple{(*this)[b]}, [&] { return (*this)[a]; }), {a, b},
        [=, this] { return value(a); });
  }

  /// No element of `b` is used, but its effects still run.
  void empty() {
    const Id a = pick();
    const Id b = pick();
    const tf::Tensor<double, 0, side> none = tf::slice<std::array{side, 0}, std::array{0, side}>((*this)[b]);
    add(tf::concat<0>(none * 2, (*this)[a]) + tf::reduce_sum<0>(none) + tf::matmul<tf::transpose_a>(none, none), {a, b},
        [=, this] { return value(a); });
  }

  void pool() {
    const Id a = pick();
    const auto pooled =
        tf::nn::max_pool<tf::nn::window{1, 2}, tf::nn::strides{1, 1}, tf::nn::same>(as_image((*this)[a]));
    add(as_matrix(pooled), {a}, [=, this] {
      return tabulate([&](int i, int j) { return larger(value(a)(i, j), value(a)(i, j + 1 < side ? j + 1 : j)); });
    });
  }

  /// Its result does not use its effects, which run all the same.
  void function() {
    const Id a = pick();
    const Id b = pick();
    const auto body = tf::function([&](auto x, auto y) {
      (void)tf::Print(Tensor(y), std::tuple{positives(Tensor(y))});
      (void)tf::assign(variables[2], y);
      return -x;
    });
    add(body((*this)[a], (*this)[b]), {a, b}, [=, this] {
      note_positives(b);
      stored[2] = value(b);
      return each(std::negate(), value(a));
    });
  }

  void view() {
    const std::size_t v = random(3);
    const Id w = read_now(v);
    const auto flat = tf::reshape<-1>(variables[v]);
    const auto first = tf::slice<std::array{0}, std::array{1}>(flat);
    const auto rest = tf::slice<std::array{1}, std::array{side * side - 1}>(flat);
    meanwhile();
    if (random(2) == 0) {
      add(as_matrix(flat), {w}, [=, this] { return value(w); });
    } else {
      add(as_matrix(tf::concat<0>(rest, first)), {w},
          [=, this] { return tabulate([&](int i, int j) { return value(w)[(i * side + j + 1) % (side * side)]; }); });
    }
  }

  void product() {
    const std::size_t v = random(3);
    const Id w = read_now(v);
    const auto turned = tf::transpose(variables[v]);
    meanwhile();
    const Id a = pick();
    add_wrapped(tf::matmul((*this)[a], turned), {a, w},
                [=, this] { return assembled::product(value(a), transposed(value(w))); });
  }

  void convolution() {
    const std::size_t v = random(2);
    const Id a = pick();
    const Id w = read_now(v);
    const auto y = convolve((*this)[a], variables[v]);
    meanwhile();
    add_wrapped(y, {a, w}, [=, this] { return convolved(value(a), value(w)); });
  }

  /// The variable is read twice, and may change between the reads and after them.
  void gradient() {
    const std::size_t v = random(2);
    const Id a = small();
    const Id first = read_now(v);
    const auto h = tf::matmul(data(a), variables[v]);
    meanwhile(2);
    const Id second = read_now(v);
    const auto y = h * variables[v];
    meanwhile(2);
    add_wrapped(tf::gradients(y, variables[v]), {a, first, second}, [=, this] {
      return each(std::plus(), assembled::product(transposed(value(a)), value(second)),
                  assembled::product(value(a), value(first)));
    });
  }

  /// The loop assigns the variable that it reads: y = a w (w + 1), where no gradient passes through the assignment.
  void loop_gradient() {
    const std::size_t v = random(2);
    const Id a = small();
    const Id w =
        hidden({a}, [=, this] { return std::exchange(stored[v], each([](double e) { return e + 2; }, stored[v])); });
    const auto step = [&](const auto& i, const auto& h) {
      const auto next = h * variables[v];
      const auto change = tf::assign_add(variables[v], tf::ones<double, side, side>());
      return std::tuple{i + 1, tf::control_dependencies(std::tuple{change}, [&] { return next; })};
    };
    const auto goes_on = [](const auto& i, const auto&) { return i < 2; };
    const auto y = std::get<1>(tf::while_loop(goes_on, step, std::tuple{0, data(a)}));
    meanwhile();
    add_wrapped(tf::gradients(y, variables[v]), {a, w},
                [=, this] { return each([](double x, double e) { return x * (2 * e + 1); }, value(a), value(w)); });
  }

  void convolution_gradient() {
    const std::size_t v = random(2);
    const Id a = small();
    const Id w = read_now(v);
    const auto x = tf::identity((*this)[a]);
    const auto y = tf::square(convolve(x, variables[v]));
    meanwhile();
    add_wrapped(tf::gradients(y, x), {a, w}, [=, this] {
      return convolved(each([](double e) { return 2 * e; }, convolved(value(a), value(w))), value(w), -1);
    });
  }

  /// The side of `where` that is not chosen holds infinities and NaN.
  void guarded() {
    const std::size_t v = random(2);
    const Id a = pick();
    const auto x = data(a);
    const auto y = tf::where(tf::is_finite(x), x * variables[v], 0);
    meanwhile();
    add(tf::gradients(y, variables[v]), {a},
        [=, this] { return each([](double e) { return std::isfinite(e) ? e : 0; }, value(a)); });
  }

  /// The loss is tied to `b`, so the step runs its effects.
  void minimize() {
    const std::size_t v = random(2);
    const Id a = small();
    const Id b = pick();
    const auto plain = tf::reduce_sum(data(a) * variables[v]);
    const auto loss = tf::control_dependencies(std::tuple{(*this)[b]}, [&] { return plain; });
    meanwhile();
    const auto step = optimizer_.minimize(loss, variables[v]);
    add(tf::control_dependencies(std::tuple{step}, [&] { return tf::identity(variables[v]); }), {a, b}, [=, this] {
      momenta_[v] = each(std::plus(), momenta_[v], value(a));
      return stored[v] = each(std::minus(), stored[v], momenta_[v]);
    });
  }

  void cond() {
    const Id decider = pick();
    const Id choice = hidden({decider}, {});
    std::array<Block, 2> blocks;
    std::array<std::array<Id, 2>, 2> results{};
    const auto branch = [&](std::size_t which) {
      blocks[which] = block([&] {
        meanwhile(4);
        results[which] = {pick(), pick()};
      });
      return std::tuple{(*this)[results[which][0]], (*this)[results[which][1]]};
    };
    const auto [p, q] =
        tf::cond(tf::reduce_sum((*this)[decider]) < 0, [&] { return branch(0); }, [&] { return branch(1); });
    const auto taken = [=, this] { return total(value(decider)) < 0 ? std::size_t{0} : 1; };
    define(choice, [=, this] {
      run(blocks[taken()]);
      return Matrix();
    });
    for (std::size_t i = 0; i != 2; ++i) {
      add(i == 0 ? p : q, {choice, results[0][i], results[1][i]}, [=, this] { return value(results[taken()][i]); });
    }
  }

  /// It runs from 0 to 3 times.
  void loop() {
    const Id count = small();
    const Id start = pick();
    const Id whole = hidden({count, start}, {});
    const auto carried = std::make_shared<Matrix>();
    const auto stop = tf::cast<int>(tf::reshape<>(tf::slice<std::array{0, 0}, std::array{1, 1}>((*this)[count])));
    Block body;
    Id next = 0;
    const auto step = [&](const auto& i, const auto& state) {
      Tensor result;
      body = block([&] {
        add(tf::identity(state), {}, [=] { return *carried; });
        meanwhile(4);
        result = (*this)[next = pick()];
      });
      return std::tuple{i + 1, result};
    };
    const auto results =
        tf::while_loop([&](const auto& i, const auto&) { return i < stop; }, step, std::tuple{0, (*this)[start]});
    define(whole, [=, this] {
      *carried = value(start);
      for (int i = 0; i < value(count)[0]; ++i) {
        run(body);
        *carried = value(next);
      }
      return *carried;
    });
    add(std::get<1>(results), {whole, next}, [=, this] { return value(whole); });
  }

  tf::train::MomentumOptimizer<double> optimizer_{1, 1};
  std::array<Matrix, 2> momenta_{};
  int nesting_ = 0;
};

}  // namespace assembled
