package faults

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// noPanic turns a panic in f into a failure.
func noPanic(t *testing.T, what string, f func()) {
	t.Helper()
	defer func() {
		if p := recover(); p != nil {
			t.Errorf("%s panics: %v", what, p)
		}
	}()
	f()
}

// checkLeastEigenvalue accepts want, to a relative tol, or an error about range or rounding.
func checkLeastEigenvalue(t *testing.T, k minnorm.SeriesKernel, x *mat.Dense, degree int, want, tol float64) {
	t.Helper()
	noPanic(t, fmt.Sprintf("degree %d with a least eigenvalue of %.3g", degree, want), func() {
		r, err := minnorm.NewRestrictedLowerIsometry(t.Context(), k, x, degree)
		if !refused(t, err, minnorm.ErrNotFinite) && !(math.Abs(r.Min/want-1) <= tol) {
			t.Errorf("Min is %.6g at rank %d; want %.6g", r.Min, r.Rank, want)
		}
	})
}

// leastEigenvalue returns that of ΦᵀΦ/n, by inverse iteration in math/big.
func leastEigenvalue(phi *mat.Dense) float64 {
	n, p := phi.Dims()
	g, v := pairs(exactRows(phi.T()), dot), exactVector(normal(1, p, 1, 1).ColView(0))
	for range 100 {
		v = solve(g, 0, v)
	}
	return rounded(quo(dot(v, v), dot(v, solve(g, 0, v)))) / float64(n)
}

// checkLinearIsometry is for LinearKernel, whose features are x/√d.
func checkLinearIsometry(t *testing.T, x *mat.Dense) {
	t.Helper()
	checkLeastEigenvalue(t, minnorm.LinearKernel{}, x, 1, leastEigenvalue(x)/float64(x.RawMatrix().Cols), 1e-6)
}

// checkSeriesIsometry is for a single column, whose features are √αₖ·x^k.
func checkSeriesIsometry(t *testing.T, k minnorm.SeriesKernel, x *mat.Dense, degree int) {
	t.Helper()
	phi := powers(x, degree)
	phi.Apply(func(_, j int, v float64) float64 { return v * math.Sqrt(k.Coefficient(j)) }, phi)
	checkLeastEigenvalue(t, k, x, degree, leastEigenvalue(phi), 0.01)
}

// May refuse, and never panics, however large or small the eigenvalue (math/big).
func TestIsometryInExtremeUnits(t *testing.T) {
	checkLinearIsometry(t, normal(1, 40, 5, 1e62))
	checkLinearIsometry(t, normal(1, 40, 5, 1e-78))
	checkSeriesIsometry(t, minnorm.ExpKernel{}, normal(1, 200, 1, 1e-5), 15)
}

// zeroValues has a pointer to the zero value of each exported type with methods,
// but for the function types: a nil function is not one to call.
func zeroValues() []any {
	return []any{
		new(minnorm.AuxiliarySample), new(minnorm.Boost), new(minnorm.ClassificationModel),
		new(minnorm.ClassificationSample), new(minnorm.CosineKernel), new(minnorm.DeepNTK),
		new(minnorm.Estimate), new(minnorm.ExpKernel), new(minnorm.FiniteNTK),
		new(minnorm.GaussianKernel), new(minnorm.GramFactor), new(minnorm.KernelClassifier),
		new(minnorm.KernelInterpolant), new(minnorm.LaplaceKernel), new(minnorm.LinearKernel),
		new(minnorm.MarginLimit), new(minnorm.MinL1Classifier), new(minnorm.MinL1Interpolant),
		new(minnorm.MinL2Classifier), new(minnorm.MinL2Interpolant), new(minnorm.Monomials),
		new(minnorm.NTK), new(minnorm.NotSeparableError), new(minnorm.PolynomialKernel),
		new(minnorm.PrecomputedKernel), new(minnorm.RegressionModel), new(minnorm.RestrictedLowerIsometry),
		new(minnorm.Simulation), new(minnorm.Tilt), new(minnorm.TrialError),
	}
}

// callZeroValues calls every method on a fresh zero value. Each argument is the
// first of the candidates that fits, or else zero.
func callZeroValues(t *testing.T, candidates ...any) {
	t.Helper()
	for _, zero := range zeroValues() {
		pointer := reflect.TypeOf(zero)
		for i := range pointer.NumMethod() {
			method := reflect.New(pointer.Elem()).Method(i)
			args := make([]reflect.Value, method.Type().NumIn())
			for j := range args {
				args[j] = reflect.Zero(method.Type().In(j))
				for _, c := range candidates {
					if reflect.TypeOf(c).AssignableTo(method.Type().In(j)) {
						args[j] = reflect.ValueOf(c)
						break
					}
				}
			}
			noPanic(t, pointer.Elem().Name()+"."+pointer.Method(i).Name, func() { method.Call(args) })
		}
	}
}

// No method of a zero value panics: the package promises errors for bad input.
func TestZeroValuesDoNotPanic(t *testing.T) {
	callZeroValues(t, t.Context(), normal(1, 2, 2, 1), vector(1, -1), []float64{1, 2}, 0.5, 2, "name",
		minnorm.GaussianLaw{}, rand.NewPCG(1, 2), minnorm.UntilRound(1))
}

// A countedMatrix computes its entries on demand, and counts them.
type countedMatrix struct {
	rows, cols int
	reads      atomic.Int64
	onRead     func(count int64)
}

func (m *countedMatrix) Dims() (int, int) { return m.rows, m.cols }
func (m *countedMatrix) T() mat.Matrix    { return mat.Transpose{Matrix: m} }

func (m *countedMatrix) At(i, j int) float64 {
	if count := m.reads.Add(1); m.onRead != nil {
		m.onRead(count)
	}
	return math.Sin(float64((i + 1) * (j + 1) % 10007))
}

// alternating returns n labels, +1 and −1 in turn.
func alternating(n int) *mat.VecDense {
	return perRow(mat.NewDense(n, 1, nil), func(i int, _ []float64) float64 { return float64(1 - i%2*2) })
}

// checkStopsReading cancels a call at its thousandth read of x, and demands that
// it stop before half of x has been read.
func checkStopsReading(t *testing.T, rows, cols int, call func(ctx context.Context, x mat.Matrix, y mat.Vector) error) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	x := &countedMatrix{rows: rows, cols: cols, onRead: func(count int64) {
		if count == 1000 {
			cancel()
		}
	}}
	if err := call(ctx, x, alternating(rows)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v; want context.Canceled", err)
	}
	if reads := x.reads.Load(); reads > int64(rows*cols/2) {
		t.Errorf("%d of %d entries were read, though the call was cancelled at 1000", reads, rows*cols)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// Cancellation is heard while the input is still being copied and checked.
func TestCancellationDuringSetUp(t *testing.T) {
	checkStopsReading(t, 2000, 4000, func(ctx context.Context, x mat.Matrix, y mat.Vector) error {
		return errorOf(minnorm.NewKernelInterpolant(ctx, minnorm.GaussianKernel{}, x, y, nil))
	})
}
