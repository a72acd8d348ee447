package program

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/scaled"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/simplex"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

var problems = flag.Int("problems", 60, "the number of random problems for each program")

// designs are the kinds of data that have broken solvers.
var designs = []struct {
	name string
	draw func(rng *rand.Rand, x tile.Dense)
}{
	{"Gaussian", func(rng *rand.Rand, x tile.Dense) { fill(x, rng.NormFloat64) }},
	{"signs", func(rng *rand.Rand, x tile.Dense) { fill(x, func() float64 { return float64(2*rng.IntN(2) - 1) }) }},
	{"sparse 0/1", func(rng *rand.Rand, x tile.Dense) { fill(x, func() float64 { return float64(rng.IntN(5) / 4) }) }},
	{"tenths", func(rng *rand.Rand, x tile.Dense) { fill(x, func() float64 { return float64(rng.IntN(4)) / 10 }) }},
	{"units up to 1e8 apart", func(rng *rand.Rand, x tile.Dense) {
		fill(x, rng.NormFloat64)
		units := tile.New[float64](1, x.Cols)
		fill(units, func() float64 { return math.Pow(10, 8*rng.Float64()) })
		tile.ScaleCols(x, units.Data)
	}},
	{"a few columns of 1e8", func(rng *rand.Rand, x tile.Dense) {
		fill(x, rng.NormFloat64)
		fill(x.ColRange(0, 1+x.Cols/10), func() float64 { return 1e8 * rng.NormFloat64() })
	}},
	{"repeated lines", func(rng *rand.Rand, x tile.Dense) {
		fill(x, rng.NormFloat64)
		x.ColRange(x.Cols-x.Cols/3, x.Cols).Copy(x.ColRange(0, x.Cols/3))
		x.RowRange(x.Rows-x.Rows/4, x.Rows).Copy(x.RowRange(0, x.Rows/4))
	}},
	{"far from zero", func(rng *rand.Rand, x tile.Dense) {
		fill(x, func() float64 { return 1000 + rng.NormFloat64() })
	}},
	{"heavy tails", func(rng *rand.Rand, x tile.Dense) {
		fill(x, func() float64 { return rng.NormFloat64() / rng.NormFloat64() })
	}},
	{"rows of all sizes", func(rng *rand.Rand, x tile.Dense) {
		for i := range x.Rows {
			size := math.Pow(10, 6*rng.Float64())
			fill(x.RowRange(i, 1), func() float64 { return size * rng.NormFloat64() })
		}
	}},
}

func fill(m tile.Dense, draw func() float64) {
	for i := range m.Rows {
		for j := range m.Row(i) {
			m.Row(i)[j] = draw()
		}
	}
}

// randomProblem has labels with a sparse signal and some noise, and a shape on
// either side of the threshold. Its targets are such a signal, or pure noise.
func randomProblem(seed int, kind evidence.Program) (Problem, string) {
	rng := rand.New(rand.NewPCG(uint64(seed), 1))
	design, n := designs[seed%len(designs)], 2+rng.IntN([]int{12, 60, 250}[rng.IntN(3)])
	d := 1 + int(float64(n)*[]float64{0.1, 0.35 + 0.3*rng.Float64(), 1, 3}[rng.IntN(4)])
	p := Problem{Program: kind}
	p.X, p.Y, p.Tol = tile.New[float64](n, d), make([]float64, n), 1e-9
	p.Intercept = (!p.Equality || kind.Intercept) && rng.IntN(2) == 0
	design.draw(rng, p.X)
	noise := float64(rng.IntN(2))
	for i := range p.Y {
		row := p.X.Row(i)
		if p.Y[i] = row[d-1] - 2*row[d/2] + row[d/3] + 3*noise*rng.NormFloat64(); !p.Equality {
			p.Y[i] = math.Copysign(1, p.Y[i])
		}
	}
	if p.Intercept || p.Equality && p.Y[0] == 0 {
		p.Y[0], p.Y[1] = 1, -1
	}
	price := math.Pow(10, 4*rng.Float64()-2)
	if p.Penalty *= price; p.Costs != nil {
		p.Costs = vec.Filled(n, price)
	}
	return p, fmt.Sprintf("seed %d, %s, %d×%d, intercept %t, price %.2g", seed, design.name, n, d, p.Intercept, price)
}

// Solve checks each answer against its certificate, so it is enough that it
// returns one. Package apitest's tests check that check.
func TestRandomProblemsAreAllDecided(t *testing.T) {
	kinds := map[string]evidence.Program{}
	for _, q := range []float64{1, 1.01, 1.5, 2, 4, 10, math.Inf(1)} {
		kinds[fmt.Sprint("margin ", q)] = evidence.Program{Q: q}
		kinds[fmt.Sprint("pursuit ", q)] = evidence.Program{Q: q, Equality: true, Intercept: true}
		if q <= 10 {
			kinds[fmt.Sprint("cost ", q)] = evidence.Program{Q: q, Costs: []float64{1}}
			kinds[fmt.Sprint("penalty ", q)] = evidence.Program{Q: q, Equality: true, Intercept: true, Penalty: 1}
		}
	}
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			count, infeasible, interior, pivots, refused := *problems, 0, 0, 0, 0
			if !scaled.HasExactMethod(kind) { // there are twenty such kinds
				count /= 3
			}
			for seed := range count {
				p, what := randomProblem(seed, kind)
				s, err := Solve(context.Background(), p)
				// A high power of a tiny weight can be less than the rounding of the loss.
				if errors.Is(err, errs.ErrNoConvergence) && kind.Q > 2 && refused < count/50 {
					refused++
				} else if err != nil {
					t.Errorf("%s: %v", what, err)
				}
				if interior, pivots = interior+s.Interior, pivots+s.Pivots; s.Infeasible {
					infeasible++
				}
			}
			t.Logf("%d of %d infeasible, in %d interior steps and %d pivots", infeasible, count, interior, pivots)
			if !kind.IsSoft() && (infeasible < count/10 || infeasible > count*9/10) {
				t.Errorf("%d of %d problems are infeasible, which tests only one side", infeasible, count)
			}
		})
	}
}

// The interior point usually leaves the pivots nothing to do, so here they start
// from nothing.
func TestPivotsAloneAgree(t *testing.T) {
	ctx := context.Background()
	for seed := range *problems {
		problem, what := randomProblem(seed, evidence.Program{Q: 1, Equality: seed%3 == 0})
		if problem.X.Rows > 60 {
			continue
		}
		want, wantErr := Solve(ctx, problem)
		form, _ := scaled.New(ctx, problem.Program, scaled.Settings{}, func(float64) error { return nil })
		rows, cols := make([]float64, form.Z.Rows), make([]float64, form.Z.Cols)
		it, pivotErr := simplex.Solve(ctx, form, scaled.Iterate{Alpha: rows, RowPromise: rows, ColPromise: cols})
		got := Solution{Infeasible: it.Infeasible}
		got.Weights, _, _ = form.Unscale(it)
		norm, rounding := floats.Norm(got.Weights, 1), 1e-9
		for i := range problem.X.Rows {
			rounding = max(rounding, 4*scalar.Epsilon*simd.AbsDot(got.Weights, problem.X.Row(i)))
		}
		differ := !got.Infeasible && math.Abs(norm-want.Norm) > (want.Gap+rounding)*norm
		if err := errors.Join(wantErr, pivotErr); err != nil {
			t.Errorf("%s: %v", what, err)
		} else if got.Infeasible != want.Infeasible || differ {
			t.Errorf("%s: the norm is %v, and %v after the interior point", what, norm, want.Norm)
		}
	}
}
