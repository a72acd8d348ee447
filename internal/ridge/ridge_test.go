package ridge

import (
	"math"
	"reflect"
	"strings"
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

func wantGridSolution(t *testing.T, s candidate, rho, tol float64) {
	t.Helper()
	for i, got := range s.coef.Data {
		want := (1 - rho) / (1 + rho)
		if i == 0 || i == rows-1 {
			want = 1 / (1 + rho)
		}
		if !(math.Abs(got-want) <= tol) || s.Rank != rows {
			t.Fatalf("coefficient %d is %v at rank %d, want %v", i, got, s.Rank, want)
		}
	}
}

func TestEachRouteSolvesAGrid(t *testing.T) {
	ctx := tile.WithEdge(t.Context(), 20)
	for _, r := range []route{mixed{}, cholesky{}} {
		p := gridProblem(t, 0.5)
		s, err := r.solve(ctx, p)
		if err != nil || !p.isSettled(s) {
			t.Fatalf("%T does not settle it, or fails with %v", r, err)
		}
		wantGridSolution(t, s, 0.5, 1e-13)
	}
}

func TestIterationSolvesAGridOrGivesUp(t *testing.T) {
	chosen := gridProblem(t, 0.5)
	chosen.options = Options{Tol: autoTol, Solver: Iterative}
	s, err := iterative{}.solve(t.Context(), chosen)
	if err != nil || s.passes == 0 {
		t.Fatalf("made %d passes, with %v", s.passes, err)
	}
	wantGridSolution(t, s, 0.5, autoTol)

	singular := gridProblem(t, 1-1e-15)
	if s, err := (iterative{}).solve(t.Context(), singular); err != nil || s.gaveUp == nil || !singular.filled {
		t.Errorf("a stall gave %v and %v, or left no Gram matrix", s.gaveUp, err)
	}
}

func TestARouteThatGivesUpLeavesItsTiles(t *testing.T) {
	const rho = 1 - 1e-7
	ctx, p := tile.WithEdge(t.Context(), 20), gridProblem(t, rho)
	if s, err := (mixed{}).solve(ctx, p); err != nil || s.gaveUp == nil || !p.filled {
		t.Fatalf("float32 gave %v and %v, or left no Gram matrix", s.gaveUp, err)
	}
	s, err := cholesky{}.solve(ctx, p)
	if err != nil {
		t.Fatal(err)
	}
	wantGridSolution(t, s, rho, 1e-7)
}

func TestPlans(t *testing.T) {
	const gib = 1 << 30
	gaussian, linear := kern.Gaussian.With(0), kern.Linear.With()
	for want, c := range map[string]struct {
		shape
		room float64
	}{
		"cholesky":           {shape{kernel: gaussian, rows: 100}, gib},
		"iterative cholesky": {shape{kernel: gaussian, rows: 60_000}, 16 * gib},
		"iterative":          {shape{kernel: gaussian, rows: 100, options: Options{Solver: MatrixFree}}, gib},
		"cholesky featureQR": {shape{kernel: linear, rows: 20_000, features: 4, needs: Needs{Factor: true}}, 16 * gib},
		"featureQR":          {shape{kernel: linear, rows: 100_000, features: 4}, gib},
	} {
		c.cols = 3
		var got []string
		for _, r := range c.plan(t.Context(), c.room) {
			got = append(got, reflect.TypeOf(r.route).Name())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("the plan is %v, want %s", got, want)
		}
	}
}
