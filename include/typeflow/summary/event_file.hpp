#pragma once

#include <bit>
#include <boost/crc.hpp>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <protozero/pbf_builder.hpp>
#include <string>
#include <string_view>
#include <system_error>

#include <typeflow/core/origin.hpp>
#include <typeflow/summary/bytes.hpp>
#include <typeflow/system/clock.hpp>
#include <typeflow/system/files.hpp>
#include <typeflow/system/mutex.hpp>

namespace typeflow::detail::board {

/// The fields of `Event`. Like the other such enums in this folder, it has the numbers of TensorFlow's .proto files.
enum class Event : protozero::pbf_tag_type {
  wall_time = 1,
  step = 2,
  file_version = 3,
  graph_def = 4,
  summary = 5,
  tagged_run_metadata = 8,
};

/// `data` in a TFRecord: its length and itself, each followed by a checksum.
inline std::string as_record(std::string_view data) {
  const auto checksum = [](std::string_view bytes) {
    boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> castagnoli;
    castagnoli.process_bytes(bytes.data(), bytes.size());
    return little_endian(std::rotr(static_cast<std::uint32_t>(castagnoli.checksum()), 15) + 0xa282ead8U);
  };
  const std::string length = little_endian(std::uint64_t{data.size()});
  return join({length, checksum(length), data, checksum(data)});
}

/// A new file of events in a folder. Each event goes to the system whole and at once, so TensorBoard sees it while
/// the program runs, and killing the program loses nothing. Threads may share it.
class EventFile {
 public:
  EventFile(const std::filesystem::path& folder, const Origin& caller) {
    if (const std::error_code error = make_folders(folder))
      fail_at(caller, {"cannot make the folder \"", files::text_of(folder), "\": ", error.message()});
    do {  // TensorBoard reads a folder's files in the order of their names.
      const timespec now = wall_time();
      const Decimal padded_fraction(1'000'000'000 + now.tv_nsec);
      path_ = folder / join({"events.out.tfevents.", Decimal(now.tv_sec), ".",
                             std::string_view(padded_fraction).substr(1), ".typeflow"});
      file_.emplace(files::create(path_, /*is_private=*/false));
    } while (file_->get() < 0 && errno == EEXIST);
    if (file_->get() < 0) fail_at(caller, {"cannot create \"", files::text_of(path_), "\": ", std::strerror(errno)});
    write(Event::file_version, "brain.Event:2", 0, caller);
  }

  const std::filesystem::path& path() const { return path_; }

  void write(Event field, const std::string& content, std::int64_t step, const Origin& caller) {
    const timespec now = wall_time();
    std::string event;
    protozero::pbf_builder<Event> fields(event);
    fields.add_double(Event::wall_time, static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9);
    fields.add_int64(Event::step, step);
    fields.add_bytes(field, content);
    const std::string record = as_record(event);

    const std::lock_guard lock(mutex_);
    if (!file_) fail_at(caller, {"\"", files::text_of(path_), "\" is closed; make a new FileWriter"});
    if (write_all(file_->get(), record)) return;
    const std::string cause = std::strerror(errno);
    file_.reset();  // No reader gets past a torn record, so whatever came after it would be lost unnoticed.
    fail_at(caller, {"cannot write to \"", files::text_of(path_), "\": ", cause});
  }

  void close() {
    const std::lock_guard lock(mutex_);
    file_.reset();
  }

  /// How many values of this `kind` were offered under `tag` before this one.
  std::int64_t count_offer(std::string_view kind, std::string_view tag) {
    const std::lock_guard lock(mutex_);
    return offers_[join({kind, "/", tag})]++;
  }

 private:
  std::filesystem::path path_;
  Mutex mutex_;
  std::optional<Descriptor> file_;
  std::map<std::string, std::int64_t> offers_;
};

}  // namespace typeflow::detail::board
