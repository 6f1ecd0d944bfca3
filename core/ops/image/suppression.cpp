#include "core/ops/image/suppression.h"

#include <algorithm>
#include <cmath>

#include "core/ops/array/rows.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

struct Box {
  explicit Box(const float* corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])) {}
  float area() const { return (bottom - top) * (right - left); }

  float top, left, bottom, right;
};

// Intersection over union.
float overlap(const Box& a, const Box& b) {
  const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
  return std::min(height, width) > 0 ? height * width / (a.area() + b.area() - height * width) : 0;
}

struct Candidate {
  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && index > other.index);
  }

  float score;
  int64_t index;
  /// How many of the chosen boxes have lowered its score already.
  size_t seen = 0;
};

struct Thresholds {
  int64_t most;
  float overlap, score, sigma = 0;
};

// Every `stride`-th float is a score, or begins a box.
struct Strided {
  const float* first;
  int64_t stride;
};

std::vector<Candidate> choose_boxes(Strided boxes, Strided scores, int64_t count, const Thresholds& limits) {
  if (!(limits.overlap >= 0 && limits.overlap <= 1))
    fail("its overlap threshold {} is not from 0 to 1", limits.overlap);
  if (!(limits.sigma >= 0)) fail("its sigma {} is not 0 or more", limits.sigma);
  std::vector<Candidate> queue, chosen;
  std::vector<Box> chosen_boxes;
  for (int64_t i = 0; i < count; ++i) {
    if (scores.first[i * scores.stride] > limits.score) queue.push_back({scores.first[i * scores.stride], i});
  }
  std::make_heap(queue.begin(), queue.end());
  while (!queue.empty() && std::ssize(chosen) < limits.most) {
    std::pop_heap(queue.begin(), queue.end());
    Candidate& next = queue.back();
    const Box box(boxes.first + next.index * boxes.stride);
    const float before = next.score;
    for (size_t i = chosen.size(); i > next.seen && next.score > limits.score; --i) {
      const float shared = overlap(box, chosen_boxes[i - 1]);
      if (limits.sigma > 0) {
        next.score *= std::exp(-0.5f / limits.sigma * shared * shared);
      } else if (shared > limits.overlap) {
        next.score = -INFINITY;
      }
    }
    next.seen = chosen.size();
    if (next.score == before) {
      chosen.push_back(next);
      chosen_boxes.push_back(box);
    } else if (next.score > limits.score) {
      std::push_heap(queue.begin(), queue.end());
      continue;
    }
    queue.pop_back();
  }
  return chosen;
}

float real_at(const Tensors& in, size_t slot, float fallback) {
  return slot < in.size() ? float(in[slot].doubles()[0]) : fallback;
}

void expect_thresholds(Solver& s, Ports in, size_t first) {
  for (size_t slot = first; slot < in.size(); ++slot) {
    s.require(in[slot].type, is_float, "a float type");
    s.equals(in[slot].rank, 0);
  }
}

void suppress_each_class(const Tensors& in, Tensors& out, bool clips) {
  const int64_t count = in[1].dim(1), classes = in[1].dim(2), kinds = in[0].dim(2), room = out[1].dim(1);
  const Thresholds limits{in[2].ints()[0], real_at(in, 4, 0), real_at(in, 5, 0)};
  for (Tensor& result : out) fill_from(result, Tensor::zeros(result.type(), {}));
  for (int64_t image = 0; image < in[0].dim(0) && in[1].size() > 0; ++image) {
    const auto boxes_of = [&](int64_t kind) {
      return &in[0].values<float>()[(image * count * kinds + kind % kinds) * 4];
    };
    std::vector<Candidate> all;
    for (int64_t kind = 0; kind < classes; ++kind) {
      const Strided scores{&in[1].values<float>()[image * count * classes + kind], classes};
      for (const Candidate& found : choose_boxes({boxes_of(kind), 4 * kinds}, scores, count, limits)) {
        all.push_back({found.score, kind * count + found.index});
      }
    }
    std::sort(all.rbegin(), all.rend());
    const int64_t kept = std::min(std::ssize(all), room);
    for (int64_t i = 0; i < kept; ++i) {
      const int64_t kind = all[i].index / count, at = image * room + i;
      for (int corner = 0; corner < 4; ++corner) {
        const float value = boxes_of(kind)[all[i].index % count * kinds * 4 + corner];
        out[0].mutable_values<float>()[4 * at + corner] = clips ? std::clamp(value, 0.0f, 1.0f) : value;
      }
      out[1].mutable_values<float>()[at] = all[i].score;
      out[2].mutable_values<float>()[at] = float(kind);
    }
    out[3].mutable_values<int32_t>()[image] = int32_t(kept);
  }
}

}  // namespace

