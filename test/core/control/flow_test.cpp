// Calls, branches, loops and lists, from the file to the result.
#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/control/region_op.h"
#include "core/graph/analysis.h"
#include "core/runtime/runner.h"
#include "test/core/control/script.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"
#include "tract/tract.h"

using namespace tract;
using namespace tract::test;

namespace {

const Tensor kYes = Tensor::scalar(true), kNo = Tensor::scalar(false);

Tensor number(int value) { return Tensor::scalar(value); }

std::string run(const std::string& script, const Tensors& inputs, const ModelOptions& options = {}) {
  return results(load_script(script, options), inputs);
}

std::string outline_of(const std::string& script) { return outline(decluttered(load_script(script))); }

/// What a run says that fails, or else its first output.
std::string outcome(const std::string& script, const Tensors& inputs, const ModelOptions& options = {},
                    int64_t limit = 1000) {
  try {
    Session session;
    session.max_iterations = limit;
    return values_text(Runner(decluttered(load_script(script, options)), {}, session).run(inputs)[0], 100);
  } catch (const Error& error) {
    return error.message();
  }
}

bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

std::string replaced(std::string text, const std::string& old, const std::string& by) {
  return text.replace(text.find(old), old.size(), by);
}

// y = p ? x * 2 : -x
const std::string kSwitchCond = R"(
  x f32 2
  p bool
  c/Switch Switch p p
  c/switch_t Identity c/Switch:1
  c/switch_f Identity c/Switch
  c/pred_id Identity p
  c/x Switch x c/pred_id
  c/two Identity 2.0 ^c/switch_t
  c/mul Mul c/x:1 c/two
  c/neg Neg c/x
  c/Merge Merge c/neg c/mul
  y Identity c/Merge
)";

// Running sums of the rows of x, as dynamic_rnn would spell them.
const std::string kSwitchLoop = R"(
  x f32 ?,2
  shape Shape x
  n GatherV2 shape 0 0
  range Range 0 n 1
  in TensorArrayV3 n dtype=f32
  rows TensorArrayScatterV3 in range x in:1
  out TensorArrayV3 n dtype=f32
  zeros Fill [2] 0.0
  w/Enter Enter 0 frame_name=w
  w/Enter_1 Enter zeros frame_name=w
  w/Enter_2 Enter out:1 frame_name=w
  w/n Enter n frame_name=w is_constant=true
  w/in Enter in frame_name=w is_constant=true
  w/rows Enter rows frame_name=w is_constant=true
  w/out Enter out frame_name=w is_constant=true
  w/Merge Merge w/Enter w/Next
  w/Merge_1 Merge w/Enter_1 w/Next_1
  w/Merge_2 Merge w/Enter_2 w/Next_2
  w/Less Less w/Merge w/n
  w/LoopCond LoopCond w/Less
  w/i Switch w/Merge w/LoopCond
  w/sum Switch w/Merge_1 w/LoopCond
  w/flow Switch w/Merge_2 w/LoopCond
  w/row TensorArrayReadV3 w/in w/i:1 w/rows dtype=f32
  w/add AddV2 w/sum:1 w/row
  w/write TensorArrayWriteV3 w/out w/i:1 w/add w/flow:1
  w/step AddV2 w/i:1 1
  w/Next NextIteration w/step
  w/Next_1 NextIteration w/add
  w/Next_2 NextIteration w/write
  w/Exit Exit w/i
  w/Exit_1 Exit w/sum
  w/Exit_2 Exit w/flow
  size TensorArraySizeV3 out w/Exit_2
  all Range 0 size 1
  y TensorArrayGatherV3 out all w/Exit_2 dtype=f32
)";

