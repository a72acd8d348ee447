package sample

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/harmonic"
)

// Lengths gives the law of ‖x‖²/d at any d, for rows of independent coordinates.
type Lengths struct {
	Fourth float64   // the fourth moment of a coordinate
	sums   []float64 // cumulative sums of the squares of fixed draws; nil if a gamma law is close enough
}

// stream is the number of coordinates that are drawn.
const stream = 1 << 20

// Lengths returns the distribution of the rows' lengths. It draws from a fixed seed, so that a prediction is
// the same each time.
func (l Law) Lengths() (Lengths, error) {
	if l.Moment != nil && !(l.Moment(4) < math.Inf(1)) {
		return Lengths{}, fmt.Errorf("%w: %s has no fourth moment, so the lengths of its rows vary too much "+
			"to predict a risk; use lighter tails, or MeasureRisk", errs.ErrArgument, l.Name)
	}
	if l.nearGamma {
		return Lengths{Fourth: l.Moment(4)}, nil
	}
	squares := make([]float64, stream)
	if err := l.draw(rand.New(rand.NewPCG(0x6c656e, 0x677468)), squares); err != nil {
		return Lengths{}, err
	}
	mean := stat.Mean(squares, nil)
	floats.Mul(squares, squares)
	second := stat.Mean(squares, nil)
	floats.Scale(1/second, squares)
	fourth := floats.Dot(squares, squares) / stream
	if share := math.Pow(floats.Max(squares), 2) / (fourth * stream); l.Moment == nil && share > 0.1 {
		return Lengths{}, fmt.Errorf("%w: %s seems to have no fourth moment, as one draw in a million gives %.0f%% "+
			"of it; use lighter tails, or set Moment", errs.ErrArgument, l.Name, 100*share)
	}
	if !(math.Abs(mean) < 0.01 && math.Abs(second-1) < 0.01+5*math.Sqrt(fourth/stream)) {
		return Lengths{}, fmt.Errorf("%w: %s has mean %.3g and mean square %.3g; a prediction needs 0 and 1",
			errs.ErrArgument, l.Name, mean, second)
	}
	return Lengths{Fourth: fourth, sums: floats.CumSum(squares, squares)}, nil
}

// IsDrawn reports whether the distributions are estimated from a sample, and so vary noisily with d.
func (l Lengths) IsDrawn() bool { return l.sums != nil }

// At returns the distribution of r = ‖x‖²/d. It takes the rows from a sliding window over the fixed draws, so
// that every d uses the same draws. Above a thousand columns only the variance of r matters, so a gamma law
// is used.
func (l Lengths) At(d int64) harmonic.Lengths {
	const widest, stride = 1000, 8
	if !l.IsDrawn() || d > widest {
		return harmonic.GammaLengths(float64(d), l.Fourth)
	}
	sample := make([]float64, 0, stream/stride)
	for i := 0; i+int(d) < stream; i += stride {
		sample = append(sample, (l.sums[i+int(d)]-l.sums[i])/float64(d))
	}
	return harmonic.BinnedLengths(sample)
}
