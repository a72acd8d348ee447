package input

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
)

// forms returns the rows (1, 2), (3, 4) and (5, last) in every kind of storage.
func forms(last float64) map[string]mat.Matrix {
	nan := math.NaN()
	dense := mat.NewDense(3, 2, []float64{1, 2, 3, 4, 5, last})
	return map[string]mat.Matrix{
		"dense":      dense,
		"view":       mat.NewDense(3, 3, []float64{nan, 1, 2, nan, 3, 4, nan, 5, last}).Slice(0, 3, 1, 3),
		"transposed": mat.NewDense(2, 3, []float64{1, 3, 5, 2, 4, last}).T(),
		"opaque":     struct{ mat.Matrix }{dense},
	}
}

func TestEveryFormIsCopiedAlike(t *testing.T) {
	for name, m := range forms(6) {
		rows, err := Own(t.Context(), "x", m)
		if err != nil || !slices.Equal(rows.Data, []float64{1, 2, 3, 4, 5, 6}) {
			t.Fatalf("%s: got %v and %v", name, rows, err)
		}
		rows.Zero()
		last, err := BorrowRows(t.Context(), "x", m, 2, 10)
		if err != nil || last.Rows != 1 || !slices.Equal(last.Row(0), []float64{5, 6}) {
			t.Errorf("%s: the last row is %v, with %v", name, last, err)
		}
	}
}

func TestAnEntryThatIsNotFiniteIsLocated(t *testing.T) {
	for name, m := range forms(math.Inf(1)) {
		_, err := BorrowRows(t.Context(), "z", m, 1, 2)
		if !errors.Is(err, errs.ErrNotFinite) || !strings.Contains(err.Error(), "z has +Inf in row 2, column 1") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNothingIsNoMatrix(t *testing.T) {
	for _, m := range []mat.Matrix{nil, (*mat.Dense)(nil), (*mat.Dense)(nil).T(), mat.Transpose{}, new(mat.VecDense)} {
		if _, _, err := Dims("x", m); !errors.Is(err, errs.ErrShape) {
			t.Errorf("%#v gives %v", m, err)
		}
	}
}

func TestBoundsOfParameters(t *testing.T) {
	for i, c := range []struct{ got, want error }{
		{NonNegative("v", 0), nil}, {NonNegative("v", -1e-300), errs.ErrArgument},
		{Positive("v", 1e-300), nil}, {Positive("v", 0), errs.ErrArgument},
		{InRange("v", 1, 0, 1), nil}, {InRange("v", 1.5, 0, 1), errs.ErrArgument},
		{InRange("v", math.NaN(), 0, 1), errs.ErrNotFinite}, {Positive("v", math.Inf(1)), errs.ErrNotFinite},
		{CheckLabels([]float64{1, 1}, false), nil}, {CheckLabels([]float64{1, 1}, true), errs.ErrArgument},
		{CheckLabels([]float64{1, 0}, false), errs.ErrArgument},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
		}
	}
}