// h = concat(frame, h) · [[1], [1], [2]], as Keras would spell it.
const std::string kListLoop = R"(
  x f32 ?,1,2
  shape Shape x
  n GatherV2 shape 0 0
  frames TensorListFromTensor x [1,2]
  blank TensorListReserve [1,1] n element_dtype=f32
  h Fill [1,1] 0.0
  numbers Cast [1,1,2] DstT=f32
  weights Reshape numbers [3,1]
  w While 0 blank h n frames weights cond=@test body=@step
  y TensorListStack w:1 [1,1] element_dtype=f32
  def test i list h n frames weights -> more:z:0
  more Less i n
  def step i list h n frames weights -> next:z:0 written new n frames weights
  frame TensorListGetItem frames i [1,2] element_dtype=f32
  both ConcatV2 frame:item:0 h 1
  new MatMul both weights
  written TensorListSetItem list i new
  next AddV2 i 1
)";

// Doubles x, n times.
const std::string kDoubling = R"(
  x f32 ?
  n i32
  w While 0 x n cond=@test body=@step
  y Identity w:1
  def test i x n -> more
  more Less i n
  def step i x n -> next twice n
  twice AddV2 x x
  next AddV2 i 1
)";

}  // namespace

TEST_CASE("calls are inlined, and their nodes can be fed and fetched") {
  const std::string script = R"(
    x f32 4
    call PartitionedCall x f=@outer
    y StatefulPartitionedCall call f=@outer
    def outer a -> joined:output:0
    parts halves a
    joined ConcatV2 parts:result_2:0 parts:result_1:0 0
    def halves a -> split:output:0 neg:y:0
    split Split 0 a num_split=2
    neg Neg split:output:1
    def unused a -> nowhere
  )";
  const Tensor x = floats({4}, {1, 2, 3, 4});
  CHECK(run(script, {x}) == "-1, -2, -3, -4");
  CHECK(run(script, {x}, {.outputs = {"call/parts/split:1"}}) == "3, 4");
  CHECK(run(script, {x}, {.inputs = {"call/joined"}}) == "-3, -4, 1, 2");
}

TEST_CASE("a function's outputs go by name, and its effects run") {
  const std::string script = R"(
    x f32 3
    y PartitionedCall x f=@best
    def best a -> top:indices:0 ^check
    top TopKV2 a 1
    positive Greater top:values:0 0.0
    holds All positive 0
    check Assert holds top:values:0
  )";
  CHECK(run(script, {floats({3}, {1, 7, 3})}) == "1");
  CHECK(outcome(script, {floats({3}, {-5, -2, -3})}) == "at 'y/check' (Assert): the model's own assertion fails: [-2]");
}

TEST_CASE("a function that is recursive, missing or nested too deep is refused") {
  const std::string call = "x f32\ny PartitionedCall x f=@g0\n";
  const Tensors x = {Tensor::scalar(1.0f)};
  CHECK(has(outcome(call + "def g0 a -> b\nb g1 a\ndef g1 a -> b\nb g0 a", x), "'g0' is recursive"));
  CHECK(has(outcome(call + "def g0 a -> b\nb If a a then_branch=@g0 else_branch=@g0", x), "'g0' is recursive"));
  CHECK(has(outcome(call, x), "'g0', which is not in the file"));
  CHECK(has(outcome(call + "def g0 a b -> a", x), "its function takes 2"));
  std::string deep = call;
  for (int i = 0; i < 100; ++i) deep += fmt::format("def g{} a -> b\nb g{} a\n", i, i + 1);
  CHECK(has(outcome(deep + "def g100 a -> a", x), "nested past the limit"));
}

