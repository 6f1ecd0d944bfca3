#include "proto/in_place.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include <array>
#include <optional>

#include "core/base/function_ref.h"

namespace tract::proto {
namespace {

namespace protobuf = google::protobuf;
using Wire = protobuf::internal::WireFormatLite;

// Smaller fields are cheaper to copy than to walk.
constexpr uint32_t kLargeField = 4 << 10;
// Protobuf's own limit.
constexpr int kMaxDepth = 100;

void append_varint(std::string& bytes, uint64_t value) {
  std::array<uint8_t, 10> buffer{};
  const uint8_t* end = protobuf::io::CodedOutputStream::WriteVarint64ToArray(value, buffer.data());
  bytes.append(reinterpret_cast<const char*>(buffer.data()), end - buffer.data());
}

void append_varint_field(std::string& bytes, int number, uint64_t value) {
  append_varint(bytes, Wire::MakeTag(number, Wire::WIRETYPE_VARINT));
  append_varint(bytes, value);
}

struct ContentStripper {
  std::optional<int> kind_of_field(int holder, int field) const {
    for (const PathStep& step : paths.steps) {
      if (step.holder == holder && step.field == field) return step.kind;
    }
    return std::nullopt;
  }

  // Passes `message` to `take` in runs of whole fields.
  bool strip(std::string_view message, int kind, int depth, FunctionRef<bool(std::string_view)> take) const {
    if (depth > kMaxDepth) return false;
    protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(message.data()), int(message.size()));
    size_t taken = 0;
    for (size_t start = 0; (start = stream.CurrentPosition()) < message.size();) {
      const uint32_t tag = stream.ReadTag();
      if (Wire::GetTagWireType(tag) != Wire::WIRETYPE_LENGTH_DELIMITED) {
        if (!Wire::SkipField(&stream, tag)) return false;
        continue;
      }
      uint32_t size = 0;
      if (!stream.ReadVarint32(&size) || !stream.Skip(int(size))) return false;
      const auto field = size < kLargeField ? std::nullopt : kind_of_field(kind, Wire::GetTagFieldNumber(tag));
      if (!field) continue;

      const std::string_view content = message.substr(stream.CurrentPosition() - size, size);
      std::string slim;
      if (field == PathStep::kContent) {
        append_varint_field(slim, paths.offset_field, content.data() - file_start);
        append_varint_field(slim, paths.size_field, size);
      } else {
        const auto append = [&](std::string_view fields) {
          slim += fields;
          return true;
        };
        if (!strip(content, *field, depth + 1, append)) return false;
        std::string header;
        append_varint(header, tag);
        append_varint(header, slim.size());
        slim.insert(0, header);
      }
      if (!take(message.substr(taken, start - taken)) || !take(slim)) return false;
      taken = stream.CurrentPosition();
    }
    return take(message.substr(taken));
  }

  const ContentPaths& paths;
  const char* file_start;
};

}  // namespace

bool parse_in_place(std::string_view file, int kind, const ContentPaths& paths, protobuf::MessageLite& message) {
  return ContentStripper{paths, file.data()}.strip(file, kind, 0, [&](std::string_view fields) {
    protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(fields.data()), int(fields.size()));
    return message.MergeFromCodedStream(&stream) && stream.ConsumedEntireMessage();
  });
}

}  // namespace tract::proto
