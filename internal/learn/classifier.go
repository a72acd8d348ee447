package learn

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/lbfgs"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Classifier regresses the 0/1 indicator of each class on x. The class probabilities are the softmax of
// Sharpness·(the predicted indicators) + Biases. It is immutable.
type Classifier struct {
	Model
	Classes   []int
	Sharpness []float64
	Biases    []float64
}

// NewClassifier fits x to the labels, of which there is one for each row.
func NewClassifier(ctx context.Context, x mat.Matrix, labels []int, weights mat.Vector) (c Classifier, err error) {
	w, err := input.ReadWeighting(weights, len(labels), false)
	if err != nil {
		return Classifier{}, err
	}
	for i := range w.Size() {
		c.Classes = append(c.Classes, labels[w.Place(i)])
	}
	slices.Sort(c.Classes)
	c.Classes = slices.Clone(slices.Compact(c.Classes))
	count := c.Targets()
	if err := claimTable(ctx, x, count); err != nil {
		return Classifier{}, err
	}
	t, err := readTable(ctx, x, w, count, true, func(dst []float64, i int) {
		class, _ := slices.BinarySearch(c.Classes, labels[i])
		if target := class - (len(c.Classes) - count); target >= 0 {
			dst[target] = 1
		}
	})
	if err != nil {
		return Classifier{}, err
	}
	l, err := t.learn(ctx, forClasses)
	if err != nil {
		return Classifier{}, err
	}
	c.Model = l.Model
	err = c.calibrate(ctx, c.widen(l.unseen), c.widen(t.y.Gather(l.rows)), t.shares(l.rows))
	return c, err
}

// Targets returns the number of indicators that are fitted. With two classes only the second is fitted,
// because it determines the first.
func (c Classifier) Targets() int {
	if len(c.Classes) == 2 {
		return 1
	}
	return len(c.Classes)
}

// widen returns values with a column for each class, given one for each target.
func (c Classifier) widen(values tile.Dense) tile.Dense {
	if values.Cols == len(c.Classes) {
		return values
	}
	both := tile.New[float64](values.Rows, 2)
	for i := range both.Rows {
		both.Row(i)[0], both.Row(i)[1] = 1-values.Row(i)[0], values.Row(i)[0]
	}
	return both
}

// logProbabilities sets dst to the log probability of each class, given the predicted indicators of one row.
func (c Classifier) logProbabilities(dst, predictions []float64) {
	floats.Add(floats.MulTo(dst, c.Sharpness, predictions), c.Biases)
	floats.AddConst(-floats.LogSumExp(dst), dst)
}

// calibrate chooses Sharpness and Biases to minimise the log loss of out-of-sample predictions, whose rows
// are weighted by shares. The parameters are the logarithm of a common sharpness, each class's offset from
// that logarithm, and the biases. Each has a normal prior with mean zero.
func (c *Classifier) calibrate(ctx context.Context, predictions, indicators tile.Dense, shares []float64) error {
	// Label smoothing adds this fraction of a row to every class, so that no probability reaches zero when
	// the out-of-sample predictions happen to make no mistake.
	const smoothing = 0.3
	count, n := len(c.Classes), float64(predictions.Rows)
	deviations := slices.Concat([]float64{5}, vec.Filled(count, 0.2), vec.Ones(count))
	set := func(p []float64) {
		c.Sharpness = vec.Map(p[1:1+count], func(own float64) float64 { return math.Exp(p[0] + own) })
		c.Biases = slices.Clone(p[1+count:])
	}
	logs := make([]float64, count)
	objective := func(gradient, p []float64) (loss float64, _ error) {
		set(p)
		floats.Div(floats.DivTo(gradient, p, deviations), deviations)
		loss = floats.Dot(gradient, p) / 2
		for i, share := range shares {
			c.logProbabilities(logs, predictions.Row(i))
			for k, log := range logs {
				wanted := (n*indicators.Row(i)[k] + smoothing) / (n + smoothing*float64(count))
				excess := share * (math.Exp(log) - wanted)
				loss -= share * wanted * log
				gradient[0] += excess * c.Sharpness[k] * predictions.Row(i)[k]
				gradient[1+k] += excess * c.Sharpness[k] * predictions.Row(i)[k]
				gradient[1+count+k] += excess
			}
		}
		return loss, ctx.Err()
	}
	p := make([]float64, len(deviations))
	_, err := lbfgs.Minimise(objective, p, lbfgs.Limits{Evaluations: 200, Gain: 1e-4})
	set(p)
	return err
}

// Probabilities returns the probability of each class at each row of x.
func (c Classifier) Probabilities(ctx context.Context, x mat.Matrix) (tile.Dense, error) {
	predictions, err := c.Model.Predict(ctx, x)
	if err != nil {
		return tile.Dense{}, err
	}
	probabilities := c.widen(predictions)
	for i := range probabilities.Rows {
		row := probabilities.Row(i)
		c.logProbabilities(row, row)
		simd.Exp(row, 1)
	}
	return probabilities, nil
}

// Labels returns the most probable class at each row of x. A tie goes to the smallest label.
func (c Classifier) Labels(ctx context.Context, x mat.Matrix) ([]int, error) {
	probabilities, err := c.Probabilities(ctx, x)
	if err != nil {
		return nil, err
	}
	labels := make([]int, probabilities.Rows)
	for i := range labels {
		labels[i] = c.Classes[floats.MaxIdx(probabilities.Row(i))]
	}
	return labels, nil
}
