package apitest

import (
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm"
	"github.com/minnorm/minnorm/internal/vec"
)

// A translation holds the data of translations.py. Its methods make the calls that
// docs/from-python.md advises, and name their results as that script does.
type translation struct {
	x, z, both, wide   *mat.Dense
	y, labels, weights *mat.VecDense
	chosenAlpha        float64
	ours               map[string][]float64
}

const translatedRows, translatedCols = 60, 3

func TestTranslationsFromPython(t *testing.T) {
	const n, d = translatedRows, translatedCols
	var r struct {
		X, Z, Both, Labels, Weights, Wide []float64
		Alpha                             float64
		Python                            map[string][]float64
	}
	must(0, json.Unmarshal(must(os.ReadFile("../../testdata/reference/translations.json")), &r))
	c := translation{
		x: mat.NewDense(n, d, r.X), z: mat.NewDense(5, d, r.Z), both: mat.NewDense(n, 2, r.Both),
		wide: mat.NewDense(8, 20, r.Wide), labels: vector(r.Labels...), weights: vector(r.Weights...),
		chosenAlpha: r.Alpha, ours: map[string][]float64{},
	}
	c.y = mat.VecDenseCopyOf(c.both.ColView(0))
	c.kernelRidge()
	c.kernels()
	c.splines()
	c.processes()
	c.linearModels()
	c.classifiers()

	sample := mat.Col(nil, 0, c.y)[:10]
	normal := minnorm.Estimate{Mean: stat.Mean(sample, nil), StdErr: stat.StdDev(sample, nil) / math.Sqrt(10), Trials: 10}
	low, high := normal.Interval(0.95)
	c.set("t.interval", vector(low, high))
	next := 0
	inOrder := func(context.Context, *rand.Rand) (map[string]float64, error) {
		next++
		return map[string]float64{"y": sample[next-1]}, nil
	}
	sim := must(minnorm.Simulate(minnorm.WithCompute(ctx, minnorm.Compute{Workers: 1}), 10, 1, inOrder))
	if lower, higher := sim.Estimate("y").Interval(0.95); !(lower < low && higher > high) {
		t.Errorf("the interval from %v to %v is no wider than Student's", lower, higher)
	}

	for name, want := range r.Python {
		tol := 1e-8
		if strings.HasPrefix(name, "SVC") { // which keeps its kernel's values in single precision
			tol = 1e-5
		}
		if got := c.ours[name]; len(got) != len(want) || !floats.EqualApprox(got, want, tol) {
			t.Errorf("%s: got %.9g, and Python gives %.9g", name, got, want)
		}
	}
}

// set records the entries of some results, row by row.
func (c translation) set(name string, results ...mat.Matrix) {
	for _, result := range results {
		c.ours[name] = slices.Concat(c.ours[name], mat.DenseCopyOf(result).RawMatrix().Data)
	}
}

func (c translation) predict(k minnorm.Kernel, o minnorm.InterpolantOptions) mat.Matrix {
	return must(must(minnorm.NewKernelInterpolant(ctx, k, c.x, c.y, &o)).Predict(ctx, c.z))
}

// rowRidges gives row i the ridge weights[i].
func (c translation) rowRidges() minnorm.InterpolantOptions {
	reciprocals := vec.Map(c.weights.RawVector().Data, func(w float64) float64 { return 1 / w })
	return minnorm.InterpolantOptions{Ridge: 1, RowWeights: vector(reciprocals...)}
}

