// Package minnorm fits the models of least norm that pass through, or close to, their training data: kernel
// regression, splines, the lasso, support vector machines, boosting, matrix completion and two-layer
// networks. It also computes the theory that predicts how well they do, and tests that theory against
// simulation. It follows Tengyuan Liang's talk "Theory for Minimum Norm Interpolation".
//
// # Start here
//
// For a raw table, call [NewAdaptiveRegressor] or [NewAdaptiveClassifier]. They take columns in any units,
// with missing values, and have nothing to tune. An [AdaptiveRegressor] predicts numbers with intervals,
// and an [AdaptiveClassifier] predicts classes with probabilities. [AdaptiveOptions] can weight the rows.
// The package's example is a tutorial that starts from a CSV file.
//
// Throughout, x is a matrix with n rows, one for each observation, and d columns (p in the linear theory).
// y holds the targets, θ the weights of a linear model, and b its intercept.
//
// The other models need care in two ways. They fit no intercept unless you set Intercept
// in their options. And a kernel's default Gamma suits only standardised columns.
//
// # Linear regression, ridge and the lasso
//
//   - Linear regression is a [MinL2Interpolant] with LeastSquares and Intercept set in its
//     [InterpolantOptions].
//   - Ridge regression is the same with a Ridge.
//   - The lasso is a [MinL1Interpolant] with a Penalty in its [PursuitOptions], and without one it is
//     basis pursuit. [LassoPath] fits many penalties. [SelectLasso] chooses one by cross-validation, and
//     returns a [LassoSelection].
//   - A [MinLqInterpolant] takes any other ℓq norm.
//
// Ridge penalties come on three scales. Each line below minimises the sum of squared errors plus the term
// shown, where ‖f‖ is the norm in the kernel's Hilbert space:
//
//	Model and option                    Term            scikit-learn's alpha
//	KernelInterpolant, Ridge            Ridge·‖f‖²      Ridge, in KernelRidge
//	MinL2Interpolant, Ridge             d·Ridge·‖θ‖²    d·Ridge, in Ridge
//	MinLqInterpolant at q = 2, Penalty  Penalty·‖θ‖²    Penalty, in Ridge
//
// The second is the first under [LinearKernel], which divides by d. [PredictRisk] and [PredictLinearRisk]
// take the same Ridge as the fit. [MinLqRisk] takes a rescaled Penalty, which [LqScales] converts.
//
// # Kernel regression, splines and Gaussian processes
//
// A [KernelInterpolant] is kernel ridge regression, which without a Ridge interpolates. [Kernel] lists the
// kernels, and a [SplineKernel] gives smoothing splines and thin plates. [Solver] describes the methods,
// which reach a million rows in two or three columns.
//
//   - [SelectKernel] chooses a kernel and a ridge by leave-one-out error, and returns a [Selection].
//     [RidgePath] returns a [RidgeFit] for each ridge.
//   - A [GramFactor] gives a Gaussian process's variances and likelihood, and leave-one-out predictions.
//   - A [LearningCurve] gives a [Forecast] of the error that more rows would bring.
//
// # Support vector machines and boosting
//
// The support vector machine (SVM) is a [KernelClassifier], and the linear SVM is a [MinL2Classifier]. A
// [MinL1Classifier] has sparse weights, and a [MinLqClassifier] takes any other norm. Labels are +1 and −1.
// The margin is hard unless [MarginOptions] sets a Cost, which is the usual C. [BalancedWeights] helps with
// a rare class. [OneVsRest] and [Classify] handle more than two classes.
//
// AdaBoost is a [Boost] on the decision [Stumps] of a table, with [AdaBoostStep] as the [StepRule] in its
// [BoostOptions]. The result is an [Ensemble], which lists each [Stump].
//
// # Matrices and networks
//
// [CompleteMatrix] fills in a matrix of low rank, given each known [Entry] and any [NuclearOptions]. It
// returns a [MinNuclearInterpolant], as matrix sensing does.
//
// A [Descent] trains a linear model, a diagonal network or a two-layer ReLU [Network] by gradient descent,
// on the [Loss] that its [DescentOptions] name. A [MinNormNetwork] is the network of least norm, under its
// [NetworkOptions].
//
// # The theory of regression
//
// A [RegressionModel] draws a [RegressionSample]. Its rows follow a [Law]: [GaussianLaw], [UniformLaw],
// [RademacherLaw], [StudentLaw], [SphereLaw] or your own [CoordinateLaw]. Its true function is a [Target]:
// [Monomials], a [Tilt] or your own [TargetFunc].
//
//   - [PredictRisk] predicts the [Risk] of a kernel fit under that model, and [MeasureRisk] measures it.
//     [RiskTurns] finds each peak and valley of multiple descent as a [RiskTurn].
//   - [RateExponent] and [RiskBound] give the talk's rate, and [RestrictedLowerIsometry] the lemma behind
//     it.
//   - A [KernelSpectrum] has an [Eigenspace] for each degree. A [SpectralModel] predicts the risk from any
//     list of eigenvalues, each given as a [Mode].
//   - [ImplicitRidge] returns the [Linearisation] of a kernel in high dimensions.
//   - A [LinearModel] draws a [LinearSample], and [MinLqRisk] returns its [RiskLimit] in any norm.
//     [RecoveryThreshold] and [RankThreshold] say when a sparse vector or a low-rank matrix is recovered
//     exactly.
//
// # The theory of classification
//
// A [ClassificationModel] draws a [ClassificationSample], and each [Atom] of its spectrum describes a share
// of the columns. [SeparabilityThreshold] says when the classes are separable. [MinLqLimit] returns the
// [MarginLimit], which has the margin and the test error as n and p grow. It solves for a [FixedPoint] of
// equations in the [Shortfall]. The proof compares the [MinMax] of a sample with that of an
// [AuxiliarySample].
//
// # Testing theory against simulation
//
// [Simulate] runs a [Trial] many times in parallel, and returns a [Simulation] or a [TrialError]. An
// [Estimate] is a mean over the trials, and [Estimate.CheckWithin] compares it with a prediction. A [Shard]
// is one machine's share of the trials.
//
// A [Sweep] does the same at each [Point] of a grid, which has an [Axis] for each setting, and can resume
// after a crash. Its [SweepResult] prints as a table, and gives a [Series] to plot.
//
// # When a fit is refused
//
// A fit that cannot be verified is returned as an error, whose message names the cause and a remedy. Use
// [errors.Is] to tell the kinds apart:
//
//   - [ErrNotInterpolable]: no function of the class passes through the targets, as when equal rows have
//     different targets. Set a Ridge, a Penalty or LeastSquares.
//   - [ErrNotSeparable]: the classes overlap, and a [NotSeparableError] holds the proof. Set a Cost.
//   - [ErrNoConvergence]: the answer could not be found to the accuracy Tol in float64. Set a Ridge or a
//     Cost, use a less smooth kernel, standardise the column that the message names, or raise Tol.
//   - [ErrTooLarge]: the work would pass the memory limit. Raise MaxBytes in [Compute], or use
//     [MatrixFreeSolver].
//   - [ErrNotFinite]: the data hold a NaN or an infinity. Only the adaptive models take missing values.
//   - [ErrShape] and [ErrArgument]: an argument has the wrong size or value. That includes a default Gamma
//     that is far too large for the units of x, for which the message suggests another.
//   - [ErrInconclusive]: a check has too few trials to decide. The message says about how many it needs.
//
// # Glossary
//
//   - Interpolant: a function that passes through every training target.
//   - Evidence: the numbers that come with a fit and show how accurate it is, such as its residual and its
//     duality gap. They are computed from your data after the solver has finished.
//   - Residual: the relative amount by which a fit misses its equations.
//   - Dual and duality gap: the dual is a vector that proves a bound on the best possible objective. The
//     gap is the relative distance from the fit's objective to that bound, and is zero at the optimum.
//   - Margin: the least value of y·f(x) over the training rows, divided by the norm of the classifier f.
//   - Edge: in boosting, the correlation of a column with the labels under the current row weights.
//   - Gram matrix: the matrix K of the kernel's values between all pairs of training rows.
//   - Trend: a polynomial, such as an intercept, that is added to a kernel fit and is not penalised.
//   - Risk: the mean squared distance from a fit to the true function, on new rows.
//   - Noise gain: the variance of a prediction, for each unit of noise variance in the training targets.
//   - Law: a probability distribution.
//   - Pilot: the sample from which a learning curve is measured.
//
// # Rules for the whole package
//
// An input may be any [mat.Matrix] or [mat.Vector], and views and transposes give the same result as a
// dense copy. A sparse matrix is read through [mat.NonZeroDoer] or its row and column versions, and is then
// held densely. Inputs are never changed, whatever is kept is a copy, and accessors return copies.
//
// A constructor returns a finished, immutable value that is safe for concurrent use. The exceptions are
// [Boost] and [Descent], which change as they run. Models can be saved with MarshalBinary or
// [encoding/json], and open in every later release.
//
// Bad input gets an error, and never a panic or a NaN with a nil error. Functions of scalars that return no
// error follow package math, and return NaN. No jitter is ever added to a matrix.
//
// A nil pointer to options, and each zero field, means the default. Structs may gain fields, so write their
// literals with keys.
//
// Long work takes a context, stops within about 100 ms of its cancellation, and leaves no goroutine behind.
// A panic in one of your functions reaches your goroutine. [WithCompute] puts the number of workers, a
// memory limit and a [Progress] callback into the context. On one machine, results are the same to the bit
// for any number of workers, unless you register your own BLAS.
//
// # Speed, and your own BLAS
//
// Matrix products and factorisations run on all cores, in assembly for AVX2, AVX-512 and NEON, with no cgo.
// They run on gonum's blas64 instead on other processors, under the build tag purego, and whenever the
// program has registered a BLAS of its own (OpenBLAS, MKL, Accelerate) with blas64.Use. Stock gonum is many
// times slower than either. Register your BLAS with blas32.Use too, so that large fits can still factorise
// in single precision.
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