TEST_CASE("If and Case run just one branch") {
  const std::string branches = R"(
    def negate a -> b
    b Neg a
    def repeat a -> b
    b Tile a [2]
    def unknown a -> b
    b NoSuchOp a
    def conflicting a -> b
    b Reshape a [5]
  )";
  const Tensor x = floats({2}, {1, 2});
  for (const char* op : {"If", "StatelessIf"}) {
    const std::string script =
        fmt::format("p bool\nx f32 2\ny {} p x then_branch=@negate else_branch=@repeat", op) + branches;
    CHECK(run(script, {kYes, x}) == "-1, -2");
    CHECK(run(script, {kNo, x}) == "1, 2, 1, 2");
  }
  for (const char* op : {"Case", "StatelessCase"}) {
    const std::string script =
        fmt::format("k i32\nx f32 2\ny {} k x branches=@negate@unknown@conflicting@repeat", op) + branches;
    CHECK(outcome(script, {number(0), x}) == "-1, -2");
    CHECK(has(outcome(script, {number(1), x}), "does not support the op NoSuchOp"));
    CHECK(has(outcome(script, {number(2), x}), "cannot reshape"));
    CHECK(outcome(script, {number(-1), x}) == "1, 2, 1, 2");
    CHECK(outcome(script, {number(9), x}) == "1, 2, 1, 2");
  }
  CHECK(outline_of("x f32 2\ny If 1 x then_branch=@negate else_branch=@unknown" + branches) == "Neg");
}

TEST_CASE("what a branch needs of its arguments is not asked of them outside it") {
  const std::string script = R"(
    p bool
    x f32 ?
    y If p x then_branch=@three else_branch=@any
    def three a -> b
    b Reshape a [3]
    def any a -> a
  )";
  CHECK(run(script, {kNo, floats({2}, {1, 2})}) == "1, 2");
}

TEST_CASE("a conflict in the taken branch is an error, whatever the other branch gives") {
  const std::string script = R"(
    p bool
    x f32 ?,?
    c If p x then_branch=@product else_branch=@zero
    y Identity c
    def product a -> b
    w Fill [3,3] 1.0
    m MatMul a w
    b Sum m [0,1]
    def zero a -> b
    b Identity 0.0
  )";
  const Tensor fits = Tensor::filled(Type::F32, {2, 3}, 1), conflicts = Tensor::filled(Type::F32, {2, 5}, 1);
  CHECK(run(script, {kYes, fits}) == "18");
  CHECK(run(script, {kNo, conflicts}) == "0");
  CHECK(has(outcome(script, {kYes, conflicts}), "conflict"));
  const std::string only_shape = replaced(replaced(script, "y Identity c", "y Size c"), "?,?", "2,5");
  CHECK(has(outcome(only_shape, {kYes, conflicts}), "conflict"));
}

TEST_CASE("a Merge's control inputs run where they live, and need not live") {
  const std::string script = replaced(kSwitchCond, "c/Merge Merge c/neg c/mul", R"(
    c/finite CheckNumerics c/x:1 message=own
    q/Switch Switch x q
    q/finite CheckNumerics q/Switch message=other
    c/Merge Merge c/neg c/mul ^c/finite ^c/switch_f ^q/finite)") +
                             "q bool";
  const Tensor x = floats({2}, {1, 2}), infinite = floats({2}, {1, INFINITY});
  for (const Tensor& q : {kYes, kNo}) {
    CHECK(run(script, {x, kYes, q}) == "2, 4");
    CHECK(run(script, {x, kNo, q}) == "-1, -2");
  }
  CHECK(run(script, {infinite, kNo, kYes}) == "-1, -inf");
  CHECK(has(outcome(script, {infinite, kYes, kYes}), "inf: own"));
  CHECK(has(outcome(script, {infinite, kNo, kNo}), "inf: other"));
}

TEST_CASE("what can fail runs even if only a control edge or a shape asks for it") {
  const std::string inputs = "x f32 ?\ni i32\n";
  const Tensors good = {floats({2}, {1, 2}), number(1)}, bad = {floats({3}, {1, 2, INFINITY}), number(3)};
  const std::string guard =
      GENERATE("g CheckNumerics x\ny Neg x ^g",
               "g CheckNumerics x\nz Size g\nw Cast z DstT=f32\n"
               "u Sub w w\ny Sub u x",
               "g GatherV2 x i 0\nh Exp g\nall NoOp ^h\ny Neg x ^all", "g Reshape x [2]\ny Neg x ^g");
  const ModelOptions options{.inputs = {"x", "i"}};
  CHECK(run(inputs + guard, good, options) == "-1, -2");
  const std::string said = outcome(inputs + guard, bad, options);
  CHECK((has(said, "'g'") || has(said, "input 'x' has the wrong shape")));
}

