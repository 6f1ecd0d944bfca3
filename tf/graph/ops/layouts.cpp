#include "tf/graph/ops/layouts.h"

namespace tract::tf {
namespace {

Ints without_batch_and_channels(const Import& node, std::string_view name, const Ints& entries, size_t spatial_rank,
                                int64_t neutral) {
  if (entries.size() != spatial_rank + 2) {
    fail("its attribute '{}' is {}, and should cover {} axes", name, to_string(entries), spatial_rank + 2);
  }
  const bool channels_first = is_channels_first(node);
  if (entries[0] != neutral || (channels_first ? entries[1] : entries.back()) != neutral) {
    fail("its attribute '{}' is {}, and should be {} for the batch and the channels", name, to_string(entries),
         neutral);
  }
  const auto first = entries.begin() + (channels_first ? 2 : 1);
  return {first, first + ptrdiff_t(spatial_rank)};
}

}  // namespace

bool is_channels_first(const Import& node) {
  return node.attrs.choice("data_format", {"NHWC", "NCHW", "NDHWC", "NCDHW"}, "NHWC") % 2 == 1;
}

Outlet from_data_format(Import& node, Outlet x, size_t spatial_rank) {
  return is_channels_first(node) ? ops::to_channels_last(node, x, spatial_rank) : x;
}

Outlet to_data_format(Import& node, Outlet x, size_t spatial_rank) {
  return is_channels_first(node) ? ops::to_channels_first(node, x, spatial_rank) : x;
}

Ints spatial_entries(const Import& node, std::string_view name, const Ints& entries, size_t spatial_rank) {
  return without_batch_and_channels(node, name, entries, spatial_rank, 1);
}

Ints spatial_entries(const Import& node, std::string_view name, size_t spatial_rank) {
  return spatial_entries(node, name, node.attrs.ints(name), spatial_rank);
}

ops::Window read_window(const Import& node, const Ints& strides, size_t spatial_rank) {
  ops::Window window = ops::Window::plain(spatial_rank);
  window.strides = spatial_entries(node, "strides", strides, spatial_rank);
  if (const Ints dilations = node.attrs.ints("dilations"); !dilations.empty()) {
    window.dilations = spatial_entries(node, "dilations", dilations, spatial_rank);
  }
  const size_t padding = node.attrs.choice("padding", {"VALID", "SAME", "EXPLICIT"});
  window.same = padding == 1;
  if (padding == 2) {
    const Ints pairs = node.attrs.ints("explicit_paddings");
    Ints sides[2];
    for (size_t i = 0; i < pairs.size(); ++i) sides[i % 2].push_back(pairs[i]);
    window.before = without_batch_and_channels(node, "explicit_paddings", sides[0], spatial_rank, 0);
    window.after = without_batch_and_channels(node, "explicit_paddings", sides[1], spatial_rank, 0);
  }
  return window;
}

ops::Window read_window(const Import& node, size_t spatial_rank) {
  return read_window(node, node.attrs.ints("strides"), spatial_rank);
}

}  // namespace tract::tf
