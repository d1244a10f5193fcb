#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <typeflow/graph/node_registry.hpp>
#include <typeflow/io/draw_counts.hpp>
#include <typeflow/io/restore.hpp>
#include <typeflow/io/safetensors_writer.hpp>
#include <typeflow/ops/effects/variable_list.hpp>
#include <typeflow/session/session.hpp>

namespace typeflow::train {

/// Writes the values that variables have in a Session to a safetensors file, and reads them back.
/// The key of a variable in a struct is its path there, such as `encoder.dense.kernel`. That of any other is its name.
class Saver {
 public:
  /// Of every variable that exists now.
  Saver() : list_(every_variable()) { variables(); }

  /// Of a variable, a model, an optimizer or a tuple of them. Slots that an optimizer makes later are included.
  template <detail::holds_variables Holder>
  explicit Saver(const Holder& holder) : list_(holder), is_of_model_(detail::reaches<Holder, detail::Form::reflected>) {
    variables();
  }
  template <detail::holds_variables Holder>
    requires detail::refusal<detail::ModelVerdict<Holder>>
#ifdef __clang__  // It would report a default argument in this file.
  __attribute__((
      unavailable("this model may hide a variable; list every member that holds one in a BOOST_HANA_DEFINE_STRUCT "
                  "(tf::variables_initializer(model) names the struct)"))) explicit Saver(const Holder&);
#else
  explicit Saver(const Holder&, decltype(message_of(detail::ModelVerdict<Holder>{})) = {});
#endif

  // A move copies, so that a Saver that was moved from cannot replace a checkpoint by an empty one.
  Saver(const Saver&) = default;
  Saver& operator=(const Saver&) = default;

  /// Atomic: whenever the process stops, `path` holds either the old checkpoint or the new one.
  void save(Session& session, const std::filesystem::path& path) const {
    std::vector<detail::NamedTensor> tensors;
    std::string uninitialized;
    for (const detail::KeyedVariable& variable : nonempty_variables()) {
      const detail::Layout& layout = detail::layout_of(variable);
      const detail::NodeState& state = state_of(session).of(*variable.memory, layout.bytes);
      if (!state.initialized) detail::append(uninitialized, {" ", detail::in_quotes(variable.key)});
      tensors.emplace_back(variable.key, layout, state.value.data());
    }
    if (!uninitialized.empty()) {
      detail::refuse_to_write(path, {"Attempting to use uninitialized value", uninitialized,
                                     "; run tf::global_variables_initializer() in this Session first"});
    }
    detail::write_safetensors(path, std::move(tensors), detail::DrawCounts(state_of(session)).text());
  }

  /// Gives every variable its value from a path or from a file's bytes, or fails and changes none. They need not be
  /// initialized.
  void restore(Session& session, const detail::Source& source, RestoreOptions options = {}) const {
    restore_from(detail::SafetensorsReader(source), session, std::move(options));
  }

  /// The same without exceptions: whatever is wrong with the file is returned.
  [[nodiscard]] std::optional<Error> try_restore(Session& session, const detail::Source& source,
                                                 RestoreOptions options = {}) const {
    const detail::SafetensorsReader reader(source, detail::OnError::keep);
    if (reader.file().ok()) restore_from(reader, session, std::move(options));
    return reader.file().error();
  }

 private:
  void restore_from(const detail::SafetensorsReader& reader, Session& session, RestoreOptions options) const {
    const detail::KeyedVariables targets = nonempty_variables();
    auto draws = std::make_unique<detail::DrawCounts>(reader);
    detail::Restoration(reader, targets, std::move(options)).apply(state_of(session));
    if (reader.file().ok()) detail::DrawCounts::apply(std::move(draws), state_of(session));
  }

  static detail::KeyedVariables every_variable() {
    detail::KeyedVariables all;
    for (const detail::NodePtr& memory : detail::all_variables().alive()) all.push_back({memory->origin.name, memory});
    return all;
  }

  /// One for each key. The constructors call this so that a clash shows before training, not at the first save.
  detail::KeyedVariables variables() const {
    std::map<std::string, detail::NodePtr> owners;
    detail::KeyedVariables distinct;
    for (const detail::KeyedVariable& variable : list_.keyed()) {
      const auto [owner, is_new] = owners.emplace(variable.key, variable.memory);
      if (is_new) {
        distinct.push_back(variable);
      } else if (owner->second != variable.memory) {
        detail::fail_at(variable.memory->origin,
                        {"a Saver has two variables with the key ", detail::in_quotes(variable.key),
                         "; give each its own .name, or make them members of one struct"});
      }
    }
    return distinct;
  }

  detail::KeyedVariables nonempty_variables() const {
    detail::KeyedVariables found = variables();
    if (found.empty() && !is_of_model_) detail::fail({"this Saver has no variables; make it after them"});
    return found;
  }

  detail::VariableList list_;
  /// A model may have no weights. Any other empty list is a mistake.
  bool is_of_model_ = false;
};

}  // namespace typeflow::train
