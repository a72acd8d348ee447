package apitest

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

const wavyNoise = 0.1

// wavy draws a table whose target depends on its first two columns, with a deviation of about 1.
func wavy(seed uint64, n, d int) (x, y *mat.Dense) {
	rng := seeded(seed)
	x = gaussian(rng, n, d)
	return x, generate(n, 1, func(i, _ int) float64 {
		return math.Sin(2*x.At(i, 0)) + math.Cos(1.5*x.At(i, 1)) + wavyNoise*rng.NormFloat64()
	})
}

func adapted(x, y mat.Matrix, weights ...float64) *minnorm.AdaptiveRegressor {
	o := new(minnorm.AdaptiveOptions)
	if weights != nil {
		o.RowWeights = vector(weights...)
	}
	return must(minnorm.NewAdaptiveRegressor(ctx, x, y, o))
}

func stacked(parts ...mat.Matrix) *mat.Dense {
	all := mat.DenseCopyOf(parts[0])
	for _, part := range parts[1:] {
		var longer mat.Dense
		longer.Stack(all, part)
		all = &longer
	}
	return all
}

// wantGoodFit holds the error on new rows to a multiple of the noise, and the 90% interval to about that share.
func wantGoodFit(t *testing.T, what string, r *minnorm.AdaptiveRegressor, z, truth *mat.Dense, multiple float64) {
	t.Helper()
	n, _ := z.Dims()
	low, high, err := r.Interval(ctx, z, 0.9)
	must(0, err)
	covered := mat.Sum(generate(n, 1, func(i, _ int) float64 {
		return indicator(low.At(i, 0) <= truth.At(i, 0) && truth.At(i, 0) <= high.At(i, 0)) / float64(n)
	}))
	miss := floats.Distance(mat.Col(nil, 0, must(r.Predict(ctx, z))), mat.Col(nil, 0, truth), 2) / math.Sqrt(float64(n))
	if !(miss <= multiple*wavyNoise && 0.83 <= covered && covered <= 0.96) {
		t.Errorf("%s: the error is %.3g, and the 90%% interval covers %.3g", what, miss, covered)
	}
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// The sizes are those of the search by folds, and of the search on cells.
func TestAdaptiveRegressorFindsTheRelevantColumns(t *testing.T) {
	z, truth := wavy(1, 1000, 12)
	for _, n := range []int{250, 1100} {
		r := adapted(wavy(2, n, 12))
		wantGoodFit(t, fmt.Sprint(n, " rows"), r, z, truth, 1.6)
		shares := r.Relevance()
		wantNear(t, "the sum of the shares", floats.Sum(shares), 1, 1e-12)
		wantNear(t, "the first two", shares[0]+shares[1], 1, 0.01)
	}
}

// On the steps' plateaus the errors are tiny, and depend much on the kernel that each fold finds.
func TestAdaptiveRegressorOnSteps(t *testing.T) {
	steps := func(x *mat.Dense) *mat.Dense {
		return generate(x.RawMatrix().Rows, 1, func(i, _ int) float64 { return math.Floor(x.At(i, 0)) })
	}
	x, z := gaussian(seeded(1), 300, 3), gaussian(seeded(2), 1000, 3)
	wantGoodFit(t, "steps of height 1", adapted(x, steps(x)), z, steps(z), 2)
}

func TestAdaptiveRegressorIgnoresUnitsAndOrder(t *testing.T) {
	x, y := wavy(3, 150, 4)
	z, _ := wavy(4, 50, 4)
	inUnits := func(x *mat.Dense) *mat.Dense {
		return generate(x.RawMatrix().Rows, 5, func(i, j int) float64 {
			return []float64{1.7e9, 0, 5e6, 0, 7}[j] + []float64{1e7, 1e-200, 10, 1e200, 0}[j]*x.At(i, j%4)
		})
	}
	clean := adapted(x, y)
	want := must(clean.Predict(ctx, z))
	raw := adapted(inUnits(x), scaled(1e100, y))
	wantMatrix(t, "the fit in other units", scaled(1e-100, must(raw.Predict(ctx, inUnits(z)))), want, 0.01)
	wantNear(t, "a constant column's share", raw.Relevance()[4], 0, 0)

	reversed := func(m *mat.Dense) *mat.Dense {
		return generate(150, m.RawMatrix().Cols, func(i, j int) float64 { return m.At(149-i, j) })
	}
	wantMatrix(t, "the fit to reversed rows", must(adapted(reversed(x), reversed(y)).Predict(ctx, z)), want, 0)
	wantMatrix(t, "the fit to all rows twice", must(adapted(stacked(x, x), stacked(y, y)).Predict(ctx, z)), want, 0)
}

func TestAdaptiveModelsHaveTheSameBitsOnAnyWorkers(t *testing.T) {
	skipUnlessLong(t)
	for _, n := range []int{100, 1100} {
		x, y := wavy(5, n, 2)
		saved := func(workers int) []byte {
			ctx := minnorm.WithCompute(ctx, minnorm.Compute{Workers: workers})
			return must(must(minnorm.NewAdaptiveRegressor(ctx, x, y, nil)).MarshalBinary())
		}
		if !bytes.Equal(saved(1), saved(19)) {
			t.Errorf("the model of %d rows depends on the workers", n)
		}
	}
}

func TestAdaptiveRowWeights(t *testing.T) {
	x, y := wavy(6, 200, 2)
	z, truth := wavy(7, 1000, 2)
	wild, weights := mat.DenseCopyOf(y), slices.Repeat([]float64{3}, 200)
	for i := range 30 {
		wild.Set(i, 0, y.At(i, 0)+10*math.Sin(float64(i*i)))
		weights[i] = 3e-4
	}
	wantGoodFit(t, "with light outliers", adapted(x, wild, weights...), z, truth, 1.6)

	clear(weights[:30])
	want := must(adapted(x.Slice(30, 200, 0, 2), y.Slice(30, 200, 0, 1)).Predict(ctx, z))
	wantMatrix(t, "the fit with zero weights", must(adapted(x, wild, weights...).Predict(ctx, z)), want, 0)

	weights = slices.Concat(slices.Repeat([]float64{2}, 20), slices.Repeat([]float64{1}, 180))
	want = must(adapted(stacked(x, x.Slice(0, 20, 0, 2)), stacked(y, y.Slice(0, 20, 0, 1))).Predict(ctx, z))
	wantMatrix(t, "the fit with weights of 2", must(adapted(x, y, weights...).Predict(ctx, z)), want, 1e-3)

	weights[0] = math.Inf(1)
	wantNear(t, "a pinned row", must(adapted(x, y, weights...).Predict(ctx, x)).At(0, 0), y.At(0, 0), 1e-5)
}

// Records that were entered twice, under different serial numbers, must not pass for proof that there is no noise.
func TestAdaptiveRegressorOnRecordsEnteredTwice(t *testing.T) {
	numbered := func(x *mat.Dense) *mat.Dense {
		n, _ := x.Dims()
		serials, table := seeded(3).Perm(n), new(mat.Dense)
		table.Augment(x, generate(n, 1, func(i, _ int) float64 { return 400 * float64(serials[i]) / float64(n) }))
		return table
	}
	x, y := wavy(5, 200, 2)
	z, truth := wavy(6, 1000, 2)
	for _, repeats := range []int{60, 200} {
		r := adapted(numbered(stacked(x, x.Slice(0, repeats, 0, 2))), stacked(y, y.Slice(0, repeats, 0, 1)))
		wantGoodFit(t, fmt.Sprint(repeats, " repeats"), r, numbered(z), truth, 1.6)
	}
}

// Under weights that fade, the rows of almost no weight must hardly matter.
func TestAdaptiveRegressorUnderFadingWeights(t *testing.T) {
	z := gaussian(seeded(1), 500, 3)
	weights := flat(generate(200, 1, func(i, _ int) float64 { return math.Pow(0.9, float64(i)) }))
	for seed := range uint64(6) {
		x := gaussian(seeded(2+seed), 200, 3)
		noise := gaussian(seeded(20+seed), 200, 1)
		y := generate(200, 1, func(i, _ int) float64 { return math.Tanh(x.At(i, 0)) + x.At(i, 1) + 0.1*noise.At(i, 0) })
		got, want := must(adapted(x, y, weights...).Predict(ctx, z)), flat(generate(500, 1, func(i, _ int) float64 {
			return math.Tanh(z.At(i, 0)) + z.At(i, 1)
		}))
		wantNear(t, "the error, beside a deviation of 1.2", floats.Distance(flat(got), want, 2)/math.Sqrt(500), 0, 0.3)
	}
	x, y := wavy(1, 30, 2)
	pinned := adapted(x, y, slices.Repeat([]float64{math.Inf(1)}, 30)...)
	wantMatrix(t, "all rows pinned", must(pinned.Predict(ctx, x)), y, 1e-4)
}

// The third column says nothing, but the target is higher where it is missing.
func TestAdaptiveMissingValues(t *testing.T) {
	withGaps := func(x, y *mat.Dense) (*mat.Dense, *mat.Dense) {
		for i := 0; i < x.RawMatrix().Rows; i += 3 {
			x.Set(i, 2, math.NaN())
			y.Set(i, 0, y.At(i, 0)+2)
		}
		return x, y
	}
	r := savedAndLoaded(adapted(withGaps(wavy(8, 250, 4))))
	z, truth := withGaps(wavy(9, 1000, 4))
	wantGoodFit(t, "with gaps", r, z, truth, 1.7)
	if shares := r.Relevance(); len(shares) != 4 || shares[2] < 10*shares[3] {
		t.Errorf("the shares are %v", shares)
	}
	wantNear(t, "the slope by a missing value", must(r.Gradient(ctx, z, 0)).At(0, 2), 0, 0)
	wantError(t, errorOf(minnorm.Gram(ctx, r.Kernel(), z)), minnorm.ErrNotFinite)
	z.Set(5, 3, math.NaN())
	wantError(t, errorOf(r.Predict(ctx, z)), minnorm.ErrNotFinite, "row 5, column 3", "no missing value in training")
}

func TestAdaptiveKernelAndGradient(t *testing.T) {
	x, y := wavy(10, 120, 3)
	z, _ := wavy(11, 20, 3)
	x.Apply(func(_, j int, v float64) float64 { return math.Exp(v) * math.Pow10(3*j) }, x)
	z.Apply(func(_, j int, v float64) float64 { return math.Exp(v) * math.Pow10(3*j) }, z)
	r := adapted(x, y)
	f := must(minnorm.NewKernelInterpolant(ctx, r.Kernel(), x, y, &options{Ridge: r.Ridge(), Intercept: true}))
	wantMatrix(t, "a fit with its kernel", must(savedAndLoaded(f).Predict(ctx, z)), must(r.Predict(ctx, z)), 1e-8)
	got, want := must(r.Gradient(ctx, z, 0)), centralDifferences(predictor(f), z, 0, 1e-5, 1e-2, 10)
	for j := range 3 {
		wantMatrix(t, "the gradient", got.ColView(j), want.ColView(j), 1e-4)
	}
	gram := must(minnorm.CrossGram(ctx, r.Kernel(), z, x))
	wantNear(t, "Eval", r.Kernel().Eval(z.RawRowView(1), x.RawRowView(2)), gram.At(1, 2), 1e-13)
}

func TestAdaptiveRegressorOnDegenerateTables(t *testing.T) {
	x, y := wavy(12, 12, 200)
	nan := math.NaN()
	for name, c := range map[string]struct{ x, y mat.Matrix }{
		"three rows":        {vector(1, 2, 4), vector(5, 3, 4)},
		"wide":              {x, y},
		"wide, and mixed":   {x.Slice(0, 5, 0, 30), y.Slice(0, 5, 0, 1)},
		"constant columns":  {mat.NewDense(12, 2, nil), y},
		"one row, thrice":   {vector(1, 1, 1), vector(2, 2, 2)},
		"two rows":          {vector(1, 1, 3), vector(2, 2, 5)},
		"all missing":       {vector(nan, nan, nan), vector(1, 2, 4)},
		"one value present": {vector(nan, 1, nan, nan), vector(1, 2, 4, 0)},
		"a remote row":      {vector(1, 2, 3, 4, 1e300), vector(1, 2, 4, 0, 3)},
		"extreme values":    {vector(-1e308, 0, 1e308, 5e307), vector(1e-300, 0, 3e-300, 0)},
	} {
		r := savedAndLoaded(adapted(c.x, c.y))
		low, high, err := r.Interval(ctx, c.x, 0.9)
		must(0, err)
		got, slack := must(r.Predict(ctx, c.x)), (mat.Max(c.y)-mat.Min(c.y))/2
		if !(mat.Min(got) >= mat.Min(c.y)-slack && mat.Max(got) <= mat.Max(c.y)+slack && low.At(0, 0) <= high.At(0, 0)) {
			t.Errorf("%s: the predictions are %v", name, flat(got))
		}
		wantNear(t, name+": the sum of the shares", floats.Sum(r.Relevance()), 1, 1e-12)
	}
}

func TestAdaptiveRegressorWithSeveralTargets(t *testing.T) {
	x, y := wavy(13, 200, 2)
	z, _ := wavy(14, 100, 2)
	r := adapted(x, generate(200, 3, func(i, j int) float64 { return []float64{y.At(i, 0), 7, 1e9 - 1e6*y.At(i, 0)}[j] }))
	wantMatrix(t, "the first target", must(r.Predict(ctx, x)).ColView(0), must(adapted(x, y).Predict(ctx, x)), 0.05)
	low, high, err := r.Interval(ctx, z, 0.5)
	must(0, err)
	wantNear(t, "a constant target", mat.Min(low.ColView(1)), 7, 0)
	wantNear(t, "a constant target", mat.Max(high.ColView(1)), 7, 0)
	wantNear(t, "the third target", high.At(0, 2), 1e9-1e6*low.At(0, 0), 1e-2)
}

// Under too little memory for a factorisation, the fit is matrix-free and the scores are of held-out rows.
func TestAdaptiveRegressorUnderAMemoryLimit(t *testing.T) {
	skipUnlessLong(t)
	x, y := wavy(15, 6000, 2)
	z, truth := wavy(16, 1000, 2)
	within := func(bytes int64) context.Context { return minnorm.WithCompute(ctx, minnorm.Compute{MaxBytes: bytes}) }
	r := must(minnorm.NewAdaptiveRegressor(within(128<<20), x, y, nil))
	wantGoodFit(t, "in 128 MiB", r, z, truth, 1.15)
	if size := len(must(r.MarshalBinary())); size > 6000*8*10 {
		t.Errorf("the saved model has %d bytes", size)
	}
	wantError(t, errorOf(minnorm.NewAdaptiveRegressor(within(1<<20), x, y, nil)), minnorm.ErrTooLarge)
	wantError(t, errorOf(minnorm.NewAdaptiveRegressor(ctx, huge{1 << 30, 8}, huge{1 << 30, 1}, nil)), minnorm.ErrTooLarge)
}

func TestAdaptiveProgressAndCancellation(t *testing.T) {
	x, y := wavy(17, 60, 2)
	for _, stopAt := range []string{"search", "folds"} {
		cancellable, cancel := context.WithCancel(ctx)
		progress := func(p minnorm.Progress) {
			if p.Stage == stopAt {
				cancel()
			}
		}
		watched := minnorm.WithCompute(cancellable, minnorm.Compute{Progress: progress})
		wantError(t, errorOf(minnorm.NewAdaptiveRegressor(watched, x, y, nil)), context.Canceled)
		cancel()
	}
}

func TestAdaptiveRefusals(t *testing.T) {
	x, y, nan := vector(1, 2, 4), vector(5, 3, 4), math.NaN()
	fit := func(x, y mat.Matrix, weights mat.Vector) error {
		return errorOf(minnorm.NewAdaptiveRegressor(ctx, x, y, &minnorm.AdaptiveOptions{RowWeights: weights}))
	}
	wantError(t, fit(vector(1, 2), vector(1, 2), nil), minnorm.ErrShape, "needs 3")
	wantError(t, fit(x, vector(1, 2), nil), minnorm.ErrShape, "y has 2 rows")
	wantError(t, fit(nil, y, nil), minnorm.ErrShape, "nil")
	wantError(t, fit(x, vector(1, nan, 2), nil), minnorm.ErrNotFinite, "y has NaN in row 1")
	wantError(t, fit(vector(1, math.Inf(1), 2), y, nil), minnorm.ErrNotFinite, "row 1, column 0")
	wantError(t, fit(x, y, vector(1, -1, 1)), minnorm.ErrArgument, "RowWeights[1]")
	wantError(t, errorOf(minnorm.NewAdaptiveClassifier(ctx, x, []int{1, 2}, nil)), minnorm.ErrShape, "2 labels")
	r := adapted(x, y)
	wantError(t, errorOf(r.Predict(ctx, x.T())), minnorm.ErrShape)
	for _, level := range []float64{0, 1, 90, nan} {
		_, _, err := r.Interval(ctx, x, level)
		wantError(t, err, minnorm.ErrArgument, "level")
	}
	_, _, err := new(minnorm.AdaptiveRegressor).Interval(ctx, x, 0.9)
	wantError(t, err, minnorm.ErrArgument)
	wantError(t, errorOf(new(minnorm.AdaptiveClassifier).Predict(ctx, x)), minnorm.ErrArgument)
	if k := new(minnorm.AdaptiveClassifier).Kernel(); k != nil {
		t.Errorf("a zero value has the kernel %v", k)
	}
}

func BenchmarkAdaptiveRegressor(b *testing.B) {
	x, y := wavy(1, 600, 20)
	r, row := adapted(x, y), x.Slice(0, 1, 0, 20)
	for name, call := range map[string]func(){
		"fit":          func() { adapted(x, y) },
		"one row":      func() { must(r.Predict(ctx, row)) },
		"one interval": func() { _, _, _ = r.Interval(ctx, row, 0.9) },
		"gradients":    func() { must(r.Gradient(ctx, x, 0)) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				call()
			}
		})
	}
}

