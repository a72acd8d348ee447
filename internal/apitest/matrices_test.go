package apitest

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// families holds optima that a cone solver confirmed.
var families = func() (r struct {
	Matrices []struct {
		Name            string
		Shape           [2]int
		I, J            []int
		X               [][]float64
		Y               []float64
		Penalty, Second float64
		Rank            int
	}
	Thresholds []struct{ Rho, Nu, Second float64 }
	Networks   []struct {
		Name            string
		X               [][]float64
		Y               []float64
		Bias, Margin    bool
		Penalty, Second float64
	}
	Entropy []struct {
		X          [][]float64
		Y, Weights []float64
		Scale      float64
	}
	Splines []struct {
		X, Y   []float64
		Second float64
	} `json:"free_bias_splines"`
}) {
	must(0, json.Unmarshal(must(os.ReadFile("../../testdata/reference/families.json")), &r))
	return r
}()

func singularValues(m mat.Matrix) []float64 {
	var svd mat.SVD
	svd.Factorize(m, mat.SVDNone)
	return svd.Values(nil)
}

// asMeasurements returns the sensing problem that some entries are.
func asMeasurements(rows, cols int, entries []minnorm.Entry) (*mat.Dense, *mat.VecDense) {
	x, y := mat.NewDense(len(entries), rows*cols, nil), mat.NewVecDense(len(entries), nil)
	for at, e := range entries {
		x.Set(at, e.Row*cols+e.Col, 1)
		y.SetVec(at, e.Value)
	}
	return x, y
}

// wantCertified checks a fit and its dual by dense algebra, and returns its objective.
func wantCertified(
	t *testing.T, name string, f *minnorm.MinNuclearInterpolant, x *mat.Dense, y *mat.VecDense, o minnorm.NuclearOptions,
) float64 {
	t.Helper()
	rows, cols := f.Dims()
	rest, dual := product(x, vector(flat(f)...)), f.Dual()
	rest.Sub(rest, y)
	objective, bound, miss := floats.Sum(singularValues(f)), mat.Dot(y, dual), mat.Norm(rest, 2)
	wantNear(t, name+": Norm", f.Norm(), objective, 1e-12*objective)
	wantNear(t, name+": Residual", f.Residual(), miss/y.Norm(2), 1e-12)
	if o.Penalty > 0 {
		objective, bound = miss*miss/2+o.Penalty*objective, o.Penalty*(bound-o.Penalty*mat.Dot(dual, dual)/2)
	}
	wantNear(t, name+": Gap", f.Gap(), math.Abs(1-bound/objective), 1e-9)
	spectral := singularValues(mat.NewDense(rows, cols, flat(product(x.T(), dual))))[0]
	if spectral > 1+1e-9 || f.Gap() > o.Tol || o.Penalty == 0 && f.Residual() > o.Tol {
		t.Errorf("%s: the dual's norm is %v, Gap %g and Residual %g", name, spectral, f.Gap(), f.Residual())
	}
	if u, s, v := f.SVD(); f.Rank() > 0 {
		wantMatrix(t, name+": SVD", product(u, mat.NewDiagDense(len(s), s), v.T()), f, 1e-12)
		wantMatrix(t, name+": the singular values", vector(s...), vector(singularValues(f)[:f.Rank()]...), 1e-12)
	}
	return objective
}

func TestLeastNuclearNormsMatchTheConeSolver(t *testing.T) {
	for _, c := range families.Matrices {
		rows, cols, o := c.Shape[0], c.Shape[1], minnorm.NuclearOptions{Tol: 1e-8, Penalty: c.Penalty}
		var entries []minnorm.Entry
		for at, i := range c.I {
			entries = append(entries, minnorm.Entry{Row: i, Col: c.J[at], Value: c.Y[at]})
		}
		var fits []*minnorm.MinNuclearInterpolant
		x, y := new(mat.Dense), vector(c.Y...)
		if entries == nil {
			x = matrix(c.X...)
		} else {
			x, _ = asMeasurements(rows, cols, entries)
			fits = append(fits, must(minnorm.CompleteMatrix(ctx, rows, cols, entries, &o)))
		}
		for _, f := range append(fits, must(minnorm.NewMinNuclearInterpolant(ctx, rows, cols, x, y, &o))) {
			wantNear(t, c.Name, wantCertified(t, c.Name, f, x, y, o), c.Second, 1e-7*c.Second)
			if f.Rank() != c.Rank && c.Name != "an empty row and column" { // whose optimum is not unique
				t.Errorf("%s has rank %d, want %d", c.Name, f.Rank(), c.Rank)
			}
		}
	}
}

