// Non-maximum suppression, and the last step of an SSD: from offsets to its anchors and scores to a list of objects.
#include <algorithm>
#include <array>
#include <cmath>

#include "core/ops/define.h"
#include "core/ops/image/suppression.h"
#include "tf/lite/file/custom_options.h"
#include "tf/lite/ops/operator.h"
#include "tf/lite/ops/registry.h"

namespace tract::lite {
namespace {

struct Detector {
  explicit Detector(const CustomOptions& options)
      : classes(options.integer("num_classes")),
        max_detections(options.integer("max_detections")),
        classes_per_box(options.integer("max_classes_per_detection")),
        boxes_per_class(options.integer("detections_per_class", 100)),
        is_by_class(options.integer("use_regular_nms", 0) != 0),
        least_score(float(options.number("nms_score_threshold"))),
        greatest_overlap(float(options.number("nms_iou_threshold"))) {
    for (const char* name : {"y_scale", "x_scale", "h_scale", "w_scale"}) scales.push_back(float(options.number(name)));
    if (classes < 1 || max_detections < 0 || classes_per_box < 1 || boxes_per_class < 1)
      fail("its counts of classes and detections must be positive");
  }

  int64_t classes, max_detections, classes_per_box, boxes_per_class;
  bool is_by_class;
  float least_score, greatest_overlap;
  std::vector<float> scales;
};

struct Box {
  float area() const { return (bottom - top) * (right - left); }
  float top, left, bottom, right;
};

float overlap_of(const Box& a, const Box& b) {
  if (a.area() <= 0 || b.area() <= 0) return 0;
  const float common = std::max(std::min(a.bottom, b.bottom) - std::max(a.top, b.top), 0.0F) *
                       std::max(std::min(a.right, b.right) - std::max(a.left, b.left), 0.0F);
  return common / (a.area() + b.area() - common);
}

struct Detection {
  int64_t anchor, label;
  float score;
};

// Of equal scores, the earlier stays first.
void sort_by_score(std::vector<Detection>& detections) {
  std::ranges::stable_sort(detections, std::greater(), &Detection::score);
}

// One run of the op on (offsets [1, anchors, 4 or more], scores [1, anchors, classes], anchors [anchors, 4]).
class DetectorRun {
 public:
  DetectorRun(const Detector& detector, const Tensors& in) : detector_(detector), in_(in) {}

  void write(Tensors& out) const {
    for (Tensor& output : out) std::ranges::fill(output.mutable_values<float>(), 0);
    const std::vector<Detection> found = detector_.is_by_class ? detect_by_class() : detect_by_best_class();
    out[3].mutable_values<float>()[0] = float(found.size());
    for (size_t i = 0; i < found.size(); ++i) {
      size_t row = detector_.is_by_class ? i : i * detector_.classes_per_box;
      for (const Detection& detection : detector_.is_by_class ? std::vector{found[i]} : best_classes(found[i].anchor)) {
        const Box box = box_at(detection.anchor);
        std::ranges::copy(std::array{box.top, box.left, box.bottom, box.right},
                          &out[0].mutable_values<float>()[4 * row]);
        out[1].mutable_values<float>()[row] = float(detection.label);
        out[2].mutable_values<float>()[row++] = detection.score;
      }
    }
  }

 private:
  // Without the background, which comes first if it is there.
  std::span<const float> scores_at(int64_t anchor) const {
    return in_[1].values<float>().subspan((anchor + 1) * in_[1].dim(2) - detector_.classes, detector_.classes);
  }

  // Offsets and anchors are a centre and a size: y, x, height, width.
  Box box_at(int64_t anchor) const {
    const float *offset = &in_[0].values<float>()[anchor * in_[0].dim(2)], *base = &in_[2].values<float>()[anchor * 4];
    const auto centre = [&](int axis) {
      return float(double(offset[axis]) / detector_.scales[axis] * base[axis + 2] + base[axis]);
    };
    const auto half = [&](int axis) {
      return float(0.5 * std::exp(double(offset[axis + 2]) / detector_.scales[axis + 2]) * base[axis + 2]);
    };
    return {centre(0) - half(0), centre(1) - half(1), centre(0) + half(0), centre(1) + half(1)};
  }

