#include <cmath>

#include "test/support/catch.h"
#include "test/support/program.h"
#include "test/support/tensors.h"
#include "test/tf/keras/keras_files.h"

using namespace tract;
using namespace tract::test;

namespace {

// Of a model of one layer, called "y".
Tensor output_of(const std::string& kind, const std::string& options, const Tensor& x, const Tensors& weights = {},
                 const std::string& version = "3.6.0") {
  const std::string config = sequential(to_string(x.shape()), {layer(kind, "y", options)});
  return run_file(h5_file(version, config,
                          weights.empty() ? std::vector<LayerWeights>() : std::vector<LayerWeights>{{"y", weights}}),
                  {x})[0];
}

std::string running_sum(const std::string& options) {
  return layer("SimpleRNN", "sum", "'units':1,'activation':'linear','use_bias':false," + options);
}

Tensors ones(size_t count) { return {count, floats({1, 1}, {1})}; }

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

TEST_CASE("hard_sigmoid changed with Keras 3") {
  const Tensor x = floats({1, 3}, {-4, 1.5, 2.7});
  CHECK(difference(output_of("Activation", "'activation':'hard_sigmoid'", x, {}, "2.15.0"),
                   floats({1, 3}, {0, 0.8, 1})) == "");
  CHECK(difference(output_of("Activation", "'activation':'hard_sigmoid'", x), floats({1, 3}, {0, 0.75, 0.95})) == "");
}

TEST_CASE("layers that slide over or rearrange a line") {
  const Tensor x = floats({1, 3, 1}, {1, 2, 3}), taps = floats({2, 1, 1}, {1, 10});
  const auto line = [](const std::vector<float>& values) { return floats({1, std::ssize(values), 1}, values); };
  const std::string conv = "'kernel_size':[2],'use_bias':false,";
  CHECK(difference(output_of("Conv1D", conv + "'padding':'causal','dilation_rate':[2]", x, {taps}),
                   line({10, 20, 31})) == "");
  CHECK(difference(output_of("Conv1DTranspose", conv + "'strides':[2]", x, {taps}), line({1, 10, 2, 20, 3, 30})) == "");
  CHECK(difference(output_of("AveragePooling1D", "'pool_size':[2],'padding':'same'", x), line({1.5, 3})) == "");
  CHECK(difference(output_of("ZeroPadding1D", "'padding':[2,1]", x), line({0, 0, 1, 2, 3, 0})) == "");
  CHECK(difference(output_of("Cropping1D", "'cropping':[1,0]", x), line({2, 3})) == "");
  CHECK(difference(output_of("UpSampling1D", "'size':2", x), line({1, 1, 2, 2, 3, 3})) == "");
}

TEST_CASE("a channels-first Flatten puts the channels last") {
  const Tensor y = output_of("Flatten", "'data_format':'channels_first'", floats({1, 2, 2}, {1, 2, 3, 4}));
  CHECK(difference(y, floats({1, 4}, {1, 3, 2, 4})) == "");
}

TEST_CASE("norms work along any axis") {
  const Tensor x = floats({1, 2, 2}, {1, 2, 5, 10});
  const Tensors statistics = {floats({2}, {1, 5}), floats({2}, {1, 25})};
  const std::string bare = "'axis':[1],'epsilon':0,'center':false,'scale':false";
  CHECK(difference(output_of("BatchNormalization", bare, x, statistics), floats({1, 2, 2}, {0, 1, 0, 1})) == "");
  CHECK(difference(output_of("LayerNormalization", bare, x), floats({1, 2, 2}, {-1, -1, 1, 1})) == "");
}

TEST_CASE("an LSTM has the gates i, f, c, o, which Keras 1 stores one by one as i, c, f, o") {
  const std::array<float, 4> input = {0.1, 0.2, 0.3, 0.4}, recurrent = {0.5, -0.6, 0.7, -0.8}, bias = {0, 1, 0.5, -1};
  float h = 0, c = 0;
  for (const float x : {1, -2, 3}) {
    const auto sum = [&](size_t gate) { return x * input[gate] + h * recurrent[gate] + bias[gate]; };
    c = sigmoid(sum(1)) * c + sigmoid(sum(0)) * std::tanh(sum(2));
    h = sigmoid(sum(3)) * std::tanh(c);
  }
  const Tensor x = floats({1, 3, 1}, {1, -2, 3}), want = floats({1, 1}, {h});
  const auto row = [](Shape shape, const std::array<float, 4>& values) {
    return floats(std::move(shape), {values.begin(), values.end()});
  };
  const Tensors joined = {row({1, 4}, input), row({1, 4}, recurrent), row({4}, bias)};
  CHECK(difference(output_of("LSTM", "'units':1", x, joined), want) == "");
  Tensors apart;
  for (const size_t gate : {0, 2, 1, 3})
    apart.insert(apart.end(),
                 {floats({1, 1}, {input[gate]}), floats({1, 1}, {recurrent[gate]}), floats({1}, {bias[gate]})});
  CHECK(difference(output_of("LSTM", "'output_dim':1,'inner_activation':'sigmoid'", x, apart, "1.2.2"), want) == "");
}

TEST_CASE("a GRU resets before or after its recurrent product") {
  const bool resets_after = GENERATE(false, true);
  float h = 0;
  for (const float x : {1, -2}) {
    const float update = sigmoid(0.1F * x + 0.5F * h), reset = sigmoid(0.2F * x - 0.6F * h);
    const float recalled = resets_after ? reset * (0.7F * h + 2) : 0.7F * reset * h + 2;
    h = update * h + (1 - update) * std::tanh(0.3F * x + recalled);
  }
  const Tensors weights = {floats({1, 3}, {0.1, 0.2, 0.3}), floats({1, 3}, {0.5, -0.6, 0.7}),
                           resets_after ? floats({2, 3}, {0, 0, 0, 0, 0, 2}) : floats({3}, {0, 0, 2})};
  const Tensor y =
      output_of("GRU", fmt::format("'units':1,'reset_after':{}", resets_after), floats({1, 2, 1}, {1, -2}), weights);
  CHECK(difference(y, floats({1, 1}, {h})) == "");
}

TEST_CASE("a mask reaches the layers that heed it") {
  const Tensor x = floats({1, 4, 1}, {-1, 2, -1, 4});
  const auto masked = [&](const std::string& last, const std::vector<LayerWeights>& weights) {
    const std::vector<std::string> layers = {layer("Masking", "m", "'mask_value':-1"),
                                             layer("Activation", "a", "'activation':'exponential'"),
                                             layer("ReLU", "r", "'max_value':8"), last};
    return run_file(h5_file("2.15.0", sequential("[1,4,1]", layers), weights), {x})[0];
  };
  const float first = std::exp(2.F), both = first + 8;
  const std::string sums = running_sum("'return_sequences':true");
  CHECK(difference(masked(sums, {{"sum", ones(2)}}), floats({1, 4, 1}, {0, first, first, both})) == "");
  CHECK(difference(masked(layer("GlobalAveragePooling1D", "mean"), {}), floats({1, 1}, {both / 2})) == "");
  CHECK(difference(masked(layer("Bidirectional", "two", "'merge_mode':'concat','layer':" + sums), {{"two", ones(4)}}),
                   floats({1, 4, 2}, {0, 0, first, both, 0, 0, both, 8})) == "");
}

TEST_CASE("a stateful layer carries its state from run to run") {
  const std::string bytes =
      h5_file("3.6.0", sequential("[1,2,1]", {running_sum("'stateful':true")}), {{"sum", ones(2)}});
  Context context = Model(open_bytes(bytes)).optimise().start();
  for (const float want : {3, 6}) CHECK(context.run({floats({1, 2, 1}, {1, 2})})[0].values<float>()[0] == want);
}

TEST_CASE("causal attention sees no later step") {
  // With keys of zero, each step is the mean of the values so far.
  const Tensor one = floats({1, 1, 1}, {1}), zero = floats({1, 1, 1}, {0});
  const std::string attention = layer("MultiHeadAttention", "y", "'num_heads':1,'key_dim':1,'use_bias':false",
                                      "'inbound_nodes':[[['x',0,0,{'value':['x',0,0],'use_causal_mask':true}]]]");
  const std::string input = layer("InputLayer", "x", "'batch_input_shape':[null,null,1]");
  const std::string bytes = h5_file("2.15.0", functional("m", {input, attention}, "[['x',0,0]]", "[['y',0,0]]"),
                                    {{"y", {one, zero, one, one}}});
  CHECK(difference(run_file(bytes, {floats({1, 3, 1}, {2, 4, 9})})[0], floats({1, 3, 1}, {2, 3, 5})) == "");
}

TEST_CASE("text is split and looked up in the archive's vocabulary") {
  const std::string words =
      layer("TextVectorization", "words",
            "'standardize':'lower_and_strip_punctuation','split':'whitespace','output_sequence_length':4");
  const std::string bytes = keras_archive("3.6.0", sequential("[null,1]", {words}, "string"), {},
                                          {{"assets/layers/text_vectorization/vocabulary.txt", "\n[UNK]\nthe\ncat"}});
  const Tensor text = Tensor::of<std::string>({2, 1}, {"The  CAT, sat!", ""});
  CHECK(difference(run_file(bytes, {text})[0], ints({2, 4}, {2, 3, 1, 0, 0, 0, 0, 0}, Type::I64)) == "");
}

TEST_CASE("the commands work on a Keras model, whose LSTM is fused and streams") {
  const std::string lstm = layer("LSTM", "my lstm", "'units':4,'return_sequences':true");
  const Scratch folder;
  folder.write("m.h5",
               h5_file("3.6.0", sequential("[1,null,2]", {lstm}),
                       {{"my lstm", {random_tensor({2, 16}, 1), random_tensor({4, 16}, 2), random_tensor({16}, 3)}}}));
  const auto says = [&](const std::string& command, const std::string& text) {
    const Outcome outcome = folder.shell("tract m.h5 " + command);
    INFO(command << "\n" << outcome.out << outcome.err);
    CHECK(outcome.exit_code == 0);
    CHECK(outcome.out.find(text) != std::string::npos);
  };
  says("dump", "2 in all: 1 InputLayer, 1 LSTM");
  says("-i x:1,5,2,f32 dump -O", "FusedLstm");
  says("-i x:1,S,2,f32 --set S=9 --pulse 2 compare --stream -R", "passed");
  says("optimize -o m.pb", "renamed 'my lstm' to 'my_lstm'");
}
