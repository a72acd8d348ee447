package curve

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/interp"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
)

// A Forecast mirrors minnorm.Forecast, which documents its fields.
type Forecast struct {
	MSE, Low, High float64
	NoiseGain      float64
	Misclassified  float64
	Unstable       bool
}

// A Curve is a learning curve fitted to a pilot sample. It is immutable, and keeps no data that grow with the
// pilot's size.
type Curve struct {
	points                 int // the number of distinct rows in the pilot
	sizes                  []int
	scale                  float64                // the mean squared error at the pilot's size
	logError, gains, wrong interp.PiecewiseLinear // as measured; logError is relative to scale
	classes                int                    // 0 if the targets are not class labels
	variance               float64                // the sampling variance of log(scale)

	gain   gainTrend
	shapes shapes
	misfit float64 // the χ² of the best-fitting shape
}

// reach is the largest multiple of the pilot's size at which forecasts were tested, plus room for rounding.
const reach = 16.5

// A Fit specifies the regression that is applied at every sample size.
type Fit struct {
	Kernel    kern.Kernel
	Ridge     float64
	Intercept bool
}

// New measures the learning curve on the pilot sample x and y, which have the same number of rows.
func New(ctx context.Context, f Fit, x, y mat.Matrix, src rand.Source) (*Curve, error) {
	p, err := readPilot(ctx, f, x, y)
	if err != nil {
		return nil, err
	}
	m, err := p.measure(ctx, src)
	if err != nil {
		return nil, err
	}
	return fit(p, m)
}

// fit builds a Curve that interpolates the measurement and extrapolates beyond it.
func fit(p *pilot, m measurement) (_ *Curve, err error) {
	c := &Curve{points: p.size(), sizes: m.sizes, classes: p.labels.count}
	squares, pivots, rungs := means(m.squares), means(m.pivots), make([]float64, len(m.sizes))
	c.scale = squares[len(squares)-1] * p.unit * p.unit
	for j, n := range m.sizes {
		rungs[j] = c.place(int64(n))
		squares[j] = max(squares[j], 0x1p-1000) // a zero target has no error at any size
		floats.Scale(1/squares[j], m.squares.Row(j))
	}
	measured := []float64{c.scale, floats.Sum(squares), m.gain}
	if err := input.AllFinite("the pilot's squared error", measured); err != nil {
		return nil, err
	}
	c.variance = 1.5 * stat.PopVariance(m.squares.Row(len(rungs)-1), nil) / float64(c.points)
	c.gain, err = newGainTrend(rungs, pivots, p.ridge, m.gain)
	if err != nil {
		return nil, err
	}

	logErrors, levels := make([]float64, len(rungs)), make([]float64, len(rungs))
	middles, gains := make([]float64, len(rungs)), slices.Repeat([]float64{m.gain}, len(rungs))
	for j, t := range rungs {
		logErrors[j] = math.Log(squares[j] / squares[len(rungs)-1])
		levels[j] = logErrors[j] - math.Log1p(c.gain.rate*math.Exp(c.gain.change*t)*max(1-p.ridge/pivots[j], 0))
		if j+1 < len(rungs) {
			middles[j], gains[j] = (t+rungs[j+1])/2, max(math.Log(pivots[j]/pivots[j+1])/(rungs[j+1]-t), 0)
		}
	}
	relative := m.squares.RowRange(len(rungs)-fittedSizes, fittedSizes)
	c.shapes, c.misfit, err = newShapes(last(rungs, fittedSizes), last(levels, fittedSizes), relative)
	return c, cmp.Or(err,
		c.logError.Fit(rungs, logErrors), c.gains.Fit(middles, gains), c.wrong.Fit(rungs, means(m.wrong)))
}

// place returns t = log(n/m), where m is the pilot's size.
func (c *Curve) place(n int64) float64 { return math.Log(float64(n) / float64(c.points)) }

// At forecasts a fit to n ≥ 1 rows. Up to the pilot's size, it interpolates what was measured.
func (c *Curve) At(n int64) Forecast {
	const (
		quantile = 1.645 // the normal quantile for a 90% band
		// drift is the standard deviation, for each unit of t, of the true log error about the candidate
		// shapes.
		drift       = 0.08
		wrongPower  = 1.4 // the misclassification rate scales as this power of the error
		worstMisfit = 15
	)
	t := c.place(n)
	f := Forecast{NoiseGain: c.gains.Predict(t), Misclassified: c.wrong.Predict(t)}
	ratio, variance, own := math.Exp(c.logError.Predict(t)), c.variance, f.NoiseGain
	if t > 0 {
		mean, spread := c.shapes.at(t)
		f.NoiseGain = c.gain.at(t)
		ratio, variance = math.Exp(mean)*(1+f.NoiseGain)/(1+own), variance+spread+(drift*t)*(drift*t)
		chance := max(f.Misclassified, 1-1/float64(c.classes))
		f.Misclassified = min(f.Misclassified*math.Pow(ratio, wrongPower), chance)
	}
	band := math.Exp(quantile * math.Sqrt(variance))
	f.MSE = c.scale * ratio
	f.Low, f.High = f.MSE/band, f.MSE*band
	f.Unstable = t > 0 && (max(own, f.NoiseGain) > 1 || c.misfit > worstMisfit || band > 2 || t > math.Log(reach))
	if c.classes == 0 {
		f.Misclassified = math.NaN()
	}
	return f
}

// RowsFor returns the smallest n, up to reach times the pilot's size, whose forecast error is at most mse.
func (c *Curve) RowsFor(mse float64) (int64, error) {
	// The curve need not be monotonic, but it is monotonic between neighbouring stops.
	stops, furthest := slices.Clone(c.sizes), int(reach*float64(c.points))
	for n := c.points; n < furthest; {
		n = min(n+n/32, furthest)
		stops = append(stops, n)
	}
	before, least := 0, math.Inf(1)
	for _, n := range stops {
		least = min(least, c.At(int64(n)).MSE)
		if least <= mse {
			spare := sort.Search(n-before-1, func(back int) bool { return c.At(int64(n-back-1)).MSE > mse })
			return int64(n - spare), nil
		}
		before = n
	}
	return 0, fmt.Errorf("%w: an error of %.3g is out of reach: the forecast extends to %d rows, and its "+
		"lowest error is %.3g; use a larger pilot sample, or another kernel or ridge",
		errs.ErrInconclusive, mse, furthest, least)
}
