package tile

import (
	"sync"

	"github.com/minnorm/minnorm/internal/simd"
)

// pooled lends packed its scratch space for each call. Fresh space would cost
// a short job more than its arithmetic does.
type pooled[T simd.Float] struct{ kernels *simd.Linear[T] }

var singles, doubles sync.Pool

func (o pooled[T]) with(use func(*packed[T])) {
	pool := &doubles
	if simd.Cols[T]() != simd.Cols[float64]() {
		pool = &singles
	}
	p, ok := pool.Get().(*packed[T])
	if !ok {
		p = &packed[T]{Linear: o.kernels}
	}
	use(p)
	pool.Put(p)
}

func (o pooled[T]) Mul(c Matrix[T], alpha T, a, b Matrix[T]) {
	o.with(func(p *packed[T]) { p.Mul(c, alpha, a, b) })
}

func (o pooled[T]) MulT(c Matrix[T], alpha T, a, b Matrix[T]) {
	o.with(func(p *packed[T]) { p.MulT(c, alpha, a, b) })
}

func (o pooled[T]) MulLower(c Matrix[T], alpha T, a Matrix[T]) {
	o.with(func(p *packed[T]) { p.MulLower(c, alpha, a) })
}

func (o pooled[T]) Solve(x, l Matrix[T])  { o.with(func(p *packed[T]) { p.Solve(x, l) }) }
func (o pooled[T]) SolveT(x, l Matrix[T]) { o.with(func(p *packed[T]) { p.SolveT(x, l) }) }
