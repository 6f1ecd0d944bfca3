// Files that claim more than they should get.
#include "core/base/option_scope.h"

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/media/picture.h"
#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"
#include "tf/graph/files/sorted_table.h"

using namespace tract;
using namespace tract::test;
using namespace std::string_literals;

namespace {

std::string bytes_of(const std::string& name) { return std::string(read_file(source_path(name)).bytes); }

}  // namespace

TEST_CASE("a GIF's frames count against the memory limit, however small its picture") {
  const OptionScope scope({.memory = MemoryBudget(1 << 20)});
  std::string gif = bytes_of("test/fuzz/seeds/frames.gif");
  CHECK(difference(media::decode_picture(gif, {}),
                   ints({2, 1, 2, 3}, {1, 2, 3, 0, 0, 0, 1, 2, 3, 4, 5, 6}, Type::U8)) == "");
  CHECK_THROWS_WITH(media::decode_picture(gif.substr(0, gif.size() - 3), {}), ContainsSubstring("damaged"));
  gif.replace(gif.find(',') + 5, 4, "\0\x10\0\x10"s);
  CHECK_THROWS_WITH(media::decode_picture(gif, {}), ContainsSubstring("GIF file needs 16.0 MiB"));
}

TEST_CASE("a checkpoint's index cannot ask for a block that is larger than itself") {
  const std::string index = bytes_of("test/data/sharded/model.ckpt-7.index");
  CHECK(tf::read_sorted_table(index).contains(""));
  // A terabyte, and a size that wraps around when the block's trailer is added.
  for (const std::string& size : {"\x80\x80\x80\x80\x80\x20"s, "\xfd\xff\xff\xff\xff\xff\xff\xff\xff\x01"s}) {
    const std::string handles = "\0\0\0"s + size;
    CHECK_THROWS_WITH(tf::read_sorted_table(std::string(index).replace(index.size() - 48, handles.size(), handles)),
                      ContainsSubstring("past its end"));
  }
}

TEST_CASE("a pipe in place of a checkpoint's file is refused, not waited for") {
  for (const char* ending : {"index", "data-00001-of-00002"}) {
    const Outcome outcome = Scratch().shell(
        fmt::format("cp '{0}'/* . && rm *.{1} && mkfifo model.ckpt-7.{1} && timeout 60 tract model.ckpt-7.meta run -R",
                    source_path("test/data/sharded"), ending));
    CHECK(outcome.exit_code == 3);
    CHECK_THAT(outcome.err, ContainsSubstring(ending));
  }
}

TEST_CASE("sizes and bounds of u64, which no rule can check, are refused") {
  const Scratch folder;
  const GraphText graph = GraphText().input("x", "4").constant("n", ints({1}, {4}, Type::U64));
  folder.write("slice", GraphText(graph).node("y", "Slice", {"x", "n", "n"}).text());
  folder.write("fourier", GraphText(graph).node("y", "RFFT", {"x", "n"}).text());
  GraphText transposed;
  transposed.input("x", "1,4,4,1")
      .constant("n", ints({4}, {1, 4, 4, 1}, Type::U64))
      .constant("w", random_tensor({1, 1, 1, 1}, 1));
  transposed.node("y", "Conv2DBackpropInput", {"n", "w", "x"},
                  list_attribute("strides", {1, 1, 1, 1}) + text_attribute("padding", "SAME"));
  folder.write("transposed", transposed.text());
  for (const char* model : {"slice", "fourier", "transposed"})
    CHECK_THAT(folder.shell("tract run -R "s + model).err, ContainsSubstring("needs i32 or i64 and gets u64"));
}

TEST_CASE("a file of bytes or of labels counts against the memory limit") {
  const Scratch folder;
  folder.write("m.pbtxt", GraphText().input("x", "...", Type::String).node("y", "StringLength", {"x"}).text());
  folder.write("large", std::string(2 << 20, 'a'));
  for (const char* options : {"-i x:@large", "-i x:1,string=a --labels large"}) {
    CHECK_THAT(folder.shell("tract m.pbtxt run --max-memory 1M "s + options).err,
               ContainsSubstring("'large'") && ContainsSubstring("needs 2.0 MiB"));
  }
}

TEST_CASE("a pool whose window could lie wholly in the padding is refused, as in TensorFlow") {
  const Scratch folder;
  const auto run_padded_by = [&](int64_t padding) {
    const std::string attributes = list_attribute("ksize", {1, 3, 2, 1}) + list_attribute("strides", {1, 1, 1, 1}) +
                                   text_attribute("padding", "EXPLICIT") +
                                   list_attribute("explicit_paddings", {0, 0, padding, 0, 0, 1, 0, 0});
    folder.write("m.pbtxt", GraphText().input("x", "1,5,5,1").node("y", "MaxPool", {"x"}, attributes).text());
    return folder.shell("tract m.pbtxt run -R");
  };
  CHECK(run_padded_by(2).exit_code == 0);
  CHECK_THAT(run_padded_by(3).err, ContainsSubstring("padding of 3 must be smaller than its window"));
}

TEST_CASE("a convolution whose filter has too few axes does no harm in a branch that is not taken") {
  const Scratch folder;
  GraphText graph;
  graph.input("x", "1,4,4,1").input("p", "", Type::Bool).constant("w", random_tensor({}, 1));
  graph.node("switch", "Switch", {"x", "p"})
      .node("conv", "Conv2D", {"switch:1", "w"},
            list_attribute("strides", {1, 1, 1, 1}) + text_attribute("padding", "SAME"))
      .node("y", "Merge", {"switch", "conv"});
  folder.write("m.pbtxt", graph.text());
  const Outcome outcome = folder.shell("tract m.pbtxt run -R -i p:bool=0 --output-node y");
  CHECK(outcome.err == "");
  CHECK(outcome.exit_code == 0);
}
