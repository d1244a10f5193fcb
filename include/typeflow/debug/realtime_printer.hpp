#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <iostream>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>
#include <utility>

#include <typeflow/core/decimal.hpp>
#include <typeflow/core/string.hpp>
#include <typeflow/debug/print_ring.hpp>
#include <typeflow/debug/statistics.hpp>
#include <typeflow/session/session.hpp>
#include <typeflow/text/output_stream.hpp>

#if __has_include(<boost/lockfree/spsc_queue.hpp>) && defined(__STDCPP_THREADS__)
namespace typeflow {
namespace debug {

struct RealtimeOptions {
  /// The room in the ring. A line takes 32 bytes for each item, and the bytes of the elements that it shows.
  std::size_t lines = 1024;
  std::size_t bytes = std::size_t{256} * 1024;
  /// How often the ring is emptied. Waking the thread instead would take a system call.
  std::chrono::milliseconds interval{10};
};

}  // namespace debug

namespace detail::debugger {

/// Stands before a session's sink, or its streams, and hands them each line later.
class DeferringSink : public PrintSink {
 public:
  DeferringSink(std::shared_ptr<PrintSink> next, const debug::RealtimeOptions& options)
      : ring_(options.lines, options.bytes), next_(std::move(next)) {}

  bool defers(const PrintJob& job) override {
    if (is_closed_) {
      const std::lock_guard lock(writing_);
      job.deliver(line_, next_.get());
    } else if (!ring_.push(job)) {
      ++lost_;
    }
    return true;
  }

  void take(std::string_view text) override { next_ ? next_->take(text) : write_line(std::cerr, text); }

  void flush() {
    const std::lock_guard lock(writing_);
    ring_.drain([this](const PrintJob& job) { survive([&] { job.deliver(line_, next_.get()); }); });
    const std::size_t lost = lost_;
    if (const std::size_t unreported = lost - std::exchange(reported_, lost); unreported != 0)
      survive([&] {
        take(join({"typeflow: ", counted(unreported, "line"), " did not fit in the RealtimePrinter's ring\n"}));
      });
  }

  /// From now on each line is written at once.
  void close() {
    is_closed_ = true;
    flush();
  }

  std::size_t lost() const { return lost_; }

 private:
  /// The run that printed a line is over, so there is none to fail if the line cannot be written.
  static void survive(const auto& write) {
#ifdef __cpp_exceptions
    try {
      write();
    } catch (const std::exception& error) {
      write_line(std::cerr, join({"typeflow: a line was not written: ", error.what(), "\n"}));
    }
#else
    write();
#endif
  }

  PrintRing ring_;
  std::atomic<std::size_t> lost_{0};
  std::atomic<bool> is_closed_{false};
  std::mutex writing_;
  std::shared_ptr<PrintSink> next_;
  String line_;
  std::size_t reported_ = 0;
};

}  // namespace detail::debugger

namespace debug {

/// While it lives, a prepared call of `session` that prints makes no allocation, lock or system call. Its values go
/// into a ring, and a thread of this object writes each line where it would have gone. Lines that do not fit are
/// counted and reported there. Make it, and destroy it, while no call is running.
class RealtimePrinter {
 public:
  explicit RealtimePrinter(typeflow::Session& session, const RealtimeOptions& options = {})
      : sink_(std::make_shared<detail::debugger::DeferringSink>(state_of(session).print_sink, checked(options))),
        thread_([this, interval = options.interval] { serve(interval); }) {
    state_of(session).print_sink = sink_;
  }
  RealtimePrinter(const RealtimePrinter&) = delete;
  RealtimePrinter& operator=(const RealtimePrinter&) = delete;

  /// Writes what is left.
  ~RealtimePrinter() {
    {
      const std::lock_guard lock(mutex_);
      is_stopping_ = true;
    }
    wake_.notify_one();
    thread_.join();
    sink_->close();
  }

  /// Writes, on this thread, all that has been printed so far.
  void flush() { sink_->flush(); }

  /// How many lines have not fitted.
  std::size_t lost() const { return sink_->lost(); }

 private:
  static const RealtimeOptions& checked(const RealtimeOptions& options) {
    constexpr std::size_t most = std::size_t{1} << (sizeof(std::size_t) < 8 ? 24U : 40U);
    if (options.lines == 0 || options.lines > most || options.bytes == 0 || options.bytes > most ||
        options.interval.count() <= 0)
      detail::fail({"RealtimePrinter: lines and bytes must be from 1 to ", detail::Decimal(most),
                    ", and the interval above zero"});
    return options;
  }

  void serve(std::chrono::milliseconds interval) {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, interval, [this] { return is_stopping_; })) {
      lock.unlock();
      sink_->flush();
      lock.lock();
    }
  }

  std::shared_ptr<detail::debugger::DeferringSink> sink_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace debug
}  // namespace typeflow
#else
namespace typeflow::debug {

struct realtime_printer_needs_threads_and_boost_lockfree;  // Never defined: its name is the message.
using RealtimePrinter = realtime_printer_needs_threads_and_boost_lockfree;

}  // namespace typeflow::debug
#endif
