package network

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// linearModel is xᵀθ. If it is diagonal, its parameters are u and then v, and θ = u² − v².
type linearModel struct {
	x          tile.Dense
	isDiagonal bool
	pulls      []float64
}

// NewLinear starts from θ = 0. It takes ownership of x and y.
func NewLinear(x tile.Dense, y []float64, o Options) (*Descent, error) {
	return start(linearModel{x: x, pulls: make([]float64, x.Rows)}, x, y, make([]float64, x.Cols), o)
}

// NewDiagonal starts from u = v = Scale. It takes ownership of x and y.
func NewDiagonal(x tile.Dense, y []float64, o Options) (*Descent, error) {
	m := linearModel{x: x, isDiagonal: true, pulls: make([]float64, x.Rows)}
	return start(m, x, y, vec.Filled(2*x.Cols, o.Scale), o)
}

func (m linearModel) weights(parameters []float64) []float64 {
	if !m.isDiagonal {
		return parameters
	}
	u, v := parameters[:m.x.Cols], parameters[m.x.Cols:]
	return vec.Generate(len(u), func(j int) float64 { return (u[j] - v[j]) * (u[j] + v[j]) })
}

func (m linearModel) norm(parameters []float64) float64 { return floats.Norm(m.weights(parameters), 2) }

func (m linearModel) evaluate(ctx context.Context, at *position, pull func(int, float64) float64) error {
	for i, value := range tile.MulVec(ctx, at.values, m.x, m.weights(at.parameters)) {
		m.pulls[i] = pull(i, value)
	}
	d := m.x.Cols
	tile.MulVecT(ctx, at.descent[:d], m.x, m.pulls)
	for j := 0; j < d && m.isDiagonal; j++ {
		at.descent[j], at.descent[d+j] = 2*at.parameters[j]*at.descent[j], -2*at.parameters[d+j]*at.descent[j]
	}
	return ctx.Err()
}

func (m linearModel) curvature(at *position, reach, _ float64) float64 {
	if !m.isDiagonal {
		return reach * reach
	}
	d, size, slope := m.x.Cols, 0.0, 0.0
	for j, u := range at.parameters[:d] {
		v := at.parameters[d+j]
		byTheta := evidence.Share(math.Abs(at.descent[j])+math.Abs(at.descent[d+j]), 2*(math.Abs(u)+math.Abs(v)))
		size, slope = max(size, u*u+v*v), max(slope, byTheta)
	}
	return 4*reach*reach*size + 20*slope
}