TEST_CASE("a loop that does not run neither fails nor asks anything of shapes") {
  const std::string loop = R"(
    x f32 ?,?
    n i32
    w While FIRST 1.0 x n cond=@below body=@step
    y Identity w:1
    def below i sum x n -> more
    more Less i n
    def step i sum x n -> next more x n
    next AddV2 i 1
    ones Fill [3,3] 1.0
    WORK
    real Cast v DstT=f32
    flat Reshape real [-1]
    total Sum flat 0
    more AddV2 sum total
  )";
  const std::string work =
      GENERATE("v MatMul x ones", "v AddV2 x ones", "v ArgMax x 0", "v StridedSlice x [0] [1] [1] shrink_axis_mask=1",
               "v Reshape x [7]", "v GatherV2 x i 0", "row GatherV2 x i 0\nv AddV2 row ones");
  const std::string first = GENERATE("0", "1"), shape = GENERATE("?,?", "0,5");
  CAPTURE(work, first, shape);
  const std::string script = replaced(replaced(replaced(loop, "WORK", work), "FIRST", first), "?,?", shape);
  const Tensor empty(Type::F32, {0, 5});
  CHECK(run(script, {empty, number(0)}) == "1");
  CHECK(has(outcome(script, {empty, number(2)}), "at '"));
}

TEST_CASE("Switch and Merge become an If") {
  const Tensor x = floats({2}, {1, 2});
  CHECK(outline_of(kSwitchCond) == "If(Mul)(Neg)");
  CHECK(run(kSwitchCond, {x, kYes}) == "2, 4");
  CHECK(run(kSwitchCond, {x, kNo}) == "-1, -2");
  CHECK(run(kSwitchCond, {x, kYes}, {.outputs = {"c/Merge:1"}}) == "1");
  CHECK(outline_of(replaced(kSwitchCond, "p bool", "p Less 2 1")) == "Neg");
  CHECK(outcome(kSwitchCond, {x, kYes}, {.outputs = {"c/mul"}}) == "2, 4");
  CHECK(has(outcome(kSwitchCond, {x, kNo}, {.outputs = {"c/mul"}}), "the branch that computes it is not taken"));
}

TEST_CASE("a Merge may have many inputs, and conditionals may share a predicate") {
  const std::string three_ways = R"(
    x f32
    p bool
    q bool
    first Switch x p
    second RefSwitch first:1 q
    a AddV2 first 1.0
    b AddV2 second 2.0
    c AddV2 second:1 3.0
    y RefMerge c a b
  )";
  const ModelOptions both = {.outputs = {"y", "y:1"}};
  const Tensor x = Tensor::scalar(10.0f);
  CHECK(run(three_ways, {x, kNo, kYes}, both) == "11 | 1");
  CHECK(run(three_ways, {x, kYes, kNo}, both) == "12 | 2");
  CHECK(run(three_ways, {x, kYes, kYes}, both) == "13 | 0");
  const std::string chained = kSwitchCond + "d/x Switch y p\nd/mul Mul d/x:1 c/two\nz Merge d/x d/mul";
  CHECK(run(chained, {floats({2}, {1, 2}), kYes}) == "4, 8");
  CHECK(run(chained, {floats({2}, {1, 2}), kNo}) == "-1, -2");
}

TEST_CASE("a loop runs until its condition fails, and its values may grow") {
  const Tensor x = floats({1}, {3});
  CHECK(run(kDoubling, {x, number(4)}) == "48");
  CHECK(run(replaced(kDoubling, "While", "StatelessWhile"), {x, number(-1)}) == "3");
  CHECK(run(replaced(kDoubling, "AddV2 x x", "ConcatV2 x x 0"), {x, number(2)}) == "3, 3, 3, 3");
  const std::string faulty = replaced(kDoubling, "AddV2 x x", "Reshape x [7]");
  CHECK(outcome(faulty, {x, number(0)}) == "3");
  CHECK(has(outcome(faulty, {x, number(1)}), "cannot reshape"));
}

