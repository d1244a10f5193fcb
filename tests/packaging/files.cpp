// What depends on the system, or on the width of size_t: files, Unicode paths, clocks and `upto`. tools/matrix builds
// it with every public header, and runs it in an empty folder. It exits with 0 if all is well.
#include <array>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <typeflow/io.hpp>

namespace tf = typeflow;

namespace {

int failures = 0;

void check(bool holds, const char* what) {
  if (holds) return;
  std::printf("wrong: %s\n", what);
  ++failures;
}

/// Windows would change the bytes 10, 13 and 26 in a file that was opened as text.
const tf::Array<std::uint8_t, 5> awkward_bytes{10, 13, 10, 26, 255};

void checkpoints(tf::Session& sess) {
  const std::filesystem::path path = u8"größe 重み 🙂.safetensors";
  const tf::Variable<std::uint8_t, 5> bytes(tf::constant(awkward_bytes), {.name = "bytes"});
  const tf::train::Saver saver(bytes);
  const auto clear = tf::assign(bytes, tf::Array<std::uint8_t, 5>{});
  sess.run(clear);
  saver.save(sess, path);
  sess.run(tf::variables_initializer(bytes));
  saver.save(sess, path);
  sess.run(clear);
  saver.restore(sess, path);
  check(sess.run(bytes) == awkward_bytes, "a checkpoint that took an older one's place");

  const auto error = saver.try_restore(sess, std::filesystem::path(u8"нет.safetensors"));
  check(error && std::string_view(error->what()).find("\"нет.safetensors\": No such file") != std::string_view::npos,
        "the error for a missing file");
  check(saver.try_restore(sess, ".").has_value(), "the error for a folder");
}

void arrays() {
  const std::filesystem::path path = u8"données.npy";
  tf::save_npy(path, awkward_bytes);
  check(tf::load_npy<std::uint8_t, 5>(path) == awkward_bytes, "an .npy file");
}

/// matrix.py reads this file.
void rows_and_prints(tf::Session& sess) {
  const auto x = tf::placeholder<"x", double, tf::upto<1000>, 2>();
  const auto print = tf::print({.output_stream = "file://журнал.txt"}, tf::reduce_sum<0>(x));
  // libc++ has a word of its own for this NaN, which is the one that x86 makes.
  const std::array rows{1.0, 2.0, 3.0, -std::numeric_limits<double>::quiet_NaN(), 5.5, 6.0};
  sess.make_callable(print, x)(std::span<const double>(rows));
}

void folders() { check(!tf::detail::make_folders("logs/first") && !tf::detail::make_folders("logs/first"), "folders"); }

void unseeded_draws() {
  const auto draw = tf::random_uniform<float, 4>();
  check(!(tf::Session().run(draw) == tf::Session().run(draw)), "two Sessions drew the same numbers");
}

}  // namespace

int main() {
  tf::Session sess;
  checkpoints(sess);
  arrays();
  rows_and_prints(sess);
  folders();
  unseeded_draws();
  return failures;
}
