#include "tf/graph/files/foreign.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/base/error.h"

namespace tract::tf {
namespace {

using namespace std::string_view_literals;

struct Kind {
  size_t offset;
  std::string_view magic, what, advice;
};

constexpr auto kFromKeras = "load it in Keras and write a SavedModel with model.export('folder')"sv;
constexpr auto kOriginal = "tract reads the TensorFlow model that it was converted from"sv;

constexpr std::array kKinds = {
    Kind{0, "version https://git-lfs", "a Git LFS pointer, not the model itself",
         "fetch the model with 'git lfs pull'"},
    Kind{0, "\x1f\x8b", "compressed with gzip", "unpack it first, with gunzip or 'tar xf'"},
    Kind{257, "ustar", "a tar archive", "unpack it first, with 'tar xf'"},
    Kind{0, "\x89HDF", "a Keras HDF5 file", kFromKeras},
    Kind{0, "PK\3\4", "a zip archive, such as a .keras, .npz or PyTorch file",
         "unzip a zipped model; from Keras, write a SavedModel with model.export('folder')"},
    Kind{4, "TFL3", "a TFLite model", "this build of tract leaves that format out; build it with -DTRACT_TFLITE=ON"},
    Kind{0, "\x93NUMPY", "a NumPy array", "the model comes first; give an array as -i name:@file"},
    Kind{0, "\xff\xfe", "UTF-16 text", "save it as UTF-8"},
    Kind{0, "\xfe\xff", "UTF-16 text", "save it as UTF-8"},
    Kind{0, "model_checkpoint_path", "a list of checkpoints", "give the .meta file that lies beside it"},
};

[[noreturn]] void refuse_as(std::string_view what, std::string_view advice) {
  fail_with_hint(fmt::format("it is {}", what), std::string(advice));
}

// ONNX starts with its IR version and goes on with another field than a SavedModel's, which is a long meta graph.
bool is_onnx(std::string_view bytes) {
  return bytes.size() > 4 && bytes[0] == '\x08' && bytes[1] >= 3 && bytes[1] < 32 &&
         "\x12\x1a\x22\x28\x32\x3a"sv.find(bytes[2]) != std::string_view::npos;
}

}  // namespace

void refuse_foreign_file(std::string_view bytes) {
  if (bytes.empty()) refuse_as("empty", "copy or download it again");
  for (const Kind& kind : kKinds) {
    if (bytes.size() > kind.offset && bytes.substr(kind.offset).starts_with(kind.magic))
      refuse_as(kind.what, kind.advice);
  }
  if (is_onnx(bytes)) refuse_as("an ONNX model", "this build of tract was made with TRACT_ONNX off");
  std::string start(bytes.substr(0, 256));
  std::ranges::transform(start, start.begin(), [](unsigned char letter) { return std::tolower(letter); });
  start.erase(0, start.find_first_not_of(" \t\r\n\xEF\xBB\xBF"));
  if (start.starts_with("<!doctype") || start.starts_with("<html")) {
    refuse_as("an HTML page", "download the raw file, not the page that shows it");
  }
}

}  // namespace tract::tf
