#include "tf/graph/files/message.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "core/base/error.h"
#include "core/base/function_ref.h"
#include "proto/object_graph.pb.h"
#include "proto/saved_model.pb.h"

namespace tract::tf {
namespace {

namespace protobuf = google::protobuf;
using Wire = protobuf::internal::WireFormatLite;

// Smaller fields are cheaper to copy than to walk.
constexpr uint32_t kLargeField = 4 << 10;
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

// The field paths from a file's message to its tensors' bytes. Protobuf's descriptors would tell them too, but take
// longer to set up than a small model takes to load.
enum class FieldKind { SavedModel, MetaGraph, Graph, Library, Function, Node, Attr, AttrValue, Tensor, Content };

std::optional<FieldKind> kind_of_field(FieldKind message, int field) {
  constexpr std::tuple<FieldKind, int, FieldKind> kFields[] = {
      {FieldKind::SavedModel, pb::SavedModel::kMetaGraphsFieldNumber, FieldKind::MetaGraph},
      {FieldKind::MetaGraph, pb::MetaGraphDef::kGraphDefFieldNumber, FieldKind::Graph},
      {FieldKind::Graph, pb::GraphDef::kNodeFieldNumber, FieldKind::Node},
      {FieldKind::Graph, pb::GraphDef::kLibraryFieldNumber, FieldKind::Library},
      {FieldKind::Library, pb::FunctionDefLibrary::kFunctionFieldNumber, FieldKind::Function},
      {FieldKind::Function, pb::FunctionDef::kNodeDefFieldNumber, FieldKind::Node},
      {FieldKind::Node, pb::NodeDef::kAttrFieldNumber, FieldKind::Attr},
      {FieldKind::Attr, pb::AttrEntry::kValueFieldNumber, FieldKind::AttrValue},
      {FieldKind::AttrValue, pb::AttrValue::kTensorFieldNumber, FieldKind::Tensor},
      {FieldKind::Tensor, pb::TensorProto::kTensorContentFieldNumber, FieldKind::Content}};
  for (const auto& [holder, number, kind] : kFields) {
    if (holder == message && number == field) return kind;
  }
  return std::nullopt;
}

// Passes `message` to `take` in runs of whole fields, with each large tensor_content replaced by its place in the file.
bool strip_tensors(std::string_view message, FieldKind kind, const char* file_start,
                   FunctionRef<bool(std::string_view)> take) {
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
    if (field == FieldKind::Content) {
      append_varint_field(slim, pb::TensorProto::kContentOffsetFieldNumber, content.data() - file_start);
      append_varint_field(slim, pb::TensorProto::kContentSizeFieldNumber, size);
    } else {
      const auto append = [&](std::string_view fields) {
        slim += fields;
        return true;
      };
      if (!strip_tensors(content, *field, file_start, append)) return false;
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

class FirstError : public protobuf::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view message) override {
#else
  void AddError(int line, int column, const std::string& message) override {
#endif
    if (text.empty()) text = fmt::format("line {}, column {}: {}", line + 1, column + 1, std::string(message));
  }
  std::string text;
};

// Text spells out the message inside an Any, under TensorFlow's name for it.
class AnyTypes : public protobuf::TextFormat::Finder {
 public:
  const protobuf::Descriptor* FindAnyType(const protobuf::Message& /*any*/, const std::string& /*prefix*/,
                                          const std::string& name) const override {
    return name == "tensorflow.AssetFileDef" ? pb::AssetFileDef::descriptor() : pb::Skipped::descriptor();
  }
};

void parse_text(std::string_view text, protobuf::Message& message) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  protobuf::io::ArrayInputStream stream(text.data(), int(text.size()));
  protobuf::TextFormat::Parser parser;
  FirstError error;
  parser.RecordErrorsTo(&error);
  const AnyTypes any_types;
  parser.SetFinder(&any_types);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxDepth);
  if (!parser.Parse(&stream, &message)) fail("its text cannot be parsed: {}", error.text);
}

}  // namespace

bool looks_like_text(std::string_view bytes) {
  // A binary graph has a small tag, such as 0x12 for a node's op, right after its first name. If that name is long, so
  // is the node, and its length then starts with a byte that cannot start a line of text.
  if (bytes.size() > 1 && bytes[0] == '\n' && uint8_t(bytes[1]) >= 0x80) return false;
  constexpr size_t kSample = 4096;
  return std::ranges::none_of(bytes.substr(0, kSample),
                              [](unsigned char byte) { return byte < ' ' && !std::isspace(byte); });
}

bool parse_message(const FileBytes& file, protobuf::Message& message) {
  if (file.bytes.size() > INT32_MAX) fail("it is too large: Protobuf's limit is 2 GiB");
  if (looks_like_text(file.bytes)) {
    parse_text(file.bytes, message);
    return true;
  }
  if (typeid(message) == typeid(pb::SavedObjects))
    return message.ParseFromArray(file.bytes.data(), int(file.bytes.size()));
  const FieldKind kind = typeid(message) == typeid(pb::SavedModel)     ? FieldKind::SavedModel
                         : typeid(message) == typeid(pb::MetaGraphDef) ? FieldKind::MetaGraph
                                                                       : FieldKind::Graph;
  return strip_tensors(file.bytes, kind, file.bytes.data(), [&](std::string_view fields) {
    protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(fields.data()), int(fields.size()));
    return message.MergeFromCodedStream(&stream) && stream.ConsumedEntireMessage();
  });
}

}  // namespace tract::tf
