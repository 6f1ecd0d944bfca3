#include "tf/graph/files/message.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <algorithm>

#include "core/base/error.h"
#include "proto/in_place.h"
#include "proto/object_graph.pb.h"
#include "proto/saved_model.pb.h"

namespace tract::tf {
namespace {

namespace protobuf = google::protobuf;

constexpr int kMaxDepth = 100;

enum MessageKind { kSavedModel, kMetaGraph, kGraph, kLibrary, kFunction, kNode, kAttr, kAttrValue, kTensor };

constexpr proto::PathStep kStepsToContents[] = {
    {kSavedModel, pb::SavedModel::kMetaGraphsFieldNumber, kMetaGraph},
    {kMetaGraph, pb::MetaGraphDef::kGraphDefFieldNumber, kGraph},
    {kGraph, pb::GraphDef::kNodeFieldNumber, kNode},
    {kGraph, pb::GraphDef::kLibraryFieldNumber, kLibrary},
    {kLibrary, pb::FunctionDefLibrary::kFunctionFieldNumber, kFunction},
    {kFunction, pb::FunctionDef::kNodeDefFieldNumber, kNode},
    {kNode, pb::NodeDef::kAttrFieldNumber, kAttr},
    {kAttr, pb::AttrEntry::kValueFieldNumber, kAttrValue},
    {kAttrValue, pb::AttrValue::kTensorFieldNumber, kTensor},
    {kTensor, pb::TensorProto::kTensorContentFieldNumber, proto::PathStep::kContent}};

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
  const MessageKind kind = typeid(message) == typeid(pb::SavedModel)     ? kSavedModel
                           : typeid(message) == typeid(pb::MetaGraphDef) ? kMetaGraph
                                                                         : kGraph;
  return proto::parse_in_place(
      file.bytes, kind,
      {kStepsToContents, pb::TensorProto::kContentOffsetFieldNumber, pb::TensorProto::kContentSizeFieldNumber},
      message);
}

}  // namespace tract::tf