func (c translation) kernelRidge() {
	rbf, o := minnorm.GaussianKernel{}, &minnorm.InterpolantOptions{Ridge: 0.1}
	c.set("KernelRidge", c.predict(rbf, *o))
	c.set("KernelRidge, its default kernel",
		c.predict(minnorm.LinearKernel{}, minnorm.InterpolantOptions{Ridge: 0.1 / translatedCols}))
	c.set("KernelRidge, sample_weight", c.predict(rbf, minnorm.InterpolantOptions{Ridge: 0.1, RowWeights: c.weights}))
	ridges := []float64{0.1, 1}
	for target, step := range must(minnorm.RidgePath(ctx, rbf, c.x, c.both, ridges, nil)) {
		c.set("KernelRidge, an array for alpha", must(step.Interpolant.Predict(ctx, c.z)).ColView(target))
	}
	given := must(minnorm.NewKernelInterpolant(ctx, minnorm.PrecomputedKernel{}, product(c.x, c.x.T()), c.y, o))
	c.set("KernelRidge, precomputed", must(given.Predict(ctx, product(c.z, c.x.T()))))
	c.set("GridSearchCV", must(minnorm.SelectKernel(ctx, []minnorm.Kernel{rbf}, c.x, c.both, ridges, nil)).Errors)
	curve := must(minnorm.NewLearningCurve(ctx, rbf, c.x, c.both, seeded(1), o))
	c.set("learning_curve's score", vector(must(curve.At(translatedRows)).MSE/2))
}

func (c translation) kernels() {
	lengths := mat.NewDiagDense(translatedCols, []float64{1, 1.0 / 2, 1.0 / 4})
	for name, k := range map[string]minnorm.Kernel{
		"rbf":                       minnorm.GaussianKernel{},
		"linear":                    minnorm.PolynomialKernel{Coef: []float64{0, translatedCols}},
		"poly":                      minnorm.PolynomialKernel{Coef: []float64{1, 3, 3, 1}},
		"RBF":                       minnorm.GaussianKernel{Gamma: 1.0 / (2 * 2 * 2)},
		"Matern":                    minnorm.MaternKernel{Nu: 2.5, Gamma: 1.0 / 2},
		"an array for length_scale": must(minnorm.NewMetricKernel(minnorm.GaussianKernel{Gamma: 0.5}, lengths)),
	} {
		c.set(name, must(minnorm.Gram(ctx, k, c.z)))
	}
	c.set("laplacian, on one column", must(minnorm.Gram(ctx, minnorm.LaplaceKernel{Gamma: 0.4}, c.z.ColView(0))))
}

func (c translation) splines() {
	type options = minnorm.InterpolantOptions
	plate, cubic := minnorm.SplineKernel{}, minnorm.SplineKernel{Power: 3}
	c.set("RBFInterpolator", c.predict(plate, options{}))
	c.set("RBFInterpolator, linear", c.predict(minnorm.SplineKernel{Power: 1}, options{Ridge: 0.1}))
	c.set("RBFInterpolator, linear with degree=0", c.predict(minnorm.SplineKernel{Power: 1}, options{Intercept: true}))
	c.set("RBFInterpolator, cubic", c.predict(cubic, options{Ridge: 0.1, Degree: 2}))
	c.set("RBFInterpolator, quintic", c.predict(minnorm.SplineKernel{Power: 5}, options{Ridge: 0.1}))
	c.set("RBFInterpolator, an array for smoothing", c.predict(plate, c.rowRidges()))
	c.set("RBFInterpolator, gaussian",
		c.predict(minnorm.GaussianKernel{Gamma: 0.5 * 0.5}, options{Ridge: 0.1, Intercept: true}))
	c.x, c.z = mat.DenseCopyOf(c.x.ColView(0)), mat.DenseCopyOf(c.z.ColView(0))
	c.set("CubicSpline", c.predict(cubic, options{}))
	c.set("make_smoothing_spline", c.predict(cubic, options{Ridge: 12 * 0.1, RowWeights: c.weights}))
}

func (c translation) processes() {
	k := minnorm.MaternKernel{Gamma: 1.0 / 2}
	g := must(minnorm.NewGramFactor(ctx, k, c.x, &minnorm.InterpolantOptions{Ridge: 0.1}))
	c.set("GaussianProcessRegressor", must(must(g.Interpolate(ctx, c.y)).Predict(ctx, c.z)))
	c.set("GaussianProcessRegressor, an array for alpha", c.predict(k, c.rowRidges()))
	c.ours["return_std"] = vec.Map(must(g.Variance(ctx, c.z)).RawVector().Data, math.Sqrt)
	c.ours["log_marginal_likelihood"] = must(g.LogLikelihood(ctx, c.y))
}

