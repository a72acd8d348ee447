package apitest

import (
	"fmt"
	"math"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// splitMix is the source of testdata/reference/curves.py.
type splitMix uint64

func (s *splitMix) Uint64() uint64 {
	*s += 0x9E3779B97F4A7C15
	z := uint64(*s)
	z = (z ^ z>>30) * 0xBF58476D1CE4E5B9
	z = (z ^ z>>27) * 0x94D049BB133111EB
	return z ^ z>>31
}

// A record is a row of a reference table, by its titles.
type record map[string]string

func (r record) number(title string) float64 { return must(strconv.ParseFloat(r[title], 64)) }

func curveRecords(kind string) (records []record) {
	rows := referenceTable("curves.csv")
	for _, row := range rows[1:] {
		r := record{}
		for j, title := range rows[0] {
			r[title] = row[j]
		}
		if r["kind"] == kind {
			records = append(records, r)
		}
	}
	if len(records) == 0 {
		panic("no records of " + kind)
	}
	return records
}

// referencePilot has the targets "value" and "sign".
func referencePilot() (*mat.Dense, map[string]*mat.Dense) {
	src := splitMix(1)
	table := generate(300, 5, func(int, int) float64 { return float64(src.Uint64()>>11) / (1 << 53) })
	value := func(i, _ int) float64 {
		row := table.RawRowView(i)
		return math.Sin(6*row[0]) + 4*row[1]*row[2] - 1 + (row[4] - 0.5)
	}
	sign := func(i, _ int) float64 { return math.Copysign(1, value(i, 0)) }
	return mat.DenseCopyOf(table.Slice(0, 300, 0, 4)), map[string]*mat.Dense{
		"value": generate(300, 1, value), "sign": generate(300, 1, sign),
	}
}

func curveOf(k minnorm.Kernel, x, y mat.Matrix, ridge float64) (*minnorm.LearningCurve, error) {
	return minnorm.NewLearningCurve(ctx, k, x, y, new(splitMix), &minnorm.InterpolantOptions{Ridge: ridge})
}

// numbersOf has −1 for a share that is NaN.
func numbersOf(f minnorm.Forecast) *mat.VecDense {
	if math.IsNaN(f.Misclassified) {
		f.Misclassified = -1
	}
	return vector(f.MSE, f.Low, f.High, f.NoiseGain, f.Misclassified)
}

func TestForecastsMatchTheReference(t *testing.T) {
	x, targets := referencePilot()
	kernels := map[string]minnorm.Kernel{
		"laplace": minnorm.LaplaceKernel{Gamma: 1}, "gaussian": minnorm.GaussianKernel{Gamma: 5},
	}
	for i, r := range curveRecords("pilot") {
		o := &minnorm.InterpolantOptions{Ridge: r.number("ridge")}
		c := must(minnorm.NewLearningCurve(
			contexts[i%3%2], kernels[r["kernel"]], x, targets[r["data"]], new(splitMix), o))
		got := must(c.At(int64(r.number("n"))))
		want := minnorm.Forecast{
			MSE: r.number("mse"), Low: r.number("low"), High: r.number("high"),
			NoiseGain: r.number("gain"), Misclassified: r.number("misclassified"),
		}
		wantMatrix(t, fmt.Sprint(r), numbersOf(got), numbersOf(want), 1e-7)
		if got.Unstable != (r["unstable"] == "1") {
			t.Errorf("%v is %+v", r, got)
		}
	}
}

func TestAPilotsOwnErrorIsLeaveOneOut(t *testing.T) {
	x, k := gaussian(seeded(1), 90, 4), minnorm.NTK{Bias: true}
	oneHot := generate(90, 3, func(i, j int) float64 {
		if floats.MaxIdx(x.RawRowView(i)[:3]) == j {
			return 1
		}
		return 0
	})
	signed := generate(90, 3, func(i, j int) float64 { return 2*oneHot.At(i, j) - 1 })
	for _, y := range []*mat.Dense{oneHot, signed} {
		g := must(minnorm.NewGramFactor(ctx, k, x, &minnorm.InterpolantOptions{Ridge: 0.01}))
		scores := must(g.LeaveOneOut(ctx, y))
		wrong := 0.0
		for i := range 90 {
			wrong += 1 - oneHot.At(i, floats.MaxIdx(scores.RawRowView(i)))
		}
		f := must(must(curveOf(k, x, y, 0.01)).At(90))
		wantNear(t, "MSE", f.MSE, math.Pow(floats.Distance(flat(scores), flat(y), 2), 2)/90, 1e-10)
		wantNear(t, "Misclassified", f.Misclassified, wrong/90, 1e-12)
	}
	oneClass := must(curveOf(k, x, oneHot.ColView(0), 0.01))
	if f := must(oneClass.At(200)); !(0 < f.Misclassified && f.Misclassified < 0.3) {
		t.Errorf("a column of zeros and ones has %+v", f)
	}
}

func TestOrdinaryFormsOfAPilotAgree(t *testing.T) {
	x, targets := referencePilot()
	y, k := targets["value"], minnorm.LaplaceKernel{Gamma: 1}
	forecast := func(k minnorm.Kernel, x, y mat.Matrix) minnorm.Forecast {
		return must(must(curveOf(k, x, y, 0)).At(1000))
	}
	want := forecast(k, x, y)
	again := func(m mat.Matrix) *mat.Dense {
		_, cols := m.Dims()
		return generate(450, cols, func(i, j int) float64 { return m.At(i%300, j) })
	}
	stamped := generate(300, 4, func(i, j int) float64 { return 1.7e9 + 1e6*x.At(i, j) })
	for name, got := range map[string]minnorm.Forecast{
		"repeated": forecast(k, again(x), again(y)),
		"precomputed": forecast(
			minnorm.PrecomputedKernel{}, scaled(1e-200, must(minnorm.Gram(ctx, k, again(x)))), again(y)),
		"a function": forecast(minnorm.KernelFunc(k.Eval), opaque{x}, y.ColView(0)),
		"timestamps": forecast(minnorm.LaplaceKernel{Gamma: 1e-6}, stamped, y),
	} {
		wantMatrix(t, name, numbersOf(got), numbersOf(want), 1e-9)
	}
	wantNear(t, "MSE in other units", forecast(k, x, scaled(1e100, y)).MSE/1e200, want.MSE, 1e-12)
	if f := forecast(k, x, scaled(0, y)); f.High != 0 || f.NoiseGain != want.NoiseGain {
		t.Errorf("a zero target has %+v", f)
	}

	// Each row twice, with its target ± 0.5: the fit is the same, and misses each by 0.5² more.
	twice := generate(600, 4, func(i, j int) float64 { return x.At(i/2, j) })
	split := generate(600, 1, func(i, _ int) float64 { return y.At(i/2, 0) + float64(i%2) - 0.5 })
	clean := must(must(curveOf(k, x, y, 0)).At(300))
	wantNear(t, "MSE of clashing rows", must(must(curveOf(k, twice, split, 0)).At(300)).MSE, clean.MSE+0.25, 1e-12)
}

func TestRowsForInvertsAt(t *testing.T) {
	x, targets := referencePilot()
	c := must(curveOf(minnorm.LaplaceKernel{}, x, targets["value"], 0))
	for _, n := range []int64{1, 40, 299, 300, 301, 1234, 4800} {
		if got, err := c.RowsFor(must(c.At(n)).MSE); got != n || err != nil {
			t.Errorf("got %d rows and %v, want %d", got, err, n)
		}
	}
	wantError(t, errorOf(c.RowsFor(1e-3)), minnorm.ErrInconclusive, "reach", "4950")
	wantError(t, errorOf(c.RowsFor(-1)), minnorm.ErrArgument)
	wantError(t, errorOf(c.At(0)), minnorm.ErrArgument)
	if f := must(c.At(math.MaxInt64)); !f.Unstable || !(f.Low <= f.MSE && f.MSE <= f.High) {
		t.Errorf("far out, the forecast is %+v", f)
	}
}

// With a kernel that is all diagonal, or all ridge, the fit is zero at any size.
func TestAFitThatLearnsNothingHasAFlatCurve(t *testing.T) {
	x, y := gaussian(seeded(2), 80, 3), randomLabels(2, 80)
	for _, c := range []*minnorm.LearningCurve{
		must(curveOf(minnorm.GaussianKernel{Gamma: 1e9}, x, y, 0)),
		must(curveOf(minnorm.GaussianKernel{}, x, y, 1e30)),
	} {
		if f := must(c.At(800)); !(f.Low < 1 && 1 < f.High && f.MSE > 0.9 && f.NoiseGain < 1e-9) {
			t.Errorf("got %+v", f)
		}
	}
}

func TestBadPilotsAreRefused(t *testing.T) {
	x, y, k := gaussian(seeded(3), 60, 3), randomLabels(3, 60), minnorm.LaplaceKernel{}
	few := generate(60, 3, func(i, j int) float64 { return x.At(i%20, j) })
	wantError(t, errorOf(curveOf(k, x.Slice(0, 49, 0, 3), gaussian(seeded(1), 49, 1), 0)), minnorm.ErrShape, "49", "50")
	wantError(t, errorOf(curveOf(k, few, y, 0)), minnorm.ErrShape, "20", "Ridge")
	wantError(t, errorOf(curveOf(k, x, vector(1), 0)), minnorm.ErrShape)
	wantError(t, errorOf(curveOf(k, x, scaled(math.NaN(), y), 0)), minnorm.ErrNotFinite)
	wantError(t, errorOf(curveOf(k, x, scaled(1e200, y), 0)), minnorm.ErrNotFinite)
	wantError(t, errorOf(curveOf(minnorm.LinearKernel{}, x, y, 0)), minnorm.ErrNotInterpolable, "Ridge")
	wantError(t, errorOf(curveOf(k, huge{1 << 20, 2}, huge{1 << 20, 1}, 0)), minnorm.ErrTooLarge)
	wantError(t, errorOf(minnorm.NewLearningCurve(ctx, k, x, y, nil, nil)), minnorm.ErrArgument, "src")
	iterate := &minnorm.InterpolantOptions{Solver: minnorm.IterativeSolver}
	wantError(t, errorOf(minnorm.NewLearningCurve(ctx, k, x, y, seeded(1), iterate)),
		minnorm.ErrArgument, "factorisation")
	wantError(t, errorOf(new(minnorm.LearningCurve).At(5)), minnorm.ErrArgument)
}
