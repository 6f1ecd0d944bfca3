// Ops that search, scatter, group and reorder.
#include "core/ops/array/reorder.h"
#include "core/ops/array/scatter.h"
#include "core/ops/array/search.h"
#include "core/ops/math/matrices.h"
#include "core/ops/math/segment.h"
#include "tf/graph/ops/as_is.h"

namespace tract::tf {
namespace {

template <bool kWithCounts>
OpPtr unique(A a) {
  return ops::unique(index_type(a, "out_idx", Type::I32), kWithCounts);
}

void register_searches(Registry& r) {
  r.add("TopKV2", 2, as_is([](A a) { return ops::top_k({}, index_type(a, "index_type", Type::I32)); }));
  r.add("InTopK", 2, as_is([](A a) { return ops::in_top_k(a.integer("k")); }));
  r.add("InTopKV2", 3, as_is([] { return ops::in_top_k({}); }));
  r.add("NthElement", 2, as_is([](A a) { return ops::nth_element(a.flag("reverse", false)); }));
  r.add("LowerBound", 2, as_is([](A a) { return ops::search_sorted(false, index_type(a, "out_type", Type::I32)); }));
  r.add("UpperBound", 2, as_is([](A a) { return ops::search_sorted(true, index_type(a, "out_type", Type::I32)); }));
  r.add("Bucketize", 1, as_is([](A a) { return ops::bucketize(a.reals("boundaries")); }));
  r.add("Unique", 1, as_is(unique<false>));
  r.add("UniqueV2", 2, as_is(unique<false>));
  r.add("UniqueWithCounts", 1, as_is(unique<true>));
  r.add("UniqueWithCountsV2", 2, as_is(unique<true>));
  r.add("ListDiff", 2, as_is([](A a) { return ops::list_difference(index_type(a, "out_idx", Type::I32)); }));
  r.add("Where", 1, as_is(ops::where));
  r.add("InvertPermutation", 1, as_is(ops::invert_permutation));
}

template <ops::Combine kFn>
OpPtr scatter_into() {
  return ops::scatter_into(kFn);
}

void register_scatters(Registry& r) {
  using enum ops::Combine;
  const auto add_strict = [&](const char* op, int inputs, OpPtr (*make)()) {
    r.add(op, inputs, [make](Import& node) {
       node.attrs.choice("bad_indices_policy", {"", "DEFAULT", "ERROR"}, "");
       return node.add_as_is(make());
     }).limits = "`bad_indices_policy` is not `IGNORE`";
  };
  add_strict("GatherNd", 2, ops::gather_nd);
  add_strict("ScatterNd", 3, ops::scatter_nd);
  add_strict("TensorScatterUpdate", 3, scatter_into<Assign>);
  add_strict("TensorScatterAdd", 3, scatter_into<Add>);
  add_strict("TensorScatterSub", 3, scatter_into<Sub>);
  add_strict("TensorScatterMin", 3, scatter_into<Min>);
  add_strict("TensorScatterMax", 3, scatter_into<Max>);
  r.add("OneHot", 4, as_is([](A a) { return ops::one_hot(a.integer("axis", -1)); }));
  r.add("SparseToDense", 4, as_is([](A a) { return ops::sparse_to_dense(a.flag("validate_indices", true)); }));
  r.add("DynamicPartition", 2, as_is([](A a) { return ops::partition(a.count("num_partitions")); }));
  r.add("DynamicStitch", Registry::kAnyInputs, as_is(ops::stitch));
  r.add("ParallelDynamicStitch", Registry::kAnyInputs, as_is(ops::stitch));
  r.add("UnravelIndex", 2, as_is(ops::unravel_index));
}

template <ops::BinRows kRows>
OpPtr count_bins(A a) {
  return ops::count_bins(kRows, a.flag("binary_output", false));
}

void register_segments(Registry& r) {
  using enum ops::SegmentFn;
  using Names = std::initializer_list<std::pair<const char*, ops::SegmentFn>>;
  const auto add = [&](int inputs, OpPtr (*make)(ops::SegmentFn), Names names) {
    for (const auto& name : names) {
      r.add(name.first, inputs, [make, fn = name.second](Import& node) { return node.add_as_is(make(fn)); });
    }
  };
  add(2, ops::segment_reduce,
      {{"SegmentSum", Sum}, {"SegmentMean", Mean}, {"SegmentProd", Prod}, {"SegmentMin", Min}, {"SegmentMax", Max}});
  add(3, ops::unsorted_segment_reduce,
      {{"UnsortedSegmentSum", Sum},
       {"UnsortedSegmentProd", Prod},
       {"UnsortedSegmentMin", Min},
       {"UnsortedSegmentMax", Max}});
  add(3, ops::picked_segment_reduce,
      {{"SparseSegmentSum", Sum}, {"SparseSegmentMean", Mean}, {"SparseSegmentSqrtN", SqrtN}});
  add(4, ops::picked_segment_reduce,
      {{"SparseSegmentSumWithNumSegments", Sum},
       {"SparseSegmentMeanWithNumSegments", Mean},
       {"SparseSegmentSqrtNWithNumSegments", SqrtN}});
  r.add("Bincount", 3, as_is(count_bins<ops::BinRows::None>));
  r.add("DenseBincount", 3, as_is(count_bins<ops::BinRows::Dense>));
  r.add("RaggedBincount", 4, as_is(count_bins<ops::BinRows::Ragged>));
  r.add("SparseBincount", 5, as_is(count_bins<ops::BinRows::Sparse>));
}

void register_diagonals(Registry& r) {
  const auto add = [&](const char* op, int inputs, OpPtr (*make)(ops::DiagonalAlignment)) {
    const char* usual = std::string_view(op).ends_with("V3") ? "RIGHT_LEFT" : "LEFT_LEFT";
    r.add(op, inputs, [=](Import& node) {
      const size_t sides = node.attrs.choice("align", {"LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT"}, usual);
      return node.add_as_is(make({sides / 2 == 1, sides % 2 == 1}));
    });
  };
  add("MatrixDiag", 1, ops::make_diagonals);
  add("MatrixDiagPart", 1, ops::take_diagonals);
  add("MatrixSetDiag", 2, ops::set_diagonals);
  for (const char* op : {"MatrixDiagV2", "MatrixDiagV3"}) add(op, 5, ops::make_diagonals);
  for (const char* op : {"MatrixDiagPartV2", "MatrixDiagPartV3"}) add(op, 3, ops::take_diagonals);
  for (const char* op : {"MatrixSetDiagV2", "MatrixSetDiagV3"}) add(op, 3, ops::set_diagonals);
  r.add("Diag", 1, as_is([] { return ops::tensor_diagonal(false); }));
  r.add("DiagPart", 1, as_is([] { return ops::tensor_diagonal(true); }));
  r.add("MatrixBandPart", 3, as_is(ops::band_part));
}

}  // namespace

void register_indexing(Registry& r) {
  register_searches(r);
  register_scatters(r);
  register_segments(r);
  register_diagonals(r);
  for (const char* op : {"Reverse", "ReverseV2"}) r.add(op, 2, as_is([] { return make_op<ops::Reverse>(); }));
  r.add("Roll", 3, as_is([] { return make_op<ops::Roll>(); }));
  r.add("ReverseSequence", 2,
        as_is([](A a) { return ops::reverse_sequences(a.integer("seq_dim"), a.integer("batch_dim", 0)); }));
  r.add("Bitcast", 1, as_is([](A a) { return ops::bitcast(a.type("type")); }));
}

}  // namespace tract::tf
