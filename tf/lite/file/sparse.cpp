// A sparse tensor is a tree with a level for each axis, and one more for each axis that is cut into blocks. A level is
// dense, or lists the children of each parent as the rows of a CSR matrix do.
#include "tf/lite/file/sparse.h"

#include <algorithm>

#include "core/base/checked.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/ops/array/rows.h"

namespace tract::lite {
namespace {

void require_sound(bool holds) {
  if (!holds) fail("its sparse layout is corrupt");
}

Ints index_vector(fb::SparseIndexVector type, const void* table) {
  require_sound(table != nullptr);
  if (type == fb::SparseIndexVector::Int32Vector)
    return numbers_of(static_cast<const fb::Int32Vector*>(table)->values());
  if (type == fb::SparseIndexVector::Uint16Vector)
    return numbers_of(static_cast<const fb::Uint16Vector*>(table)->values());
  require_sound(type == fb::SparseIndexVector::Uint8Vector);
  return numbers_of(static_cast<const fb::Uint8Vector*>(table)->values());
}

struct Level {
  int64_t size, stride;
};

std::vector<Level> levels_of(const fb::SparsityParameters& sparsity, const Shape& shape) {
  require_sound(length_of(sparsity.traversal_order()) <= 2 * shape.size());
  const Ints order = numbers_of(sparsity.traversal_order()), blocked = numbers_of(sparsity.block_map());
  const Ints strides = strides_of(shape);
  require_sound(order.size() == shape.size() + blocked.size() && length_of(sparsity.dim_metadata()) == order.size() &&
                std::ranges::is_permutation(order, ops::count_up(std::ssize(order))));
  std::vector<Level> by_axis;
  for (size_t axis = 0; axis < shape.size(); ++axis) by_axis.push_back({shape[axis], strides[axis]});
  for (const int64_t axis : blocked) {
    const auto level = std::ranges::find(order, std::ssize(by_axis)) - order.begin();
    const int64_t block = sparsity.dim_metadata()->Get(level)->dense_size();
    require_sound(axis >= 0 && axis < std::ssize(shape) && block > 0 && by_axis[axis].size % block == 0);
    by_axis.push_back({block, by_axis[axis].stride});
    by_axis[axis] = {by_axis[axis].size / block, checked_mul(by_axis[axis].stride, block)};
  }
  std::vector<Level> levels;
  for (const int64_t axis : order) levels.push_back(by_axis[axis]);
  return levels;
}

Ints dense_children(const Ints& parents, const Level& level) {
  Ints children = ops::index_list(checked_mul(std::ssize(parents), level.size));
  auto child = children.begin();
  for (const int64_t parent : parents) {
    for (int64_t index = 0; index < level.size; ++index) *child++ = parent + index * level.stride;
  }
  return children;
}

Ints listed_children(const Ints& parents, const Level& level, const fb::DimensionMetadata& stored) {
  const Ints rows = index_vector(stored.array_segments_type(), stored.array_segments());
  Ints children = index_vector(stored.array_indices_type(), stored.array_indices());
  require_sound(rows.size() == parents.size() + 1 && rows[0] == 0 && std::ranges::is_sorted(rows) &&
                rows.back() == std::ssize(children));
  for (size_t row = 0; row < parents.size(); ++row) {
    for (int64_t at = rows[row]; at < rows[row + 1]; ++at) {
      require_sound(children[at] >= 0 && children[at] < level.size);
      children[at] = parents[row] + children[at] * level.stride;
    }
  }
  return children;
}

}  // namespace

Ints sparse_places(const fb::SparsityParameters& sparsity, const Shape& shape) {
  if (volume(shape) == 0) return {};
  require_memory(volume(shape), "a sparse constant");
  Ints places = {0};
  const std::vector<Level> levels = levels_of(sparsity, shape);
  for (size_t i = 0; i < levels.size(); ++i) {
    const fb::DimensionMetadata& stored = *sparsity.dim_metadata()->Get(i);
    places = stored.format() == fb::DimensionType::DENSE ? dense_children(places, levels[i])
                                                         : listed_children(places, levels[i], stored);
  }
  return places;
}

Tensor scattered(const Tensor& elements, const Ints& places, Shape shape) {
  require_sound(is_plain(elements.type()));
  Tensor dense = Tensor::zeros(elements.type(), std::move(shape));
  const size_t width = size_of(elements.type());
  for (size_t i = 0; i < places.size(); ++i)
    std::memcpy(dense.mutable_data() + places[i] * width, elements.unaligned_data() + i * width, width);
  return dense;
}

}  // namespace tract::lite
