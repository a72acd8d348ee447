package program

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// proveInseparable looks for a certificate that the classes are not separable: a probability vector η with Σ
// ηᵢyᵢxᵢ = 0. It starts from the last dual, which may nearly be one.
func (s *search) proveInseparable() (err error) {
	eta := probabilities(s.last.Dual.Alpha)
	usable := len(eta) > 0 && simd.FirstNotFinite(eta) < 0
	if s.Kernel {
		if usable && s.kernel.isTrustworthy(s.ctx) && s.Cancels(s.ctx, s.halved(eta)) {
			s.refute(s.halved(eta))
		}
		return nil
	}
	var certificate []float64
	if usable {
		certificate, err = s.cancelExactly(s.ctx, eta)
	}
	if certificate == nil {
		certificate = contradiction(s.X, s.Y)
	}
	if certificate != nil {
		s.refute(certificate)
	}
	return err
}

// halved gives each class exactly half of the weight, as a certificate with an intercept must.
func (p Problem) halved(eta []float64) []float64 {
	imbalance, halved := floats.Sum(p.Signed(eta)), slices.Clone(eta)
	for i := 0; i < len(eta) && p.Intercept; i++ {
		halved[i] /= 1 + imbalance*p.Y[i]
	}
	return halved
}

// columnScales returns the powers of two that bring a Euclidean classifier's columns to one size.
func (s *search) columnScales() []float64 {
	return vec.Map(input.Ranges(s.ctx, s.X), func(r input.Range) float64 { return vec.UnitScale(r.Magnitude()) })
}

func (s *search) hasUnevenColumns() bool {
	return s.isHardMargin() && s.Q == 2 && !s.Kernel && slices.Min(s.columnScales()) < slices.Max(s.columnScales())
}

// onEvenColumns seeks a certificate after scaling all columns to the same size. Their sizes do not affect
// whether the rows are separable, but can prevent the Euclidean program from deciding that.
func (s *search) onEvenColumns() error {
	even := s.Problem
	even.Tol, even.Held = evidence.WorstGap, s.Held+par.MatrixBytes(s.X.Rows, s.X.Cols)
	if err := even.claim(s.ctx, 0); err != nil {
		return err
	}
	even.X = s.X.Clone()
	tile.ScaleCols(even.X, s.columnScales())
	found, err := s.part(even)
	if found.infeasible {
		s.consider(found)
	}
	return err
}

// contradiction looks for two equal rows with opposite labels. It returns the certificate that has weight ½
// on each, or nil if there are none.
func contradiction(x tile.Dense, y []float64) []float64 {
	order := x.SortedRows()
	for at, j := range order[1:] {
		if i := order[at]; y[i] != y[j] && slices.Equal(x.Row(i), x.Row(j)) {
			eta := make([]float64, x.Rows)
			eta[i], eta[j] = 0.5, 0.5
			return eta
		}
	}
	return nil
}

// cancelExactly turns an approximate certificate η into an exact one, or returns nil. That distinguishes rows
// that cancel from rows that only nearly do, such as separable timestamps.
//
// Let Z be the rows times their labels, and r the residual of the least-squares fit of a vector of ones by
// diag(η)·Z. The weights ηᵢrᵢ cancel the rows exactly, so they are a certificate if r is positive. Rows where
// r is not clearly positive are dropped, and the fit is repeated.
func (p Problem) cancelExactly(ctx context.Context, eta []float64) ([]float64, error) {
	const rounds, least = 8, 0.25
	eta = slices.Clone(eta)
	for range rounds {
		support := vec.Support(eta)
		if len(support) == 0 {
			break
		}
		rest, err := p.fitOnes(ctx, eta, support)
		if errors.Is(err, errs.ErrNoConvergence) || errors.Is(err, errs.ErrNotFinite) {
			dropFaintest(eta, support)
			continue
		}
		if err != nil {
			return nil, err
		}
		for at, i := range support {
			eta[i] *= rest[at]
			if rest[at] < least {
				eta[i] = 0
			}
		}
		if floats.Min(rest) >= least {
			floats.Scale(1/floats.Sum(eta), eta)
			return eta, nil
		}
	}
	return nil, nil
}

// dropFaintest zeroes the weights up to the geometric mean of the least and the largest. The interior-point
// method leaves small positive weights on rows that are not part of a certificate.
func dropFaintest(eta []float64, support []int) {
	least, most := 1.0, floats.Max(eta)
	for _, i := range support {
		least = min(least, eta[i])
	}
	for _, i := range support {
		if eta[i] <= math.Sqrt(least)*math.Sqrt(most) {
			eta[i] = 0
		}
	}
}

// fitOnes returns the residual r that cancelExactly describes, using only the given rows.
func (p Problem) fitOnes(ctx context.Context, eta []float64, rows []int) ([]float64, error) {
	n, d := len(rows), p.X.Cols
	if err := p.claim(ctx, qr.Bytes(ctx, n, d+1)+2*par.MatrixBytes(n, d+1)); err != nil {
		return nil, err
	}
	origin := p.monomials()
	origin.Rows, origin.Weights = origin.Rows.Gather(rows), slices.Clone(origin.Weights)
	if p.Intercept {
		origin.Weights[0] = 1
	}
	z, signed := tile.New[float64](n, d+1), p.Signed(eta)
	for at, i := range rows {
		row := z.Row(at)
		copy(row, p.X.Row(i))
		if p.Intercept && p.origin == nil { // with an intercept an offset is irrelevant, so remove it exactly
			floats.Sub(row[:d], p.X.Row(rows[0]))
		}
		if p.Intercept {
			row[d] = 1
		}
		floats.Scale(signed[i], row)
	}
	if !p.Intercept {
		z = z.ColRange(0, d)
	}
	factor, err := qr.New(par.Quiet(ctx), qr.Problem{X: z, Rounded: true, Origin: origin})
	if err != nil {
		return nil, err
	}
	fit, err := factor.Fit(ctx, vec.Ones(n), 0)
	return fit.Rest, err
}
