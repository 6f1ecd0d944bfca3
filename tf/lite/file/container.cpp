#include "tf/lite/file/container.h"

#include "core/base/error.h"
#include "core/base/limits.h"

namespace tract::lite {
namespace {

constexpr uint32_t kSchemaVersion = 3;

[[noreturn]] void refuse_damaged(const std::string& cause) {
  fail_with_hint(cause, "copy or download it again, and compare its size with the original's");
}

// Tables may share their vectors and strings, so a small file could describe a vast model.
class SizeBudget {
 public:
  explicit SizeBudget(size_t file_size) : left_(kMaxSharing * file_size) {}

  void spend(size_t items) {
    if (items > left_) refuse_damaged("it is corrupt: its tables share more than any converter makes them");
    left_ -= items;
  }

 private:
  static constexpr size_t kMaxSharing = 16;
  size_t left_;
};

void check_tensor_list(const fb::SubGraph& subgraph, const flatbuffers::Vector<int32_t>* list, bool may_be_absent,
                       SizeBudget& budget) {
  budget.spend(length_of(list));
  if (length_of(list) >= kMaxPorts) refuse_damaged("it is corrupt: an operator has too many inputs or outputs");
  for (const int64_t index : numbers_of(list)) {
    if (index != -1 || !may_be_absent) tensor_at(subgraph, index);
  }
}

}  // namespace

bool is_tflite(std::string_view bytes) { return bytes.size() >= 8 && bytes.substr(4, 4) == fb::ModelIdentifier(); }

Container::Container(FileBytes bytes) : file(std::move(bytes)) {
  const auto* start = reinterpret_cast<const uint8_t*>(file.bytes.data());
  flatbuffers::Verifier verifier(start, std::min<size_t>(file.bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  if (!fb::VerifyModelBuffer(verifier)) refuse_damaged("it is a TFLite file that is truncated or corrupt");
  model_ = fb::GetModel(start);
  if (model_->version() != kSchemaVersion)
    fail("it has version {} of the TFLite schema, and tract reads version {}", model_->version(), kSchemaVersion);
  if (subgraph_count() == 0) refuse_damaged("it has no subgraph");
  check_indices();
}

void Container::check_indices() const {
  SizeBudget budget(file.bytes.size());
  for (const fb::SubGraph* subgraph : *model_->subgraphs()) {
    for (const fb::Tensor* tensor : tables_of(subgraph->tensors())) {
      buffer(tensor->buffer());
      budget.spend(text_of(tensor->name()).size() + length_of(or_defaults(tensor->quantization()).scale()));
      if (std::max(length_of(tensor->shape()), length_of(tensor->shape_signature())) > kMaxRank)
        fail("the tensor '{}' has more than {} axes, which is the limit", text_of(tensor->name()), kMaxRank);
    }
    for (const auto* list : {subgraph->inputs(), subgraph->outputs()})
      check_tensor_list(*subgraph, list, false, budget);
    for (const fb::Operator* op : tables_of(subgraph->operators())) {
      if (op->opcode_index() >= length_of(model_->operator_codes()))
        refuse_damaged(fmt::format("it is corrupt: there is no operator code {}", op->opcode_index()));
      budget.spend(name_of(*op).size() + custom_options(*op).size());
      budget.spend(text_of(or_defaults(op->builtin_options_as_VarHandleOptions()).shared_name()).size());
      check_tensor_list(*subgraph, op->inputs(), true, budget);
      check_tensor_list(*subgraph, op->outputs(), false, budget);
    }
  }
  for (const fb::SignatureDef* signature : tables_of(model_->signature_defs())) {
    budget.spend(text_of(signature->signature_key()).size());
    for (const auto* entries : {signature->inputs(), signature->outputs()}) {
      for (const fb::TensorMap* entry : tables_of(entries)) {
        const fb::Tensor& tensor = tensor_at(subgraph(signature->subgraph_index()), entry->tensor_index());
        budget.spend(text_of(entry->name()).size() + text_of(tensor.name()).size());
      }
    }
  }
}

const fb::SubGraph& Container::subgraph(int64_t index) const {
  if (index < 0 || size_t(index) >= subgraph_count())
    refuse_damaged(fmt::format("it is corrupt: there is no subgraph {}", index));
  return *model_->subgraphs()->Get(index);
}

std::string_view Container::outside_flatbuffer(uint64_t offset, uint64_t size) const {
  if (offset > file.bytes.size() || size > file.bytes.size() - offset)
    refuse_damaged("it is truncated: some of its data lie past its end");
  return file.bytes.substr(offset, size);
}

std::string_view Container::buffer(uint32_t index) const {
  if (index == 0) return {};
  if (index >= length_of(model_->buffers())) refuse_damaged(fmt::format("it is corrupt: there is no buffer {}", index));
  const fb::Buffer& stored = *model_->buffers()->Get(index);
  // Offsets 0 and 1 both stand for none.
  return stored.offset() > 1 ? outside_flatbuffer(stored.offset(), stored.size()) : bytes_of(stored.data());
}

fb::BuiltinOperator Container::code_of(const fb::Operator& op) const {
  // Old files fill only the 8-bit field, and new ones cap it at 127.
  const fb::OperatorCode& code = *model_->operator_codes()->Get(op.opcode_index());
  return std::max(code.builtin_code(), fb::BuiltinOperator(code.deprecated_builtin_code()));
}

std::string_view Container::name_of(const fb::Operator& op) const {
  const fb::BuiltinOperator code = code_of(op);
  if (code != fb::BuiltinOperator::CUSTOM) return fb::EnumNameBuiltinOperator(code);
  return text_of(model_->operator_codes()->Get(op.opcode_index())->custom_code());
}

std::string_view Container::custom_options(const fb::Operator& op) const {
  if (op.large_custom_options_offset() <= 1) return bytes_of(op.custom_options());
  return outside_flatbuffer(op.large_custom_options_offset(), op.large_custom_options_size());
}

const fb::Tensor& tensor_at(const fb::SubGraph& subgraph, int64_t index) {
  if (index < 0 || size_t(index) >= length_of(subgraph.tensors()))
    refuse_damaged(fmt::format("it is corrupt: there is no tensor {}", index));
  return *subgraph.tensors()->Get(index);
}

Ints bodies_of(const fb::Operator& op) {
  if (const auto* branch = op.builtin_options_as_IfOptions())
    return {branch->then_subgraph_index(), branch->else_subgraph_index()};
  if (const auto* loop = op.builtin_options_as_WhileOptions())
    return {loop->cond_subgraph_index(), loop->body_subgraph_index()};
  if (const auto* composite = op.builtin_options_2_as_StableHLOCompositeOptions())
    return {composite->decomposition_subgraph_index()};
  return {};
}

}  // namespace tract::lite
