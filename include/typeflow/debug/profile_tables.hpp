#pragma once

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <typeflow/debug/locations.hpp>
#include <typeflow/debug/quoting.hpp>
#include <typeflow/debug/table.hpp>

namespace typeflow::debug {

/// Where the time of some runs went. Reading the clock adds some tens of nanoseconds to each call.
struct Profile {
  struct Kernel {
    /// Its operation, name and line, and what is fused into it.
    std::string description;
    /// The first two of those.
    std::string title;
    /// The path of its layer, or its scope, and the part of a training step that it belongs to.
    std::string layer{};
    Pass pass = Pass::forward;
    /// Its product, or else its last operation, with the operands' shapes: "matmul [8,4] [4,2]".
    std::string operation{};
    /// The shape of its layer's result or, where no layer of the library tells that, of its own.
    std::string shape{};
    /// For the library: the identity of the node that `operation` speaks of.
    std::uint64_t node = 0;
    std::size_t calls = 0;
    std::chrono::nanoseconds time{};
    /// In all its calls. A multiply-add counts as two operations.
    double arithmetic = 0;
  };

  struct Cost {
    std::chrono::nanoseconds time{};
    double arithmetic = 0;
  };

  /// What the kernels of one layer, or of one operation, add up to.
  struct Total {
    std::string name;
    /// For a layer: that of its result.
    std::string shape{};
    Cost forward{};
    Cost backward{};
    Cost update{};

    std::chrono::nanoseconds time() const { return forward.time + backward.time + update.time; }
  };

  struct Event {
    /// A place in `kernels`.
    std::size_t kernel;
    std::chrono::nanoseconds start;
    std::chrono::nanoseconds duration;
  };

  /// In the order of the plan. One in a branch that was never taken has no calls.
  std::vector<Kernel> kernels;
  std::vector<Event> events;
  std::size_t runs = 0;

  /// The slowest first.
  std::vector<Total> by_layer() const {
    return totals([](const Kernel& kernel) { return kernel.layer; });
  }
  std::vector<Total> by_operation() const {
    return totals([](const Kernel& kernel) { return kernel.operation; });
  }

  /// The totals by layer and by operation, and then the slowest kernels. In each table, what comes after `most_rows`
  /// shares a row. If there are more layers than that, those of numbered blocks go together, as "blocks.*.up".
  std::string table(std::size_t most_rows = 16) const {
    std::vector<Total> layers = by_layer();
    if (layers.size() > most_rows) layers = by_layer_of_any_block();
    for (Total& layer : layers) layer.name = layer.name.empty() ? "(outside any layer)" : layer.name;
    std::vector<Total> operations = by_operation();
    for (Total& operation : operations) operation.shape.clear();
    return detail::join({totals_table("layer", std::move(layers), most_rows), "\n",
                         totals_table("operation", std::move(operations), most_rows), "\n", kernels_table(most_rows)});
  }

  /// JSON in the Trace Event format, which Perfetto and chrome://tracing open.
  std::string chrome_trace() const {
    std::vector<std::string> openings;
    openings.reserve(kernels.size());
    for (const Kernel& kernel : kernels) {
      openings.push_back(
          detail::join({R"({"name":)", detail::debugger::json_string(kernel.title), R"(,"args":{"kernel":)",
                        detail::debugger::json_string(kernel.description), R"(},"ph":"X","pid":1,"tid":1,"ts":)"}));
    }
    std::string text = R"({"displayTimeUnit":"ns","traceEvents":[)";
    for (const Event& event : events) {
      detail::append(
          text, {&event == events.data() ? "\n" : ",\n", openings[event.kernel], fixed(microseconds(event.start), 3),
                 R"(,"dur":)", fixed(microseconds(event.duration), 3), "}"});
    }
    return text + "\n]}\n";
  }

  friend std::ostream& operator<<(std::ostream& stream, const Profile& profile) { return stream << profile.table(); }

 private:
  using Row = detail::debugger::Row;

  static void add(Cost& sum, const Cost& term) {
    sum.time += term.time;
    sum.arithmetic += term.arithmetic;
  }

  static void add(Total& sum, const Total& term) {
    add(sum.forward, term.forward);
    add(sum.backward, term.backward);
    add(sum.update, term.update);
  }

  std::vector<Total> totals(std::string (*name_of)(const Kernel&)) const {
    std::vector<Total> all;
    std::map<std::string, std::size_t> places;
    for (const Kernel& kernel : kernels) {
      if (kernel.calls == 0) continue;
      const auto [place, is_new] = places.try_emplace(name_of(kernel), all.size());
      Total& total = is_new ? all.emplace_back(Total{place->first}) : all[place->second];
      if (kernel.pass == Pass::forward && !kernel.layer.empty()) total.shape = kernel.shape;
      add(kernel.pass == Pass::forward    ? total.forward
          : kernel.pass == Pass::backward ? total.backward
                                          : total.update,
          {kernel.time, kernel.arithmetic});
    }
    std::sort(all.begin(), all.end(), [](const Total& a, const Total& b) { return a.time() > b.time(); });
    return all;
  }

