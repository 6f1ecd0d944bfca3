// Small files, written as the JSON that FlatBuffers defines for our schemas.
#include <flatbuffers/idl.h>

#include "core/base/files.h"
#include "core/media/picture.h"
#include "core/tensor/npy.h"
#include "test/support/catch.h"
#include "test/support/program.h"
#include "test/support/tensors.h"
#include "test/tf/lite/answers.h"

namespace tract::test {
namespace {

std::string flatbuffer(const std::string& schema, const std::string& json) {
  flatbuffers::Parser parser;
  const bool is_parsed =
      parser.Parse(std::string(read_file(source_path("proto/" + schema)).bytes).c_str()) && parser.Parse(json.c_str());
  INFO(parser.error_);
  REQUIRE(is_parsed);
  return {reinterpret_cast<const char*>(parser.builder_.GetBufferPointer()), parser.builder_.GetSize()};
}

std::string tflite(const std::string& fields) { return flatbuffer("tflite.fbs", "{version: 3, " + fields + "}"); }

std::string byte_list(std::string_view bytes) {
  std::string list = "[";
  for (const char byte : bytes) list += std::to_string(uint8_t(byte)) + ",";
  return list + "]";
}

std::string buffer(const Tensor& value) {
  return "{data: " + byte_list({reinterpret_cast<const char*>(value.data()), value.byte_size()}) + "}";
}

struct LiteFolder : Scratch {
  explicit LiteFolder(const std::string& bytes) { write("m.tflite", bytes); }
  Outcome tract(const std::string& arguments) const { return shell("tract m.tflite " + arguments); }
};

// y = relu(x) on three channels of one pixel, in steps of 0.5 and then of 0.25.
std::string quantised_relu(const std::string& more = {}) {
  return tflite(R"(operator_codes: [{deprecated_builtin_code: 19}], subgraphs: [{
    tensors: [{name: "x:0", shape: [1, 1, 1, 3], type: INT8, quantization: {scale: [0.5], zero_point: [-10]}},
              {name: "a;y:0", shape: [1, 1, 1, 3], type: INT8, quantization: {scale: [0.25], zero_point: [-128]}}],
    inputs: [0], outputs: [1], operators: [{inputs: [0], outputs: [1]}]}], )" +
                more);
}

