#include "tf/graph/files/checkpoint.h"

#include <google/protobuf/io/coded_stream.h>
#include <isa-l/crc.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <sstream>

#include "core/base/checked.h"
#include "core/base/error.h"
#include "core/ops/copy.h"
#include "proto/saved_model.pb.h"
#include "tf/graph/files/sorted_table.h"
#include "tf/graph/files/tensor_proto.h"

namespace tract::tf {
namespace {

[[noreturn]] void refuse(const std::string& path, const std::string& cause) {
  fail_with_hint(fmt::format("the checkpoint file '{}' is corrupt or truncated: {}", path, cause),
                 "copy or download it again");
}

std::map<std::string, std::string> read_index(const std::string& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) refuse(path, "it is not a file");
  const FileBytes file = read_file(path);
  try {
    return read_sorted_table(file.bytes);
  } catch (const Error& error) {
    refuse(path, error.what());
  }
}

// CRC-32C, masked as LevelDB masks it.
class Checksum {
 public:
  void add(const void* data, size_t size) {
    constexpr size_t kBlock = 1 << 30;  // the library counts in int
    auto* bytes = static_cast<unsigned char*>(const_cast<void*>(data));
    for (size_t at = 0; at < size; at += kBlock)
      state_ = crc32_iscsi(bytes + at, int(std::min(kBlock, size - at)), state_);
  }
  uint32_t masked() const { return std::rotr(~state_, 15) + 0xa282ead8; }

 private:
  uint32_t state_ = ~0U;
};

// The lengths as varints, a checksum of them, then the strings. Empty if the bytes are too few.
Tensor decode_strings(std::string_view bytes, const Shape& shape, Checksum& checksum) {
  if (volume(shape) > int64_t(bytes.size()) || bytes.size() > INT32_MAX) return {};
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()), int(bytes.size()));
  Tensor tensor(Type::String, shape);
  std::vector<uint32_t> lengths(tensor.size());
  if (!std::ranges::all_of(lengths, [&](uint32_t& length) { return stream.ReadVarint32(&length); })) return {};
  checksum.add(lengths.data(), lengths.size() * sizeof(uint32_t));
  checksum.add(bytes.data() + stream.CurrentPosition(), bytes.size() - stream.CurrentPosition());
  if (!stream.Skip(sizeof(uint32_t))) return {};
  for (size_t i = 0; i < lengths.size(); ++i) {
    if (!stream.ReadString(&tensor.mutable_values<std::string>()[i], int(lengths[i]))) return {};
  }
  return tensor;
}

Shape shape_of(const pb::BundleEntryProto& entry) {
  Shape shape;
  for (const auto& dim : entry.shape().dim()) shape.push_back(dim.size());
  return shape;
}

// A start and a length per axis, where a length of -1 is the whole axis.
using Extents = std::vector<std::pair<int64_t, int64_t>>;

// From the whole tensor to that part of it.
ops::Copy part_of(const Shape& whole, const Extents& extents) {
  if (extents.size() != whole.size()) fail("a slice has rank {}, and its tensor {}", extents.size(), to_string(whole));
  ops::Copy copy{0, 0, whole, 0, strides_of(whole)};
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    const auto [start, length] = extents[axis];
    if (length != -1) copy.shape[axis] = length;
    if (start < 0 || length < -1 || start > whole[axis] - copy.shape[axis])
      fail("a slice is out of range of {}", to_string(whole));
    copy.from += start * copy.from_strides[axis];
  }
  copy.to_strides = strides_of(copy.shape);
  return copy;
}

Extents parse_extents(const std::string& slice) {
  Extents extents;
  std::istringstream axes(slice.substr(slice.rfind(' ') + 1));
  for (std::string axis; std::getline(axes, axis, ':');) {
    auto& [start, length] = extents.emplace_back(0, -1);
    if (char comma = 0; axis != "-" && !(std::istringstream(axis) >> start >> comma >> length))
      fail("the slice '{}' is malformed", slice);
  }
  return extents;
}

}  // namespace

