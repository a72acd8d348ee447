package network

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/program"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// MostCoordinates is the largest dimension of x̃ for which the best unit to add can be found exactly.
const MostCoordinates = 3

// A Problem asks for the network of least path norm. That is an L1 program with a column for every unit vector.
type Problem struct {
	evidence.Atomic
	X            tile.Dense
	Bias, Margin bool
}

// A Least is the network of least path norm, with the evidence that it is optimal.
type Least struct {
	Network
	// With Margin, Dual is a probability vector. If the problem is Infeasible, Dual is the certificate.
	Dual          []float64
	Gap, Residual float64
	Infeasible    bool
}

// A master is the restricted master problem of column generation: the program on the units found so far.
type master struct {
	Problem
	rows, units []r3.Vec
	coordinates int
}

// LeastBytes returns the memory that the first restricted program on n rows needs.
func LeastBytes(ctx context.Context, n int) float64 { return programBytes(ctx, n, 2*n+6) }

func programBytes(ctx context.Context, n, units int) float64 {
	return par.MatrixBytes(n, units+64) + program.Bytes(ctx, n, units)
}

// Solve uses column generation. It solves the program on a few units, and adds the units w at which |Σ
// αᵢ·relu(w·xᵢ)| has a local maximum, for the dual solution α.
func (p Problem) Solve(ctx context.Context) (Least, error) {
	const mostRounds = 200
	lifted := gram.Lifted(p.X, p.Bias)
	m := master{Problem: p, coordinates: lifted.Cols}
	for i := range lifted.Rows {
		var row [3]float64
		copy(row[:], lifted.Row(i))
		m.rows = append(m.rows, r3.Vec{X: row[0], Y: row[1], Z: row[2]})
	}
	m.units = m.spanning()
	for round, least := 0, math.Inf(1); ; round++ {
		par.Report(ctx, "column generation", round, 0)
		table, s, err := m.solve(par.Quiet(ctx))
		if err != nil || s.Infeasible {
			return Least{Dual: s.Dual, Infeasible: s.Infeasible}, err
		}
		f, alpha := Least{Network: m.network(s.Weights), Dual: s.Dual}, s.Dual
		if p.Margin {
			alpha = vec.Product(alpha, p.Y)
		}
		peaks, err := m.landscape(alpha).peaks(ctx, m.coordinates)
		if err != nil {
			return Least{}, err
		}
		edges := tile.MulVecT(ctx, make([]float64, table.Cols), table, alpha)
		bound := simd.Largest(edges)
		if p.Penalty > 0 {
			bound = 1
		}
		highest := simd.Largest(append(vec.Map(peaks, func(p peak) float64 { return p.value }), bound))
		if m.measure(&f, highest); p.Error(f.Gap, f.Residual) <= p.Tol {
			return f, ctx.Err()
		}
		// Units are dropped only after the objective has fallen, so that the method cannot cycle.
		if objective := m.objective(s); objective < least*(1-p.Tol/100) {
			least = objective
			m.dropIdle(s.Weights, edges, bound)
		}
		if !m.add(peaks, bound*(1+p.Tol/4)) || round == mostRounds {
			return Least{}, evidence.Advise(p.Refusal(f.Gap, f.Residual, round+1), p.X)
		}
	}
}

// spanning returns starting units that can fit any values that some network can. They are the coordinate axes
// and a unit with its kink at each row, each with both signs. The kinks all run along one generic direction.
func (m *master) spanning() (units []r3.Vec) {
	generic := r3.Vec{Z: 1}
	if m.coordinates == 3 { // scaled so that it is generic in any units
		var spreads [3]float64
		for j, r := range input.Ranges(context.Background(), gram.Lifted(m.X, m.Bias)) {
			spreads[j] = r.Spread()
		}
		generic = r3.Vec{X: math.Sqrt2 * spreads[0], Y: math.E * spreads[1], Z: math.Pi / 7 * spreads[2]}
		if spreads[0]*spreads[1] == 0 || !m.Bias && spreads[2] == 0 {
			generic = r3.Vec{X: math.Sqrt2, Y: math.E, Z: math.Pi / 7}
		}
	}
	units = []r3.Vec{{X: 1}, {Y: 1}, {Z: 1}}[:m.coordinates]
	for _, x := range m.rows {
		if w := cross(x, generic); r3.Norm(w) > 0 && m.coordinates > 1 {
			units = append(units, r3.Unit(w))
		}
	}
	for _, w := range units {
		units = append(units, r3.Scale(-1, w))
	}
	return units
}

