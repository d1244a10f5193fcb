#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include <typeflow/debug/outline.hpp>
#include <typeflow/debug/profile.hpp>
#include <typeflow/summary/event_file.hpp>
#include <typeflow/summary/graph_def.hpp>
#include <typeflow/summary/kinds.hpp>
#include <typeflow/summary/write_summary.hpp>

namespace typeflow::summary {

struct Options {
  /// It writes the first of every so many values of its kind and tag for which `condition` holds.
  std::int64_t every_n = 1;
  /// A scalar bool node, such as `loss > 10.f`.
  detail::PrintCondition condition{};
};

struct MediaOptions {
  /// How many items of the batch to write.
  std::size_t max_outputs = 3;
  std::int64_t every_n = 1;
  detail::PrintCondition condition{};
};

/// One run's log, in a folder that TensorBoard reads. Copies of it, and the nodes that it builds, share its file.
///
/// A summary is a node with no value if its data or its step is a node or a variable. Otherwise it is written at once.
class FileWriter {
  using Site = detail::Site;
  using Scalar = detail::board::ScalarKind;
  using Histogram = detail::board::HistogramKind;
  using Image = detail::board::ImageKind;
  using Audio = detail::board::AudioKind;

 public:
  /// Makes `logdir` if need be, and a new file in it.
  explicit FileWriter(const std::filesystem::path& logdir, Site site = Site::current())
      : file_(std::make_shared<detail::board::EventFile>(logdir, detail::Origin{"FileWriter", {}, site})) {}

  /// There is no moving, so that no writer is ever without its file.
  FileWriter(const FileWriter&) = default;
  FileWriter& operator=(const FileWriter&) = default;
  ~FileWriter() = default;

  template <class X, class Step>
    requires detail::board::can_summarize<Scalar, X, Step>
  auto scalar(std::string_view tag, const X& data, const Step& step, const Options& options = {},
              Site site = Site::current()) const {
    return summarize(Scalar{}, destination(options), tag, data, step, site);
  }
  template <class X, class Step>
  auto scalar(std::string_view, const X&, const Step&, const Options& = {}) const
      -> decltype(message_of(detail::board::SummaryVerdict<Scalar, X, Step>{}));

  /// Of any shape. As in TensorFlow, NaN or an infinity is an Error.
  template <class X, class Step>
    requires detail::board::can_summarize<Histogram, X, Step>
  auto histogram(std::string_view tag, const X& data, const Step& step, const Options& options = {},
                 Site site = Site::current()) const {
    return summarize(Histogram{}, destination(options), tag, data, step, site);
  }
  template <class X, class Step>
  auto histogram(std::string_view, const X&, const Step&, const Options& = {}) const
      -> decltype(message_of(detail::board::SummaryVerdict<Histogram, X, Step>{}));

  /// (N,H,W,C), with 1, 3 or 4 channels. Bytes are shown as they are, and each image of floats is scaled.
  template <class X, class Step>
    requires detail::board::can_summarize<Image, X, Step>
  auto image(std::string_view tag, const X& data, const Step& step, const MediaOptions& options = {},
             Site site = Site::current()) const {
    return summarize(Image{options.max_outputs}, destination(options), tag, data, step, site);
  }
  template <class X, class Step>
  auto image(std::string_view, const X&, const Step&, const MediaOptions& = {}) const
      -> decltype(message_of(detail::board::SummaryVerdict<Image, X, Step>{}));

  /// (N,Frames) or (N,Frames,Channels), in [-1, 1].
  template <class X, class Step>
    requires detail::board::can_summarize<Audio, X, Step>
  auto audio(std::string_view tag, const X& data, double sample_rate, const Step& step,
             const MediaOptions& options = {}, Site site = Site::current()) const {
    const bool is_a_rate = sample_rate >= 1 && sample_rate <= 1e7;
    if (!is_a_rate)
      detail::fail_at({Audio::name, std::string(tag), site},
                      {"its sample_rate, before the step, must be 1 Hz to 10 MHz"});
    const Audio kind{options.max_outputs, static_cast<std::uint32_t>(sample_rate)};
    return summarize(kind, destination(options), tag, data, step, site);
  }
  template <class X, class Step>
  auto audio(std::string_view, const X&, double, const Step&, const MediaOptions& = {}) const
      -> decltype(message_of(detail::board::SummaryVerdict<Audio, X, Step>{}));

  /// Writes the graph that `Session::run` would run for these arguments. It runs nothing, and needs no feeds.
  template <detail::run_argument... Arguments>
    requires(detail::FetchedBy<Arguments...>::size != 0)
  void add_graph(const Arguments&... arguments) const {
    write_graph(detail::debugger::Outline::of(arguments...));
  }

  /// Writes how long each kernel of the last `add_graph` took, for the graph dashboard to show under `tag`.
  void add_run_metadata(const debug::Profile& profile, std::string_view tag, std::int64_t step = 0,
                        Site site = Site::current()) const {
    const detail::Origin call{"add_run_metadata", std::string(tag), site};
    if (tag.empty()) detail::fail_at(call, {"its tag is empty"});
    detail::board::Times times;
    for (const debug::Profile::Kernel& kernel : profile.kernels) {
      if (kernel.calls == 0 || !names_->contains(kernel.node)) continue;
      times[names_->at(kernel.node)] += std::chrono::ceil<std::chrono::microseconds>(kernel.time / profile.runs);
    }
    if (times.empty())
      detail::fail_at(call, {"none of its kernels is in the graph; call add_graph on its fetches first"});
    file_->write(detail::board::Event::tagged_run_metadata, detail::board::tagged_run_metadata(tag, times), step, call);
  }

  /// There is nothing for it to do, since each event is written as it happens.
  void flush() const {}

  /// Any later summary is an Error. Without this, the file closes when the last writer or node that shares it dies.
  void close() const { file_->close(); }

  /// Of its file.
  const std::filesystem::path& path() const { return file_->path(); }

 private:
  detail::board::Destination destination(const auto& options) const {
    return {file_, options.every_n, options.condition};
  }

  void write_graph(const detail::debugger::Outline& outline) const {
    const detail::board::Drawing drawing(outline);
    file_->write(detail::board::Event::graph_def, graph_def(drawing), 0, {"add_graph", {}, {}});
    names_->clear();
    for (const detail::board::Vertex& vertex : drawing.vertices) names_->emplace(vertex.node->identity, vertex.name);
  }

  /// What the last graph calls each node, by the node's identity.
  using Names = std::unordered_map<std::uint64_t, std::string>;

  std::shared_ptr<detail::board::EventFile> file_;
  std::shared_ptr<Names> names_ = std::make_shared<Names>();
};

}  // namespace typeflow::summary

/// So that a model may hold one.
template <>
inline constexpr bool typeflow::holds_no_variables<typeflow::summary::FileWriter> = true;
