// Package minnorm computes minimum-norm interpolants and the theory that predicts them,
// after Tengyuan Liang's talk "Theory for Minimum Norm Interpolation".
//
// # Where to start
//
// The package's example is a tutorial on a real table. Each estimator is the least norm
// under one of two constraints:
//
//	          f(x) = y            y·f(x) ≥ 1
//	L1        MinL1Interpolant    MinL1Classifier
//	L2        MinL2Interpolant    MinL2Classifier
//	any ℓq    MinLqInterpolant    MinLqClassifier
//	a kernel  KernelInterpolant   KernelClassifier
//
// With data of your own:
//
//   - A raw table, with nothing to tune: [NewAdaptiveRegressor], [NewAdaptiveClassifier].
//   - A lasso that chooses its own penalty: [SelectLasso].
//   - A curve or a surface: [NewKernelInterpolant], with a [SplineKernel] or another [Kernel].
//   - Which kernel and ridge: [SelectKernel], [RidgePath].
//   - Error bars, likelihood, leave-one-out: [GramFactor].
//   - Up to a million rows: [Solver]. What more rows would bring: [LearningCurve].
//   - Noise or overlap: a Ridge, a Penalty ([LassoPath]) or a Cost, in the options.
//   - Classes by boosting: [Boost] on [Stumps], for an [Ensemble]; [OneVsRest].
//   - A matrix of low rank: [CompleteMatrix], [NewMinNuclearInterpolant].
//   - A two-layer ReLU [Network]: [NewNetworkDescent], [NewMinNormNetwork].
//
// For theory:
//
//   - Kernel risk under a [RegressionModel]: [PredictRisk], [RiskTurns], [MeasureRisk].
//   - Its rate and the lemma behind it: [RateExponent], [RestrictedLowerIsometry].
//   - Any spectrum or width: [SpectralModel], [PredictLinearRisk], [RandomFeatures].
//   - Regression in any norm, under a [LinearModel]: [MinLqRisk], [RecoveryThreshold].
//   - Margins under a [ClassificationModel]: [SeparabilityThreshold], [MinLqLimit].
//   - The recovery of a matrix: [RankThreshold]. The bias of gradient descent: [Descent], [DiagonalLimit].
//   - Theory against simulation: [Simulate], then [Estimate.CheckWithin]; over a grid, [Sweep].
//
// # Rules for the whole package
//
// Rows are observations. An input may be any [mat.Matrix] or [mat.Vector]: views
// and transposes give the same result as a dense copy. A sparse matrix is read
// through [mat.NonZeroDoer] or its kin for rows and columns, and held densely. Inputs
// are never changed, whatever is kept is a copy, and accessors return copies.
//
// A constructor returns a finished, immutable value, safe for concurrent use.
// Only [Boost] and [Descent] are steppers.
//
// Bad input gets an error that wraps a sentinel such as [ErrShape], and names
// the argument, the place and the remedy. It never gets a panic, or a NaN with
// a nil error. Scalar formulas follow package math, and return NaN.
//
// An answer carries its evidence: a rank, a residual, a duality gap or a
// certificate, checked against the caller's own data. No jitter is ever added.
// Columns may be raw: timestamps beside ratios, repeated rows. Where float64 then
// cannot deliver, the error is [ErrNoConvergence], and names any column that may be why.
//
// Long work takes a context, stops within about 100 ms of its cancellation, and
// leaves no goroutine behind. A panic in a caller's function reaches the
// caller's goroutine.
//
// Options say what to compute; a nil pointer, and each zero field, means the
// default. Structs may gain fields, so write their literals with keys. The
// resources to compute with travel in the context: see [WithCompute]. On one
// machine and on the package's own kernels, results are the same to the bit for
// any number of workers.
//
// # Speed, and your own BLAS
//
// Matrix products and factorisations run on all cores, in assembly for AVX2,
// AVX-512 and NEON, with no cgo. They run on gonum's blas64 instead on other
// processors, under the build tag purego, and whenever the program has
// registered a BLAS of its own (OpenBLAS, MKL, Accelerate) with blas64.Use.
// Stock gonum is many times slower than either. Register it with blas32.Use too,
// so that large fits can still factorise in single precision.
package minnorm

import "github.com/minnorm/minnorm/internal/errs"

// The package's errors wrap these, and [errors.Is] finds them. The exceptions are
// a context's own error, a trial's, and a check's refutation of a theory.
var (
	// ErrShape means that an argument is nil, empty, or of the wrong size.
	ErrShape = errs.ErrShape
	// ErrNotFinite means that an input is NaN or infinite, or a result overflows.
	ErrNotFinite = errs.ErrNotFinite
	// ErrArgument means that a value is outside its range.
	ErrArgument = errs.ErrArgument
	// ErrTooLarge means that the work would pass [Compute].MaxBytes, or another
	// stated limit on size.
	ErrTooLarge = errs.ErrTooLarge
	// ErrNoConvergence means that a method stopped short of an answer it could prove.
	ErrNoConvergence = errs.ErrNoConvergence
	// ErrNotPositiveSemidefinite means that a function or matrix is not a kernel.
	ErrNotPositiveSemidefinite = errs.ErrNotPositiveSemidefinite
	// ErrNotInterpolable means that no function of the class fits the targets.
	ErrNotInterpolable = errs.ErrNotInterpolable
	// ErrNotSeparable means that no function of the class separates the labels.
	ErrNotSeparable = errs.ErrNotSeparable
	// ErrInconclusive means that the trials are too few to confirm a theory or to refute
	// it, or that a pilot is too small for a forecast.
	ErrInconclusive = errs.ErrInconclusive
	// ErrEncoding means that saved data are damaged, or of another kind or a later version.
	ErrEncoding = errs.ErrEncoding
)
