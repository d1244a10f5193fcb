#include <algorithm>
#include <boost/hana/define_struct.hpp>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <string>
#include <typeflow/layers.hpp>
#include <typeflow/summary.hpp>
#include <vector>

#include "events.hpp"
#include "support/catch.hpp"
#include "support/temporary_file.hpp"

namespace tf = typeflow;
using namespace std::string_literals;

namespace {

constexpr float nan = std::numeric_limits<float>::quiet_NaN();

struct Log {
  support::TemporaryFile folder;
  tf::summary::FileWriter writer{folder.path() + "/runs/one"};
};

TEST_CASE_METHOD(Log, "numbers are in the file at once, with their step and time") {
  writer.scalar("loss", 0.5, std::size_t{1} << 40U);
  writer.scalar("caf\xc3\xa9 \xff", tf::Array<int>(7), -1);
  CHECK(events::scalars(writer.path()) == "loss@1099511627776=0.5 caf\xc3\xa9 \xef\xbf\xbd@-1=7 ");
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  CHECK(std::abs(events::read(writer.path())[0].real(1) - now.count()) < 600);

  const tf::summary::FileWriter later(writer.path().parent_path());
  CHECK(later.path() > writer.path());
  CHECK_THAT(later.path().filename().string(), contains("events.out.tfevents."));
}

TEST_CASE_METHOD(Log, "a step keeps all its digits") {
  writer.scalar("late", 1, (std::int64_t{1} << 60) + 1);
  CHECK(events::scalars(writer.path()) == "late@1152921504606846977=1 ");
}

TEST_CASE_METHOD(Log, "two kinds of summary with one tag are thinned apart") {
  for (int step = 0; step != 4; ++step) {
    writer.scalar("output", 0.5, step, {.every_n = 2});
    writer.audio("output", tf::Array<float, 1, 2>{}, 8000, step, {.every_n = 2});
  }
  std::string written;
  for (const events::Message& event : events::read(writer.path()))
    written += event[5][1][1].bytes + "@" + std::to_string(event.integer(2)) + " ";
  CHECK(written == "output@0 output/audio/0@0 output@2 output/audio/0@2 ");
}

TEST_CASE_METHOD(Log, "summary nodes are pruned and ordered as prints are") {
  const auto step = tf::Variable(0);
  const auto x = tf::cast<float>(step) / 2;
  const auto before = writer.scalar("before", x, step, {.every_n = 2});
  const auto count = tf::assign_add(step, 1);
  const auto unfetched = writer.scalar("unfetched", x, step);
  const auto after = [&] {
    const auto scope = tf::name_scope("late");
    return writer.scalar("after", x, step, {.condition = x > 0.75f});
  }();
  const auto in_branch =
      tf::cond(x < 0.25f, [&] { return writer.scalar("branch", x, step); }, [] { return tf::no_op(); });

  tf::Session sess;
  sess.run(tf::variables_initializer(step));
  for (int i = 0; i < 3; ++i) sess.run(in_branch, after, count, before);
  CHECK(events::scalars(writer.path()) == "before@0=0 branch@1=0 before@2=1 late/after@3=1 ");
}

TEST_CASE_METHOD(Log, "a tf::function writes its summaries on every call") {
  const auto doubled = tf::function([&](auto x) {
    writer.scalar("x", x, 1);
    writer.scalar("called", 1, 2);
    return x * 2;
  });
  CHECK(doubled(doubled(3.f)) == 12.f);
  CHECK(events::scalars(writer.path()) == "x@1=3 called@2=1 x@1=6 called@2=1 ");
}

TEST_CASE_METHOD(Log, "a histogram counts the live rows, in TensorFlow's buckets") {
  const auto x = tf::placeholder<"x", float, tf::upto<8>>();
  const auto log = tf::Session().make_callable(writer.histogram("x", x, 0), x);
  log(std::vector{9.f, 9.f, 9.f, 9.f, 9.f});
  log(std::vector{-2.f, 0.f, 1.f, 1.f});
  const events::Message histogram = events::values(writer.path()).at(1)[5];
  CHECK(std::vector{histogram.real(1), histogram.real(2), histogram.real(3), histogram.real(4), histogram.real(5)} ==
        std::vector<double>{-2, 1, 4, 0, 6});
  CHECK(histogram.reals(7) == std::vector<double>{0, 1, 0, 1, 0, 2, 0});
  const std::vector<double> limits = histogram.reals(6);
  CHECK((limits[0] <= -2 && -2 < limits[1] && limits[2] == 0 && limits[3] == 1e-12));
  CHECK((limits[5] == Approx(1.0089).epsilon(1e-4) && limits[4] == Approx(limits[5] / 1.1)));
  CHECK_THROWS_WITH(log(std::vector{1.f, nan}), contains("HistogramSummary \"x\"") && contains("1 NaN"));
}

/// The rows of a PNG of stored blocks, each after its filter byte.
std::string rows_of(std::string_view png) {
  const auto big_endian = [](std::string_view bytes) {
    return __builtin_bswap32(events::number_at<std::uint32_t>(bytes, 0));
  };
  REQUIRE(png.starts_with("\x89PNG\r\n\x1a\n"));
  std::map<std::string_view, std::string_view> chunks;
  for (png.remove_prefix(8); !png.empty(); png.remove_prefix(big_endian(png) + 12)) {
    const std::string_view body = png.substr(4, big_endian(png) + 4);
    CHECK(big_endian(png.substr(4 + body.size())) == events::crc(body, 0xedb88320));
    chunks[body.substr(0, 4)] = body.substr(4);
  }
  REQUIRE(chunks.contains("IEND"));

  std::string rows;
  std::string_view stream = chunks.at("IDAT").substr(2);
  for (bool is_last = false; !is_last;) {
    const auto length = events::number_at<std::uint16_t>(stream, 1);
    CHECK(events::number_at<std::uint16_t>(stream, 3) == 0xffff - length);
    is_last = stream[0] == 1;
    rows += stream.substr(5, length);
    stream.remove_prefix(5U + length);
  }
  std::uint64_t sum = 1;
  std::uint64_t sum_of_sums = 0;
  for (const char byte : rows) sum_of_sums += sum += static_cast<unsigned char>(byte);
  CHECK(big_endian(stream) == sum_of_sums % 65521 * 65536 + sum % 65521);
  return rows;
}

TEST_CASE_METHOD(Log, "each image is a PNG, scaled as TensorFlow scales it") {
  writer.image("grey", tf::Array<float, 3, 2, 1, 1>{0.5f, 0.25f, -2, 1, 7, 7}, 0, {.max_outputs = 2});
  writer.image("bad", tf::Array<float, 1, 1, 2, 3>{9, nan, 9, 0, 1, 2}, 0, {.max_outputs = 1});
  tf::Array<std::uint8_t, 1, 130, 130, 4> large;
  std::ranges::fill(large, 200);
  writer.image("large", large, 0);

  const auto values = events::values(writer.path());
  REQUIRE(values.size() == 4);
  CHECK(values[1][1].bytes + " " + values[2][1].bytes == "grey/image/1 bad/image");
  CHECK(values[0][4][4].bytes.substr(16, 10) == "\0\0\0\1\0\0\0\2\x08\0"s);  // Width, height, bits and grey.
  CHECK(rows_of(values[0][4][4].bytes) == "\0\xff\0\x7f"s);
  CHECK(rows_of(values[1][4][4].bytes) == "\0\x01\0\xbf"s);
  CHECK(rows_of(values[2][4][4].bytes) == "\0\xff\0\0\0\x7f\xff"s);
  CHECK(std::ranges::count(rows_of(values[3][4][4].bytes), '\xc8') == std::ssize(large));
}

TEST_CASE_METHOD(Log, "each clip is a WAV of 16 bits") {
  writer.audio("clip", tf::Array<float, 1, 2, 2>{0.5f, -3, 1, nan}, 8000, 5);
  const events::Message value = events::values(writer.path()).at(0);
  CHECK(value[1].bytes == "clip/audio/0");
  CHECK(
      value[6][4].bytes ==
      "RIFF\x2c\0\0\0WAVEfmt \x10\0\0\0\1\0\2\0\x40\x1f\0\0\0\x7d\0\0\4\0\x10\0data\x08\0\0\0\0\x40\0\x80\xff\x7f\0\0"s);
}

TEST_CASE_METHOD(Log, "what cannot be written is an error") {
  CHECK_THROWS_WITH(writer.scalar("", 1, 0), contains("tag is empty"));
  CHECK_THROWS_WITH(writer.scalar("x", 1, 0, {.every_n = 0}), contains("every_n"));
  CHECK_THROWS_WITH(writer.audio("x", tf::Array<float, 1, 2>{}, 0, 8000), contains("sample_rate"));
  CHECK_THROWS_WITH(tf::summary::FileWriter(writer.path()), contains("cannot make the folder"));
  writer.close();
  CHECK_THROWS_WITH(writer.scalar("x", 1, 0), contains("writer_test.cpp") && contains("is closed"));
  CHECK(events::read(writer.path()).empty());
}

TEST_CASE("docs: logging a run") {
  const support::TemporaryFile temporary;
  const std::filesystem::path logs = temporary.path();
  // [run]
  tf::summary::FileWriter writer(logs / "run1");
  const auto w = tf::Variable(4.f);
  const auto step = tf::Variable(0);
  const auto loss = tf::square(w);
  const auto log = writer.scalar("loss", loss, step, {.every_n = 10});  // A node.
  const auto learn = tf::train::GradientDescentOptimizer(0.25f).minimize(loss, w);
  const auto train = tf::group(log, learn, tf::assign_add(step, 1));

  tf::Session sess;
  sess.run(tf::global_variables_initializer());
  for (int i = 0; i < 20; ++i) sess.run(train);
  writer.scalar("accuracy", 0.9, 20);  // Written at once.
  // [/run]
  CHECK(events::scalars(writer.path()) == "loss@0=16 loss@10=1.52588e-05 accuracy@20=0.9 ");
}

using Writer = tf::summary::FileWriter;
template <class X, class Step>
concept is_scalar_summary = requires(Writer writer, X x, Step step) { writer.scalar("x", x, step); };
static_assert(is_scalar_summary<float, int> && !is_scalar_summary<tf::Array<float, 2>, int>);
static_assert(!is_scalar_summary<float, float>);

struct Model {
  BOOST_HANA_DEFINE_STRUCT(Model, (tf::layers::Dense<3, 1>, head));
};

TEST_CASE_METHOD(Log, "the graph has scopes, shapes, lines and times") {
  const Model model;
  const auto x = tf::placeholder<"in:put", float, tf::upto<4>, 3>();
  const auto loss = tf::reduce_sum(model.head(x));
  const int line = __LINE__ - 1;
  const auto train = tf::train::GradientDescentOptimizer(0.1f).minimize(loss, model);
  const std::vector<float> batch(6);
  tf::Session sess;
  sess.run(tf::variables_initializer(model));
  CHECK_THROWS_WITH(writer.add_run_metadata(tf::debug::profile(sess, loss, train, tf::feed(x, batch)), "early"),
                    contains("call add_graph"));
  // [graph]
  writer.add_graph(loss, train);
  writer.add_run_metadata(tf::debug::profile(sess, loss, train, tf::feed(x, batch)), "first");
  // [/graph]

  const auto written = events::read(writer.path());
  std::map<std::string, events::Message> nodes;
  for (const auto& node : written.at(0)[4].all(1)) REQUIRE(nodes.emplace(node[1].bytes, node).second);
  const auto inputs_of = [&](const std::string& name) {
    std::vector<std::string> inputs;
    for (const auto& input : nodes.at(name).all(3)) inputs.push_back(input.bytes);
    return inputs;
  };
  for (const auto& [name, node] : nodes) {
    for (const std::string& input : inputs_of(name))
      CHECK(nodes.contains(input.substr(input.starts_with('^') ? 1 : 0)));
  }
  CHECK(inputs_of("head/matmul") == std::vector<std::string>{"in_put", "head/kernel"});
  CHECK(inputs_of("update/head/assign_sub").at(0) == "head/kernel");
  CHECK(nodes.contains("gradients/head/matmul"));

  std::map<std::string, events::Message> attributes;
  for (const auto& entry : nodes.at("head/matmul").all(5)) attributes[entry[1].bytes] = entry[2];
  CHECK(attributes.at("source")[2].bytes.ends_with("writer_test.cpp:" + std::to_string(line)));
  const auto dims = attributes.at("_output_shapes")[1][7].all(2);
  CHECK((dims.size() == 2 && dims[0].integer(1) == -1 && dims[1].integer(1) == 1));

  CHECK(written.at(1)[8][1].bytes == "first");
  std::map<std::string, std::int64_t> times;
  for (const auto& stats : written[1][8][2][1][1].all(2)) times[stats[1].bytes] = stats.integer(5);
  CHECK(times.at("head/matmul") > 0);
  CHECK_FALSE(times.contains("head/kernel"));
  CHECK(times.at("update/head/assign_sub") > 0);
}

}  // namespace