  /// A row has a shape only if it is that of each of its layers.
  std::vector<Total> by_layer_of_any_block() const {
    std::vector<Total> merged = totals([](const Kernel& kernel) { return without_numbers(kernel.layer); });
    for (const Total& layer : by_layer()) {
      const std::string pattern = without_numbers(layer.name);
      for (Total& total : merged) {
        if (total.name == pattern && total.shape != layer.shape) total.shape.clear();
      }
    }
    return merged;
  }

  /// The number of a block becomes a star, but not that of a layer, since "dense_1" and "dense_2" may be unlike.
  static std::string without_numbers(const std::string& layer) {
    using namespace detail::debugger;
    const std::string scope = layer + '.';
    std::string pattern;
    for (const std::string_view level : levels_of(scope)) {
      const std::string_view stem = stem_of(level);
      const bool is_last = level.data() + level.size() == scope.data() + scope.size();
      const bool is_block =
          is_numbered(level) && (stem.empty() || stem.ends_with('.') || (stem.ends_with('_') && !is_last));
      pattern += is_block ? detail::join({stem, "*", level.substr(level.size() - 1)}) : std::string(level);
    }
    return std::string(bare(pattern));
  }

  /// A pass that never ran has no columns.
  static std::string totals_table(const char* subject, std::vector<Total> totals, std::size_t most_rows) {
    Total all{"in all"};
    Total rest{totals.size() > most_rows ? std::to_string(totals.size() - most_rows) + " more" : ""};
    for (std::size_t i = 0; i != totals.size(); ++i) {
      add(all, totals[i]);
      if (i >= most_rows) add(rest, totals[i]);
    }
    if (totals.size() > most_rows + 1) {
      totals.resize(most_rows);
      totals.push_back(rest);
    }
    totals.push_back(all);

    const bool has_shapes = std::any_of(totals.begin(), totals.end(), [](const Total& t) { return !t.shape.empty(); });
    std::vector<Row> rows{{subject, has_shapes ? "output" : "", "percent"}};
    for (const Total& total : totals) rows.push_back({total.name, total.shape, percent(total.time(), all.time())});
    const auto add_columns = [&](const char* heading, Cost Total::* pass) {
      if ((all.*pass).time.count() == 0) return;
      rows[0].insert(rows[0].end(), {heading, "GFLOP/s"});
      for (std::size_t i = 0; i != totals.size(); ++i) {
        const Cost& cost = totals[i].*pass;
        rows[i + 1].insert(rows[i + 1].end(),
                           {cost.time.count() == 0 ? "" : fixed(microseconds(cost.time), 1), rate(cost)});
      }
    };
    add_columns("forward us", &Total::forward);
    add_columns("backward us", &Total::backward);
    add_columns("update us", &Total::update);
    return detail::debugger::table_text("<<>>>>>>>", rows);
  }

  std::string kernels_table(std::size_t most_rows) const {
    std::vector<const Kernel*> slowest;
    std::chrono::nanoseconds all{};
    for (const Kernel& kernel : kernels) {
      if (kernel.calls != 0) slowest.push_back(&kernel);
      all += kernel.time;
    }
    std::sort(slowest.begin(), slowest.end(), [](const Kernel* a, const Kernel* b) { return a->time > b->time; });

    std::vector<Row> rows{{"percent", "total us", "calls", "us a call", "GFLOP/s", "kernel"}};
    std::chrono::nanoseconds rest = all;
    for (std::size_t i = 0; i != std::min(most_rows, slowest.size()); ++i) {
      const Kernel& kernel = *slowest[i];
      const double time = microseconds(kernel.time);
      rows.push_back({percent(kernel.time, all), fixed(time, 1), std::to_string(kernel.calls),
                      fixed(time / static_cast<double>(kernel.calls), 2), rate({kernel.time, kernel.arithmetic}),
                      kernel.description});
      rest -= kernel.time;
    }
    if (slowest.size() > most_rows) {
      rows.push_back({percent(rest, all), fixed(microseconds(rest), 1), "", "", "",
                      std::to_string(slowest.size() - most_rows) + " more"});
    }
    return detail::debugger::table_text(">>>>><", rows);
  }

  static std::string percent(std::chrono::nanoseconds part, std::chrono::nanoseconds whole) {
    return fixed(whole.count() == 0 ? 0 : 100 * microseconds(part) / microseconds(whole), 1);
  }

  /// Nothing for a kernel that only moves numbers.
  static std::string rate(const Cost& cost) {
    if (cost.arithmetic == 0 || cost.time.count() == 0) return {};
    const double per_nanosecond = cost.arithmetic / static_cast<double>(cost.time.count());
    return fixed(per_nanosecond, per_nanosecond < 1 ? 3 : 1);
  }

  static double microseconds(std::chrono::nanoseconds time) { return static_cast<double>(time.count()) / 1000; }
  static std::string fixed(double number, int decimals) {
    return detail::join({detail::Decimal(number, std::chars_format::fixed, decimals)});
  }
};

}  // namespace typeflow::debug
