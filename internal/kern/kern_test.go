package kern

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
)

func TestEveryNameFindsItsOwnRow(t *testing.T) {
	for _, kind := range saveable {
		parameters := slices.Repeat([]float64{2}, len(kind.parameters))
		if kind.list != "" {
			parameters = []float64{1, -2}
		}
		if kind == Matern {
			parameters[0] = 2.5
		}
		k, ok := Named(kind.Name, parameters)
		if !ok || k.Kind != kind || (k.Check(3) != nil) != kind.HasLayer {
			t.Errorf("%q finds %+v", kind.Name, k)
		}
		if _, ok := Named(kind.Name, append(parameters, 1)); ok != (kind.list != "") {
			t.Errorf("%q with a spare parameter is found: %t", kind.Name, ok)
		}
		for i := range parameters {
			spoilt := kind.With(parameters...)
			spoilt.Parameters[i] = math.Inf(1)
			if spoilt.Check(3) == nil {
				t.Errorf("%q takes an infinite parameter %d", kind.Name, i)
			}
		}
	}
	if _, ok := Named("", nil); ok {
		t.Error("a kernel that is code was found by name")
	}
	if err := DeepTangent.With(1.5, 0, 0).Check(3); !errors.Is(err, errs.ErrArgument) {
		t.Errorf("half a layer gives %v", err)
	}
}

// The basis of ⟨x,z⟩ at 1 and 3 has 2·k(·,1) + k(·,3) = 5x.
func TestCombineAcrossBatches(t *testing.T) {
	b, err := NewBasis(t.Context(), Linear.With(), "x", mat.NewVecDense(2, []float64{1, 3}), 0)
	if err != nil {
		t.Fatal(err)
	}
	x := mat.NewVecDense(2*batchRows(b.bytes(1))+1, nil)
	for i := range x.Len() {
		x.SetVec(i, float64(i))
	}
	got, err := Combine(t.Context(), b, tile.Vector([]float64{2, 1}), trend.Fit{}, x)
	if err != nil || got.Rows != x.Len() {
		t.Fatalf("got %d rows and %v", got.Rows, err)
	}
	for i, v := range got.Data {
		if v != 5*float64(i) {
			t.Fatalf("row %d is %v", i, v)
		}
	}
}