// x -> a custom operator -> y -> NEG -> z
std::string around_custom(const std::string& name, std::string_view options) {
  return tflite(R"(operator_codes: [{builtin_code: CUSTOM, custom_code: ")" + name + R"("}, {builtin_code: NEG}],
    subgraphs: [{tensors: [{name: "x", shape: [2]}, {name: "y", shape: [2]}, {name: "z", shape: [2]}],
                 inputs: [0], outputs: [2], operators: [{inputs: [0], outputs: [1], custom_options: )" +
                byte_list(options) + "}, {opcode_index: 1, inputs: [1], outputs: [2]}]}]");
}

Tensor first_output(const std::string& bytes, const Tensors& inputs) {
  return Model(open_bytes(bytes)).optimise().start().run(inputs)[0].owned();
}

}  // namespace

TEST_CASE("dump shows a file's own operators and their quantisation") {
  CHECK_THAT(LiteFolder(quantised_relu()).tract("dump").out,
             ContainsSubstring("TFLite model") && ContainsSubstring("RELU") && ContainsSubstring("a;y:0") &&
                 ContainsSubstring("scale=0.25") && ContainsSubstring("zero_point=-128"));
}

TEST_CASE("floats for a quantised input are quantised, and integers are taken as they are") {
  const LiteFolder folder(quantised_relu());
  write_npz(folder.path("reals.npz"), {{"x:0", floats({1, 1, 1, 3}, {-3, 1.25, 1000})}});
  folder.write("levels.npy", encode_npy(ints({1, 1, 1, 3}, {-16, -7, 127})));
  CHECK_THAT(folder.tract("run --input-from-npz reals.npz").out, ContainsSubstring("-128, -122, 127"));
  CHECK_THAT(folder.tract("run -i @levels.npy").out, ContainsSubstring("-128, -122, 127"));
  CHECK_THAT(folder.tract("run -i @levels.npy --dequantize").out, ContainsSubstring("0, 1.5, 63.75"));
  CHECK(LiteFolder(around_custom("FlexAbs", {})).tract("run -R --dequantize").exit_code == 2);
}

TEST_CASE("a picture fills a quantised input's levels, unless a range says what it stands for") {
  const LiteFolder folder(quantised_relu());
  folder.write("p.png", media::encode_png(ints({1, 1, 3}, {0, 51, 255}, Type::U8)));
  CHECK_THAT(folder.tract("run -i @p.png --output-node x:0").out, ContainsSubstring("-128, -77, 127"));
  CHECK_THAT(folder.tract("run -i @p.png --output-node x:0 --pixel-range 0..10").out, ContainsSubstring("-10, -6, 10"));
}

TEST_CASE("the samples of a data set are quantised as a single one is") {
  const LiteFolder folder(quantised_relu());
  folder.shell("mkdir samples bundles");
  folder.write("samples/a.png", media::encode_png(ints({1, 1, 3}, {0, 51, 255}, Type::U8)));
  folder.write("samples/b.npy", encode_npy(floats({1, 1, 3}, {-3, 1.25, 1000})));
  write_npz(folder.path("bundles/c.npz"), {{"x:0", floats({1, 1, 1, 3}, {-3, 1.25, 1000})}});
  CHECK_THAT(folder.tract("run -i @samples --output-node x:0 --save-table -").out,
             ContainsSubstring("a.png,-128,-77,127,\nb.npy,-16,-7,127,\n"));
  CHECK_THAT(folder.tract("run --input-from-npz bundles --dequantize --save-table -").out,
             ContainsSubstring("c.npz,0,1.5,63.75,\n"));
}

TEST_CASE("metadata give the range of pixels and the names of classes") {
  const std::string metadata = flatbuffer("tflite_metadata.fbs", R"({subgraph_metadata: [{
    input_tensor_metadata: [{process_units: [{options_type: NormalizationOptions, options: {mean: [0], std: [51]}}]}],
    output_tensor_metadata: [{associated_files: [{name: "labels.txt", type: TENSOR_AXIS_LABELS}]}]}]})");
  const LiteFolder folder(quantised_relu(R"(metadata: [{name: "TFLITE_METADATA", buffer: 1}], buffers: [{}, {data: )" +
                                         byte_list(metadata) + "}]"));
  folder.write("p.png", media::encode_png(ints({1, 1, 3}, {0, 255, 51}, Type::U8)));
  CHECK_THAT(folder.tract("run -i @p.png --dequantize").out, ContainsSubstring("0, 5, 1"));
  CHECK_THAT(folder.tract("run -i @p.png --top 1").err, ContainsSubstring("'labels.txt' is missing"));

  // A zip archive of one stored file, whose offsets count from the start of the model.
  const std::string model = folder.read("m.tflite"), name = "labels.txt", labels = "red\ngreen\nblue\n";
  const auto number = [](uint64_t value, size_t bytes) { return std::string(reinterpret_cast<char*>(&value), bytes); };
  uint32_t checksum = ~0U;
  for (const char letter : labels) {
    checksum ^= uint8_t(letter);
    for (int bit = 0; bit < 8; ++bit) checksum = checksum >> 1 ^ (checksum & 1) * 0xEDB88320;
  }
  const std::string fields = number(20, 2) + number(0, 8) + number(~checksum, 4) + number(labels.size(), 4) +
                             number(labels.size(), 4) + number(name.size(), 4);
  const std::string member = "PK\3\4" + fields + name + labels;
  const std::string directory =
      "PK\1\2" + number(20, 2) + fields + std::string(10, '\0') + number(model.size(), 4) + name;
  folder.write("m.tflite", model + member + directory + "PK\5\6" + number(0, 4) + number(1, 2) + number(1, 2) +
                               number(directory.size(), 4) + number(model.size() + member.size(), 4) + number(0, 2));
  CHECK_THAT(folder.tract("run -i @p.png --top 1").out, ContainsSubstring("green") && !ContainsSubstring("blue"));
  CHECK_THAT(folder.shell("mkdir d && cp p.png d && tract m.tflite run -i @d --top 1 --save-table -").out,
             ContainsSubstring("p.png,green,1,"));
}

TEST_CASE("a signature picks a subgraph, and its keys name the tensors") {
  const std::string tensors = R"(tensors: [{name: "t", shape: [1], shape_signature: [-1]}, {name: "t", shape: [1]}],
                                 inputs: [0], outputs: [1], )";
  const std::string keys = R"(inputs: [{name: "in"}], outputs: [{name: "out", tensor_index: 1}]})";
  const LiteFolder folder(tflite("operator_codes: [{builtin_code: NEG}, {builtin_code: SQUARE}], subgraphs: [{" +
                                 tensors + "operators: [{inputs: [0], outputs: [1]}]}, {" + tensors +
                                 "operators: [{opcode_index: 1, inputs: [0], outputs: [1]}]}], signature_defs: [" +
                                 R"({signature_key: "square", subgraph_index: 1, )" + keys +
                                 R"(, {signature_key: "negate", )" + keys + "]"));
  CHECK_THAT(folder.tract("run -i in:2=2,3").out, ContainsSubstring("-2, -3"));
  CHECK_THAT(folder.tract("run --signature square -i t:2=2,3 --output-node t_1").out, ContainsSubstring("4, 9"));
  CHECK_THAT(folder.tract("run --signature cube").err, ContainsSubstring("'square', 'negate'"));
}

TEST_CASE("an unknown operator is refused by name, and the rest can be analysed and cut") {
  const LiteFolder folder(around_custom("MaxUnpooling2D", {}));
  CHECK_THAT(folder.tract("run -R").err, ContainsSubstring("custom operator 'MaxUnpooling2D'"));
  CHECK_THAT(folder.tract("run -i y=1,2").out, ContainsSubstring("-1, -2"));
}

