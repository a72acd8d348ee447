package simplex

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/refine"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/scaled"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/vec"
)

// A family is the rows of Z, or its columns. At an optimum, only lines at a bound have multipliers.
type family struct {
	order scaled.Family
	lines []line // in that order
	other *family
	pull  float64 // the sign of a multiplier at the low bound
	tight int     // how many leading lines are held at a bound
	idle  float64 // a multiplier too small to move any activity past its tolerance
}

type line struct {
	scaled.Line
	multiplier, activity float64
	side                 float64 // of a tight line: +1 at its low bound, −1 at its high one
	unit                 float64 // the natural size of its activity
	tolerance            float64 // on its activity
	// These are derivatives with respect to μ. widening is the rate at which the bounds move apart.
	multiplierDrift, activityDrift, widening float64
}

func newFamily(order scaled.Family, other *family, pull float64) family {
	f := family{order: order, lines: make([]line, len(order.Lines)), other: other, pull: pull}
	for i, l := range order.Lines {
		f.lines[i].Line = l
	}
	return f
}

func (f *family) swap(a, b int) {
	f.order.Swap(a, b)
	f.lines[a], f.lines[b] = f.lines[b], f.lines[a]
}

func (f *family) bringForward(chosen []int) {
	for to, from := range f.order.BringForward(chosen) {
		f.lines[to], f.lines[from] = f.lines[from], f.lines[to]
	}
}

// multipliers returns those of the leading lines.
func (f *family) multipliers(count int) []float64 {
	return vec.Map(f.lines[:count], func(l line) float64 { return l.multiplier })
}

func (l *line) bound(side float64) float64 {
	if side > 0 {
		return l.Low
	}
	return l.High
}

// locate recomputes the vertex of the basis: first θ, and then the α that matches θ's signs. It reports false
// if the inverse is too inaccurate for iterative refinement to converge.
func (s *simplex) locate() bool {
	for i := range s.rows.tight {
		s.rows.lines[i].side = 1
	}
	primal := s.settle(&s.cols)
	for j := range s.cols.tight {
		// A weight may have either sign, at the same cost.
		if col := &s.cols.lines[j]; math.Abs(col.multiplier) > s.cols.idle || col.side == 0 {
			col.side = -math.Copysign(1, col.multiplier)
		}
	}
	return s.settle(&s.rows) && primal
}

// settle solves for the multipliers of f's tight lines, and sets the other
// family's activities. Residuals are summed in twice the working precision, so
// that a multiplier which should be zero is not left as rounding noise.
func (s *simplex) settle(f *family) (accurate bool) {
	k, used := f.tight, f.tight
	for i := range f.lines {
		if f.lines[i].multiplier != 0 {
			used = max(used, i+1)
		}
	}
	values, residual, change := f.multipliers(used), make([]float64, k), make([]float64, k)
	clear(values[:k])
	correction := func() float64 {
		s.residual(f, residual, values)
		return floats.Norm(s.solve(f, change, residual), math.Inf(1))
	}
	for size := range refine.Steps(refine.Usual, 2, correction) {
		simd.Axpy(values, change, 1)
		if accurate = size <= 4*scalar.Epsilon*floats.Norm(values, math.Inf(1)); accurate {
			break
		}
	}
	if s.ctx.Err() != nil {
		return false
	}
	for i := range k {
		f.lines[i].multiplier = values[i]
	}
	others := f.other.lines
	activities, magnitudes := s.spread(f, make([]float64, len(others)), values), s.magnitudes(f, values)
	f.idle = math.Inf(1)
	for i := range others {
		l := &others[i]
		l.activity, l.tolerance = activities[i], s.exactness*l.unit+scalar.Epsilon*magnitudes[i]
		f.idle = min(f.idle, l.tolerance/4)
		if f == &s.cols && s.Equality { // y need only be consistent to within Tol
			l.tolerance = max(l.tolerance, s.Tol/10*l.unit)
		}
	}
	return accurate
}

// residual sets dst to bound − activity for the other family's tight lines, when f has the given multipliers.
func (s *simplex) residual(f *family, dst, values []float64) {
	lost := make([]float64, len(dst))
	for i := range dst {
		dst[i] = f.other.lines[i].bound(f.other.lines[i].side)
	}
	if f == &s.rows {
		for i, v := range values {
			for j, z := range s.Z.Row(i)[:len(dst)] {
				dst[j], lost[j] = simd.SubtractExactly(dst[j], lost[j], z, v)
			}
		}
	} else {
		for i := range dst {
			sum, rest := dst[i], 0.0
			for j, z := range s.Z.Row(i)[:len(values)] {
				sum, rest = simd.SubtractExactly(sum, rest, z, values[j])
			}
			dst[i], lost[i] = sum, rest
		}
	}
	floats.Add(dst, lost)
}

// magnitudes is spread with every term made positive.
func (s *simplex) magnitudes(f *family, values []float64) []float64 {
	sums := make([]float64, len(f.other.lines))
	if f == &s.cols {
		for i := range sums {
			sums[i] = simd.AbsDot(values, s.Z.Row(i))
		}
		return sums
	}
	for i, v := range values {
		vec.AddAbs(sums, s.Z.Row(i), v)
	}
	return sums
}
