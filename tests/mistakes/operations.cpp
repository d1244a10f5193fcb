// A user's operation that breaks its contract.
#include <string_view>
#include <typeflow/typeflow.hpp>

namespace tf = typeflow;

namespace operation_mistakes {

struct Nameless : tf::ElementwiseOp {
  static constexpr std::string_view nmae = "nameless";
  static auto apply(auto x) { return x; }
};

struct Misspelt : tf::ElementwiseOp {
  static constexpr std::string_view name = "misspelt";
  static auto aply(auto x) { return x; }
};

struct NotStatic : tf::CustomOp {
  static constexpr std::string_view name = "not_static";
  static tf::Shape<> shape(tf::Shape<>);
  void compute(auto out, auto x) { out() = x(); }
};

struct Flag : tf::ElementwiseOp {
  static constexpr std::string_view name = "flag";
  static constexpr bool pullback = true;
  static auto apply(auto x) { return x; }
};

void apply_them() {
  const auto x = tf::constant(1.f);
#if MISTAKE == 1
  auto y = tf::apply<Nameless>(x);  // error: needs_a_static_constexpr_string_view_name<.*Nameless
#elif MISTAKE == 2
  auto y = tf::apply<Misspelt>(x);  // error: needs_a_static_apply.*Misspelt
#elif MISTAKE == 3
  auto y = tf::apply<NotStatic>(x);  // error: needs_a_static_compute.*NotStatic
#elif MISTAKE == 4
  auto y = tf::apply<Flag>(x);  // error: pullback_must_be_a_static_function.*Flag
#endif
}

}  // namespace operation_mistakes
