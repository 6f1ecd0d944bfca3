#pragma once

// The thresholds, block sizes and cost coefficients that choose and shape the CPU kernels. core/cpu uses them too; the
// header lies here because the kernels are the lower layer. Where no reason is on record for a value, its comment says
// what it trades off. docs/kernels.md says which numbers stay beside their loops.

#include <cstddef>
#include <cstdint>

namespace tract::kernels::tuning {

/// A fraction, most often of a cache.
struct Share {
  size_t parts, whole;
  constexpr size_t of(size_t bytes) const { return bytes * parts / whole; }
};

// ---- Caches

/// Bytes for one core, where the system does not tell, as on Arm.
inline constexpr size_t kAssumedL1 = 32 << 10, kAssumedL2 = 512 << 10;

// ---- Matrix products

/// Independent sums that must be in flight to hide the latency of a multiply-add.
inline constexpr size_t kBusySums = 8;
/// Up to this many rows have too few sums for that, so they keep several for each result. matmul.cpp has a loop for
/// each such count.
inline constexpr size_t kFewRows = 3;
/// With 32 registers, the stores of a tile of 24 sums hold up the next tile. A product up to this depth cannot hide
/// them, so it takes lower tiles.
inline constexpr size_t kShallowDepth = 96, kShallowTileRows = 4;
/// The cost model of a product: the vector multiply-adds of one cycle, and the start and end of a tile, counted as
/// steps of the depth.
inline constexpr size_t kMultiplyAddsPerCycle = 2, kTileOverheadSteps = 6;
/// A tile one vector wide waits for its loads, so it takes this much of the modelled time.
inline constexpr Share kOneVectorSlowdown = {8, 7};

/// Vectors with fewer lanes waste too few of them to gain by holding two steps of the depth.
inline constexpr size_t kMinLanesForPairs = 16;
/// Larger weights wait for memory in any form, so pairing gains nothing.
inline constexpr Share kPairedWeightsOfL2 = {1, 4};
/// The cycles that a row of a narrow product takes beside its multiply-adds, unpaired and paired.
inline constexpr size_t kNarrowRowCycles = 6, kPairedRowCycles = 3;

/// With two computed operands, the packed panels and a block of rows each take this much.
inline constexpr Share kBatchOperandOfL2 = {1, 3};
/// Bounds on that block. More rows read the panels fewer times, and need more scratch memory when transposed.
inline constexpr size_t kMinBatchBlockRows = 24, kMaxBatchBlockRows = 96;

// ---- Packing weights

/// Weights up to this size are stored in the first run, since so little fresh memory costs almost nothing.
inline constexpr size_t kSmallWeightsBytes = 64 << 10;
/// Fresh memory costs more than one use of larger weights, so the first run packs them into scratch memory, unless it
/// has more blocks than this, of rows or of Winograd tiles. More blocks use the weights more often.
inline constexpr size_t kMaxBlocksToPackInPassing = 16, kMaxWinogradBlocksToPackInPassing = 8;
/// Such a run packs as many panels at once as fit in this share.
inline constexpr Share kPackedPanelsOfL2 = {1, 4};
/// But each row of the source lies in a page of its own, and each visit misses the TLB. So it takes at least this many
/// columns, while they fit in that many bytes.
inline constexpr size_t kMinPackedColumns = 256, kMaxPackedBytes = 1 << 20;
/// A large matrix is stored, and its source released, in pieces of this size, so that both forms are never in memory.
inline constexpr size_t kStoredPieceFloats = 256 << 10;

// ---- Direct convolution

/// Weights within this share are cheap to read again for each block of rows.
inline constexpr Share kResidentWeightsOfL2 = {1, 2};
/// Then a block and its results stay in L1. Its fewest rows trade that against reading the weights more often.
inline constexpr Share kRowBlockOfL1 = {3, 4};
inline constexpr size_t kMinRowsInL1 = 24;
/// With larger weights a block stays in L2, and takes more rows to repay them.
inline constexpr Share kRowBlockOfL2 = {1, 2};
inline constexpr size_t kMinRowsInL2 = 72;
/// A block's row offsets are an array on the stack.
inline constexpr size_t kMaxBlockRows = 240;
/// An epilogue's constants for fewer channels are repeated, so that one loop covers many pixels. It costs memory.
inline constexpr size_t kRepeatConstantsBelow = 128;

// ---- Block-scaled products

/// The most channels that share a scale, in 16 and in 8 bits. A smaller block confines the harm of an outlier, and
/// spends more of its time on turning its sums into floats: about 2% and 7% at these sizes.
inline constexpr size_t kPairBlock = 128, kByteBlock = 64;
/// The cost model: turning a block's sums into floats, counted as steps of the depth, and the cycles to round a block
/// and each vector of it.
inline constexpr size_t kBlockOverheadSteps = 2, kRoundBlockCycles = 10, kRoundVectorCycles = 3;
/// It must beat this share of f32's cost, so that no accuracy is given up for nothing.
inline constexpr double kScaledMargin = 0.9;
/// The results of this many bytes go through the epilogue at once, while they are in the L2 cache.
inline constexpr Share kScaledResultsOfL2 = {1, 8};

// ---- Skipping zeros

/// Skipping takes a load for each multiply-add, so a slab of weights must stay in L1.
inline constexpr Share kSparseSlabOfL1 = {3, 4};
/// Bringing it there for each block takes this many rows to repay.
inline constexpr size_t kSparseBlockRows = 96;
/// The smallest product that skips: vectors of outputs, rows, and depth for each tap. Finding the non-zeros is a cost
/// for each row and slab, which smaller products have too little work to repay.
inline constexpr size_t kMinSparseVectors = 4, kMinSparseRows = 12, kMinSparseDepth = 32;
/// Rows of a block that are sampled for zeros. More would judge better, and slow dense blocks down.
inline constexpr size_t kSampledRows = 8;
/// Skipping is faster below a share of non-zeros of `kSparseDensity - kSparseDensityLoss / vectors of outputs`. Some
/// Arm cores do fewer loads than multiply-adds.
inline constexpr float kSparseDensityX86 = 0.72F, kSparseDensityArm = 0.58F, kSparseDensityLoss = 0.45F;

// ---- Winograd's inner product

/// Scaling a row takes about as long as multiplying it by 20 columns, and a tile's start and end as 10 steps of the
/// depth.
inline constexpr size_t kMinInnerProductColumns = 80, kMinInnerProductDepth = 64;
/// The steps of the depth that go through all the panels at once. More would overflow L2, with 64 columns and 128 rows.
inline constexpr size_t kInnerProductSlab = 768;
/// How much faster it is than a dense plain product, which skipping zeros must beat.
inline constexpr float kInnerProductSpeedUp = 1.22F;

// ---- Winograd: accuracy. These bound the error, so do not raise them for speed.

/// That of 6 by 8 points, or of 10 on one axis. The largest error of a layer is then about 2e-5 of a typical output.
inline constexpr double kMaxErrorGrowth = 10;
/// A guard that asked a window for more of its tile's energy would often refuse the windows of an ordinary input.
inline constexpr double kMaxWindowShare = 0.2;
/// How many more points than taps an axis may have: alone, and when both axes are transformed. Large tiles of a small
/// kernel save little, and deep networks magnify their errors: 8 by 8 points tripled the error of Inception V3.
inline constexpr size_t kMaxExtraPoints = 5, kMaxExtraPointsOnBothAxes = 4;

// ---- Winograd: the cost model, in cycles

/// It must beat this share of the direct form's cost. Near a tie the direct form wins, being more exact and smaller.
inline constexpr double kWinogradMargin = 0.85;
/// Products: fewer tiles cost as much as this many, and each point adds part of a tile and some steps of the depth.
/// Raising these favours the direct form for small images and few channels.
inline constexpr double kMinCostedTiles = 4, kExtraTiles = 0.5, kExtraDepth = 4;
/// Loading the transformed weights, from memory to one core.
inline constexpr double kBytesPerCycle = 7;
/// Products and loading overlap, except for this share of the shorter.
inline constexpr double kUnhiddenShare = 0.3;
/// One pass of a transform of n points takes `kPassCycles + kPassCyclesPerPoint * n` for each point and vector.
inline constexpr double kPassCycles = 1.2, kPassCyclesPerPoint = 0.12;
/// Square tiles of a 3 by 3 kernel go through both passes in registers, in this share of the time.
inline constexpr double kSquareTransformShare = 0.75;
/// Fixed costs: of a tile, counted as that many more vectors to transform, and of a layer.
inline constexpr double kTileOverheadVectors = 60, kLayerOverheadCycles = 500;

// ---- Winograd: blocks

/// Channels that go through both passes of a transform at once, so that the tile between them stays in L1.
inline constexpr size_t kChannelsPerPass = 64;
/// With weights that stay in L2, small blocks of tiles let the image arrive while the products run.
inline constexpr Share kWinogradWeightsOfL2 = {3, 4};
inline constexpr size_t kBlockTiles = 12;
/// Larger weights need more tiles to hide their own arrival, and more still for the wider vectors that consume them.
inline constexpr size_t kMinStreamingBlockTiles = 18, kStreamingTilesPerFourLanes = 9;
/// The products of a block wait in this share until they are transformed back.
inline constexpr Share kWinogradResultsOfL2 = {1, 4};

/// A gated pair shares a transform only if its tiles need less than this share of the plain sums' multiplications.
inline constexpr double kMaxGatedProductShare = 0.8;
/// And only if one tap of one filter fits in this share. Larger layers spend their time on products, which the general
/// kernels block for the caches.
inline constexpr Share kGatedTapOfL2 = {1, 16};

// ---- Depthwise convolution and bottlenecks

/// Many channels go down a band of lines in slices of this size, so that each line is still in L1 for its next window.
inline constexpr size_t kDepthwiseSliceChannels = 128;
/// The band stays in L2 from slice to slice.
inline constexpr Share kDepthwiseBandOfL2 = {1, 4};

/// A bottleneck runs line by line if its wide image overflows this share, and the weights, which each line reads
/// again, fit in that one.
inline constexpr Share kBottleneckImageOfL2 = {1, 2}, kBottleneckWeightsOfL2 = {1, 4};
/// A line must be two register tiles long, to repay reading the weights. A low image gains little from going by lines.
inline constexpr size_t kMinBottleneckWidth = 12, kMinBottleneckHeight = 8;
/// Each task expands again the lines that it shares with its neighbour. So tasks are this tall, or, to give every
/// worker one, at least that.
inline constexpr size_t kBottleneckTaskLines = 24, kMinBottleneckTaskLines = 4;

// ---- Element-wise loops, rows and copies

/// The blocks of all the inputs, outputs and buffers of a fused loop share this. Shorter blocks than the minimum would
/// spend more of their time between steps.
inline constexpr Share kElementBlocksOfL1 = {1, 2};
inline constexpr size_t kMinElementBlock = 256;
/// One block of a loop over integers or f64.
inline constexpr Share kTypedBlockOfL1 = {1, 8};
/// Rows this long are read where they lie. Shorter ones are gathered, so that each loop has enough to do.
inline constexpr size_t kLongElementRow = 192;

/// The scores of a band of queries for a block of keys take this much. Smaller blocks rescale the results more often.
inline constexpr Share kScoresOfL1 = {1, 2};
/// Queries that fill no more than this share of a vector go one by one.
inline constexpr Share kLoneQueriesOfVector = {3, 8};
/// Hidden keys are looked for in runs of this many. Shorter runs skip a few more, and take longer to find.
inline constexpr size_t kHiddenKeyRun = 16;
/// A key that the masks take from a score of 0 to below this is likely to be hidden. Models use -1e4 and less.
inline constexpr float kLikelyHiddenScore = -1000;

/// Each pass of a softmax or a norm waits for the one before, so a few rows take each pass together, up to that many
/// floats in all.
inline constexpr size_t kRowsNormalisedTogether = 8, kFloatsNormalisedTogether = 2048;
/// A softmax transposes short rows, so that each lane holds one, only if there are this many to fill the lanes.
inline constexpr size_t kMinRowsToTranspose = 16;

/// Rows that a reduction reads side by side: the prefetcher follows that many.
inline constexpr size_t kRowsReducedTogether = 8;
/// Small matrices are reduced in pieces of about this size. Smaller ones share out more evenly, and cost more calls.
inline constexpr size_t kReducedPieceElements = 1 << 14;
/// A matrix this large, such as the image under a global pool, is first reduced in bands of at least that many rows, so
/// that each worker reads the rows that it wrote. It costs a second pass.
inline constexpr size_t kMinBandedElements = 1 << 15, kMinBandRows = 7;

/// In a transpose, a band of source lines stays in cache until it is used up, and one of target lines until it is full.
inline constexpr int64_t kTransposeBandColumns = 32, kTransposeBandRows = 128;
/// A gather prefetches the start of the row that is this far ahead: at most that many cache lines of it.
inline constexpr size_t kGatherRowsAhead = 4, kGatherLinesAhead = 4;

// ---- Lowering

/// Each step of an epilogue is a pass over a block. A longer chain is left to the element-wise kernel.
inline constexpr size_t kMaxEpilogueSteps = 6;
/// Strides move up into a layer with a window only if they leave one pixel in this many. Winograd, which strides rule
/// out, saves as much as smaller ones.
inline constexpr int64_t kMinSubsamplingOverWinograd = 4;
/// With more sequences, an LSTM's weights are read often enough for a general product to be as fast.
inline constexpr int64_t kMaxLstmSequences = 4;
/// Folding constants uses a kernel from this many elements on, where it repays its preparation.
inline constexpr int64_t kMinElementsToFoldByKernel = 256;

// ---- Threads

/// Starting workers can take longer than a small model does: on a busy machine, a new one can wait 10 ms for a core.
inline constexpr int kWorkBeforeWorkersMs = 3;
/// Even this little work is shared out, since its input lies in the caches of the workers that made it.
inline constexpr size_t kMinCyclesPerWorker = 1'500;
/// Larger work has a few tasks for each worker, so that one that is held up loses its last tasks to the others.
inline constexpr size_t kCyclesPerExtraTask = 50'000, kMaxTasksPerWorker = 4;
/// A worker that takes pixels reads all the weights. With fewer pixels than this for each, they take channels instead.
inline constexpr size_t kMinPixelsPerWorker = 24;
/// The rows that repay reading large weights in one more task.
inline constexpr size_t kMinRowsPerExtraTask = 48;

/// Threads always help a run of this many seconds. A shorter one is timed both with and without them.
inline constexpr double kLongRunSeconds = 2e-3;
/// The least time and runs between such trials. The runs keep trials out of the 99th percentile.
inline constexpr double kSecondsBetweenTrials = 0.1, kMinRunsBetweenTrials = 500;
/// A wait for a worker that is this much longer than two tasks is a stall. The caller then works alone, for up to that
/// many times the wait, and that long. Longer rests avoid more stalls, and leave free cores idle for longer.
inline constexpr int kStallMs = 1, kMaxRestFactor = 63, kMaxRestMs = 500;

}  // namespace tract::kernels::tuning
