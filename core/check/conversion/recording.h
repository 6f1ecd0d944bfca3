#pragma once

#include "core/check/conversion/traced_model.h"
#include "core/check/tensor_store.h"

namespace tract {

/// The values of one run of a traced model, to be searched and read back.
class Recording {
 public:
  /// What tells tensors apart without reading them back, whatever their layout.
  struct Summary {
    static Summary of(const Tensor& reals);

    Shape shape;
    int64_t size = -1;
    /// Of the finite elements.
    double norm = 0;
    /// Such a tensor equals many others by chance.
    bool is_constant = true;
  };

  explicit Recording(uint32_t values) : readers_(values), summaries_(values) {}

  /// The tensor may be a borrowed one.
  void add(uint32_t value, const Tensor& reals);

  Tensor operator[](uint32_t value) const { return readers_[value](); }
  const Summary& summary(uint32_t value) const { return summaries_[value]; }
  /// A few values of that size whose norms are nearest.
  std::vector<uint32_t> nearest_to(const Summary& summary) const;

 private:
  static constexpr size_t kMemoryBytes = size_t{256} << 20;

  TensorStore store_{kMemoryBytes};
  std::vector<std::function<Tensor()>> readers_;
  std::vector<Summary> summaries_;
  std::multimap<std::pair<int64_t, double>, uint32_t> by_norm_;
};

}  // namespace tract