// observe returns some noisy entries of a matrix of low rank, in a random order.
func observe(rng *rand.Rand, rows, cols, rank, count int, noise float64) []minnorm.Entry {
	u, v, seen := gaussian(rng, rows, rank), gaussian(rng, cols, rank), make(map[[2]int]bool, count)
	entries := make([]minnorm.Entry, 0, count)
	for len(entries) < count {
		if i, j := rng.IntN(rows), rng.IntN(cols); !seen[[2]int{i, j}] {
			seen[[2]int{i, j}] = true
			value := floats.Dot(u.RawRowView(i), v.RawRowView(j)) + noise*rng.NormFloat64()
			entries = append(entries, minnorm.Entry{Row: i, Col: j, Value: value})
		}
	}
	return entries
}

var randomMatrices = flag.Int("matrices", 40, "the number of random problems for the least nuclear norm")

// The values are Gaussian, or ratings with ties, or have an offset. Measurements have mixed units, and repeat.
func TestRandomMatricesAreCertified(t *testing.T) {
	for seed := range uint64(*randomMatrices) {
		rng, name := seeded(seed), fmt.Sprint("seed ", seed)
		rows, cols := 1+rng.IntN(14), 1+rng.IntN(14)
		entries := observe(rng, rows, cols, 1+rng.IntN(3), 1+rng.IntN(rows*cols), float64(rng.IntN(2)))
		for i, e := range entries {
			entries[i].Value = []float64{e.Value, min(max(math.Round(3+e.Value), 1), 5), 1000 + e.Value}[seed%3]
		}
		o := minnorm.NuclearOptions{Tol: 1e-6, Penalty: float64(rng.IntN(2)) * math.Pow(10, 6*rng.Float64()-5)}
		x, y := asMeasurements(rows, cols, entries)
		f, err := minnorm.CompleteMatrix(ctx, rows, cols, entries, &o)
		if seed%4 == 3 {
			x = gaussian(rng, len(entries)+1, rows*cols)
			x.Apply(func(i, _ int, v float64) float64 { return math.Pow(10, float64(i%3)) * (v + 2) }, x)
			x.SetRow(len(entries), x.RawRowView(0))
			y = vector(flat(product(x, vector(flat(product(gaussian(rng, rows, 2), gaussian(rng, 2, cols)))...)))...)
			f, err = minnorm.NewMinNuclearInterpolant(ctx, rows, cols, x, y, &o)
		}
		if err != nil {
			t.Errorf("%s, %d×%d with %d and a penalty of %.2g: %v", name, rows, cols, y.Len(), o.Penalty, err)
			continue
		}
		wantCertified(t, name, f, x, y, o)
	}
}

func TestCompletionIgnoresUnitsAndOrder(t *testing.T) {
	entries := observe(seeded(1), 30, 50, 2, 700, 0.1)
	want := must(minnorm.CompleteMatrix(ctx, 30, 50, entries, &minnorm.NuclearOptions{Penalty: 2}))
	for _, unit := range []float64{1e-200, 3, 1e200} {
		other := slices.Clone(entries)
		for i := range other {
			other[i].Value *= unit
		}
		slices.Reverse(other)
		got := must(minnorm.CompleteMatrix(ctx, 30, 50, other, &minnorm.NuclearOptions{Penalty: 2 * unit}))
		wantMatrix(t, fmt.Sprint("in units of ", unit), scaled(1/unit, got), want, 1e-7)
		wantNear(t, "the last multiplier", got.Dual().AtVec(699), want.Dual().AtVec(0), 1e-7)
	}
}

func TestCompletionNeverHoldsTheWholeMatrix(t *testing.T) {
	const side = 20_000 // whose square would take 3.2 GB
	entries := observe(seeded(2), 40, 40, 1, 900, 0)
	for i := range entries {
		entries[i].Row, entries[i].Col = 499*entries[i].Row, 499*entries[i].Col
	}
	small := minnorm.WithCompute(ctx, minnorm.Compute{MaxBytes: 100 << 20})
	if f := must(minnorm.CompleteMatrix(small, side, side, entries, nil)); f.Rank() != 1 || math.Abs(f.At(1, 499)) > 1e-12 {
		t.Errorf("the rank is %d, and an empty row has %v", f.Rank(), f.At(1, 499))
	}
	wantError(t, errorOf(minnorm.CompleteMatrix(small, 1<<30, 1<<30, entries, nil)), minnorm.ErrTooLarge)
}