  std::vector<Detection> suppressed(std::vector<Detection> candidates, int64_t most) const {
    std::erase_if(candidates, [&](const Detection& candidate) { return !(candidate.score >= detector_.least_score); });
    sort_by_score(candidates);
    std::vector<Detection> kept;
    std::vector<Box> boxes;
    for (const Detection& candidate : candidates) {
      if (std::ssize(kept) == most) break;
      const Box box = box_at(candidate.anchor);
      if (std::ranges::any_of(boxes,
                              [&](const Box& other) { return overlap_of(other, box) > detector_.greatest_overlap; }))
        continue;
      kept.push_back(candidate);
      boxes.push_back(box);
    }
    return kept;
  }

  std::vector<Detection> detect_by_best_class() const {
    std::vector<Detection> candidates;
    for (int64_t anchor = 0; anchor < in_[1].dim(1); ++anchor)
      candidates.push_back({anchor, 0, std::ranges::max(scores_at(anchor))});
    return suppressed(std::move(candidates), detector_.max_detections);
  }

  std::vector<Detection> best_classes(int64_t anchor) const {
    std::vector<Detection> all;
    for (int64_t label = 0; label < detector_.classes; ++label) {
      if (const float score = scores_at(anchor)[label]; !std::isnan(score)) all.push_back({anchor, label, score});
    }
    // Not a stable sort: this one orders classes of equal scores as LiteRT does.
    const int64_t count = std::min(std::ssize(all), detector_.classes_per_box);
    std::ranges::partial_sort(all, all.begin() + count, std::greater(), &Detection::score);
    all.resize(count);
    return all;
  }

  std::vector<Detection> detect_by_class() const {
    std::vector<Detection> found;
    for (int64_t label = 0; label < detector_.classes; ++label) {
      std::vector<Detection> candidates;
      for (int64_t anchor = 0; anchor < in_[1].dim(1); ++anchor)
        candidates.push_back({anchor, label, scores_at(anchor)[label]});
      const int64_t most = std::min(detector_.boxes_per_class, detector_.max_detections);
      std::ranges::copy(suppressed(std::move(candidates), most), std::back_inserter(found));
    }
    sort_by_score(found);
    found.resize(std::min(std::ssize(found), detector_.max_detections));
    return found;
  }

  const Detector& detector_;
  const Tensors& in_;
};

// It gives the boxes, their classes, their scores and their count, all as floats.
OpPtr detection_op(const Detector& detector) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    ops::expect(s, in[2], Type::F32, {Dim(), 4});
    for (const size_t slot : {0, 1}) ops::expect(s, in[slot], Type::F32, {1, in[2]->dim(0), Dim()});
    if (in[0]->dim(2).is_at_most(3)) fail("its boxes have fewer than 4 numbers");
    const int64_t scored = in[1]->dim(2).integer().value_or(detector.classes);
    if (scored != detector.classes && scored != detector.classes + 1)
      fail("it has {} classes, and {} scores for each box", detector.classes, scored);
    const int64_t rows = detector.max_detections * detector.classes_per_box;
    ops::expect(s, out[0], Type::F32, {1, rows, 4});
    for (const size_t port : {1, 2}) ops::expect(s, out[port], Type::F32, {1, rows});
    ops::expect(s, out[3], Type::F32, {1});
  };
  return ops::define({.name = "DetectObjects",
                      .attributes = {{"classes", detector.classes},
                                     {"max_detections", detector.max_detections},
                                     {"classes_per_box", detector.classes_per_box},
                                     {"boxes_per_class", detector.boxes_per_class},
                                     {"by_class", detector.is_by_class},
                                     {"least_score", detector.least_score},
                                     {"greatest_overlap", detector.greatest_overlap},
                                     {"scales", detector.scales}},
                      .outputs = 4,
                      .rules = rules,
                      .eval = [=](const Tensors& in, Tensors& out) { DetectorRun(detector, in).write(out); }});
}

Outlets import_detection(Operator& op) {
  const Detector detector{CustomOptions(op.subgraph.container.custom_options(op.stored))};
  return op.add_all(detection_op(detector), {op.real(0), op.real(1), op.real(2)});
}

Importer suppression(ops::SuppressionResults results, size_t inputs) {
  return [=](Operator& op) {
    Outlets operands = op.inputs(2);
    for (size_t slot = 2; slot < inputs; ++slot) operands.push_back(op.scalar(slot));
    return op.add_all(ops::suppress_boxes(results, true, 0), operands);
  };
}

}  // namespace

void register_detection(Registry& r) {
  r.add("NON_MAX_SUPPRESSION_V4", suppression(ops::SuppressionResults::Count, 5));
  r.add("NON_MAX_SUPPRESSION_V5", suppression(ops::SuppressionResults::ScoresAndCount, 6));
  r.add("TFLite_Detection_PostProcess", import_detection);
}

}  // namespace tract::lite