TEST_CASE("a Flex operator runs as the TensorFlow node that it holds") {
  const auto flex = [](const std::string& op, const std::string& node) {
    flexbuffers::Builder options;
    options.Vector([&] {
      options.String(op);
      options.String(node);
    });
    options.Finish();
    return around_custom("Flex" + op, std::string(options.GetBuffer().begin(), options.GetBuffer().end()));
  };
  // A NodeDef with the attribute alpha = 0.5.
  const std::string node(
      "\x2a\x0e\x0a\x05"
      "alpha\x12\x05\x25\0\0\0\x3f",
      16);
  CHECK(difference(first_output(flex("LeakyRelu", node), {floats({2}, {-4, 3})}), floats({2}, {2, -3})) == "");
  CHECK_THROWS_WITH(first_output(flex("Unheard", node), {floats({2}, {-4, 3})}),
                    ContainsSubstring("TensorFlow op Unheard"));
}

TEST_CASE("weights beside floats are read by their scales, and as signed where an old file says UINT8") {
  const auto dense = [](const std::string& weights, const std::string& bytes) {
    return first_output(tflite(R"(operator_codes: [{builtin_code: FULLY_CONNECTED}], subgraphs: [{
      tensors: [{shape: [1, 4]}, {shape: [1, 4], buffer: 1, )" +
                               weights + R"(}, {}, {shape: [1, 2], buffer: 2}],
      inputs: [0], outputs: [2], operators: [{inputs: [0, 1, -1], outputs: [2]}]}],
      buffers: [{}, {data: )" + bytes +
                               "}, " + buffer(floats({2}, {2, 0.5})) + "]"),
                        {floats({1, 4}, {1, 10, 100, 1000})});
  };
  CHECK(difference(dense("type: UINT8, quantization: {scale: [2], zero_point: [0]}", "[255, 2, 0, 1]"),
                   floats({1, 1}, {2038})) == "");
  const std::string blocks =
      "{details_type: BlockwiseQuantization, details: {scales: 3, zero_points: -1, block_size: 2}}";
  CHECK(difference(dense("type: INT4, quantization: " + blocks, "[47, 64]"), floats({1, 1}, {2038})) == "");
}

TEST_CASE("MediaPipe's transposed convolution doubles its input's size") {
  const std::string bytes =
      tflite(R"(operator_codes: [{builtin_code: CUSTOM, custom_code: "Convolution2DTransposeBias"}],
    subgraphs: [{tensors: [{shape: [1, 1, 2, 1]}, {shape: [1, 2, 2, 1], buffer: 1}, {shape: [1], buffer: 2}, {}],
                 inputs: [0], outputs: [3],
                 operators: [{inputs: [0, 1, 2], outputs: [3], custom_options: [1, 0, 0, 0, 2, 0, 0, 0, 2, 0, 0, 0]}]}],
    buffers: [{}, )" +
             buffer(floats({4}, {1, 2, 3, 4})) + ", " + buffer(floats({1}, {100})) + "]");
  CHECK(difference(first_output(bytes, {floats({1, 1, 2, 1}, {1, 10})}),
                   floats({1, 2, 4, 1}, {101, 102, 110, 120, 103, 104, 130, 140})) == "");
}

TEST_CASE("a fused LSTM is one kernel, and streams") {
  const auto lstm = std::ranges::find(recorded_models(), "UNIDIRECTIONAL_SEQUENCE_LSTM.2", &RecordedModel::name);
  const LiteFolder folder(lstm->bytes);
  CHECK_THAT(folder.tract("dump -O").out, ContainsSubstring("FusedLstm"));
  Model model(open_bytes(lstm->bytes));
  model.set_input("t0", Fact(Type::F32, Dims{2, Dim::symbol("S"), 3}));
  CHECK(difference(model.pulse(2).start().finish(lstm->inputs)[0], lstm->outputs[0][0]) == "");
}

TEST_CASE("a file whose parts do not fit together is refused with the cause") {
  const auto [operators, cause] = GENERATE(table<std::string, std::string>({
      {"{inputs: [7], outputs: [1]}", "no tensor 7"},
      {"{opcode_index: 5, inputs: [0], outputs: [1]}", "no operator code 5"},
      {"{inputs: [1], outputs: [1]}", "'y' is written twice, or after it is read"},
      {"{inputs: [2], outputs: [1]}", "its buffer has only 3 bytes"},
      {"{opcode_index: 1, inputs: [0], outputs: [1], builtin_options_type: WhileOptions, builtin_options: {}}",
       "subgraph 0 runs itself"},
  }));
  const std::string bytes = tflite(R"(operator_codes: [{builtin_code: NEG}, {builtin_code: WHILE}],
    buffers: [{}, {data: [1, 2, 3]}], subgraphs: [{tensors: [{name: "x"}, {name: "y"}, {name: "w", buffer: 1}],
    inputs: [0], outputs: [1], operators: [)" +
                                   operators + "]}]");
  const Outcome outcome = LiteFolder(bytes).tract("run --random-range 0..1");
  CHECK(outcome.exit_code == 3);
  CHECK_THAT(outcome.err, ContainsSubstring(cause));
}

}  // namespace tract::test
