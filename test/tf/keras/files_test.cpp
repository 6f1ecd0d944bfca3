// Containers, wiring and the places of weights, in each generation.
#include "test/support/catch.h"
#include "test/support/tensors.h"
#include "test/tf/keras/keras_files.h"

using namespace tract;
using namespace tract::test;

namespace {

Tensor factor(float value) { return floats({1, 1}, {value}); }

std::string scaling(const std::string& name, const std::string& rest = "",
                    const std::string& options = "'trainable':true") {
  return layer("Dense", name, "'units':1,'use_bias':false," + options, rest);
}

std::string input(const std::string& name) { return layer("InputLayer", name, "'batch_input_shape':[null,1]"); }

std::string tensor_of(const std::string& history) {
  return "{'class_name':'__keras_tensor__','config':{'shape':[null,1],'dtype':'float32','keras_history':" + history +
         "}}";
}

float result_for(const std::string& bytes, float x, const ModelOptions& options = {}) {
  return run_file(bytes, {factor(x)}, options).at(0).values<float>()[0];
}

}  // namespace

TEST_CASE("an archive's weights go by class and order, and not by name") {
  const std::string config = sequential("[null,1]", {scaling("dense_1"), layer("ReLU", "relu"), scaling("dense")});
  const bool compresses = GENERATE(false, true);
  const std::string separator = GENERATE("/", "\\");
  const Datasets weights = {{"layers" + separator + "dense/vars/0", factor(-2)},
                            {"layers" + separator + "dense_1/vars/0", factor(5)}};
  CHECK(result_for(keras_archive("3.6.0", config, weights, {}, compresses), -3) == 30);
}

TEST_CASE("Keras 2.13 numbers an archive's layers with gaps") {
  const Datasets weights = {{"_layer_checkpoint_dependencies/dense/vars/0", factor(2)},
                            {"_layer_checkpoint_dependencies/dense_2/vars/0", factor(5)}};
  CHECK(result_for(keras_archive("2.13.1", sequential("[null,1]", {scaling("a"), scaling("b")}), weights), 3) == 30);
}

TEST_CASE("a nested model lists its trained weights before the frozen ones") {
  const std::string inner =
      layer("Sequential", "inner",
            "'layers':[" + scaling("frozen", "", "'trainable':false") + "," + scaling("trained") + "]");
  const std::string bytes = h5_file("2.4.0", sequential("[null,1]", {inner}), {{"inner", {factor(2), factor(5)}}});
  CHECK(result_for(bytes, 1, {.outputs = {"inner/frozen"}}) == 5);
  CHECK(result_for(bytes, 1) == 10);
}

TEST_CASE("a layer that two models share has its weights in the first") {
  const auto holder = [](const std::string& name, const std::string& rest) {
    return layer("Sequential", name, "'layers':[" + scaling("common", rest) + "]");
  };
  const std::string config = sequential("[null,1]", {holder("a", ""), holder("b", "'shared_object_id':7")});
  CHECK(result_for(keras_archive("3.6.0", config, {{"layers/sequential/layers/dense/vars/0", factor(3)}}), 1) == 9);
}

TEST_CASE("the call of a shared layer that is an output has the plain name") {
  const std::string shared = scaling("twice", "'inbound_nodes':[[['x',0,0,{}]],[['square',0,0,{}]]]");
  const std::string square = layer("Multiply", "square", "", "'inbound_nodes':[[['twice',0,0,{}],['twice',0,0,{}]]]");
  const std::string bytes =
      h5_file("2.4.0", functional("m", {input("x"), shared, square}, "[['x',0,0]]", "[['twice',1,0]]"),
              {{"twice", {factor(2)}}});
  CHECK(open_bytes(bytes)->nodes().names() == std::vector<std::string>{"x", "twice@0", "square", "twice"});
  CHECK(result_for(bytes, 3) == 72);
  CHECK(result_for(bytes, 3, {.inputs = {"twice@0"}}) == 18);
}

