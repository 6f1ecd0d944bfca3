#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "core/tensor/tensor.h"

namespace tract::keras {

/// A value in a model's JSON, with Python's tuples and NumPy's arrays seen as lists. One that is absent is null. Asking
/// for another kind than it has is an Error that names its key.
class Config {
 public:
  /// The key of an object that stands for a tensor argument. Its value is the position among the call's inputs.
  static constexpr const char* kInputKey = "tract_input";

  Config() = default;
  explicit Config(nlohmann::json value);
  /// Also takes Python's NaN and Infinity.
  static Config parse(std::string_view text);

  /// Whether it is not null.
  explicit operator bool() const;
  Config operator[](std::string_view key) const;
  bool has(std::string_view key) const;
  /// In sorted order, which is how Keras flattens a dict.
  std::vector<std::string> keys() const;
  /// Of a list. Null has none, and any other value is its own only item.
  std::vector<Config> items() const;

  /// What is neither a list nor an object inside it, or stands for a tensor argument.
  std::vector<Config> leaves() const;

  bool is_list() const;
  bool is_object() const;
  bool is_text() const;
  bool is_flag() const;
  bool is_integer() const;
  bool is_number() const;
  /// As in Python: neither null, false, 0 nor empty.
  bool is_true() const;
  bool operator==(std::string_view text) const;

  std::string text() const;
  int64_t integer() const;
  double real() const;
  std::string text(std::string_view otherwise) const { return *this ? text() : std::string(otherwise); }
  int64_t integer(int64_t otherwise) const { return *this ? integer() : otherwise; }
  double real(double otherwise) const { return *this ? real() : otherwise; }
  bool flag(bool otherwise = false) const { return *this ? is_true() : otherwise; }
  /// Of its items.
  Ints ints() const;
  /// From a number, a text or nested lists of those: bool, i64, f64 or string.
  Tensor tensor() const;
  /// From "float32". For a policy, the type that it computes in.
  Type type(Type otherwise) const;
  /// If it stands for a tensor argument.
  std::optional<size_t> input() const;

  /// For people: a list's JSON, a text itself, the name of an object's class.
  std::string describe() const;
  const nlohmann::json& json() const;

 private:
  Config(std::shared_ptr<const nlohmann::json> value, std::string_view key);
  [[noreturn]] void refuse(std::string_view wanted) const;

  std::shared_ptr<const nlohmann::json> value_;
  /// It lies in the JSON, or is a literal.
  std::string_view key_;
};

}  // namespace tract::keras
