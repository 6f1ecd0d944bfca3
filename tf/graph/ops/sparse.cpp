// Sparse and ragged tensors, and sets.
#include "core/ops/array/sparse.h"

#include "core/ops/array/ragged.h"
#include "core/ops/array/ragged_variant.h"
#include "core/ops/array/sets.h"
#include "core/ops/array/sparse_math.h"
#include "core/ops/array/sparse_variant.h"
#include "core/ops/math/histogram.h"
#include "tf/graph/arithmetic/feature_hashing.h"
#include "tf/graph/ops/as_is.h"

namespace tract::tf {
namespace {

OpPtr ragged_to_dense(A a) {
  std::vector<ops::Partition> partitions;
  for (const std::string& kind : a.texts("row_partition_types")) {
    if (kind != "FIRST_DIM_SIZE" && kind != "VALUE_ROWIDS" && kind != "ROW_SPLITS")
      fail("it has a row partition '{}'", kind);
    using enum ops::Partition;
    partitions.push_back(kind == "ROW_SPLITS" ? RowSplits : kind == "VALUE_ROWIDS" ? RowIds : RowCount);
  }
  return ops::ragged_to_dense(partitions);
}

std::optional<ops::CrossHashing> cross_hashing(A a) {
  if (!a.flag("hashed_output")) return std::nullopt;
  return ops::CrossHashing{a.integer("hash_key"), a.integer("num_buckets")};
}

template <ops::Combine kFn, bool kGivesSparse>
OpPtr sparse_reduce(A a) {
  return ops::sparse_reduce(kFn, a.flag("keep_dims", false), kGivesSparse);
}

template <ops::BinRows kRows>
OpPtr count_sparsely(A a) {
  return ops::count_sparsely(kRows, a.integer("minlength", -1), a.integer("maxlength", -1), a.flag("binary_output"));
}

template <int kSparseOperands>
OpPtr set_operation(A a) {
  return ops::set_operation(ops::SetFn(a.choice("set_operation", {"a-b", "b-a", "intersection", "union"})),
                            kSparseOperands, a.flag("validate_indices", true));
}

template <bool kByRows>
OpPtr pack_sparse(A a) {
  if (a.type("out_type", Type::String) != Type::Variant) fail("tract does not write a sparse tensor as strings");
  return ops::pack_sparse(kByRows);
}

OpPtr unpack_sparse(A a) {
  if (a.type("Tserialized", Type::String) != Type::Variant) fail("tract does not read a sparse tensor from strings");
  return ops::unpack_sparse(a.type("dtype"));
}

void register_sparse_layouts(Registry& r) {
  constexpr std::string_view kLimits = "as variants, not as strings";
  r.add("SerializeSparse", 3, as_is(pack_sparse<false>)).limits = kLimits;
  r.add("SerializeManySparse", 3, as_is(pack_sparse<true>)).limits = kLimits;
  r.add("DeserializeSparse", 1, as_is(unpack_sparse)).limits = kLimits;
  r.add("SparseReshape", 3, as_is(ops::sparse_reshape));
  r.add("SparseReorder", 3, as_is(ops::sparse_reorder));
  r.add("SparseSlice", 5, as_is(ops::sparse_slice));
  r.add("SparseFillEmptyRows", 4, as_is(ops::fill_empty_rows));
  r.add("SparseConcat", Registry::kAnyInputs, as_is([](A a) { return ops::sparse_concat(a.integer("concat_dim")); }));
  r.add("SparseSplit", 4, as_is([](A a) { return ops::sparse_split(a.count("num_split")); }));
  r.add("SparseCross", Registry::kAnyInputs,
        as_is([](A a) { return ops::cross_features(a.count("N"), cross_hashing(a)); }));
  r.add("SparseCrossV2", Registry::kAnyInputs, as_is([](A a) { return ops::cross_with_separator(a.count("N")); }));
}

void register_sparse_maths(Registry& r) {
  using ops::BinaryFn;
  using ops::Combine;
  r.add("SparseAdd", 7, as_is(ops::sparse_add));
  r.add("SparseSparseMaximum", 6, as_is([] { return ops::sparse_extreme(Combine::Max); }));
  r.add("SparseSparseMinimum", 6, as_is([] { return ops::sparse_extreme(Combine::Min); }));
  r.add("SparseTensorDenseAdd", 4, as_is(ops::sparse_add_to_dense));
  r.add("SparseDenseCwiseAdd", 4, as_is([] { return ops::sparse_with_dense(BinaryFn::Add); }));
  r.add("SparseDenseCwiseMul", 4, as_is([] { return ops::sparse_with_dense(BinaryFn::Mul); }));
  r.add("SparseDenseCwiseDiv", 4, as_is([] { return ops::sparse_with_dense(BinaryFn::Div); }));
  r.add("SparseReduceSum", 4, as_is(sparse_reduce<Combine::Add, false>));
  r.add("SparseReduceMax", 4, as_is(sparse_reduce<Combine::Max, false>));
  r.add("SparseReduceSumSparse", 4, as_is(sparse_reduce<Combine::Add, true>));
  r.add("SparseReduceMaxSparse", 4, as_is(sparse_reduce<Combine::Max, true>));
  r.add("SparseSoftmax", 3, as_is(ops::sparse_softmax));
  r.add("SparseTensorDenseMatMul", 4,
        as_is([](A a) { return ops::sparse_matmul(a.flag("adjoint_a", false), a.flag("adjoint_b", false)); }))
      .limits = "no complex numbers";
  r.add("DenseCountSparseOutput", 2, as_is(count_sparsely<ops::BinRows::Dense>));
  r.add("RaggedCountSparseOutput", 3, as_is(count_sparsely<ops::BinRows::Ragged>));
  r.add("SparseCountSparseOutput", 4, as_is(count_sparsely<ops::BinRows::Sparse>));
}

void register_sets(Registry& r) {
  r.add("DenseToDenseSetOperation", 2, as_is(set_operation<0>));
  r.add("DenseToSparseSetOperation", 4, as_is(set_operation<1>));
  r.add("SparseToSparseSetOperation", 6, as_is(set_operation<2>));
  r.add("SetSize", 3, as_is([](A a) { return ops::set_size(a.flag("validate_indices", true)); }));
  r.add("EditDistance", 6, as_is([](A a) { return ops::edit_distance(a.flag("normalize", true)); }));
}

void register_ragged(Registry& r) {
  r.add("RaggedTensorToTensor", Registry::kAnyInputs, as_is(ragged_to_dense));
  r.add("RaggedTensorToSparse", Registry::kAnyInputs, as_is(ops::ragged_to_sparse));
  r.add("RaggedRange", 3, as_is([](A a) { return ops::ragged_range(index_type(a, "Tsplits", Type::I64)); }));
  r.add("RaggedGather", Registry::kAnyInputs, as_is([](A a) {
          return ops::ragged_gather(a.count("OUTPUT_RAGGED_RANK"), index_type(a, "Tsplits", Type::I64));
        }));
  r.add("RaggedFillEmptyRows", 4, as_is(ops::ragged_fill_empty_rows));
  r.add("RaggedCross", Registry::kAnyInputs, as_is([](A a) {
          return ops::cross_ragged(a.text("input_order"), cross_hashing(a),
                                   index_type(a, "out_row_splits_type", Type::I64));
        }));
  r.add("RaggedTensorToVariant", Registry::kAnyInputs,
        as_is([](A a) { return ops::pack_ragged(a.flag("batched_input")); }));
  r.add("RaggedTensorFromVariant", 1, as_is([](A a) {
          return ops::unpack_ragged(a.integer("input_ragged_rank"), a.count("output_ragged_rank"), a.type("Tvalues"),
                                    index_type(a, "Tsplits", Type::I64));
        }));
}

}  // namespace

void register_sparse(Registry& r) {
  register_sparse_layouts(r);
  register_sparse_maths(r);
  register_sets(r);
  register_ragged(r);
}

}  // namespace tract::tf
