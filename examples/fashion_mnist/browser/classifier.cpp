// The network of model.hpp as a WebAssembly module, for page.js. tools/browser builds it.
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>
#include <typeflow/io.hpp>

#include "../model.hpp"

namespace tf = typeflow;

[[clang::import_module("page"), clang::import_name("print")]] void page_print(const char*, std::size_t);

namespace {

void show(std::string_view line) { page_print(line.data(), line.size()); }

auto chances_of(const fashion::Model& model, const auto& picture) {
  const auto logits = model(picture);
  const auto ink = tf::reduce_mean(tf::cast<float>(picture));
  const auto seen = tf::Print(logits, std::tuple{ink}, {.message = "mean pixel: "});
  const auto chances = tf::nn::softmax(tf::Print(seen, std::tuple{logits}, {.message = "logits: ", .summarize = 10}));
  return tf::Print(chances, std::tuple{tf::argmax<1>(chances), tf::reduce_max(chances)},
                   {.message = "class, chance: "});
}

const fashion::Model model;
tf::Session sess;

}  // namespace

/// Room for the page to write in.
[[clang::export_name("allocate")]] std::byte* allocate(std::size_t size) { return new std::byte[size]; }

[[clang::export_name("class_name")]] const char* class_name(std::size_t index) {
  return fashion::class_names.at(index);
}

/// Takes the bytes of train.cpp's checkpoint, which also holds the optimizer's state.
[[clang::export_name("restore")]] bool restore(const std::byte* bytes, std::size_t size) {
  sess.redirect_prints(show);
  const auto error = tf::train::Saver(model).try_restore(sess, std::span(bytes, size), {.allow_extra = true});
  if (error) show(error->what());
  return !error;
}

/// 784 pixels -> 10 chances, which last until the next call.
[[clang::export_name("classify")]] const float* classify(const std::uint8_t* pixels) {
  static const auto picture = tf::placeholder<"picture", std::uint8_t, 1, fashion::pixels>();
  static const auto run = sess.make_callable(chances_of(model, picture), picture);
  return run(std::span(pixels, fashion::pixels)).data();
}
