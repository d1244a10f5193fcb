// The code in docs/audio.md.
#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <typeflow/io.hpp>
#include <typeflow/layers.hpp>
#include <vector>

#include "support/catch.hpp"

namespace tf = typeflow;

namespace {

// [effect]
using Cell = tf::layers::LSTMCell<1, 16>;

struct Model {
  BOOST_HANA_DEFINE_STRUCT(Model, (Cell, lstm), (tf::layers::Dense<16, 1>, head));
};

class Effect {
 public:
  /// Call it before audio starts. A bad file changes nothing.
  std::optional<tf::Error> load(const std::filesystem::path& weights) {
    if (auto failure = tf::train::Saver(model_).try_restore(sess_, weights)) return failure;
    const auto input = tf::placeholder<"input", float, tf::upto<most>, 1>();
    run_ = sess_.make_callable(model_.head(state_.process(model_.lstm, input)), input);
    reset_ = sess_.make_callable(state_.reset());
    reset();
    return std::nullopt;
  }

  /// These two are for the audio thread. With no model, the sound passes unchanged.
  void reset() {
    if (reset_) (*reset_)();
  }
  void process(std::span<float> samples) {
    if (!run_) return;
    for (std::size_t done = 0; done < samples.size(); done += most) {
      const auto part = samples.subspan(done, std::min(most, samples.size() - done));
      std::ranges::copy((*run_)(part), part.begin());
    }
  }

 private:
  static constexpr std::size_t most = 32;
  using Block = tf::Array<float, tf::upto<most>, 1>;

  Model model_;
  tf::layers::StreamState<Cell> state_;
  tf::Session sess_;
  std::optional<tf::Callable<Block(Block)>> run_;
  std::optional<tf::Callable<tf::None()>> reset_;
};
// [/effect]

TEST_CASE("docs: an audio effect takes blocks of any length") {
  const std::filesystem::path data = TYPEFLOW_TESTS_DIR "/../examples/data";
  const auto signal = tf::load_npy<float, 64>(data / "lstm_signal.npy");
  const auto recorded = tf::load_npy<float, 64>(data / "lstm_outputs.npy");

  Effect effect;
  CHECK(effect.load(data / "lstm_signal.npy").has_value());
  REQUIRE_FALSE(effect.load(data / "lstm.safetensors").has_value());
  for (const std::size_t cut : {0U, 5U, 64U}) {
    std::vector<float> samples(signal.begin(), signal.end());
    effect.reset();
    effect.process(std::span(samples).first(cut));
    effect.process(std::span(samples).subspan(cut));
    for (std::size_t t = 0; t != samples.size(); ++t) CHECK(samples[t] == Approx(recorded[t]).margin(1e-5));
  }
}

}  // namespace
