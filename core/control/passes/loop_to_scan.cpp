// for i in 0...n: (state, ys[i]) = f(state, xs[i])  =  scan(f, state, xs)
#include <algorithm>

#include "core/control/frames.h"
#include "core/control/list_ops.h"
#include "core/control/loop.h"
#include "core/control/passes/body_builder.h"
#include "core/control/passes/rewrites.h"
#include "core/control/passes/row_write.h"
#include "core/control/scan.h"
#include "core/ops/array/gather.h"
#include "core/ops/array/join.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/slice.h"
#include "core/ops/array/view.h"
#include "core/ops/build.h"

namespace tract::ops {
namespace {

bool is_steady(const Fact& fact) { return fact.type && is_plain(*fact.type) && fact.has_known_dims(); }

/// The body reads the frame of a sequence that a counter points to.
struct Read {
  Outlet frame;
  /// Outside the loop.
  Outlet sequence;
  int64_t first;
};

/// The body puts an item in a carried list that starts blank.
struct Write {
  size_t carried;
  Outlet item;
  /// Outside the loop. Nothing if the list grows to the number of iterations.
  std::optional<Outlet> length;
  /// The list has one item, which each iteration overwrites.
  bool keeps_last;
  bool writes_once = false;
  /// It is a tensor and no list, and the item has a first axis of size 1.
  bool is_row = false;
};

class Conversion {
 public:
  Conversion(Match& match, const While& loop, std::vector<While::Limit> limits)
      : match_(match),
        loop_(loop),
        limits_(std::move(limits)),
        in_(match.graph.input_facts(match.id)),
        step_(loop.solved_body(While::kBody, in_)),
        patch_(match.graph) {}

  std::optional<Patch> run() && {
    for (const While::Limit& limit : limits_) {
      if (!start_of(limit.counter)) return match_.decline("its counter does not start at a constant i32");
    }
    for (size_t i = 0; i < loop_.layout.carried; ++i) {
      if (const std::optional<Write> write = find_write(i)) {
        writes_.push_back(*write);
      } else if (const std::optional<Write> row = find_filled_tensor(i)) {
        writes_.push_back(*row);
      } else if (is_steady(step_.fact(step_.inputs()[i].outlet))) {
        states_.push_back(i);
      } else {
        return match_.decline(
            "it carries a value whose shape is unknown or changes, or a list that it does not just fill");
      }
    }
    for (const NodeId id : step_.order()) find_read(id);
    if (reads_.empty() && std::ranges::all_of(writes_, &Write::keeps_last)) return match_.decline("it walks no axis");
    count_ = iteration_count();
    for (const Write& write : writes_) {
      // The items past the last iteration become zeros that count as written.
      if (write.writes_once && !is_count(scalar_of(match_.fact(*write.length))) &&
          !is_only_read(match_.output(write.carried))) {
        return match_.decline("it may leave items of an array for a later write");
      }
    }
    build();
    patch_.remove(match_.id);
    return std::move(patch_);
  }

 private:
  /// Nothing unless the carried value is a counter.
  std::optional<int64_t> start_of(std::optional<size_t> carried) const {
    if (!carried || *carried >= loop_.layout.carried || !loop_.counts_up(*carried)) return std::nullopt;
    const std::optional<int64_t> start = scalar_of(in_[*carried]).integer();
    return in_[*carried].type == Type::I32 && start >= 0 ? start : std::nullopt;
  }

  std::optional<int64_t> start_of(Outlet index) const { return start_of(input_position(step_, index)); }

  bool is_only_read(Outlet list) const {
    const Output& output = match_.graph.output(list);
    return output.fetches == 0 && std::ranges::all_of(output.readers, [&](NodeId id) {
             const auto* op = match_.graph.node(id).as<ListOp>();
             return op && op->fn >= ListFn::Length;
           });
  }

  std::optional<Write> find_write(size_t carried) const {
    const Outlet before = step_.inputs()[carried].outlet, after = step_.outputs()[carried].outlet;
    const Node &blank = match_.graph.node(match_.input(carried)), &node = step_.node(after);
    const ListOp *set = as_list_op(node, ListFn::Set), *push = as_list_op(node, ListFn::Push);
    if (!as_list_op(blank, ListFn::Reserve) || (!set && !push) || node.inputs[0] != before) return std::nullopt;
    const Outlet item = node.inputs.back(), length = blank.inputs[1];
    if (step_.uses(before) != 1 || step_.uses(after) != 1 || !is_steady(step_.fact(item))) return std::nullopt;
    if (step_.fact(item).type != blank.as<ListOp>()->type || match_.fact(length).rank() != 0) return std::nullopt;
    if (!takes_item(match_.fact(blank.inputs[0]), step_.fact(item))) return std::nullopt;
    const std::optional<int64_t> size = match_.fact(length).integer();
    const bool writes_once = set && set->checks.writes_once;
    if (set && !writes_once && size == 1 && step_.fact(node.inputs[1]).integer() == 0)
      return Write{carried, item, length, true};
    if (set && start_of(node.inputs[1]) != 0) return std::nullopt;
    if (set && !set->grows) return Write{carried, item, length, false, writes_once};
    return size == 0 ? std::optional(Write{carried, item, std::nullopt, false}) : std::nullopt;
  }

