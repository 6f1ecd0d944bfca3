"""Decompositions, special functions, histograms and CTC."""

from typing import Any

import numpy as np
import tensorflow as tf
from calls import Call, Calls, Draw, i64

op = tf.raw_ops


def systems(d: Draw) -> Calls:
    square = d.c(2, 3, 3) + 4 * np.eye(3, dtype="complex64")
    yield from (Call(name, square) for name in ("MatrixDeterminant", "LogMatrixDeterminant", "MatrixSquareRoot"))
    yield Call("Cholesky", square @ square.conj().transpose(0, 2, 1))
    yield Call("Cholesky", np.complex64([[1, 2], [2, 1]])).undefined("not positive definite")
    yield Call("MatrixInverse", square, adjoint=True)
    yield Call("MatrixSolve", square, d.c(2, 3, 2), adjoint=True)
    yield Call("MatrixTriangularSolve", square, d.c(3, 2), adjoint=True)
    yield Call("LogMatrixDeterminant", [[[0.0, 2.0], [3.0, 1.0]], [[1.0, 2.0], [2.0, 4.0]]])
    yield from (Call(name, d.f(2, 0, 0)) for name in ("MatrixDeterminant", "LogMatrixDeterminant"))
    yield Call("MatrixSquareRoot", d.f(3, 3) + 6 * np.eye(3, dtype="float32"))
    yield Call("Lu", d.f(2, 4, 4, dtype="float64"))
    yield Call("Lu", d.c(3, 3), output_idx_type=tf.int64)
    yield Call("Lu", [[1.0, 2.0], [2.0, 4.0]]).refused("not invertible")
    for rows, columns in ((5, 2), (2, 4)):
        a, b = d.f(2, rows, columns, dtype="float64"), d.f(2, rows, 2, dtype="float64")
        yield from (Call("MatrixSolveLs", a, b, np.float64(0.5), fast=fast) for fast in (False, True))
    yield Call("MatrixSolveLs", [[1.0, 2.0], [2.0, 4.0], [0.0, 0.0]], d.f(3, 1), np.float64(0), fast=False)
    yield Call("MatrixSolveLs", d.c(4, 2, dtype="complex128"), d.c(4, 1, dtype="complex128"), np.float64(0))
    for pivots in (False, True):
        yield Call(
            "TridiagonalSolve", d.f(2, 3, 5, dtype="float64"), d.f(2, 5, 2, dtype="float64"), partial_pivoting=pivots
        )
        yield Call("TridiagonalSolve", [[1.0, 9.0], [0.0, 2.0], [9.0, 3.0]], d.f(2, 1), partial_pivoting=pivots)
    yield Call("TridiagonalSolve", d.c(3, 1), d.c(1, 2))
    yield Call("TridiagonalMatMul", *d.f(3, 2, 1, 4), d.f(2, 4, 3))


def sizes_of(name: str) -> Any:
    """For vectors, whose signs are arbitrary."""
    return lambda x, **attrs: [tf.abs(part) for part in getattr(op, name)(input=x, **attrs)]


def recomposed(x: tf.Tensor) -> Any:
    s, u, v = op.Svd(input=x, full_matrices=True)
    whole = tf.matmul(u[:, : s.shape[0]] * s, v[:, : s.shape[0]], adjoint_b=True)
    return whole, *(tf.matmul(basis, basis, adjoint_a=True) + 1 for basis in (u, v))


def decompositions(d: Draw) -> Calls:
    for full in (False, True):
        for x in (d.f(2, 4, 3, dtype="float64"), d.c(2, 3, dtype="complex128")):
            yield Call("Qr", x, full_matrices=full)
            yield Call(sizes_of("Svd"), x, full_matrices=full)
    yield Call("Svd", d.f(3, 3, dtype="float64"))
    yield Call("Svd", d.f(18, 17, dtype="float64"), compute_uv=False).first(1)
    yield Call(tf.linalg.pinv, d.f(4, 2, dtype="float64"))
    graded = d.f(19, 17, dtype="float64") * np.logspace(0, -14, 17) @ d.f(17, 17, dtype="float64")
    yield Call(lambda x: tf.math.log(tf.linalg.svd(x, compute_uv=False)[:11]), graded)
    yield from (Call(recomposed, x) for x in (graded, d.c(16, 18, dtype="complex128"), np.ones((16, 16))))
    yield from (Call(sizes_of("SelfAdjointEigV2"), x) for x in (d.f(2, 3, 3, dtype="float64"), d.c(1, 1)))
    yield Call("SelfAdjointEigV2", d.c(3, 3, dtype="complex128"), compute_v=False).first(1)
    yield Call(sizes_of("Eig"), d.c(3, 3, dtype="complex128"), Tout=tf.complex128)
    yield Call("Eig", [[2.0, 1.0], [0.5, 0.0]], compute_v=False, Tout=tf.complex64).first(1)
    yield Call(sizes_of("Eig"), d.f(2, 4, 4, dtype="float64"), Tout=tf.complex128)