TEST_CASE("loops have a limit, which nested ones share") {
  const Tensor x = floats({1}, {0});
  CHECK(outcome(kDoubling, {x, number(5)}, {}, 5) == "0");
  CHECK(outcome(kDoubling, {x, number(6)}, {}, 5) ==
        "at 'w' (While): the loop has not ended after the limit of 5 iterations");
  CHECK(has(outcome(replaced(kDoubling, "Less i n", "Less 0 n"), {x, number(1)}), "never ends"));
  const std::string nested = replaced(kDoubling, "body=@step", "body=@outer") +
                             "def outer i x n -> next inner:output:1 n\nnext AddV2 i 1\n"
                             "inner While 0 x n cond=@test body=@step";
  CHECK(outcome(nested, {x, number(3)}, {}, 12) == "0");
  CHECK(has(outcome(nested, {x, number(3)}, {}, 11), "limit of 11"));
}

TEST_CASE("only what cannot fail is hoisted out of a loop") {
  const std::string script = replaced(kDoubling, "twice AddV2 x x", "m Cast n DstT=f32\nk Exp m\ntwice Mul x k");
  CHECK(outline_of(script) == "Cast Exp While(Less)(Add Mul)");
  const std::string dividing = replaced(script, "m Cast n", "d FloorDiv 6 n\nm Cast d");
  CHECK(outline_of(dividing) == "While(Less)(Add FloorDiv Cast Exp Mul)");
  CHECK(run(dividing, {floats({1}, {3}), number(0)}) == "3");
}

TEST_CASE("a TensorFlow 1 loop over arrays becomes a scan") {
  const Model model = load_script(kSwitchLoop);
  CHECK(model.graph.outputs().size() == 1);
  CHECK(outline_of(kSwitchLoop) == "Scan(Add)");
  CHECK(results(model, {floats({3, 2}, {1, 2, 3, 4, 5, 6})}) == "1, 2, 4, 6, 9, 12");
  CHECK(results(model, {floats({0, 2}, {})}).empty());
  CHECK(run(kSwitchLoop, {floats({2, 2}, {1, 2, 3, 4})}, {.outputs = {"w/Exit", "w/Exit_1"}}) == "2 | 4, 6");
  CHECK(outcome(kSwitchLoop, {floats({2, 2}, {1, 2, 3, 4})}, {.outputs = {"w/add"}}) == "1, 2, 4, 6");
  CHECK(outcome(kSwitchLoop, {floats({2, 2}, {1, 2, 3, 4})}, {.outputs = {"add#1"}}) == "4, 6");
  CHECK(outcome(kSwitchLoop, {floats({2, 2}, {1, 2, 3, 4})}, {.outputs = {"w/Less"}}) == "true, true, false");
  const std::string miswired = replaced(kSwitchLoop, "Exit w/flow", "Exit w/flow:1");
  CHECK(has(outcome(miswired, {floats({1, 2}, {1, 2})}, {.outputs = {"y"}}), "loop"));
}

