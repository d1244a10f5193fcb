#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <protozero/pbf_builder.hpp>
#include <string>
#include <string_view>

#include <typeflow/debug/statistics.hpp>
#include <typeflow/summary/bytes.hpp>
#include <typeflow/summary/drawing.hpp>

// The messages that TensorBoard's graph dashboard reads.
namespace typeflow::detail::board {

using protozero::pbf_builder;
using protozero::pbf_tag_type;

enum class GraphDef : pbf_tag_type { node = 1 };
enum class NodeDef : pbf_tag_type { name = 1, op, input, device, attr };
enum class MapEntry : pbf_tag_type { key = 1, value };
enum class AttrValue : pbf_tag_type { list = 1, s = 2, shape = 7 };
enum class TensorShape : pbf_tag_type { dim = 2 };
enum class Dim : pbf_tag_type { size = 1 };

enum class TaggedRunMetadata : pbf_tag_type { tag = 1, run_metadata };
enum class RunMetadata : pbf_tag_type { step_stats = 1 };
enum class StepStats : pbf_tag_type { dev_stats = 1 };
enum class DeviceStepStats : pbf_tag_type { device = 1, node_stats };
enum class NodeExecStats : pbf_tag_type { node_name = 1, all_start_micros = 2, all_end_rel_micros = 5 };

inline constexpr const char* device = "/device:CPU:0";

/// A message whose only field holds `content`. Unlike a nested builder, it keeps a content that is empty.
template <class Fields>
std::string wrapped(Fields field, const std::string& content) {
  std::string message;
  pbf_builder<Fields>(message).add_bytes(field, content);
  return message;
}

/// An `upto` axis is one of unknown extent.
inline std::string tensor_shape(const Layout& layout) {
  std::string shape;
  for (std::size_t axis = 0; axis != layout.rank; ++axis) {
    std::string dim;
    const auto extent = static_cast<std::int64_t>(layout.extents[axis]);
    pbf_builder<Dim>(dim).add_int64(Dim::size, axis == 0 && layout.has_upto ? -1 : extent);
    shape += wrapped(TensorShape::dim, dim);
  }
  return shape;
}

inline void add_attributes(pbf_builder<NodeDef>& definition, const Vertex& vertex, const Drawing& drawing) {
  const auto add = [&](const char* key, const std::string& value) {
    pbf_builder<MapEntry> entry(definition, NodeDef::attr);
    entry.add_string(MapEntry::key, key);
    entry.add_message(MapEntry::value, value);
  };
  const auto add_text = [&](const char* key, std::string_view text) {
    if (!text.empty()) add(key, wrapped(AttrValue::s, as_utf8(text)));
  };

  const Node& node = *vertex.node;
  const Layout& layout = debugger::layout_of(node);
  if (debugger::has_value(node)) {
    add("_output_shapes", wrapped(AttrValue::list, wrapped(AttrValue::shape, tensor_shape(layout))));
    add_text("tensor", describe(layout));
  }
  if (debugger::is_constant(node))
    add_text("value", debugger::Statistics::of({&layout, node.as<ConstantValue>().bytes.data()}).text());
  if (const Site site = if_users(node.origin.site); site.line() != 0)
    add_text("source", join({site.file_name(), ":", Decimal(site.line())}));
  if (vertex.fused_into != nullptr) add_text("fused_into", drawing.name_of(*vertex.fused_into));
}

inline std::string graph_def(const Drawing& drawing) {
  std::string bytes;
  pbf_builder<GraphDef> graph(bytes);
  for (const Vertex& vertex : drawing.vertices) {
    pbf_builder<NodeDef> definition(graph, GraphDef::node);
    definition.add_string(NodeDef::name, vertex.name);
    // TensorBoard draws a "Const" as a dot beside its user.
    definition.add_string(NodeDef::op, debugger::is_constant(*vertex.node) ? "Const" : as_utf8(vertex.node->origin.op));
    for (const bool is_control : {false, true}) {
      for (const Vertex::Input& input : vertex.inputs) {
        if (input.is_control == is_control)
          definition.add_string(NodeDef::input, join({is_control ? "^" : "", drawing.vertices[input.from].name}));
      }
    }
    definition.add_string(NodeDef::device, device);
    add_attributes(definition, vertex, drawing);
  }
  return bytes;
}

/// By the names of the nodes.
using Times = std::map<std::string, std::chrono::microseconds>;

inline std::string tagged_run_metadata(std::string_view tag, const Times& times) {
  std::string on_device = wrapped(DeviceStepStats::device, device);
  pbf_builder<DeviceStepStats> all(on_device);
  for (const auto& [name, time] : times) {
    pbf_builder<NodeExecStats> stats(all, DeviceStepStats::node_stats);
    stats.add_string(NodeExecStats::node_name, name);
    stats.add_int64(NodeExecStats::all_start_micros, 1);  // TensorBoard shows only durations, but needs a start.
    stats.add_int64(NodeExecStats::all_end_rel_micros, time.count());
  }
  const std::string metadata = wrapped(RunMetadata::step_stats, wrapped(StepStats::dev_stats, on_device));
  return wrapped(TaggedRunMetadata::tag, as_utf8(tag)) + wrapped(TaggedRunMetadata::run_metadata, metadata);
}

}  // namespace typeflow::detail::board
