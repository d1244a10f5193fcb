#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <memory>
#include <vector>

#include <typeflow/core/aligned_bytes.hpp>
#include <typeflow/core/upto.hpp>
#include <typeflow/ops/effects/printer.hpp>
#include <typeflow/text/tensor_text.hpp>

// A fetched or bundled Hana comes without the rest of Boost, and nothing else in the debugger needs that.
#if __has_include(<boost/lockfree/spsc_queue.hpp>)
#include <boost/lockfree/spsc_queue.hpp>

namespace typeflow::detail::debugger {

/// Carries the values of print jobs from one thread to another, in memory of a fixed size. Of a large tensor, it
/// carries only the elements that the line shows.
class PrintRing {
 public:
  PrintRing(std::size_t lines, std::size_t bytes) : lines_(lines), bytes_(bytes) {}

  /// False if the job does not fit, or another thread is pushing. It never waits.
  bool push(const PrintJob& job) {
    if (is_pushing_.test_and_set(std::memory_order_acquire)) return false;
    std::size_t needed = job.items.size() * sizeof(PrintItem);
    for (const PrintItem& item : job.items) {
      needed += has_upto(item) ? sizeof(std::size_t) : 0;
      for_each_shown(job, item, [&](std::size_t, std::size_t bytes) { needed += bytes; });
    }

    const bool fits = lines_.write_available() != 0 && bytes_.write_available() >= needed;
    if (fits) {
      bytes_.push(reinterpret_cast<const std::byte*>(job.items.data()), job.items.size() * sizeof(PrintItem));
      for (const PrintItem& item : job.items) {
        if (has_upto(item)) bytes_.push(reinterpret_cast<const std::byte*>(item.layout->extents), sizeof(std::size_t));
        for_each_shown(job, item, [&](std::size_t offset, std::size_t bytes) {
          bytes_.push(static_cast<const std::byte*>(item.data) + offset, bytes);
        });
      }
      lines_.push({job, job.node->shared_from_this()});
    }
    is_pushing_.clear(std::memory_order_release);
    return fits;
  }

  /// Calls `take` with each job that is in the ring now. One thread at a time may do this.
  void drain(const auto& take) {
    for (std::size_t count = lines_.read_available(); count != 0; --count) {
      Line line;
      lines_.pop(line);
      std::vector<PrintItem> items(line.job.items.size());
      bytes_.pop(reinterpret_cast<std::byte*>(items.data()), items.size() * sizeof(PrintItem));
      std::vector<AlignedBytes> tensors;
      std::deque<LiveLayout> layouts;
      for (PrintItem& item : items) {
        if (item.layout == nullptr) continue;
        if (has_upto(item)) {
          std::size_t rows = 0;
          bytes_.pop(reinterpret_cast<std::byte*>(&rows), sizeof rows);
          item.layout = &layouts.emplace_back(*item.whole, rows);
        }
        auto* const memory = static_cast<std::byte*>(tensors.emplace_back(item.layout->bytes).data());
        for_each_shown(line.job, item,
                       [&](std::size_t offset, std::size_t bytes) { bytes_.pop(memory + offset, bytes); });
        item.data = memory;
      }
      line.job.items = items;
      take(line.job);
    }
  }

 private:
  struct Line {
    PrintJob job;
    /// The job's text and options outlive its callable. Copying this is one atomic addition.
    NodePtr owner;
  };

  /// Then its number of rows is carried too, since the next run changes its layout.
  static bool has_upto(const PrintItem& item) { return item.whole != nullptr && item.whole->has_upto; }

  /// Calls `visit(offset, bytes)` for each run of elements that the line shows of `item`.
  static void for_each_shown(const PrintJob& job, const PrintItem& item, const auto& visit) {
    if (item.layout == nullptr || item.layout->size == 0) return;
    const Layout& layout = *item.layout;
    const std::size_t kept = LeadingText::shown(layout, job.summarize);
    if (job.shows_edges) return for_each_edge(layout, kept, 0, 0, layout.bytes, visit);
    visit(0, kept * (layout.bytes / layout.size));
  }

  static void for_each_edge(const Layout& layout, std::size_t edge, std::size_t axis, std::size_t offset,
                            std::size_t bytes, const auto& visit) {
    if (axis == layout.rank) return visit(offset, bytes);
    const std::size_t extent = layout.extents[axis];
    for (std::size_t entry = 0; entry < extent; ++entry) {
      if (entry == edge && extent > 2 * edge) entry = extent - edge;
      if (entry != extent)
        for_each_edge(layout, edge, axis + 1, offset + entry * (bytes / extent), bytes / extent, visit);
    }
  }

  /// Under -fno-exceptions, the default allocator of newer Boosts needs the user to define boost::throw_exception.
  template <class T>
  using Queue = boost::lockfree::spsc_queue<T, boost::lockfree::allocator<std::allocator<T>>>;

  Queue<Line> lines_;
  Queue<std::byte> bytes_;
  std::atomic_flag is_pushing_;
};

}  // namespace typeflow::detail::debugger
#endif