OpPtr suppress_boxes(SuppressionResults results, bool pads, float overlap) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_float, "a float type");
    s.equals(in[1].type, in[0].type);
    s.equals(in[0].shape, Dims{Dim(), 4});
    share_leading_axes(s, in[1], 0, in[0], 1);
    const Dim most = expect_count(s, in[2]);
    expect_thresholds(s, in, 3);
    expect(s, out[0], Type::I32, {pads ? most : Dim()});
    if (out.size() > 1) expect(s, out.back(), Type::I32, {});
    if (out.size() > 2) s.equals(out[1].type, in[1].type);
    if (out.size() > 2) s.equals(out[1].shape, out[0].shape);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const Tensor boxes = in[0].cast(Type::F32), scores = in[1].cast(Type::F32);
    const Thresholds limits{in[2].ints()[0], real_at(in, 3, overlap), real_at(in, 4, -INFINITY), real_at(in, 5, 0)};
    const auto chosen =
        choose_boxes({boxes.values<float>().data(), 4}, {scores.values<float>().data(), 1}, scores.size(), limits);
    const Shape shape = {pads ? limits.most : std::ssize(chosen)};
    Tensor indices = Tensor::zeros(Type::I32, shape), final_scores = Tensor::zeros(Type::F32, shape);
    for (size_t i = 0; i < chosen.size(); ++i) {
      indices.mutable_values<int32_t>()[i] = int32_t(chosen[i].index);
      final_scores.mutable_values<float>()[i] = chosen[i].score;
    }
    out[0] = indices;
    if (out.size() > 1) out.back() = Tensor::scalar(int32_t(chosen.size()));
    if (out.size() > 2) out[1] = final_scores.cast(in[1].type());
  };
  return define({.name = "NonMaxSuppression",
                 .attributes = {{"results", int64_t(results) + 1}, {"pads", pads}, {"default_overlap", overlap}},
                 .outputs = size_t(results) + 1,
                 .rules = rules,
                 .eval = eval});
}

OpPtr suppress_by_class(bool pads_per_class, bool clips) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    expect(s, in[0], Type::F32, {Dim(), Dim(), Dim(), 4});
    s.equals(in[1].type, Type::F32);
    share_leading_axes(s, in[1], 1, in[0], 2);
    if (always_differ(in[0]->dim(2), 1)) s.equals(in[0].shape[2], in[1].shape[2], "classes");
    expect_thresholds(s, in, 4);
    const Dim per_class = expect_count(s, in[2]), in_all = expect_count(s, in[3]), batch = in[0]->dim(0);
    if (per_class == 0 || in_all == 0) fail("it may keep no boxes: its limits must be at least 1");
    const Dim room = pads_per_class ? min(in_all, per_class * in[1]->dim(2)) : in_all;
    expect(s, out[0], Type::F32, {batch, room, 4});
    for (const size_t port : {1, 2}) expect(s, out[port], Type::F32, {batch, room});
    expect(s, out[3], Type::I32, {batch});
  };
  return define({.name = "CombinedNonMaxSuppression",
                 .attributes = {{"pads_per_class", pads_per_class}, {"clips", clips}},
                 .outputs = 4,
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { suppress_each_class(in, out, clips); }});
}

OpPtr suppress_in_each_class() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect(s, in[0], Type::F32, {Dim(), Dim(), 4});
    expect(s, in[1], Type::F32, {Dim(), Dim(), Dim()});
    s.equals(in[1].shape[0], in[0].shape[0], "images");
    s.equals(in[1].shape[2], in[0].shape[1], "boxes");
    expect_count(s, in[2]);
    expect_thresholds(s, in, 3);
    expect(s, out[0], Type::I64, {Dim(), 3});
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    const Thresholds limits{in[2].ints()[0], real_at(in, 3, 0), real_at(in, 4, 0)};
    const int64_t classes = in[1].dim(1), count = in[1].dim(2);
    Ints rows;
    for (int64_t list = 0; list * count < in[1].size(); ++list) {
      const Strided boxes = {&in[0].values<float>()[list / classes * count * 4], 4};
      for (const Candidate& chosen : choose_boxes(boxes, {&in[1].values<float>()[list * count], 1}, count, limits))
        rows.insert(rows.end(), {list / classes, list % classes, chosen.index});
    }
    out[0] = Tensor::from_ints(Type::I64, {std::ssize(rows) / 3, 3}, rows);
  };
  return define({.name = "SuppressInEachClass", .rules = rules, .eval = eval});
}

}  // namespace tract::ops
