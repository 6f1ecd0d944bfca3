// LevelDB trusts the sizes in a file, so those of a damaged or hostile one are checked here first.
#include "tf/graph/files/sorted_table.h"

#include <google/protobuf/io/coded_stream.h>
#include <leveldb/env.h>
#include <leveldb/iterator.h>
#include <leveldb/options.h>
#include <leveldb/table.h>

#include <memory>

#include "core/base/error.h"

namespace tract::tf {
namespace {

constexpr size_t kFooterSize = 48, kBlockTrailerSize = 5;
// Shared prefixes save at most a factor of 16, and Snappy one of 22.
constexpr size_t kMaxExpansion = 512;
constexpr const char* kBadBlock = "a block lies past its end";

class TableBytes : public leveldb::RandomAccessFile {
 public:
  explicit TableBytes(std::string_view bytes) : bytes_(bytes) {}

  // A size below the trailer's has wrapped around.
  leveldb::Status Read(uint64_t offset, size_t size, leveldb::Slice* result, char* /*scratch*/) const override {
    if (size < kBlockTrailerSize || offset > bytes_.size() || size > bytes_.size() - offset)
      return leveldb::Status::Corruption(kBadBlock);
    *result = {bytes_.data() + offset, size};
    return leveldb::Status::OK();
  }

 private:
  std::string_view bytes_;
};

// No checksum covers the offsets and sizes of its two blocks, and LevelDB allocates before it reads.
void check_footer(std::string_view bytes) {
  if (bytes.size() < kFooterSize) fail("it is too short");
  const auto* footer = reinterpret_cast<const uint8_t*>(&bytes[bytes.size() - kFooterSize]);
  google::protobuf::io::CodedInputStream stream(footer, kFooterSize);
  for (int field = 0; field < 4; ++field) {
    if (uint64_t value = 0; !stream.ReadVarint64(&value) || value > bytes.size()) fail(kBadBlock);
  }
}

void require(const leveldb::Status& status) {
  if (!status.ok()) fail("{}", status.ToString());
}

}  // namespace

std::map<std::string, std::string> read_sorted_table(std::string_view bytes) {
  check_footer(bytes);
  TableBytes file(bytes);
  leveldb::Options options;
  options.paranoid_checks = true;
  leveldb::Table* opened = nullptr;
  require(leveldb::Table::Open(options, &file, bytes.size(), &opened));
  const std::unique_ptr<leveldb::Table> table(opened);

  leveldb::ReadOptions verified;
  verified.verify_checksums = true;
  const std::unique_ptr<leveldb::Iterator> row(table->NewIterator(verified));
  std::map<std::string, std::string> entries;
  size_t expanded = 0;
  for (row->SeekToFirst(); row->Valid(); row->Next()) {
    expanded += row->key().size() + row->value().size();
    if (expanded > kMaxExpansion * bytes.size()) fail("its entries are far larger than itself");
    entries[row->key().ToString()] = row->value().ToString();
  }
  require(row->status());
  return entries;
}

}  // namespace tract::tf