func (c translation) linearModels() {
	const n, d = translatedRows, translatedCols
	squares := func(y mat.Vector, alpha float64) mat.Matrix {
		o := &minnorm.InterpolantOptions{Ridge: alpha / d, Intercept: true, LeastSquares: true}
		return must(must(minnorm.NewMinL2Interpolant(ctx, c.x, y, o)).Predict(c.z))
	}
	c.set("LinearRegression", squares(c.y, 0))
	c.set("Ridge", squares(c.y, 5))
	c.set("Ridge, an array for alpha", squares(c.y, 5), squares(c.both.ColView(1), 50))
	penalised := func(q, penalty float64, weights mat.Vector) mat.Matrix {
		o := &minnorm.PursuitOptions{Penalty: penalty, Intercept: true, RowWeights: weights}
		return must(must(minnorm.NewMinLqInterpolant(ctx, q, c.x, c.y, o)).Predict(c.z))
	}
	c.set("Ridge, by a Penalty", penalised(2, 5, nil))
	c.set("Lasso", penalised(1, 0.2*n, nil))
	c.set("Lasso, sample_weight", penalised(1, 0.2*mat.Sum(c.weights), c.weights))
	c.set("LassoCV's alpha_", penalised(1, c.chosenAlpha*n, nil))
	for _, f := range must(minnorm.LassoPath(ctx, c.x, c.y, []float64{0.5 * n, 0.2 * n}, nil)) {
		c.set("lasso_path", f.Weights())
	}
	c.set("lstsq", must(minnorm.NewMinL2Interpolant(ctx, c.wide, c.y.SliceVec(0, 8), nil)).Weights())
	c.set("linprog, basis pursuit", must(minnorm.NewMinL1Interpolant(ctx, c.wide, c.y.SliceVec(0, 8), nil)).Weights())
}

func (c translation) classifiers() {
	c.set("linprog, L1 margin", must(minnorm.NewMinL1Classifier(ctx, c.wide, c.labels.SliceVec(0, 8), nil)).Weights())
	svc, plain := &minnorm.MarginOptions{Cost: 0.7, Intercept: true}, &minnorm.MarginOptions{Cost: 0.7}
	scale := 1 / (translatedCols * stat.PopVariance(c.x.RawMatrix().Data, nil))
	for name, k := range map[string]minnorm.GaussianKernel{"SVC": {Gamma: scale}, "SVC, auto": {}} {
		c.set(name, must(must(minnorm.NewKernelClassifier(ctx, k, c.x, c.labels, svc)).Decision(ctx, c.z)))
	}
	c.set("SVC, linear", must(must(minnorm.NewMinL2Classifier(ctx, c.x, c.labels, svc)).Decision(c.z)))
	c.set("LinearSVC, no intercept", must(must(minnorm.NewMinL2Classifier(ctx, c.x, c.labels, plain)).Decision(c.z)))
	var x, z mat.Dense
	x.Augment(c.x, ones(translatedRows))
	z.Augment(c.z, ones(5))
	c.set("LinearSVC", must(must(minnorm.NewMinL2Classifier(ctx, &x, c.labels, plain)).Decision(&z)))
	c.set("balanced", must(minnorm.BalancedWeights(c.labels)))

	rule := &minnorm.BoostOptions{Rule: minnorm.AdaBoostStep}
	b := boosted(must(minnorm.NewStumps(ctx, c.x)), c.labels, rule, minnorm.UntilRound(8))
	decisions := must(b.Decision(c.z))
	decisions.ScaleVec(2/mat.Norm(b.Weights(), 1), decisions)
	c.set("AdaBoostClassifier", decisions)
	columns, _, err := minnorm.OneVsRest([]int{7, 3, 5, 3})
	c.set("LabelBinarizer", must(columns, err))
}
