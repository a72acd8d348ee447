package program

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// proveInseparable makes a certificate of an η that is nearly one, or returns nil.
// With a kernel, whose caller knows more, it only says that the Gram matrix allows one.
func (p Problem) proveInseparable(ctx context.Context, eta []float64) ([]float64, error) {
	usable := eta != nil && simd.FirstNotFinite(eta) < 0
	if p.Norm == Kernel {
		if usable && p.cancelsInKernel(ctx, eta) {
			return eta, nil
		}
		return nil, nil
	}
	if usable {
		certificate, err := p.cancelExactly(ctx, eta)
		if certificate != nil || err != nil {
			return certificate, err
		}
	}
	return contradiction(p.X, p.Y), nil
}

// contradiction puts half on each of two equal rows with opposite labels, or is nil.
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

// cancelExactly tells rows that cancel from rows that only nearly do, as those of
// separable timestamps do. If a fit of ones to diag(η)·Z leaves r, then η·r cancels
// exactly, and is a certificate if r is positive. Rows where it is not are dropped.
func (p Problem) cancelExactly(ctx context.Context, eta []float64) ([]float64, error) {
	const rounds, least = 8, 0.25
	eta = slices.Clone(eta)
	for range rounds {
		support := linear.Support(eta)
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

// dropFaintest clears the lower half of the weights' range, in digits. The interior
// point leaves a trace on rows that have no part in a certificate.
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

// fitOnes returns the residuals of that fit, on some rows.
func (p Problem) fitOnes(ctx context.Context, eta []float64, rows []int) ([]float64, error) {
	n, d := len(rows), p.X.Cols
	if err := p.grow(ctx, qr.Bytes(ctx, n, d+1)+2*par.MatrixBytes(n, d+1)); err != nil {
		return nil, err
	}
	origin := qr.Columns(p.X)
	if p.origin != nil {
		origin = *p.origin
	}
	origin.Rows, origin.Weights = origin.Rows.Gather(rows), slices.Clone(origin.Weights)
	if p.Intercept {
		origin.Weights[0] = 1
	}
	z := tile.New[float64](n, d+1)
	for at, i := range rows {
		row := z.Row(at)
		copy(row, p.X.Row(i))
		if p.Intercept && p.origin == nil { // an offset then changes nothing, and comes off exactly
			floats.Sub(row[:d], p.X.Row(rows[0]))
		}
		if p.Intercept {
			row[d] = 1
		}
		floats.Scale(eta[i]*p.Y[i], row)
	}
	if !p.Intercept {
		z = z.ColRange(0, d)
	}
	factor, err := qr.New(par.Quiet(ctx), qr.Problem{X: z, Rounded: true, Origin: origin})
	if err != nil {
		return nil, err
	}
	fit, err := factor.Fit(ctx, filled(n, 1), 0)
	return fit.Rest, err
}

// cancelsInKernel asks that Σ ηᵢyᵢ·k(·, xᵢ) be a millionth as long as its terms.
// A Gram matrix holds squares, so it cannot show a margin much below that.
// With an intercept, η is first made to give each class exactly half.
func (p Problem) cancelsInKernel(ctx context.Context, eta []float64) bool {
	imbalance, longest, terms := floats.Sum(p.signed(eta)), 0.0, 0.0
	for i := range eta {
		longest = max(longest, p.X.Row(i)[i])
		if p.Intercept {
			eta[i] /= 1 + imbalance*p.Y[i]
		}
	}
	for i, weight := range eta {
		terms += weight * math.Sqrt(cmp.Or(p.X.Row(i)[i], longest))
	}
	return p.square(ctx, p.signed(eta)) <= 1e-12*terms*terms
}
