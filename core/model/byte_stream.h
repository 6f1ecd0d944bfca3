#pragma once

#include "core/model/inputs/input_values.h"
#include "core/model/pcm.h"
#include "core/model/streamable.h"
#include "core/pulse/frame_queue.h"

namespace tract {

/// How samples are stored: in the tensor's own type, or as 16-bit PCM that stands for -1..1.
enum class SampleFormat { Raw, S16 };

struct ByteStreamOptions {
  SampleFormat input_format = SampleFormat::Raw, output_format = SampleFormat::Raw;
  /// For the inputs that do not stream.
  ValueOptions values;
};

/// A model with one streaming input and one output, as a filter of bytes. Frames have time outermost.
class ByteStream {
 public:
  /// `run` has the pulse.
  ByteStream(const std::shared_ptr<const ModelFile>& file, const ModelOptions& options, const RunOptions& run,
             const ByteStreamOptions& formats = {});

  /// Takes any number of bytes, and gives the frames that are now ready. They are valid until the next call.
  std::span<const std::byte> push(std::span<const std::byte> bytes);
  /// Ends the signal, and gives the rest.
  std::span<const std::byte> flush();

  /// For storing and loading its state, which does not hold a partial frame.
  StreamContext& context() { return *context_; }
  const std::string& input_name() const { return input_name_; }
  size_t input_frame_bytes() const { return frame_bytes_; }
  int64_t frames_read() const { return frames_read_; }
  /// The bytes at the end of the input that do not make a whole frame yet.
  size_t partial_bytes() const { return pending_.size(); }

  /// Notes on inputs that were drawn or defaulted, and on symbols that were bound.
  std::vector<std::string> notes;

 private:
  std::span<const std::byte> encode(const Tensors& ready);

  std::optional<StreamContext> context_;
  Tensors chunks_;
  size_t input_ = 0, frame_bytes_ = 0;
  std::string input_name_;
  std::optional<PcmConverter> decoder_, encoder_;
  std::optional<FrameQueue> arrived_, leaving_;
  std::vector<std::byte> pending_;
  int64_t frames_read_ = 0;
};

}  // namespace tract
