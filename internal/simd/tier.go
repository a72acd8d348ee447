package simd

//go:generate go run -C gen . -out ../kernels_amd64.s -stubs ../kernels_amd64.go -pkg simd
//go:generate go run -C gen ./neon

// A tier is every routine of the package, for one instruction set.
type tier struct {
	name   string
	single Linear[float32]
	double Linear[float64]
	maps
	gathers gathers
	gate    func(v, weights []float64) float64
	exactly func(sums, lost, x []float64, alpha float64)
	// These are zero if there is no assembly for them. Callers then use the routines above instead.
	lanes    int // the number of float64s in a vector register
	radial   radial
	twoSided twoSided
}

var (
	portable = tier{
		name:    "portable",
		single:  Portable[float32](),
		double:  Portable[float64](),
		gathers: portableGathers,
		gate:    gate,
		exactly: axpyExactly,
		maps: maps{
			exp:        exp,
			log:        log,
			sqrt:       sqrt,
			cos:        cos,
			multiply:   multiply,
			polynomial: polynomial,
			distances:  distances,
			angles:     angles,
		},
	}
	// tiers is those that this processor and build can run, the fastest last.
	tiers = append([]tier{portable}, nativeTiers()...)
	best  = tiers[len(tiers)-1]
)

// Name returns the instruction set in use.
func Name() string { return best.name }

// For returns the fastest kernels that this processor and build have.
func For[T Float]() *Linear[T] { return linear[T](&best) }

func linear[T Float](t *tier) *Linear[T] {
	if k, ok := any(&t.double).(*Linear[T]); ok {
		return k
	}
	return any(&t.single).(*Linear[T])
}
