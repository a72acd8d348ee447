package ridge

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/tile"
)

const rows = 260

// gridProblem has K = ρ^|i−j|, whose inverse is tridiagonal, and y = 1.
func gridProblem(t *testing.T, rho float64) *problem {
	x, y := mat.NewVecDense(rows, nil), mat.NewVecDense(rows, nil)
	for i := range rows {
		x.SetVec(i, float64(i))
		y.SetVec(i, 1)
	}
	s, err := NewSystem(t.Context(), kern.Laplace.With(-math.Log(rho)), x, Options{Tol: 1e-6}, Needs{Targets: 1})
	if err != nil {
		t.Fatal(err)
	}
	targets, err := s.readTargets(t.Context(), y)
	if err != nil {
		t.Fatal(err)
	}
	return &problem{System: s, targets: targets}
}

func wantGridSolution(t *testing.T, s solution, rho, tol float64) {
	t.Helper()
	for i, got := range s.coef.Data {
		want := (1 - rho) / (1 + rho)
		if i == 0 || i == rows-1 {
			want = 1 / (1 + rho)
		}
		if !(math.Abs(got-want) <= tol) || s.rank != rows {
			t.Fatalf("coefficient %d is %v at rank %d, want %v", i, got, s.rank, want)
		}
	}
}

func TestEachRouteSolvesAGrid(t *testing.T) {
	ctx := tile.WithEdge(t.Context(), 20)
	for _, r := range []route{mixed{}, direct{}} {
		p := gridProblem(t, 0.5)
		s, err := r.solve(ctx, p)
		if err != nil || !r.suits(ctx, p) {
			t.Fatalf("%T does not suit, or fails with %v", r, err)
		}
		wantGridSolution(t, s, 0.5, 1e-13)
	}
}

func TestIterationSolvesAGridOrGivesWay(t *testing.T) {
	chosen := gridProblem(t, 0.5)
	chosen.options = Options{Tol: autoTol, Solver: Iterative}
	s, err := iterative{}.solve(t.Context(), chosen)
	if err != nil || s.passes == 0 {
		t.Fatalf("made %d passes, with %v", s.passes, err)
	}
	wantGridSolution(t, s, 0.5, autoTol)

	singular := gridProblem(t, 1-1e-15)
	if _, err := (iterative{}).solve(t.Context(), singular); !errors.Is(err, errGaveWay) || singular.filled.N != rows {
		t.Errorf("a stall left %d rows, with %v", singular.filled.N, err)
	}
}

func TestARouteThatGivesWayLeavesItsTiles(t *testing.T) {
	const rho = 1 - 1e-7
	ctx, p := tile.WithEdge(t.Context(), 20), gridProblem(t, rho)
	if _, err := (mixed{}).solve(ctx, p); !errors.Is(err, errGaveWay) || p.filled.N != rows {
		t.Fatalf("float32 left %d rows, with %v", p.filled.N, err)
	}
	s, err := direct{}.solve(ctx, p)
	if err != nil {
		t.Fatal(err)
	}
	wantGridSolution(t, s, rho, 1e-7)
}
