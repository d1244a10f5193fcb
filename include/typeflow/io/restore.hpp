#pragma once

#include <cstddef>
#include <cstring>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <typeflow/io/safetensors_reader.hpp>
#include <typeflow/ops/effects/variable_list.hpp>
#include <typeflow/plan/state.hpp>

namespace typeflow {
namespace train {

struct RestoreOptions {
  /// Whether the file may hold tensors that no variable takes.
  bool allow_extra = false;
  /// For a variable's key, its name in the file: `{{"head.kernel", "fc.weight"}}`.
  std::map<std::string, std::string> names{};
  /// For a variable's key, the permutation that `tf::transpose` would need on the file's tensor:
  /// `{{"head.kernel", {1, 0}}}`.
  std::map<std::string, std::vector<std::size_t>> transpose{};
};

}  // namespace train

namespace detail {

inline const Layout& layout_of(const KeyedVariable& variable) { return *variable.memory->type->layout; }

/// Pairs variables with the tensors of a file, and refuses it with every mismatch at once.
class Restoration {
 public:
  Restoration(const SafetensorsReader& reader, const KeyedVariables& variables, train::RestoreOptions options)
      : reader_(reader), unused_(std::move(options)) {
    for (const KeyedVariable& variable : variables) match(variable);
    for (const auto& [name, tensor] : reader.tensors()) {
      if (!unused_.allow_extra && !taken_.contains(name))
        note({"extra: ", in_quotes(name), " belongs to no variable; .allow_extra skips such tensors"});
    }
    for (const auto& [key, name] : unused_.names) note({".names has ", in_quotes(key), ", which is no variable's key"});
    for (const auto& [key, perm] : unused_.transpose)
      note({".transpose has ", in_quotes(key), ", which is no variable's key"});
    if (!problems_.empty()) reader.file().refuse({"it does not match the variables, so none was restored:", problems_});
  }

  /// Everything that can fail comes before the first variable changes.
  void apply(State& state) const {
    struct Staged {
      const KeyedVariable* variable;
      AlignedBytes value;
    };
    if (!reader_.file().ok()) return;
    std::map<NodeState*, Staged> staged;
    for (const auto& [variable, tensor, perm] : matches_) {
      const Layout& layout = layout_of(*variable);
      AlignedBytes value(layout.bytes);
      read_elements(reader_.file(), *tensor, layout.dtype, value.data(), perm);
      NodeState* const target = &state.to_write(*variable->memory);
      const auto tied = staged.find(target);
      if (tied == staged.end()) {
        staged.emplace(target, Staged{variable, std::move(value)});
      } else if (std::memcmp(tied->second.value.data(), value.data(), layout.bytes) != 0) {
        reader_.file().refuse({in_quotes(tied->second.variable->key), " and ", in_quotes(variable->key),
                               " are one variable, but have different values in the file"});
      }
    }
    if (!reader_.file().ok()) return;
    for (const auto& [target, source] : staged) {
      // Copied rather than swapped in, since callables hold the value's address.
      std::memcpy(target->value.data(), source.value.data(), layout_of(*source.variable).bytes);
      target->initialized = true;
    }
  }

 private:
  struct Match {
    const KeyedVariable* variable;
    const StoredTensor* tensor;
    Permutation perm;
  };

  void match(const KeyedVariable& variable) {
    const std::string key = variable.key;
    const auto renamed = unused_.names.extract(key);
    const auto turned = unused_.transpose.extract(key);
    const std::string& name = renamed ? renamed.mapped() : key;
    const Permutation perm = turned ? turned.mapped() : Permutation();
    const std::string subject =
        renamed ? join({in_quotes(name), " (for ", in_quotes(variable.key), ")"}) : in_quotes(name);

    const StoredTensor* const found = reader_.find(name);
    if (found == nullptr) return note({"missing: ", subject, ", ", describe(layout_of(variable))});
    const StoredTensor& tensor = *found;
    taken_.insert(tensor.name);
    if (turned && !is_permutation_of_axes(perm, tensor.extents.size())) {
      note({"mismatched: ", subject, " has the shape ", list_text(tensor.extents), ", and ", list_text(perm),
            " is no permutation of its axes"});
    } else if (const std::string problem = misfit(tensor, layout_of(variable), perm); !problem.empty()) {
      note({"mismatched: ", subject, turned ? ", once transposed," : "", problem});
    } else {
      matches_.push_back({&variable, &tensor, perm});
    }
  }

  void note(Pieces problem) { append(problems_, {"\n  ", join(problem)}); }

  const SafetensorsReader& reader_;
  /// Each variable takes its own entries out.
  train::RestoreOptions unused_;
  std::vector<Match> matches_;
  std::set<std::string_view> taken_;
  std::string problems_;
};

}  // namespace detail
}  // namespace typeflow