Checkpoint::Checkpoint(std::string prefix) : prefix_(std::move(prefix)), entries_(read_index(prefix_ + ".index")) {
  pb::BundleHeaderProto header;
  if (!has("") || !header.ParseFromString(entries_[""])) refuse(prefix_ + ".index", "it has no header");
  if (header.endianness() != 0) fail("the checkpoint '{}' is big-endian, which tract does not read", prefix_);
  shard_count_ = header.num_shards();
}

std::string Checkpoint::shard_path(int shard) const {
  return fmt::format("{}.data-{:05}-of-{:05}", prefix_, shard, shard_count_);
}

Tensor Checkpoint::read(const std::string& key, const std::string& slice) {
  if (!has(key)) {
    fail_with_hint(fmt::format("the checkpoint '{}' has no value for '{}'", prefix_, key),
                   "check that it belongs to this graph");
  }
  pb::BundleEntryProto entry;
  if (!entry.ParseFromString(entries_[key]))
    refuse(prefix_ + ".index", fmt::format("the entry '{}' is malformed", key));
  Tensor whole = entry.slices().empty() ? read_entry(key, entry) : join_slices(key, entry);
  if (slice.empty()) return whole;
  const ops::Copy copy = part_of(whole.shape(), parse_extents(slice));
  Tensor part(whole.type(), copy.shape);
  ops::run_copy(copy, whole, part);
  return part;
}

Tensor Checkpoint::read_entry(const std::string& key, const pb::BundleEntryProto& entry) {
  const std::string path = shard_path(entry.shard_id());
  if (!shards_.contains(entry.shard_id())) {
    if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) {
      fail_with_hint(fmt::format("the checkpoint shard '{}' is missing", path),
                     "copy all of the checkpoint's .data files");
    }
    shards_.emplace(entry.shard_id(), path);
  }
  OpenFile& shard = shards_.at(entry.shard_id());
  if (entry.offset() < 0 || entry.size() < 0 || checked_add(entry.offset(), entry.size()) > int64_t(shard.size())) {
    refuse(path, fmt::format("'{}' lies past its end", key));
  }
  const FileBytes stored = shard.read(entry.offset(), entry.size());
  const std::string_view bytes = stored.bytes;
  const Type type = decode_type(entry.dtype());
  const Shape shape = shape_of(entry);
  if (type == Type::Variant) fail("'{}' in the checkpoint '{}' is a variant, which tract does not read", key, prefix_);
  Checksum checksum;
  Tensor value;
  if (type == Type::String) {
    value = decode_strings(bytes, shape, checksum);
  } else if (checked_mul(volume(shape), int64_t(size_of(type))) == entry.size()) {
    checksum.add(bytes.data(), bytes.size());
    value = Tensor::in_file(type, shape, stored, 0);
  }
  if (!value || checksum.masked() != entry.crc32c()) refuse(path, fmt::format("the checksum of '{}' is wrong", key));
  value.release_pages();
  return value;
}

// A partitioned variable's slices have keys that start with its name and sort by their extents.
Tensor Checkpoint::join_slices(const std::string& key, const pb::BundleEntryProto& entry) {
  std::vector<Extents> slices;
  for (const auto& slice : entry.slices()) {
    Extents& extents = slices.emplace_back();
    for (const auto& extent : slice.extent())
      extents.emplace_back(extent.start(), extent.has_length() ? extent.length() : -1);
  }
  std::ranges::sort(slices);
  const std::string start = '\0' + key + '\0' + '\1';
  auto stored = entries_.lower_bound(start);
  Tensor whole = Tensor::zeros(decode_type(entry.dtype()), shape_of(entry));
  int64_t covered = 0;
  for (const Extents& extents : slices) {
    pb::BundleEntryProto part_entry;
    if (stored == entries_.end() || !stored->first.starts_with(start) || !part_entry.ParseFromString(stored++->second))
      break;
    const Tensor part = read_entry(key, part_entry);
    const ops::Copy out = part_of(whole.shape(), extents);
    if (part.shape() != out.shape || part.type() != whole.type()) break;
    ops::run_copy({0, 0, out.shape, 0, out.to_strides, out.from, out.from_strides}, part, whole);
    covered += part.size();
  }
  if (covered != whole.size()) refuse(prefix_ + ".index", fmt::format("the slices of '{}' do not make it up", key));
  return whole;
}

}  // namespace tract::tf
