#include <any>
#include <array>
#include <atomic>
#include <boost/hana/define_struct.hpp>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <ostream>
#include <string>
#include <tuple>
#include <typeflow/layers.hpp>
#include <variant>
#include <vector>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

using Weight = tf::Variable<float>;
using Paths = std::vector<std::string>;

struct Layer {
  BOOST_HANA_DEFINE_STRUCT(Layer, (Weight, w));
  Layer() : w(1.f) {}
};

template <class Member>
struct Listed {
  BOOST_HANA_DEFINE_STRUCT(Listed, (Layer, a), (Member, b));
};

template <class Member>
struct Unlisted {
  BOOST_HANA_DEFINE_STRUCT(Unlisted, (Layer, a));
  Member b;
};

/// Having a constructor, it cannot be looked into at compile time.
template <class Member>
struct Constructed {
  BOOST_HANA_DEFINE_STRUCT(Constructed, (Layer, a));
  explicit Constructed(Member member = {}) : b(std::move(member)) {}
  Member b;
};

template <class Member>
struct Plain {
  int count;
  Member member;
};

template <class Member>
struct Derived : Listed<Layer> {
  Member c;
};

struct Relisted : Listed<Layer> {
  BOOST_HANA_DEFINE_STRUCT(Relisted, (Layer, c), (Layer, d));
};

struct Tree {
  BOOST_HANA_DEFINE_STRUCT(Tree, (Layer, leaf), (std::vector<Tree>, children), (const Tree*, parent));
};

class Private {
  Layer layer_;
};

struct Options {
  double rate = 0.1;
  std::string name;
  std::optional<int> seed;
  std::vector<float> table;
  const Options* fallback = nullptr;
  const char* label = "";
  std::ostream* log = nullptr;
};

struct Interface {
  virtual ~Interface() = default;
};

struct Logger {
  virtual ~Logger() = default;
};

struct Table {
  float entries[1000];
};

}  // namespace

template <>
inline constexpr bool tf::holds_no_variables<Logger> = true;

namespace {

template <class Model>
constexpr bool is_refused = tf::detail::refusal<tf::detail::ModelVerdict<Model>>;

Paths paths_in(const auto& model) {
  Paths paths;
  tf::for_each_variable(model, [&](const std::string& path, const auto&) { paths.push_back(path); });
  return paths;
}

TEST_CASE("variables are found in containers and behind pointers") {
  using Nested = std::vector<std::vector<std::unique_ptr<Layer>>>;
  Listed<Nested> nested;
  nested.b.resize(2);
  nested.b[1].resize(2);
  nested.b[1][1] = std::make_unique<Layer>();
  CHECK(paths_in(nested) == Paths{"a.w", "b.1.1.w"});

  using Heads = std::map<std::string, std::optional<Layer>>;
  CHECK(paths_in(Listed<Heads>{{}, {{"absent", {}}, {"head", Layer()}}}) == Paths{"a.w", "b.head.w"});
  CHECK(paths_in(Listed<std::pair<int, std::variant<int, Layer>>>{{}, {0, Layer()}}) == Paths{"a.w", "b.1.w"});

  const Layer layer;
  const Weight named(0.f, {.name = "named"});
  CHECK(paths_in(std::tuple{std::cref(layer), std::vector{named}, std::vector<Layer>(2)}) ==
        Paths{"w", "named", "0.w", "1.w"});

  Tree root{};
  root.children.push_back({{}, {}, &root});
  CHECK(paths_in(root) == Paths{"leaf.w", "children.0.leaf.w"});
}

TEST_CASE("a model's distinct types are known, however many variables it has") {
  using Other = tf::Variable<double, 2>;
  using Model = Listed<std::tuple<std::array<Layer, 5000>, std::vector<Other>, Weight>>;
  STATIC_REQUIRE(std::is_same_v<tf::detail::VariableTypes<Model>, tf::detail::TypeList<Weight, Other>>);
  CHECK(paths_in(std::array<Layer, 300>{}).back() == "299.w");
}

TEST_CASE("an aggregate that hides a variable does not compile") {
  STATIC_REQUIRE(is_refused<Unlisted<Layer>> && is_refused<Unlisted<std::vector<Layer>>>);
  STATIC_REQUIRE(is_refused<Unlisted<std::shared_ptr<Layer>>> && is_refused<Unlisted<const Layer*>>);
  STATIC_REQUIRE(is_refused<Unlisted<Layer&>> && is_refused<Unlisted<Layer[2]>>);
  STATIC_REQUIRE(is_refused<Unlisted<std::optional<Layer>>> && is_refused<Unlisted<std::shared_ptr<Private>>>);
  STATIC_REQUIRE(is_refused<Listed<Plain<Layer>>> && is_refused<Listed<std::vector<Plain<Plain<Layer>>>>>);
  STATIC_REQUIRE(is_refused<Derived<Layer>> && is_refused<Relisted>);
  STATIC_REQUIRE(is_refused<Listed<std::unique_ptr<Interface>>> && is_refused<Listed<std::weak_ptr<Layer>>>);
  STATIC_REQUIRE(is_refused<Constructed<std::unique_ptr<Layer>>> && is_refused<Plain<Layer>>);
}

TEST_CASE("a class that hides a variable is refused when it is walked") {
  const auto remedy = contains("neither trained nor saved; list every member");
  CHECK_THROWS_WITH(paths_in(Constructed<std::vector<Layer>>({Layer()})), remedy);
  CHECK_THROWS_WITH(tf::variables_of(Listed<Private>{}), remedy && contains("\"b\""));
  CHECK_THROWS_WITH(tf::variables_initializer(Unlisted<Private>{}), remedy);
  CHECK_THROWS_WITH(paths_in(Unlisted<std::any>{{}, Layer()}), remedy);
  CHECK_THROWS_WITH(paths_in(Listed<std::function<void()>>{{}, [layer = Layer()] {}}), remedy);
}

TEST_CASE("a variable that only a node holds is refused") {
  using Nodes = std::vector<tf::Tensor<float>>;
  const Listed<Nodes> model{{}, {Weight(1.f)}};
  CHECK_THROWS_WITH(paths_in(model), contains("only through the node \"b.0\""));
  const Weight elsewhere(1.f);
  CHECK(paths_in(Listed<Nodes>{{}, {elsewhere, tf::Tensor<float>()}}) == Paths{"a.w"});
}

TEST_CASE("members that hold no variable need not be listed") {
  using Stream = tf::layers::StreamState<tf::layers::GRUCell<1, 1>>;
  CHECK(paths_in(Unlisted<Options>{}) == Paths{"a.w"});
  CHECK(paths_in(Constructed<Stream>()) == Paths{"a.w"});
  CHECK(paths_in(Derived<double>{}) == Paths{"a.w", "b.w"});
  STATIC_REQUIRE(!is_refused<Listed<Options>> && !is_refused<Constructed<std::string>> && !is_refused<Unlisted<Table>>);
  STATIC_REQUIRE(!is_refused<Unlisted<std::mutex>> && !is_refused<Unlisted<std::atomic<float>>>);
  STATIC_REQUIRE(!is_refused<Unlisted<std::unique_ptr<float[]>>> && !is_refused<Unlisted<Logger*>>);
  STATIC_REQUIRE(!is_refused<Unlisted<tf::Session>> && !is_refused<Unlisted<tf::Tensor<float>>>);

  Constructed<std::optional<Layer>> tied;
  tied.b = tied.a;
  CHECK(paths_in(tied) == Paths{"a.w"});
}

}  // namespace
