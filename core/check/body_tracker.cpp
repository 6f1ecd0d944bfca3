#include "core/check/body_tracker.h"

#include <algorithm>

#include "core/control/loop.h"

namespace tract {

void BodyTracker::start_run() {
  counts_.clear();
  finished_.clear();
}

TensorId BodyTracker::count(const InnerTensor& tensor) {
  if (!tensor.body) return tensor.id;
  const int32_t earlier = counts_[tensor.id]++;
  return {tensor.id.node, tensor.id.port, tensor.is_in_loop() ? earlier : TensorId::kWhole};
}

int32_t BodyTracker::values_of(TensorId tensor) const {
  const auto found = counts_.find(tensor);
  return found == counts_.end() ? 0 : found->second;
}

void BodyTracker::finish(const InnerBody& body) {
  finished_ever_.insert(body.path);
  auto entry = finished_.try_emplace(body.path).first;
  ++entry->second;
  // The bodies inside it follow it in the map.
  const auto is_inside = [&](const ops::BodyPath& path) {
    return path.size() > body.path.size() && std::equal(body.path.begin(), body.path.end(), path.begin());
  };
  for (++entry; entry != finished_.end() && is_inside(entry->first);) entry = finished_.erase(entry);
}

std::vector<LoopIteration> BodyTracker::iterations(const InnerBody* body) const {
  std::vector<LoopIteration> loops;
  for (; body; body = body->outer.get()) {
    if (!body->is_loop) continue;
    ops::BodyPath step = body->path;
    step.back().body = ops::While::kBody;
    const auto found = finished_.find(step);
    loops.insert(loops.begin(), {body->holder, found == finished_.end() ? 0 : found->second});
  }
  return loops;
}

}  // namespace tract