  // A tensor of which each iteration overwrites the next row, until none of its first value is left.
  std::optional<Write> find_filled_tensor(size_t carried) const {
    const auto write = find_row_write(step_, step_.inputs()[carried].outlet, step_.outputs()[carried].outlet);
    if (!write || start_of(write->index) != 0 || !is_steady(in_[carried])) return std::nullopt;
    const Fact frame = frame_of(in_[carried]), written = frame_of(step_.fact(write->row));
    if (frame.type != written.type || frame.shape != written.shape || !same_size(least_distance(), in_[carried].dim(0)))
      return std::nullopt;
    return Write{carried, write->row, std::nullopt, false, false, true};
  }

  // The index of `x[index]`, however that is spelt.
  std::optional<Outlet> subscript(const Node& node) const {
    const auto constant = [&](size_t slot) { return step_.fact(node.inputs[slot]).integer(); };
    if (as_list_op(node, ListFn::Get)) return node.inputs[1];
    if (node.as<Gather>() && node.as<Gather>()->batch_dims == 0 && constant(2) == 0) return node.inputs[1];
    const auto* slice = node.as<StridedSlice>();
    if (!slice || constant(3) != 1 || slice->masks.shrink != 1 || slice->masks.ellipsis || slice->masks.new_axis) {
      return std::nullopt;
    }
    const Node& begin = step_.node(node.inputs[1]);
    return begin.as<Pack>() || begin.op->is_view() ? std::optional(begin.inputs[0]) : std::nullopt;
  }

  void find_read(NodeId id) {
    const Node& node = step_.node(id);
    const std::optional<Outlet> index = subscript(node);
    const std::optional<int64_t> first = index ? start_of(*index) : std::nullopt;
    const std::optional<size_t> source = first ? input_position(step_, node.inputs[0]) : std::nullopt;
    if (!source || *source < loop_.layout.carried) return;
    Outlet sequence = match_.input(*source);
    if (node.as<ListOp>()) {
      if (!as_list_op(match_.graph.node(sequence), ListFn::FromTensor)) return;
      sequence = match_.graph.node(sequence).inputs[0];
    }
    if (is_steady(frame_of(match_.fact(sequence)))) reads_.push_back({{id, 0}, sequence, *first});
  }

  Dim least_distance() const {
    Dim least = loop_.distance(limits_[0], in_);
    for (const While::Limit& limit : limits_) least = min(least, loop_.distance(limit, in_));
    return least;
  }

  Outlet iteration_count() {
    const Dim least = least_distance();
    const auto is_length = [&](const Read& read) { return same_size(least, match_.fact(read.sequence).dim(0)); };
    if (least.is_known())
      return dims_constant(patch_, {std::ranges::any_of(reads_, is_length) ? least : max(least, 0)}, {});

    std::optional<Outlet> count;
    const Graph& condition = loop_.body(While::kCondition);
    for (const auto& [counter, bound] : limits_) {
      const std::optional<size_t> position = input_position(condition, bound);
      const Outlet outer = position ? match_.input(*position) : patch_.add(condition.node(bound).op, {});
      const Outlet start = match_.input(counter), end = binary(patch_, BinaryFn::Maximum, outer, start);
      const Outlet distance = binary(patch_, BinaryFn::Sub, end, start);
      count = count ? binary(patch_, BinaryFn::Minimum, *count, distance) : distance;
    }
    return ensure_rank(patch_, *count, 0);
  }

  bool is_count(const Dim& dim) const { return same_size(dim, scalar_of(patch_.fact(count_))); }

  // `before`, then the scalar `value`, then `after`.
  Outlet vector_with(const Ints& before, Outlet value, const Ints& after) {
    return concat(patch_, {patch_.ints(before), expand_dims(patch_, value, 0), patch_.ints(after)}, 0);
  }

  Outlet frames_read(const Read& read) {
    const Fact fact = patch_.fact(read.sequence);
    if (read.first == 0 && is_count(fact.dim(0))) return read.sequence;
    // A loop that does not run may start past the end.
    Outlet first = patch_.constant(Type::I32, double(read.first));
    if (read.first > 0)
      first = binary(patch_, BinaryFn::Mul, first,
                     binary(patch_, BinaryFn::Minimum, count_, patch_.constant(Type::I32, 1)));
    const size_t inner = *fact.rank() - 1;
    return patch_.add(make_op<Slice>(), {read.sequence, vector_with({}, first, Ints(inner, 0)),
                                         vector_with({}, count_, Ints(inner, -1))});
  }

