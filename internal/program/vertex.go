package program

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
)

// locate computes the basis's vertex afresh: θ, and then α for θ's signs. It
// reports false if the inverse is too poor to give them.
func (s *simplex) locate() bool {
	for i := range s.rows.tight {
		s.rows.lines[i].side = 1
	}
	primal := s.settle(&s.cols)
	for j := range s.cols.tight {
		// A weight may have either sign, at the same cost.
		if col := &s.cols.lines[j]; math.Abs(col.multiplier) > s.cols.negligible || col.side == 0 {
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
	values, residual, correction := column(f.lines[:used], multiplier), make([]float64, k), make([]float64, k)
	clear(values[:k])
	for pass, last := 0, math.Inf(1); pass < 8 && !accurate && s.ctx.Err() == nil; pass++ {
		s.residual(f, residual, values)
		simd.Axpy(values, s.solve(f, correction, residual), 1)
		size := floats.Norm(correction, math.Inf(1))
		if !(size < last/2) {
			break
		}
		last, accurate = size, size <= 4*scalar.Epsilon*floats.Norm(values, math.Inf(1))
	}
	if s.ctx.Err() != nil {
		return false
	}
	for i := range k {
		f.lines[i].multiplier = values[i]
	}
	others := f.other.lines
	activities, magnitudes := s.spread(f, make([]float64, len(others)), values), s.magnitudes(f, values)
	f.negligible = math.Inf(1)
	for i := range others {
		l := &others[i]
		l.activity, l.tolerance = activities[i], s.exactness*l.unit+scalar.Epsilon*magnitudes[i]
		f.negligible = min(f.negligible, l.tolerance/4)
		if f == &s.cols && s.Equality { // y need only be consistent to within Tol
			l.tolerance = max(l.tolerance, s.Tol/10*l.unit)
		}
	}
	return accurate
}

// residual sets what the multipliers leave of the other family's bounds.
func (s *simplex) residual(f *family, dst, values []float64) {
	lost := make([]float64, len(dst))
	for i := range dst {
		dst[i] = f.other.lines[i].bound(f.other.lines[i].side)
	}
	if f == &s.rows {
		for i, v := range values {
			for j, z := range s.z.Row(i)[:len(dst)] {
				dst[j], lost[j] = simd.SubtractExactly(dst[j], lost[j], z, v)
			}
		}
	} else {
		for i := range dst {
			sum, rest := dst[i], 0.0
			for j, z := range s.z.Row(i)[:len(values)] {
				sum, rest = simd.SubtractExactly(sum, rest, z, values[j])
			}
			dst[i], lost[i] = sum, rest
		}
	}
	floats.Add(dst, lost)
}

// magnitudes is spread with every term made positive.
func (p *program) magnitudes(f *family, values []float64) []float64 {
	sums := make([]float64, len(f.other.lines))
	if f == &p.cols {
		for i := range sums {
			sums[i] = simd.AbsDot(values, p.z.Row(i))
		}
		return sums
	}
	for i, v := range values {
		addAbs(sums, p.z.Row(i), v)
	}
	return sums
}

func addAbs(sums, x []float64, factor float64) {
	for j := range sums {
		sums[j] += math.Abs(factor * x[j])
	}
}