TEST_CASE("a loop over lists becomes a scan, with one product for all its frames") {
  const Graph graph = decluttered(load_script(kListLoop));
  CHECK(outline(graph) == "MatMul Scan(MatMul Add)");
  const Outlet y = graph.outputs()[0].outlet;
  CHECK(graph.fact(y).to_string() == "f32[x_0,1,1]");
  CHECK(graph.node(y).op->multiply_adds(graph.input_facts(y.node), {}).to_string() == "x_0");
  const Tensor x = floats({3, 1, 2}, {1, 0, 1, 1, 2, 1});
  CHECK(run(kListLoop, {x}) == "1, 4, 11");

  // It may stop early, keep only its last item, or push its items.
  const std::string early =
      replaced(replaced(kListLoop, "h n frames weights cond", "h k frames weights cond"), "h Fill", "k i32\nh Fill");
  CHECK(has(outline_of(early), "Scan"));
  CHECK(run(early, {x, number(2)}) == "1, 4, 0");
  CHECK(run(early, {x, number(-3)}) == "0, 0, 0");
  CHECK(has(outcome(early, {x, number(4)}), "out of range"));
  const std::string last = replaced(replaced(kListLoop, "[1,1] n", "[1,1] 1"), "list i new", "list 0 new");
  CHECK(!has(outline_of(last), "List"));
  CHECK(run(last, {x}) == "11");
  const std::string pushing = replaced(replaced(kListLoop, "TensorListReserve [1,1] n", "EmptyTensorList [1,1] -1"),
                                       "TensorListSetItem list i", "TensorListPushBack list");
  CHECK(outline_of(pushing) == "MatMul Scan(MatMul Add)");
  CHECK(run(pushing, {x}) == "1, 4, 11");

  // Near misses: every other frame, and a list that the body reads back.
  const std::string skipping = replaced(kListLoop, "AddV2 i 1", "AddV2 i 2");
  CHECK(!has(outline_of(skipping), "Scan"));
  CHECK(run(skipping, {x}) == "1, 0, 5");
  const std::string reading = replaced(kListLoop, "both ConcatV2 frame:item:0 h",
                                       "old TensorListGetItem list 0 [1,1] element_dtype=f32\nboth ConcatV2 frame old");
  CHECK(!has(outline_of(reading), "Scan"));
  CHECK(run(reading, {x}) == "1, 4, 5");
}

TEST_CASE("analysis sees the shape of a list that a loop fills, and how often the loop runs") {
  Graph graph = load_script(kListLoop).graph;
  analyse_with_symbols(graph);
  const Outlet y = graph.outputs()[0].outlet;
  CHECK(graph.fact(y).to_string() == "f32[x_0,1,1]");
  const NodeId loop = graph.node(y).inputs[0].node;
  CHECK(ops::as_region_op(*graph.node(loop).op)->iterations(1, graph.input_facts(loop)).to_string() == "x_0");
}

TEST_CASE("list and array ops") {
  const std::string start =
      "x f32 3,2\nk i32\nrow GatherV2 x k 0\nl TensorListFromTensor x [2]\n"
      "a TensorArrayV3 0 dtype=f32 dynamic_size=true\nlengths Cast [1,2] DstT=i64\n";
  const std::string typed = " element_dtype=f32\n", stack = "\ny TensorListStack m [2]" + typed;
  const std::pair<std::string, std::string> cases[] = {
      {"y TensorListGetItem l k [2]" + typed, "3, 4"},
      {"y TensorListGather l [2,0] [2]" + typed, "5, 6, 1, 2"},
      {"m TensorListSetItem l 0 row\ny TensorListGetItem l 0 [2] ^m" + typed, "1, 2"},
      {"m TensorListSetItem l 4 row resize_if_index_out_of_bounds=true" + stack, "1, 2, 3, 4, 5, 6, 0, 0, 3, 4"},
      {"b TensorListReserve -1 2" + typed + "m TensorListSetItem b k row" + stack, "0, 0, 3, 4"},
      {"p TensorListPushBack l row\nm TensorListPopBack p [2]" + typed + "y Identity m:1", "3, 4"},
      {"m TensorListPopBack l [2]" + typed + stack, "1, 2, 3, 4"},
      {"s TensorListResize l k\nm TensorListResize s 2" + stack, "1, 2, 0, 0"},
      {"m TensorListResize l k\ny TensorListLength m", "1"},
      {"m TensorListScatter x [2,0,1] [2]" + typed + stack, "3, 4, 5, 6, 1, 2"},
      {"m TensorListScatterV2 x [2,0,1] [2] 4" + typed + stack, "3, 4, 5, 6, 1, 2, 0, 0"},
      {"m TensorListScatterIntoExistingList l x [3,2,1]" + stack, "1, 2, 5, 6, 3, 4, 1, 2"},
      {"m TensorListSplit x -1 lengths\ny TensorListGetItem m k -1" + typed, "3, 4, 5, 6"},
      {"m TensorListSplit x -1 lengths\nc TensorListConcat m" + typed + "y Identity c:1", "1, 2"},
      {"y TensorListConcatV2 l [2] lengths" + typed, "1, 2, 3, 4, 5, 6"},
      {"f TensorArrayWriteV3 a k row a:1\nc TensorArrayCloseV3 a\ny TensorArraySizeV3 a f ^c", "2"},
      {"f TensorArraySplitV3 a x lengths a:1\ny TensorArrayConcatV3 a f dtype=f32", "1, 2, 3, 4, 5, 6"},
  };
  const Tensors inputs = {floats({3, 2}, {1, 2, 3, 4, 5, 6}), number(1)};
  const ModelOptions ends = {{"x", "k"}, {"y"}};
  for (const auto& [script, want] : cases) {
    INFO(script);
    CHECK(run(start + script, inputs, ends) == want);
  }
  const std::pair<std::string, std::string> faults[] = {
      {"m TensorListSetItem l 3 row" + stack, "out of range of a list of 3 items"},
      {"m TensorListSetItem l 0 x" + stack, "holds f32[2] and gets f32[3,2]"},
      {"m TensorListSetItem l 0 k" + stack, "holds f32"},
      {"b TensorListReserve -1 2" + typed + "y TensorListGetItem b k -1" + typed, "no item of its list is set"},
      {"m TensorListResize l -1" + stack, "-1"},
  };
  for (const auto& [script, want] : faults) {
    const std::string message = outcome(start + script, inputs, ends);
    INFO(message);
    CHECK(has(message, want));
  }
}

