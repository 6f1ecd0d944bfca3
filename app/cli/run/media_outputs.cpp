#include "app/cli/run/media_outputs.h"

#include <algorithm>

#include "app/cli/media_flags.h"
#include "tract/outputs.h"
#include "tract/text.h"

namespace tract::app {
namespace {

std::string describe(const std::vector<NamedTensor>& outputs) {
  std::vector<std::string> texts;
  for (const auto& [name, tensor] : outputs)
    texts.push_back(fmt::format("'{}' is {}", name, Fact::like(tensor).to_string()));
  return join(texts, ", ");
}

}  // namespace

void MediaOutputs::declare(Flags& flags) {
  flags.group("Classes and pictures");
  flags.add("--top", "K", top_, "Show the K best classes of each output; 5 with --labels", 1);
  flags.add("--labels", "FILE", labels_, "The names of the classes: one a line, numbered, CSV or JSON");
  flags.add("--label-offset", "N", label_offset_, "The class of the file's first label", INT32_MIN);
  flags.add("--save-png", "[NAME=]FILE", pictures_, "Write an output as a picture");
  flags.add_custom("--png-range", "LO..HI",
                   "The values of black and white; default: 0..1, -1..1 or 0..255, whichever fits",
                   [this](auto words) { picture_range_ = parse_span(words[0]); });
}

void MediaOutputs::check(bool is_piped) const {
  if (is_piped && (top_ || labels_ || !pictures_.empty())) {
    fail<UsageError>("--stream-io writes raw frames, so --top, --labels and --save-png have no effect");
  }
  if (label_offset_ && !labels_) fail<UsageError>("--label-offset needs --labels");
  if (label_offset_ > INT32_MAX) fail<UsageError>("--label-offset is past {}", INT32_MAX);
  if (picture_range_ && pictures_.empty()) fail<UsageError>("--png-range needs --save-png");
}

void MediaOutputs::read_labels(const Model& model) {
  constexpr int64_t kUsualTop = 5;
  if (labels_) class_names_.emplace(*labels_, label_offset_);
  if (top_ || labels_) ranker_.emplace(model, top_.value_or(kUsualTop), class_names_ ? &*class_names_ : nullptr);
}

Paths MediaOutputs::picture_paths() const {
  Paths paths;
  for (const std::string& request : pictures_) {
    const size_t equals = request.find('=');
    paths.emplace_back(request.substr(equals + 1));
    if (equals != request.npos && request.find('/') < equals) paths.emplace_back(request);
  }
  return paths;
}

void MediaOutputs::finish(RunReport& report) {
  rank(report, true);
  for (const std::string& request : pictures_) save_picture(request, report);
}

void MediaOutputs::rank(RunReport& report, bool must_fit) {
  if (!ranker_) return;
  const std::optional<Labels>& labels = class_names_;
  for (size_t i = 0; i < report.outputs.size(); ++i) {
    Ranking ranking = ranker_->rank(i % ranker_->output_count(), report.outputs[i].tensor);
    if (!ranking.empty()) report.rankings[report.outputs[i].name] = std::move(ranking);
  }
  if (!report.rankings.empty() || !must_fit) return;
  if (!labels) fail<UsageError>("--top needs an output with an axis of scores, and {}", describe(report.outputs));
  fail_with_hint(
      fmt::format("'{}' has {}, which fit no output: {}", labels->path, counted(int64_t(labels->size()), "label"),
                  describe(report.outputs)),
      "say which class its first label is for: --label-offset 1 if the model has a background class that the "
      "file lacks, -1 if the file begins with a title");
}

void MediaOutputs::save_picture(const std::string& request, RunReport& report) const {
  const auto is_named = [&](const NamedTensor& output) { return request.starts_with(output.name + "="); };
  const bool names_one = std::ranges::any_of(report.outputs, is_named);
  std::vector<NamedTensor> candidates;
  for (const NamedTensor& output : report.outputs) {
    if (names_one && !is_named(output)) continue;
    if (const Tensor picture = as_picture(output.tensor)) candidates.push_back({output.name, picture});
  }
  const size_t equals = request.find('=');
  const bool names_none = !names_one && equals != request.npos && request.find('/') > equals;
  if (candidates.size() != 1 || names_none) {
    fail_with_hint<UsageError>(
        fmt::format("--save-png {} does not name one output that is a picture: {}", request, describe(report.outputs)),
        "write NAME=FILE for an output of [rows, columns], with up to 4 channels and a batch of 1");
  }
  const auto& [name, picture] = candidates[0];
  const auto [low, high] = picture_range_ ? *picture_range_ : likely_range(picture);
  const std::string path = names_one ? request.substr(name.size() + 1) : request;
  write_file(path, png_of(picture, {low, high}));
  report.notes.push_back(fmt::format("'{}' is saved as '{}': {}x{}, with {:.6g}..{:.6g} as black to white{}", name,
                                     path, picture.dim(1), picture.dim(0), low, high,
                                     picture_range_ ? "" : " (see --png-range)"));
}

}  // namespace tract::app
