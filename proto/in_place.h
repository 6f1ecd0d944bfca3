#pragma once

#include <span>
#include <string_view>

namespace google::protobuf {
class MessageLite;
}

// Parsing that leaves the weights where they lie in the file.
namespace tract::proto {

/// One step on the way from a file's message to its tensors' bytes. Kinds of message are numbered by the caller.
/// Protobuf's descriptors would tell these too, but take longer to set up than a small model takes to load.
struct PathStep {
  /// As `kind`: the field is a tensor's bytes.
  static constexpr int kContent = -1;

  int holder;
  int field;
  int kind;
};

struct ContentPaths {
  std::span<const PathStep> steps;
  /// The fields of a tensor that get the place of its bytes.
  int offset_field, size_field;
};

/// Parses `file` as a message of that kind, with each large content replaced by its place. False if it is damaged.
bool parse_in_place(std::string_view file, int kind, const ContentPaths& paths, google::protobuf::MessageLite& message);

}  // namespace tract::proto
