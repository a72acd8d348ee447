package faults

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// weighted gives a judge's problems weights. Those of the rows are balanced, or are up to 1e6 apart with some
// zeros and perhaps an infinity. Those of the columns are powers of two near their spreads, with some zeros.
func weighted(j judge) judge {
	return func(t *testing.T, p problem) error {
		n, d := p.x.Dims()
		rows, err := minnorm.BalancedWeights(p.labels)
		if err != nil {
			return err
		}
		labels := p.labels.RawVector().Data
		for i, uneven := 0, p.rng.IntN(2) == 0; i < n && uneven; i++ {
			if rows.SetVec(i, between(p.rng, -3, 3)); p.rng.IntN(6) == 0 && slices.Contains(labels[:i], labels[i]) {
				rows.SetVec(i, 0)
			}
		}
		if p.rng.IntN(4) == 0 && mat.Norm(p.x.RowView(1), 2) > 0 {
			rows.SetVec(1, math.Inf(1))
		}
		if p.rowWeights = rows; p.rng.IntN(3) > 0 {
			columns := mat.NewVecDense(d, nil)
			for j := range d {
				_, exponent := math.Frexp(mat.Max(p.x.ColView(j)) - mat.Min(p.x.ColView(j)))
				if j == d/2 || p.rng.IntN(5) > 0 {
					columns.SetVec(j, math.Ldexp(1, exponent))
				}
			}
			p.columnWeights = columns
		}
		return j(t, p)
	}
}

func weightAt(weights mat.Vector, i int) float64 {
	if weights == nil {
		return 1
	}
	return weights.AtVec(i)
}

// costs returns that of each row.
func (p problem) costs(cost float64) []float64 {
	costs := make([]float64, p.labels.Len())
	for i := range costs {
		costs[i] = cost * weightAt(p.rowWeights, i)
	}
	return costs
}

// inUnitsOfColumns returns the problem and θ with the columns' weights taken into them, which is exact. A free
// column's weight becomes zero. unproved is what such columns leave of the bound, beyond what the dual's last
// digits could mend; see nearest.
func (p problem) inUnitsOfColumns(theta, alpha *mat.VecDense) (_ problem, _ *mat.VecDense, unproved float64) {
	n, d := p.x.Dims()
	given := p
	left, _ := p.nearest(alpha, mat.NewVecDense(d, nil), 2)
	p.x = table(n, d, func(i, j int) float64 {
		if c := weightAt(p.columnWeights, j); c > 0 {
			return given.x.At(i, j) / c
		}
		return 0
	})
	for j := range d {
		if weightAt(p.columnWeights, j) == 0 {
			unproved += math.Abs(theta.AtVec(j) * left.AtVec(j))
		}
		theta.SetVec(j, theta.AtVec(j)*weightAt(p.columnWeights, j))
	}
	return p, theta, unproved
}