def special_functions(d: Draw) -> Calls:
    for kind in ("I0", "I1", "I0e", "I1e", "J0", "J1", "K0", "K1", "K0e", "K1e", "Y0", "Y1"):
        yield Call("Bessel" + kind, np.array([-3, -0.5, 0, 1e-3, 0.7, 2.5, 11, 60, 600, np.nan]))
    yield Call("BesselI0e", np.float32([1e4, np.inf, -np.inf]))
    edges = np.array([-1, 0, 0.3, 1, 4, 30, np.nan])
    yield from (Call(name, edges[:, None], np.append(edges, np.inf)) for name in ("Igamma", "Igammac"))
    yield Call("Betainc", d.positive(5) * 5, np.float32(2), np.float32([0, 0.2, 0.9, 1, 1.5]))
    limits = np.meshgrid(*[np.array([-1, 0, 0.5, 1, np.inf, np.nan])] * 3)
    yield Call("Betainc", *limits)
    yield Call("Zeta", np.array([[0.5], [1], [1.5], [2], [3], [40]]), np.array([-2, -1.5, 0, 0.2, 1, 35]))
    yield Call("Polygamma", np.array([[0], [1], [2], [5], [0.5]]), np.array([-1.3, 0.4, 3, 50]))


def histograms(d: Draw) -> Calls:
    yield Call("HistogramFixedWidth", d.f(4, 5), [-1.0, 1.5], 4)
    yield Call("HistogramFixedWidth", np.arange(-3, 33) / 10, np.array([0.1, 3.1]), 30, dtype=tf.int64)
    yield Call("HistogramFixedWidth", np.arange(-3, 33, dtype="float32") / 10, [0.1, 3.1], 30)
    yield Call("HistogramFixedWidth", np.arange(24, dtype="int32"), [1, 22], 9)
    yield Call("HistogramFixedWidth", [1.0], [2.0, 2.0], 3).refused("is empty")
    yield Call("HistogramFixedWidth", [np.nan], [0.0, 2.0], 3).refused("NaN")


def ctc(d: Draw) -> Calls:
    logits, lengths = d.f(9, 3, 4), [9, 5, 2]
    for merges in (False, True):
        yield Call("CTCGreedyDecoder", logits, [9, 0, 4], merge_repeated=merges)
        yield Call("CTCBeamSearchDecoder", logits, lengths, beam_width=20, top_paths=2, merge_repeated=merges)
    yield Call("CTCGreedyDecoder", logits, lengths, blank_index=0)
    yield Call("CTCGreedyDecoder", logits, [10, 1, 1]).refused("has the length 10")
    for width in (1, 2, 3):
        yield Call("CTCBeamSearchDecoder", d.f(14, 2, 4, dtype="float64"), [14, 11], beam_width=width, top_paths=width)
    yield Call("CTCBeamSearchDecoder", logits, [9, 0, 1], beam_width=4, top_paths=2).refused("has only 1")
    indices, labels = i64([[0, 0], [0, 1], [0, 2], [1, 0], [2, 0], [2, 1]]), [1, 1, 0, 2, 0, 1]
    for attrs in ({}, {"preprocess_collapse_repeated": True}, {"ctc_merge_repeated": False}):
        yield Call("CTCLoss", logits, indices, labels, lengths, **attrs)
    yield Call("CTCLoss", logits, indices, labels, [3, 5, 1], ignore_longer_outputs_than_inputs=True)
    yield Call("CTCLoss", logits, indices, labels, [9, 5, 1]).refused("only 1 steps")
    yield Call("CTCLoss", logits, indices, labels, [9, 0, 2]).refused("only 0 steps")
    yield Call("CTCLoss", logits, indices, labels, [2, 5, 2], preprocess_collapse_repeated=True).refused("only 2 steps")
    yield Call("CTCLoss", logits, indices[:4], labels[:4], lengths).refused("example 2 has no labels")
    yield Call("CTCLoss", logits, indices * [1, 0], labels, lengths).refused("repeated")
    yield Call("CTCLoss", d.f(2, 0, 3), indices[:0], d.i(0), d.i(0)).refused("are empty")


def gamma_draws(d: Draw) -> Calls:
    key, counter, alphas = np.uint64([7]), np.uint64([1, 2]), np.float32([0.2, 1, 3.5])
    yield Call("StatelessRandomGammaV2", [4, 3], [5, 6], alphas)
    yield Call("StatelessRandomGammaV3", [2, 3], key, counter, 1, alphas.astype("float64"))
    yield Call("StatelessShuffle", d.f(6, 2), key, counter, 1)


TABLES = (systems, decompositions, special_functions, histograms, ctc, gamma_draws)