TEST_CASE("the calls of a nested model count from 1 in Keras 2, and in Keras 3 only among the outputs") {
  const auto model = [](const std::string& own_call, const std::string& calls) {
    const std::string inner = functional("inner", {input("i"), scaling("d", "'inbound_nodes':" + own_call)},
                                         "[['i',0,0]]", "[['d',0,0]]", "'inbound_nodes':" + calls);
    return functional("m", {input("x"), inner}, "[['x',0,0]]", "[['inner',2,0]]");
  };
  const auto call = [](const std::string& history) { return "{'args':[" + tensor_of(history) + "],'kwargs':{}}"; };
  const std::vector<LayerWeights> weights = {{"inner", {factor(3)}}};
  CHECK(result_for(h5_file("2.4.0", model("[[['i',0,0]]]", "[[['x',0,0]],[['inner',1,0]]]"), weights), 1) == 9);
  const std::string newer =
      model("[" + call("['i',0,0]") + "]", "[" + call("['x',0,0]") + "," + call("['inner',0,0]") + "]");
  CHECK(result_for(h5_file("3.6.0", newer, weights), 1) == 9);
}

TEST_CASE("arithmetic on tensors is read in each of its three spellings") {
  const auto model = [](const std::string& op) {
    return functional("m", {input("x"), op}, "[['x',0,0]]", "[['y',0,0]]");
  };
  const std::string operation =
      layer("Subtract", "y", "",
            "'module':'keras.src.ops.numpy','inbound_nodes':[{'args':[10," + tensor_of("['x',0,0]") + "]}]");
  const std::string function = layer("TFOpLambda", "y", "'function':'math.subtract'",
                                     "'inbound_nodes':[['_CONSTANT_VALUE',-1,10,{'y':['x',0,0],'name':null}]]");
  const std::string op_layer =
      layer("TensorFlowOpLayer", "y", "'node_def':{'op':'Sub','attr':{'T':{'type':'DT_FLOAT'}}},'constants':{'0':10.0}",
            "'inbound_nodes':[[['x',0,0,{}]]]");
  CHECK(result_for(keras_archive("3.6.0", model(operation)), 3) == 7);
  CHECK(result_for(h5_file("2.9.0", model(function)), 3) == 7);
  CHECK(result_for(h5_file("2.2.4-tf", model(op_layer)), 3) == 7);
}

TEST_CASE("Keras 1 has a bare list of layers, other names, and kernels with four axes") {
  const std::string conv =
      layer("Convolution1D", "conv",
            "'batch_input_shape':[null,3,1],'input_dtype':'float32','nb_filter':1,'filter_length':2,"
            "'border_mode':'valid','subsample_length':1,'bias':false,'init':'uniform'");
  const std::string bytes = h5_file("1.2.2", "{'class_name':'Sequential','config':[" + conv + "]}",
                                    {{"conv", {floats({2, 1, 1, 1}, {1, 10})}}});
  CHECK(open_bytes(bytes)->nodes().names() == std::vector<std::string>{"conv_input", "conv"});
  CHECK(difference(run_file(bytes, {floats({1, 3, 1}, {1, 2, 3})})[0], floats({1, 2, 1}, {21, 32})) == "");
}

TEST_CASE("Python's NaN and Infinity are numbers in a config, but not inside a text") {
  const std::string config = sequential("[null,1]", {layer("ReLU", "NaN", "'max_value':Infinity")});
  CHECK(result_for(h5_file("2.4.0", config), 1e30F, {.outputs = {"NaN"}}) == 1e30F);
}

TEST_CASE("a dataset may be chunked and compressed") {
  const auto compress = [](hid_t file) {
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    const std::array<hsize_t, 2> chunk = {1, 1};
    H5Pset_chunk(creation, 2, chunk.data());
    H5Pset_deflate(creation, 6);
    H5Ldelete(file, "model_weights/d/w0", H5P_DEFAULT);
    write_dataset(file, "model_weights/d/w0", factor(4), creation);
    H5Pclose(creation);
  };
  CHECK(result_for(h5_file("2.4.0", sequential("[null,1]", {scaling("d")}), {{"d", {factor(0)}}}, compress), 2) == 8);
}
