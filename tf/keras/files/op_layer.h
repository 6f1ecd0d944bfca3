#pragma once

#include "tf/keras/files/layer.h"

// TensorFlow 2.0 to 2.3 stored arithmetic on tensors as a TensorFlowOpLayer, which holds a NodeDef and its constant
// inputs. These make it read like the function of the op's name.
namespace tract::keras {

void name_op_as_function(Layer& layer);
/// The op's inputs become the arguments, and its attributes the keywords.
void spell_out_op_call(const Layer& layer, Call& call);

}  // namespace tract::keras
