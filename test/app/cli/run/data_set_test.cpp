#include <fmt/core.h>

#include "test/app/cli/models.h"

namespace tract::test {
namespace {

constexpr const char* kResults = "sample,y,error\n1,21,\n2,43.5,\n";

// y = x_0 + 10 * x_1.
struct Rows : Scratch {
  Rows() {
    GraphText graph;
    graph.input("x", "N,2").constant("w", floats({2, 1}, {1, 10})).node("y", "MatMul", {"x", "w"});
    write("m.pbtxt", graph.text());
  }
  Outcome tract(const std::string& arguments) const { return shell("tract m.pbtxt " + arguments); }
  Outcome run(const std::string& table, const std::string& flags = {}) const {
    write("t", table);
    return tract("run --input-from-table t --save-table - " + flags);
  }
};

TEST_CASE("a table as people save it gives the results of a clean one") {
  const std::string table = GENERATE(as<std::string>(), "x_0,x_1\n1,2\n3.5,4\n",
                                     "\xEF\xBB\xBFx_0,x_1\r\n1,2\r\n3.5,4",              //
                                     "x_0,x_1\r1,2\r3.5,4\r",                            //
                                     "x_0\tx_1\n1\t2\n3.5\t4\n",                         //
                                     "sep=;\nx_0;x_1\n1;2\n3,5;4\n",                     //
                                     "\"x_1\",\"x_0\"\n\"2\",\"1\"\n\n\"4\",\"3.5\"\n",  //
                                     "Export of May\n\nX_0, X_1\n1, 2\n,\n3.5, 4\n",     //
                                     ",note,x1,x2\n0,\"a,\nb\",1,2\n1,c,3.5,4\n",        //
                                     "x\n\"[1, 2]\"\n3.5 4\n",                           //
                                     "{\"x\": [1, 2]}\n\n{\"note\": null, \"x\": [3.5, 4]}\n");
  CAPTURE(table);
  CHECK(Rows().run(table).out == kResults);
}

TEST_CASE("a table that leaves doubt is refused with the cause") {
  const auto [rows, cause] = GENERATE(table<std::string, std::string>({
      {"a,b\n1,2\n", "no column for the input 'x'"},
      {"x_0,x_0,x_1\n1,2,3\n", "two columns"},
      {"x_0,x_2\n1,2\n", "no column x_1"},
      {"x_0;x_1\n1,234;2\n", "--decimal-comma"},
      {"x_0,x_1\n", "no sample"},
  }));
  const Outcome outcome = Rows().run(rows);
  CHECK(outcome.exit_code == 3);
  CHECK_THAT(outcome.err, ContainsSubstring(cause));
  CHECK(Rows().run("a,b\n2,1\n4,3.5\n", "--columns x=b,a").out == kResults);
}

TEST_CASE("a bad row is named, and neither shifts nor loses the others") {
  const std::string bad = GENERATE(as<std::string>(), "oops,2", "1", "1,2,3", "\"1,2", ",2");
  const Outcome outcome = Rows().run("x_0,x_1\n1,2\n" + bad + "\n3,4\n");
  CAPTURE(bad);
  CHECK(outcome.exit_code == 3);
  CHECK_THAT(outcome.err, ContainsSubstring("row 2 (line 3)"));
  CHECK(outcome.out.starts_with("sample,y,error\n1,21,\n2,,"));
  CHECK(outcome.out.ends_with("\n3,43,\n"));
}

TEST_CASE("results depend on neither the batch nor the threads, and shards cover each sample once") {
  std::string table = "x_0,x_1\n", results = "sample,y,error\n";
  for (int row = 1; row <= 2000; ++row) {
    table += fmt::format("{},1\n", row);
    results += fmt::format("{},{},\n", row, row + 10);
  }
  const Rows rows;
  for (const char* flags : {"", "--batch 1 --threads 3", "--batch 7 --threads 1"})
    CHECK(rows.run(table, flags).out == results);
  const std::string shards =
      "for i in 0 1 2; do tract m.pbtxt run --input-from-table t --shard $i/3 --save-table -; done";
  CHECK(rows.shell(shards + " | sort -nu").out == results);
}

TEST_CASE("samples are not batched where the model would mix them") {
  const Rows rows;
  GraphText graph;
  graph.input("x", "N,2").constant("axis", ints({}, {0})).node("sum", "Sum", {"x", "axis"});
  rows.write("m.pbtxt", graph.node("y", "AddV2", {"x", "sum"}).text());
  CHECK(rows.run("x_0,x_1\n1,2\n3,4\n").out == "sample,y_0,y_1,error\n1,2,4,\n2,6,8,\n");
  CHECK(rows.run("x_0,x_1\n1,2\n3,4\n", "--batch 2").exit_code == 2);
}

TEST_CASE("text stays text in a spreadsheet") {
  const Rows rows;
  CHECK(rows.run("id,x_0,x_1\n=A1,1,2\n-5,1,2\n", "--keep-column id").out ==
        "sample,id,y,error\n1,'=A1,21,\n2,-5,21,\n");
  rows.write("m.pbtxt", GraphText().input("x", "N", Type::String).node("y", "Identity", {"x"}).text());
  rows.write("lines", "a, b\r\n\r\n@c\r\n");
  CHECK(rows.tract("run --input-from-lines x=lines --save-table -").out ==
        "sample,y,error\n1,\"a, b\",\n2,,\n3,'@c,\n");
  CHECK(rows.tract("run --input-from-lines x=lines --save-table r.jsonl").exit_code == 0);
  CHECK_THAT(rows.read("r.jsonl"), ContainsSubstring(R"({"sample":3,"y":"@c"})"));
}

TEST_CASE("the files of a folder keep their names") {
  const Rows rows;
  rows.shell("mkdir -p in/deep");
  rows.write("in/a.npy", encode_npy(floats({2}, {1, 2})));
  rows.write("in/broken.npy", "\x93NUMPY");
  rows.write("in/deep/c.npy", encode_npy(floats({1, 2}, {3, 4})));
  rows.write("in/README", "Three samples.");
  const Outcome outcome = rows.tract("run -i x:@in --save-outputs-npz out --save-table r.csv");
  CHECK(outcome.exit_code == 3);
  CHECK_THAT(outcome.err, ContainsSubstring("broken.npy"));
  CHECK_THAT(outcome.out, ContainsSubstring("README"));
  CHECK_THAT(rows.read("r.csv"), ContainsSubstring("a.npy,21,\nbroken.npy,,") && ContainsSubstring("deep/c.npy,43,"));
  CHECK((rows.has("out/a.npz") && rows.has("out/deep/c.npz") && !rows.has("out/broken.npz")));
}

TEST_CASE("compare and bench take a table too") {
  const Rows rows;
  rows.write("t", "x_0,x_1\n1,2\n3,4\n5,6\n7,8\n");
  CHECK(json_of(rows.tract("compare --stage type --input-from-table t --json"))["compared"]["samples"] == 4);
  CHECK(json_of(rows.tract("bench --input-from-table t --batch 2 --max-loops 3 --json"))["inputs"][0]["shape"][0] == 2);
}

TEST_CASE("flags that a data set cannot honour, or that need one, are refused") {
  const Rows rows;
  for (const char* flags : {"--steps", "--dequantize", "--shard 3/2", "--input-from-lines x=t"})
    CHECK(rows.run("x_0,x_1\n1,2\n", flags).exit_code == 2);
  CHECK(rows.tract("run --input-from-table t --save-table t").exit_code == 2);
  for (const char* flags : {"--batch 2", "--shard 1/2", "--save-table r.csv", "--decimal-comma"})
    CHECK(rows.tract(std::string("run -i x=1,2 ") + flags).exit_code == 2);
}

}  // namespace
}  // namespace tract::test