// TensorFlow 2.22 refuses and accepts the same.
TEST_CASE("lists and arrays refuse a wrong length, an index past the end and a second write") {
  const std::string start = "x f32 ?,2\nk i32\nrow GatherV2 x 0 0\nlengths Cast [1,2] DstT=i64\n";
  const std::string list = "l TensorListFromTensor x [2]\ny TensorListStack l [2] element_dtype=f32 num_elements=";
  const auto scatter = [](const std::string& length) {
    return "m TensorListScatterV2 x [2,0,1] [2] " + length +
           " element_dtype=f32\ny TensorListGetItem m 1 [2] element_dtype=f32";
  };
  const auto array = [](const std::string& options, const std::string& steps) {
    return "a TensorArrayV3 " + options + " dtype=f32\n" + steps + "\ny TensorArrayReadV3 a 1 f dtype=f32";
  };
  const std::string all = "f TensorArrayScatterV3 a [0,1,2] x ", parts = "f TensorArraySplitV3 a x lengths ";
  const std::string one = "w TensorArrayWriteV3 a k row a:1\n";
  const std::pair<std::string, std::string> cases[] = {
      {list + "3", "1, 2, 3, 4, 5, 6"},
      {list + "2", "needs a list of 2 items and gets one of 3"},
      {scatter("-1"), "5, 6"},
      {"n Neg k\n" + scatter("n"), "5, 6"},
      {scatter("0"), "index 2 is out of range"},
      {scatter("k"), "index 2 is out of range"},
      {scatter("-2"), "-2"},
      {array("0", all + "a:1"), "index 0 is out of range"},
      {array("2", all + "a:1"), "index 2 is out of range"},
      {array("2 dynamic_size=true", all + "a:1"), "3, 4"},
      {array("3", "f TensorArrayScatterV3 a [0,1,1] x a:1"), "item 1 of its array is written twice"},
      {array("3", one + all + "w"), "item 1 of its array is written twice"},
      {array("3", one + "f TensorArrayWriteV3 a 1 row w"), "item 1 of its array is written twice"},
      {array("3", one + "f TensorArrayWriteV3 a 2 row w"), "1, 2"},
      {array("2", parts + "a:1"), "3, 4, 5, 6"},
      {array("0", parts + "a:1"), "needs a list of 2 items and gets one of 0"},
      {array("3 dynamic_size=true", parts + "a:1"), "needs a list of 2 items and gets one of 3"},
      {array("2", one + parts + "w"), "item 1 of its array is written twice"},
  };
  const Tensors inputs = {floats({3, 2}, {1, 2, 3, 4, 5, 6}), number(1)};
  for (const auto& [steps, want] : cases) {
    const std::string got = outcome(start + steps, inputs, {{"x", "k"}, {"y"}});
    CAPTURE(steps, got);
    CHECK((std::isdigit(want[0]) ? got == want : has(got, want)));
  }
}

