package network

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/sample"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// twoLayers is a network in training. Its parameters are a matrix with a column for each unit: a row for
// each coordinate of w, and a last row of output weights.
type twoLayers struct {
	x     tile.Dense // the rows x̃, which include the bias coordinate if there is one
	bias  bool
	width int
	parts []part
}

// A part is a range of rows that one task handles, with its own partial sum. The parts do not depend on the
// number of workers, so neither do the results.
type part struct {
	first, end    int
	sum           tile.Dense // Σ pullᵢ·x̃ᵢ over the rows where each unit is active
	gates, pulled tile.Dense
}

const (
	mostParts = 16
	blockRows = 48 // the units' values on this many rows stay in the cache between the two products
)

// Bytes bounds what a network of the given width holds on n rows of d columns.
func Bytes(n, d, width int) float64 {
	parts := min(mostParts, tile.Count(n, blockRows))
	return par.MatrixBytes(n, 2*d+5) + par.MatrixBytes(width, 7*(d+2)+parts*(d+1+blockRows))
}

// newTwoLayers draws half of the units at random, and gives each a copy with the opposite output weight, so
// that the network starts as the zero function. If the width is odd, the unpaired unit has output weight 0.
func newTwoLayers(x tile.Dense, y []float64, width int, rng *rand.Rand, o Options) (*Descent, error) {
	m := &twoLayers{x: gram.Lifted(x, o.Bias), bias: o.Bias, width: width}
	d, blocks := m.x.Cols, tile.Count(x.Rows, blockRows)
	flops := 4 * float64(x.Rows) * float64(d+8) * float64(width)
	count := min(2*int(min(1+flops/5e8, mostParts/2)), blocks) // even, since the workers usually are
	for p := range count {
		first, end := p*blocks/count*blockRows, min((p+1)*blocks/count*blockRows, x.Rows)
		m.parts = append(m.parts, part{first: first, end: end, sum: tile.New[float64](d, width)})
	}
	pairs, drawn := width/2, sample.Network(rng, (width+1)/2, d)
	parameters := tile.New[float64](d+1, width).Copy(drawn.Hidden.Transposed())
	parameters.View(0, width-pairs, d, pairs).CopyTransposed(drawn.Hidden.RowRange(0, pairs))
	copy(parameters.Row(d), drawn.Output[:pairs])
	floats.ScaleTo(parameters.Row(d)[width-pairs:], -1, drawn.Output[:pairs])
	floats.Scale(o.Scale/math.Sqrt(float64(width)), parameters.Data)
	return start(m, m.x, y, parameters.Data, o)
}

func (m *twoLayers) layers(parameters []float64) (hidden tile.Dense, output []float64) {
	d := m.x.Cols
	return tile.Dense{Rows: d, Cols: m.width, Stride: m.width, Data: parameters[:d*m.width]}, parameters[d*m.width:]
}

func (m *twoLayers) network(parameters []float64) Network {
	hidden, output := m.layers(parameters)
	return Network{gram.Units{Hidden: hidden.Transposed(), Output: slices.Clone(output), Bias: m.bias}}
}

func (m *twoLayers) norm(parameters []float64) float64 { return m.network(parameters).Norm() }

func (m *twoLayers) curvature(at *position, reach, force float64) float64 {
	return reach*reach*simd.Dot(at.parameters, at.parameters) + 10*reach*force
}

// evaluate gets the gradients of both layers from one matrix S, the total of the parts' sums. For unit j, the
// gradient with respect to wⱼ is aⱼ·Sⱼ, and that with respect to aⱼ is wⱼ·Sⱼ.
func (m *twoLayers) evaluate(ctx context.Context, at *position, pull func(int, float64) float64) error {
	hidden, output := m.layers(at.parameters)
	job := par.Job{Tasks: len(m.parts), Flops: 4 * float64(m.x.Rows) * float64(len(at.parameters))}
	err := job.Each(ctx, func(task int) error {
		p, ops := &m.parts[task], tile.NewOps[float64]()
		p.sum.Zero()
		for first := p.first; first < p.end && ctx.Err() == nil; first += blockRows {
			rows := m.x.RowRange(first, blockRows)
			ops.Mul(p.gates.Reshape(rows.Rows, m.width).Zero(), 1, rows, hidden)
			p.pulled.Reshape(rows.Cols, rows.Rows)
			for i := range rows.Rows {
				at.values[first+i] = simd.Gate(p.gates.Row(i), output)
				force := pull(first+i, at.values[first+i])
				for c, v := range rows.Row(i) {
					p.pulled.Data[c*rows.Rows+i] = force * v
				}
			}
			ops.Mul(p.sum, 1, p.pulled, p.gates)
		}
		return ctx.Err()
	})
	byHidden, byOutput := m.layers(at.descent)
	clear(byOutput)
	for c := range hidden.Rows {
		sum := m.parts[0].sum.Row(c)
		for _, p := range m.parts[1:] {
			simd.Axpy(sum, p.sum.Row(c), 1)
		}
		simd.Multiply(byHidden.Row(c), sum, output)
		simd.Multiply(sum, sum, hidden.Row(c))
		simd.Axpy(byOutput, sum, 1)
	}
	return err
}
