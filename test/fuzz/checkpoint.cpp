// The checkpoint reader. The input is an index; its block checksums would stop every mutation, so it is also
// tried as the single entry of a well-formed one.
#include "tf/graph/files/checkpoint.h"

#include <leveldb/env.h>
#include <leveldb/options.h>
#include <leveldb/table_builder.h>

#include "test/support/fuzz.h"

using namespace tract;

namespace {

void write_index_with_entry(const std::string& path, const std::string& entry) {
  leveldb::WritableFile* opened = nullptr;
  if (!leveldb::Env::Default()->NewWritableFile(path, &opened).ok()) std::abort();
  const std::unique_ptr<leveldb::WritableFile> file(opened);
  leveldb::TableBuilder table(leveldb::Options(), file.get());
  table.Add("", "\x08\x01");  // a header that says: one shard
  table.Add(std::string("\0table\0\1", 8), entry.substr(entry.size() / 2));
  table.Add("table", entry);
  if (!table.Finish().ok() || !file->Close().ok()) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string bytes(data, data + size), prefix = test::fuzz_folder().path("c");
  test::fuzz_folder().write("c.data-00000-of-00001", bytes);
  test::fuzz_folder().write("c.index", bytes);
  test::tolerate([&] { tf::Checkpoint(prefix).read("table"); });
  write_index_with_entry(prefix + ".index", bytes);
  test::tolerate([&] { tf::Checkpoint(prefix).read("table", "2 2 1,1:-"); });
  return 0;
}