  // Items past the last iteration stay zero.
  Outlet padded(Outlet frames, Outlet length) {
    const Dim size = scalar_of(patch_.fact(length));
    if (is_count(size)) return frames;
    Dims shape = *patch_.fact(frames).shape;
    const Outlet amounts =
        vector_with({0}, binary(patch_, BinaryFn::Sub, length, count_), Ints(2 * shape.size() - 2, 0));
    frames = patch_.add(make_op<Pad>(), {frames, reshape(patch_, amounts, {int64_t(shape.size()), 2})});
    shape[0] = size;
    return size.is_known() ? reshape(patch_, frames, shape) : frames;
  }

  void build() {
    std::vector<NamedOutlet> inputs, outputs, stacked;
    Outlets arguments;
    const auto add_argument = [&](const std::string& name, const Fact& fact, Outlet outer) {
      inputs.push_back({name, step_.add_input(name, fact)});
      arguments.push_back(outer);
      return inputs.back().outlet;
    };
    const std::vector<NamedOutlet> old_inputs = step_.inputs();
    for (const size_t i : states_) {
      inputs.push_back(old_inputs[i]);
      arguments.push_back(match_.input(i));
    }
    for (const Write& write : writes_) {
      if (!write.keeps_last) continue;
      const Fact item(step_.fact(write.item).type, step_.fact(write.item).shape);
      const Outlet shape = dims_constant(patch_, *item.shape, {*item.rank()});
      add_argument("last", item, patch_.add(make_op<Fill>(), {shape, patch_.constant(*item.type, 0)}));
    }
    const size_t carried = inputs.size();
    Outlets frames;
    for (const Read& read : reads_) {
      frames.push_back(
          add_argument(step_.node(read.frame).name, frame_of(match_.fact(read.sequence)), frames_read(read)));
    }
    if (reads_.empty()) {
      const Outlets bounds = {patch_.constant(Type::I32, 0), count_, patch_.constant(Type::I32, 1)};
      add_argument("iteration", {Type::I32, Dims{}}, patch_.add(make_op<Range>(), bounds));
    }
    const size_t scanned = inputs.size() - carried;
    for (size_t i = loop_.layout.carried; i < old_inputs.size(); ++i) {
      inputs.push_back(old_inputs[i]);
      arguments.push_back(match_.input(i));
    }

    for (const size_t i : states_) outputs.push_back(step_.outputs()[i]);
    for (const Write& write : writes_) {
      (write.keeps_last ? outputs : stacked).push_back({step_.outputs()[write.carried].name, write.item});
    }
    outputs.insert(outputs.end(), stacked.begin(), stacked.end());
    step_.set_outputs(std::move(outputs));
    Patch swap(step_);
    for (size_t i = 0; i < reads_.size(); ++i) swap.replace(reads_[i].frame, frames[i]);
    std::move(swap).apply(step_);
    step_.set_inputs(std::move(inputs));
    step_.compact();
    replace_outputs(
        patch_.add_all(make_op<Scan>(std::make_shared<const Graph>(std::move(step_)), carried, scanned), arguments),
        carried);
  }

  void replace_outputs(const Outlets& results, size_t carried) {
    size_t next_carried = 0, next_stacked = carried;
    for (const size_t i : states_) {
      const Outlet last = results[next_carried++];
      patch_.replace(match_.output(i), start_of(i) ? binary(patch_, BinaryFn::Add, match_.input(i), count_) : last);
    }
    for (const Write& write : writes_) {
      Outlet frames = write.keeps_last ? expand_dims(patch_, results[next_carried++], 0) : results[next_stacked++];
      if (write.length && !write.keeps_last) frames = padded(frames, *write.length);
      patch_.replace(
          match_.output(write.carried),
          patch_.add(write.is_row ? make_op<Squeeze>(Ints{1}) : make_op<ListOp>(ListFn::FromTensor), {frames}));
    }
  }

  Match& match_;
  const While& loop_;
  const std::vector<While::Limit> limits_;
  const Facts in_;
  Graph step_;
  Patch patch_;
  std::vector<size_t> states_;
  std::vector<Read> reads_;
  std::vector<Write> writes_;
  Outlet count_;
};

}  // namespace

std::optional<Patch> loop_to_scan(Match& match) {
  const auto* loop = match.node.as<While>();
  if (!loop) return std::nullopt;
  std::vector<While::Limit> limits = loop->limits();
  if (limits.empty() || !loop->body(While::kCondition).sequence().empty()) {
    return match.decline("its condition is more than a counter below a bound");
  }
  try {
    return Conversion(match, *loop, std::move(limits)).run();
  } catch (const Error& error) {
    return match.decline(error.message());  // it counts only if the loop gets that far
  }
}

}  // namespace tract::ops
