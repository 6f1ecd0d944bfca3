#pragma once

#include <map>
#include <set>

#include "core/check/check.h"
#include "core/check/probes.h"

namespace tract {

/// Follows a probed run through its branches and loops.
class BodyTracker {
 public:
  void start_run();
  /// Call it for each value that a probe sees. Gives the tensor's id, with the value's number if it is in a loop.
  TensorId count(const InnerTensor& tensor);
  /// How many values of the tensor this run has had.
  int32_t values_of(TensorId tensor) const;

  /// For `add_probes`.
  void finish(const InnerBody& body);
  /// The iteration that each loop around a body is in, outermost first.
  std::vector<LoopIteration> iterations(const InnerBody* body) const;
  /// Whether any run has finished the body.
  bool has_run(const InnerBody& body) const { return finished_ever_.contains(body.path); }

 private:
  std::map<TensorId, int32_t> counts_;
  /// How often each body has finished since its holder started.
  std::map<ops::BodyPath, int64_t> finished_;
  std::set<ops::BodyPath> finished_ever_;
};

}  // namespace tract