func TestBadEntriesAreNamed(t *testing.T) {
	complete := func(entries ...minnorm.Entry) error { return errorOf(minnorm.CompleteMatrix(ctx, 2, 3, entries, nil)) }
	one := minnorm.Entry{Row: 1, Col: 2, Value: 1}
	wantError(t, complete(), minnorm.ErrShape, "entries is empty")
	wantError(t, complete(one, minnorm.Entry{Row: 2}), minnorm.ErrArgument, "entries[1] is at row 2")
	wantError(t, complete(minnorm.Entry{Col: -1}), minnorm.ErrArgument, "entries[0]", "column -1")
	wantError(t, complete(one, minnorm.Entry{}, one), minnorm.ErrArgument, "entries[2] repeats entries[0]")
	wantError(t, complete(one, minnorm.Entry{Value: math.NaN()}), minnorm.ErrNotFinite, "entries[1]")
	x := matrix([]float64{1, 2}, []float64{2, 4})
	wantError(t, errorOf(minnorm.NewMinNuclearInterpolant(ctx, 1, 2, x, vector(1, 3), nil)), minnorm.ErrNotInterpolable)
	wantError(t, errorOf(minnorm.NewMinNuclearInterpolant(ctx, 2, 2, x, vector(1, 2), nil)), minnorm.ErrShape, "2×2")
	for _, zero := range []*minnorm.MinNuclearInterpolant{
		must(minnorm.CompleteMatrix(ctx, 2, 3, []minnorm.Entry{{}}, nil)),
		must(minnorm.CompleteMatrix(ctx, 2, 3, []minnorm.Entry{one}, &minnorm.NuclearOptions{Penalty: 1.5})),
		must(minnorm.NewMinNuclearInterpolant(ctx, 2, 3, mat.NewDense(1, 6, nil), vector(1),
			&minnorm.NuclearOptions{Penalty: 1})),
	} {
		loaded := new(minnorm.MinNuclearInterpolant)
		must(0, json.Unmarshal(must(json.Marshal(zero)), loaded))
		wantNear(t, "a zero fit", float64(loaded.Rank())+loaded.At(1, 2)+loaded.Gap(), 0, 1e-15)
	}
}

func TestRankThresholdIsTheMinimaxRisk(t *testing.T) {
	for _, c := range families.Thresholds {
		wantNear(t, fmt.Sprint(c), minnorm.RankThreshold(c.Rho, c.Nu), c.Second, 1e-9)
		wantNear(t, fmt.Sprint(c, " transposed"), minnorm.RankThreshold(c.Rho, 1/c.Nu), c.Second, 1e-9)
	}
	if !math.IsNaN(minnorm.RankThreshold(1.1, 1)) || !math.IsNaN(minnorm.RankThreshold(0.5, 0)) {
		t.Error("a share or an aspect out of range has a threshold")
	}
}

func TestASavedMatrixIsAsItWas(t *testing.T) {
	data := pinnedFile(t, "MinNuclearInterpolant.v1.bin", func() []byte {
		entries := []minnorm.Entry{{Row: 0, Col: 0, Value: 1}, {Row: 0, Col: 1, Value: 2}, {Row: 1, Col: 0, Value: 2}}
		return must(must(minnorm.CompleteMatrix(ctx, 2, 2, entries, nil)).MarshalBinary())
	})
	f := new(minnorm.MinNuclearInterpolant)
	must(0, f.UnmarshalBinary(data))
	wantMatrix(t, "the matrix", f, matrix([]float64{1, 2}, []float64{2, 1}), 1e-5)
	wantNothingLost(t, "the matrix", f, data)
}

func init() {
	longCalls["completion"] = func(ctx context.Context) (mat.Matrix, error) {
		entries := observe(seeded(3), 150, 200, 2, 18_000, 0.1)
		return minnorm.CompleteMatrix(ctx, 150, 200, entries, &minnorm.NuclearOptions{Penalty: 20, Tol: 1e-2})
	}
}

func BenchmarkCompletion(b *testing.B) {
	entries := observe(seeded(1), 5000, 5000, 10, 1_000_000, 0.5)
	for b.Loop() {
		must(minnorm.CompleteMatrix(ctx, 5000, 5000, entries, &minnorm.NuclearOptions{Penalty: 20}))
	}
}