TEST_CASE("an array's item that a loop leaves out can be written once, and no other") {
  const auto writing = [](const std::string& index) {
    const std::string longer = replaced(kSwitchLoop, "out TensorArrayV3 n", "more AddV2 n 1\nout TensorArrayV3 more");
    return replaced(longer, "y TensorArrayGatherV3 out all w/Exit_2",
                    "last TensorArrayWriteV3 out " + index + " zeros w/Exit_2\ny TensorArrayGatherV3 out all last");
  };
  const Tensors x = {floats({2, 2}, {1, 2, 3, 4})};
  const ModelOptions options = {{"x"}, {"y"}};
  CHECK(run(writing("n"), x, options) == "1, 2, 4, 6, 0, 0");
  CHECK(has(outcome(writing("0"), x, options), "item 0 of its array is written twice"));
}

// TensorFlow works out a -1 without the zeros of either shape.
TEST_CASE("the shape of an empty reshape is not taken from its symbolic size") {
  const std::string start = "x f32 ?,?,4\ns Shape x\nn GatherV2 s 0 0\nt GatherV2 s 1 0\nrows Mul n t\n";
  const auto shape_for = [&](const std::string& first, const Shape& shape) {
    const Model model = load_script(start + "to Pack " + first + " -1\nr Reshape x to\ny Shape r", {{"x"}, {"y"}});
    return model.optimise().start().run({Tensor::zeros(Type::F32, shape)})[0].ints();
  };
  CHECK(shape_for("rows", {2, 3, 4}) == Ints{6, 4});
  CHECK(shape_for("rows", {0, 3, 4}) == Ints{0, 12});
  CHECK(shape_for("n", {0, 3, 4}) == Ints{0, 12});
  CHECK(shape_for("n", {0, 0, 4}) == Ints{0, 4});
}

TEST_CASE("the fused recurrent cells") {
  // The expected values are TensorFlow's.
  const std::string weights =
      "x f32 2,1,1\nh Fill [1,1] 0.5\ncs Fill [1,1] -0.25\nr Range -1.0 1.0 0.25\n"
      "w Reshape r [2,4]\np Fill [1] 0.3\nb Fill [4] 0.1\nx0 GatherV2 x 0 0\n";
  const Tensors x = {floats({2, 1, 1}, {1, -2})};
  const ModelOptions state = {.outputs = {"y:1", "y:6"}};
  CHECK(run(weights + "y BlockLSTM 2 x cs h w p p p b", x, state) == "-0.314, 0.538 | -0.169, 0.303");
  CHECK(run(weights + "y BlockLSTMV2 1 x cs h w p p p b use_peephole=true", x, state) == "-0.129, 0 | -0.07, 0");
  CHECK(run(weights + "y LSTMBlockCell x0 cs h w p p p b", x, state) == "-0.314 | -0.169");
  CHECK(run(weights + "wr Slice w [0,0] [2,2]\nwc Slice w [0,3] [2,1]\nbr Fill [2] 0.1\ny GRUBlockCell x0 h wr wc br p",
            x, {.outputs = {"y", "y:1", "y:2", "y:3"}}) == "0.289 | 0.372 | 0.157 | 0.285");
  const Graph fed = decluttered(load_script(weights + "n i64\ny BlockLSTM n x cs h w p p p b", state));
  CHECK(fed.fact(fed.outputs()[1].outlet).to_string() == "f32[2,1,1]");
  CHECK(has(outline_of(weights + "all BlockLSTM 2 x cs h w p p p b\ny Identity all:6"), "MatMul Scan"));
}