// The files are the first that were saved. Whatever a later search finds, they must answer as they did.
func TestSavedAdaptiveModelsAnswerAsTheyDid(t *testing.T) {
	x, y := wavy(1, 12, 2)
	x.Set(3, 1, math.NaN())
	z := matrix([]float64{0.5, -1}, []float64{-0.25, math.NaN()})
	r, c := new(minnorm.AdaptiveRegressor), new(minnorm.AdaptiveClassifier)
	for _, saved := range []struct {
		name   string
		loaded saveable
		fit    func() saveable
		answer func() (*mat.Dense, error)
	}{
		{"AdaptiveRegressor", r, func() saveable { return adapted(x, y) }, func() (*mat.Dense, error) {
			low, high, err := r.Interval(ctx, z, 0.8)
			if err != nil {
				return nil, err
			}
			return stacked(low, high), nil
		}},
		{"AdaptiveClassifier", c, func() saveable {
			return must(minnorm.NewAdaptiveClassifier(ctx, x, slices.Repeat([]int{-1, 5, 5, 9}, 3), nil))
		}, func() (*mat.Dense, error) { return c.Probabilities(ctx, z) }},
	} {
		data := pinnedFile(t, saved.name+".v1.bin", func() []byte { return must(saved.fit().MarshalBinary()) })
		// No altered byte may cause a panic, in loading or in use.
		for i := 0; i < len(data)-4; i++ {
			altered := slices.Clone(data)
			altered[i] ^= 0x81
			if err := saved.loaded.UnmarshalBinary(resealed(altered)); err == nil {
				_, _ = saved.answer()
			} else {
				wantError(t, err, minnorm.ErrEncoding)
			}
			*r, *c = minnorm.AdaptiveRegressor{}, minnorm.AdaptiveClassifier{}
		}
		must(0, saved.loaded.UnmarshalBinary(data))
		wantPinned(t, saved.name, flat(must(saved.answer())))
		wantNothingLost(t, saved.name, saved.loaded, data)
		*r = minnorm.AdaptiveRegressor{}
	}
}
