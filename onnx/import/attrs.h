#pragma once

#include <optional>

#include "core/tensor/tensor.h"
#include "onnx/files/schema_fwd.h"

namespace tract::onnx {

class StoredModel;

/// A node's attributes. It notes which are read, so that none that an importer does not know is passed over.
/// Without a default, a missing one is an Error; a missing list is empty.
class Attrs {
 public:
  /// In a function, `caller` has the attributes that the node's refer to.
  Attrs(const StoredModel& model, const pb::NodeProto& node, const Attrs* caller);
  /// For a call: adds the function's defaults.
  void add_defaults(const pb::FunctionProto& function);

  bool has(std::string_view name) const;
  bool flag(std::string_view name, bool otherwise = false) const { return integer(name, otherwise) != 0; }
  int64_t integer(std::string_view name, std::optional<int64_t> otherwise = {}) const;
  float real(std::string_view name, std::optional<float> otherwise = {}) const;
  std::string text(std::string_view name, std::optional<std::string_view> otherwise = {}) const;
  /// The position of its text among `choices`. The first is the default.
  size_t choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  /// Nothing if it is missing or 0.
  std::optional<Type> type(std::string_view name) const;
  Ints ints(std::string_view name) const;
  std::vector<float> reals(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;
  /// A tensor, a list as a vector, or a single value as a scalar. No tensor at all if it is missing.
  Tensor tensor(std::string_view name) const;
  /// The first of those that is there. It is an Error if none is.
  Tensor any_tensor(std::initializer_list<std::string_view> names) const;
  const pb::GraphProto& graph(std::string_view name) const;

  /// For those that change nothing in inference.
  void ignore(std::initializer_list<std::string_view> names) const;
  /// Refuses one that is there and has another value.
  void require(std::string_view name, int64_t value) const;
  void refuse_unread() const;

 private:
  struct Entry {
    std::string_view name;
    const pb::AttributeProto* value;
    mutable bool is_read = false;
  };
  const pb::AttributeProto* find(std::string_view name) const;
  const pb::AttributeProto* find(std::string_view name, int kind, bool is_optional) const;

  const StoredModel* model_;
  std::vector<Entry> entries_;
};

}  // namespace tract::onnx
