// The one list of the library's formats.
#include "core/api/builtin_formats.h"
#include "tf/graph/graph_format.h"
#ifdef TRACT_TFLITE
#include "tf/lite/lite_format.h"
#endif
#ifdef TRACT_KERAS
#include "tf/keras/keras_format.h"
#endif
#ifdef TRACT_ONNX
#include "onnx/onnx_format.h"
#endif

namespace tract {

// A GraphDef has no magic number, so its format comes last and takes whatever is left.
std::vector<const Format*> builtin_formats() {
  return {
#ifdef TRACT_TFLITE
      &lite::lite_format(),
#endif
#ifdef TRACT_KERAS
      &keras::keras_format(),
#endif
#ifdef TRACT_ONNX
      &onnx::onnx_format(),
#endif
      &tf::graph_format(),
  };
}

}  // namespace tract