// value returns relu(w·x). A product within its rounding error of zero counts as zero, since the unit then
// has its kink at that row.
func value(w, x r3.Vec) float64 {
	sum := r3.Dot(w, x)
	if sum <= 4*scalar.Epsilon*(math.Abs(w.X*x.X)+math.Abs(w.Y*x.Y)+math.Abs(w.Z*x.Z)) {
		return 0
	}
	return sum
}

func (m *master) solve(ctx context.Context) (tile.Dense, program.Solution, error) {
	n := len(m.rows)
	p := program.Problem{Held: programBytes(ctx, n, len(m.units))}
	if err := par.Grow(ctx, fmt.Sprintf("a program with %d rows and %d units", n, len(m.units)), p.Held); err != nil {
		return tile.Dense{}, program.Solution{}, err
	}
	table := tile.New[float64](n, len(m.units))
	for i, x := range m.rows {
		for j, w := range m.units {
			table.Row(i)[j] = value(w, x)
		}
	}
	p.Program = evidence.Program{X: table, Y: m.Y, Q: 1, Equality: !m.Margin, Penalty: m.Penalty, Tol: m.Tol / 4}
	p.Callers = &m.X
	s, err := program.Solve(ctx, p)
	return table, s, cmp.Or(input.FiniteResult("a unit's value", table), err)
}

func (m *master) landscape(alpha []float64) (l landscape) {
	for _, i := range vec.Support(alpha) {
		if r3.Norm(m.rows[i]) > 0 {
			l.rows, l.alpha = append(l.rows, m.rows[i]), append(l.alpha, alpha[i])
		}
	}
	return l
}

// network returns the network of the units with nonzero weight. If there are none, it has one unit of weight
// 0.
func (m *master) network(weights []float64) Network {
	used := vec.Support(weights)
	f := Network{gram.Units{Hidden: tile.New[float64](max(len(used), 1), m.coordinates), Bias: m.Bias}}
	f.Output = make([]float64, f.Hidden.Rows)
	for at, j := range used {
		w := m.units[j]
		copy(f.Hidden.Row(at), []float64{w.X, w.Y, w.Z})
		f.Output[at] = weights[j]
	}
	return f
}

// measure sets the gap and residual of a network from its own predictions. highest is the maximum over all
// units w of |Σ αᵢ·relu(w·xᵢ)|.
func (m *master) measure(f *Least, highest float64) {
	predicted, err := f.Predict(input.Adopt(m.X))
	if f.Gap, f.Residual = math.Inf(1), math.Inf(1); err != nil {
		return
	}
	values := predicted.RawVector().Data
	if !m.Margin {
		f.Dual = vec.Scaled(1/cmp.Or(highest, 1), f.Dual)
		f.Gap, f.Residual = m.Measure(f.Norm(), values, f.Dual)
		return
	}
	// Rounding may leave the least margin just below 1, so the output weights are scaled up to restore it.
	if least := slices.Min(vec.Product(values, m.Y)); least > 0 {
		floats.Scale(max((1+16*scalar.Epsilon)/least, 1), f.Output)
		f.Gap, f.Residual = math.Abs(1-1/highest/f.Norm()), 0
	}
}

func (m *master) objective(s program.Solution) float64 {
	if m.Penalty == 0 {
		return s.Norm
	}
	return s.Norm + math.Pow(s.Residual*floats.Norm(m.Y, 2), 2)/2/m.Penalty
}

// dropIdle drops the units that have no weight and whose dual constraint is far from active.
func (m *master) dropIdle(weights, edges []float64, bound float64) {
	const near = 0.9
	kept := m.units[:0]
	for j, w := range m.units {
		if weights[j] != 0 || math.Abs(edges[j]) >= near*bound {
			kept = append(kept, w)
		}
	}
	m.units = kept
}

// add takes the highest peaks above a floor, up to one for each row, and reports whether any was new.
func (m *master) add(peaks []peak, floor float64) bool {
	before := len(m.units)
	for _, p := range peaks {
		isKnown := func(w r3.Vec) bool { return r3.Norm(r3.Sub(w, p.w)) <= 4*scalar.Epsilon }
		if p.value > floor && len(m.units) < before+len(m.rows)+2 && !slices.ContainsFunc(m.units, isKnown) {
			m.units = append(m.units, p.w)
		}
	}
	return len(m.units) > before
}
