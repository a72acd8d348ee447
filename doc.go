// Package minnorm computes minimum-norm interpolants, after Tengyuan Liang's
// talk on the subject.
//
// # Where to start
//
// To fit a function through data, choose a [Kernel] and call
// [NewKernelInterpolant]. [RidgePath] compares that with ridge regression, and
// a [GramFactor] gives leave-one-out predictions and the noise gain. A [Solver]
// takes the fit to a million rows, and a [LearningCurve] forecasts, from a pilot,
// what more rows would bring.
//
// The other estimators are the least norm under one of two constraints:
//
//	          f(x) = y            y·f(x) ≥ 1
//	L1        MinL1Interpolant    MinL1Classifier
//	L2        MinL2Interpolant    MinL2Classifier
//	any ℓq    MinLqInterpolant    MinLqClassifier
//	a kernel  KernelInterpolant   KernelClassifier
//
// For noisy targets set a Penalty (see [LassoPath]), and for classes that overlap a Cost.
// [Boost] reaches the [MinL1Classifier] one coordinate at a time. On [Stumps],
// both classify a raw table, and give an [Ensemble]. [OneVsRest] serves many classes.
//
// The theory of regression starts from a [RegressionModel]. [PredictRisk] gives
// the risk that [MeasureRisk] will find, and [RiskTurns] its peaks and valleys.
// [RateExponent] is the asymptotic rate, and [RestrictedLowerIsometry] the lemma
// behind it. For eigenvalues of your own, see [SpectralModel]; for linear models,
// [PredictLinearRisk] and [DoubleDescent]; for finite widths, [RandomFeatures].
// In any norm, [MinLqRisk] gives the limit of a [LinearModel], and [RecoveryThreshold]
// the rows that recover a sparse signal.
//
// The theory of classification starts from a [ClassificationModel]. Its
// [SeparabilityThreshold] says when the classifiers exist, and [MinL1Limit] and
// [MinLqLimit] what their margins and test errors tend to.
//
// To test theory against data, draw samples in the trials of [Simulate], and
// compare with [Estimate.CheckWithin], which confirms, or [Estimate.Check], which
// only refutes.
//
// # Rules for the whole package
//
// Rows are observations. An input may be any [mat.Matrix] or [mat.Vector]: views
// and transposes give the same result as a dense copy. Inputs are never
// changed, whatever is kept is a copy, and accessors return copies.
//
// A constructor returns a finished, immutable value, safe for concurrent use.
// [Boost] alone is a stepper.
//
// Bad input gets an error that wraps a sentinel such as [ErrShape], and names
// the argument, the place and the remedy. It never gets a panic, or a NaN with
// a nil error. Scalar formulas follow package math, and return NaN.
//
// An answer carries its evidence: a rank, a residual, a duality gap or a
// certificate, checked against the caller's own data. No jitter is ever added.
// Columns may be raw: timestamps beside ratios, repeated rows. Where float64 then
// cannot deliver, the error is [ErrNoConvergence], and says to standardise them.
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
