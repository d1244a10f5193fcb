#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <typeflow/debug/comparison.hpp>
#include <typeflow/debug/session.hpp>

namespace typeflow {
namespace detail {

// From io.hpp, which alone needs nlohmann/json. Templates use them only once they are instantiated, so a program that
// dumps or compares includes io.hpp, before or after debug.hpp, and no other program has to.
class SafetensorsReader;
struct NamedTensor;

namespace debugger {

template <class T, class... Dependencies>
struct FromIo {
  static_assert(requires { sizeof(T); }, "debug::dump and debug::compare need #include <typeflow/io.hpp>");
  using type = T;
};

struct KeyedValue {
  std::string key;
  debug::Value value;
};

/// A value's key is its name, then `_1`, `_2` and so on if other nodes took that name, then `@3` or `@3,0` in loops.
/// A variable or a placeholder is there once, with its first value.
inline std::vector<KeyedValue> with_keys(const std::vector<debug::Value>& values) {
  std::vector<KeyedValue> keyed;
  std::set<std::string> keys;
  std::set<std::pair<const Node*, std::string>> inputs;
  for (const debug::Value& value : values) {
    const Node& node = node_of(value);
    const Node& subject = subject_of(node);
    const bool is_input =
        node.op->needs_feed ||
        (is_read(node) && (value.name() == full_name(subject.origin) || value.name() == given_name(subject)));
    if (is_input && !inputs.emplace(is_read(node) ? &subject : nullptr, value.name()).second) continue;

    std::string iteration;
    for (const std::int64_t index : value.iteration())
      append(iteration, {iteration.empty() ? "@" : ",", Decimal(index)});
    if (is_input) iteration.clear();
    std::string key = value.name() + iteration;
    for (std::size_t copy = 1; !keys.insert(key).second; ++copy)
      key = join({value.name(), "_", Decimal(copy), iteration});
    keyed.push_back({std::move(key), value});
  }
  return keyed;
}

debug::Comparison compare_with(const auto& reader, const std::vector<KeyedValue>& values, debug::Tolerance tolerance) {
  debug::Comparison comparison;
  std::set<std::string> unmet;
  for (const auto& [key, tensor] : reader.tensors()) unmet.insert(key);
  for (const auto& [key, value] : values) {
    if (unmet.erase(key) == 0) {
      comparison.only_in_run.push_back(key);
      continue;
    }
    const auto theirs = reader.load(reader.at(key));
    const Layout layout = theirs.layout();
    if (auto divergence = Difference(elements_of(value), {&layout, theirs.elements.data()}, tolerance).find()) {
      divergence->key = key;
      divergence->node = mention(node_of(value));
      if (divergence->node.find('"' + key + '"') == std::string::npos) append(divergence->node, {", as \"", key, "\""});
      comparison.diverging.push_back(std::move(*divergence));
    } else {
      comparison.agreeing.push_back(key);
    }
  }
  comparison.only_in_file.assign(unmet.begin(), unmet.end());
  if (comparison.only_in_run.size() == values.size()) {
    reader.file().fail({"no value of the run has a name that is in it",
                        unmet.empty() ? "" : ", such as \"" + *unmet.begin() + '"',
                        "; give them the file's names with tf::named"});
  }
  return comparison;
}

}  // namespace debugger
}  // namespace detail

namespace debug {

/// Runs, and writes each named value, placeholder and variable of the run to a safetensors file.
template <class Path, detail::run_argument... Arguments>
void dump(Session& session, const Path& path, const Arguments&... arguments) {
  const auto values = detail::debugger::with_keys(session.record(arguments...));
  std::vector<typename detail::debugger::FromIo<detail::NamedTensor, Path>::type> tensors;
  tensors.reserve(values.size());
  for (const auto& [key, value] : values)
    tensors.emplace_back(key, *elements_of(value).layout, elements_of(value).data);
  write_safetensors(path, std::move(tensors));
}

/// Runs, and compares each named value with the one of that key in a safetensors file. It is an error if there is none
/// to compare.
template <class Path, detail::run_argument... Arguments>
Comparison compare(Session& session, const Path& path, Tolerance tolerance, const Arguments&... arguments) {
  const typename detail::debugger::FromIo<detail::SafetensorsReader, Path>::type reader(path);
  return detail::debugger::compare_with(reader, detail::debugger::with_keys(session.record(arguments...)), tolerance);
}

template <class Path, detail::run_argument... Arguments>
Comparison compare(Session& session, const Path& path, const Arguments&... arguments) {
  return compare(session, path, {}, arguments...);
}

}  // namespace debug
}  // namespace typeflow
