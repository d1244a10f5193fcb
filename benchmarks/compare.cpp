// compare PATTERN OURS PEER... times the rows whose names match in each module, alternately in this one process.
#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <limits>
#include <memory>
#include <random>
#include <regex>
#include <stdexcept>

#include "bench.hpp"

namespace {

struct Module {
  explicit Module(const std::filesystem::path& path) : name(path.stem()) {
    void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw std::runtime_error(dlerror());
    rows = *static_cast<std::vector<bench::Row>*>(reinterpret_cast<void* (*)()>(dlsym(library, "bench_rows"))());
  }

  std::string name;
  std::vector<bench::Row> rows;
};

/// One way to run a row, and the least time that a call of it has taken.
struct Contender {
  std::string module;
  void (*run)(bench::Bench&);
  std::function<void(std::size_t)> repeat{};
  std::size_t calls = 1;
  double seconds = std::numeric_limits<double>::infinity();

  double time_batch() const {
    const std::clock_t first_tick = std::clock();
    const auto start = std::chrono::steady_clock::now();
    repeat(calls);
    const double elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    // On a busy machine a long call never runs without a break, which would count against the slower contender.
    return std::min(elapsed, static_cast<double>(std::clock() - first_tick + 1) / CLOCKS_PER_SEC);
  }
};

/// Each contender starts the next from inside its `measure`, so that all their locals are alive when the last one does.
class Race final : public bench::Bench {
 public:
  Race(std::string row, std::vector<Contender>& contenders) : row_(std::move(row)), contenders_(contenders) {
    contenders_.front().run(*this);
  }

  float* room(std::size_t size) override {
    constexpr std::size_t page = 4096;
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    const std::size_t alignment = size * sizeof(float) < huge_page ? page : huge_page;
    const std::size_t bytes = (size * sizeof(float) / alignment + 1) * alignment;
    auto* const memory = static_cast<float*>(std::aligned_alloc(alignment, bytes));
    if (alignment == huge_page) madvise(memory, bytes, MADV_HUGEPAGE);
    std::fill_n(memory, size, 0.f);
    return owned_.emplace_back(memory, &std::free).get();
  }

 private:
  static constexpr double shortest_batch = 100e-6;
  static constexpr double seconds_each = 0.05;

  const float* next_input(std::size_t size, float limit) override {
    if (inputs_taken_ == inputs_.size()) {
      std::uniform_real_distribution<float> distribution(-limit, limit);
      std::generate_n(inputs_.emplace_back(room(size)), size, [&] { return distribution(engine_); });
    }
    return inputs_[inputs_taken_++];
  }

  void enter(std::function<void(std::size_t)> repeat, std::span<const float> result) override {
    repeat(5);
    if (entered_ == 0) expected_.assign(result.begin(), result.end());
    const auto is_close = [](float a, float b) { return std::abs(a - b) <= 1e-4f * (1 + std::abs(b)); };
    if (!result.empty() && !std::ranges::equal(result, expected_, is_close))
      throw std::runtime_error(row_ + ": " + contenders_[entered_].module + " has a different result");

    contenders_[entered_++].repeat = std::move(repeat);
    inputs_taken_ = 0;
    return entered_ == contenders_.size() ? time_all() : contenders_[entered_].run(*this);
  }

  void time_all() {
    for (Contender& contender : contenders_) {
      while (std::min(contender.time_batch(), contender.time_batch()) < shortest_batch) contender.calls *= 2;
    }
    for (double spent = 0; spent < seconds_each * static_cast<double>(contenders_.size());) {
      for (Contender& contender : contenders_) {
        const double warm_up = contender.time_batch();
        const double seconds = contender.time_batch();
        contender.seconds = std::min(contender.seconds, seconds / static_cast<double>(contender.calls));
        spent += warm_up + seconds;
      }
    }
  }

  std::string row_;
  std::vector<Contender>& contenders_;
  std::size_t entered_ = 0;
  std::vector<std::unique_ptr<float, void (*)(void*)>> owned_;
  std::vector<float*> inputs_;
  std::size_t inputs_taken_ = 0;
  std::vector<float> expected_;
  std::mt19937 engine_{2024};
};

/// A line of the table. The first contender is ours.
struct Comparison {
  Comparison(const bench::Row& ours, const std::vector<Module>& modules)
      : row(ours.name), contenders{{modules.front().name, ours.run}} {
    // `ROW/variant` is compared with our own `ROW`.
    const std::string name = row.substr(0, row.find('/'));
    for (const Module& peer : name == row ? std::span(modules).subspan(1) : std::span(modules).first(1)) {
      for (const bench::Row& theirs : peer.rows) {
        if (theirs.name != name) continue;
        if (name == row && theirs.run == ours.run) throw std::runtime_error(peer.name + " has our own code for " + row);
        contenders.push_back({theirs.contender.empty() ? peer.name : theirs.contender, theirs.run});
      }
    }
    if (contenders.size() == 1) throw std::runtime_error("no peer has the row " + name);
  }

  /// Returns our speed as a multiple of the best peer's.
  double print() const {
    const Contender& best =
        *std::ranges::min_element(contenders.begin() + 1, contenders.end(), {}, &Contender::seconds);
    const double ratio = best.seconds / contenders.front().seconds;
    std::printf("| %-30s | %10.4f | %10.4f | %-16s | %5.2f |\n", row.c_str(), contenders.front().seconds * 1e6,
                best.seconds * 1e6, best.module.c_str(), ratio);
    return ratio;
  }

  std::string row;
  std::vector<Contender> contenders;
};

}  // namespace

int main(int count, char** arguments) try {
  if (count < 3) throw std::runtime_error("usage: compare PATTERN OURS PEER...");
  const std::regex pattern(arguments[1]);
  std::vector<Module> modules(arguments + 2, arguments + count);
  std::ranges::stable_sort(modules.front().rows, {}, [](const bench::Row& row) { return row.name.substr(0, 2); });

  std::vector<Comparison> table;
  for (const bench::Row& row : modules.front().rows) {
    if (std::regex_match(row.name, pattern)) table.emplace_back(row, modules);
  }
  if (table.empty()) throw std::runtime_error(std::string("no row matches ") + arguments[1]);

  // Which cache sets a buffer falls in is luck, so each round allocates anew. A round visits every row, so that a busy
  // spell on the machine does not take all the turns of one.
  constexpr int rounds = 15;
  for (int round = 0; round != rounds; ++round) {
    for (Comparison& line : table) Race(line.row, line.contenders);
  }

  std::printf("| %-30s | %10s | %10s | %-16s | Speed |\n|---|--:|--:|---|--:|\n", "Row", "Ours, us", "Peer, us",
              "Peer");
  double log_sum = 0;
  for (const Comparison& line : table) log_sum += std::log(line.print());
  std::printf("| Geometric mean of %-12zu | %10s | %10s | %16s | %5.2f |\n", table.size(), "", "", "",
              std::exp(log_sum / static_cast<double>(table.size())));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
