package gram

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/tile"
)

func rawRows(seed uint64, n int, offset float64) tile.Dense {
	rng, x := rand.New(rand.NewPCG(seed, 1)), tile.New[float64](n, 3)
	for i := range x.Data {
		x.Data[i] = offset + rng.NormFloat64()
	}
	copy(x.Row(n-1), x.Row(0))
	return x
}

// fill returns the values between z and x, or within x if z has no rows.
func fill(t *testing.T, k Kernel, z, x tile.Dense) (tile.Dense, error) {
	reference := &Points{Rows: x}
	others, err := reference, k.Prepare(t.Context(), reference, nil)
	if err == nil && z.Rows > 0 {
		others = &Points{Rows: z}
		err = k.Prepare(t.Context(), others, reference)
	}
	if err != nil {
		return tile.Dense{}, err
	}
	values := tile.New[float64](others.Rows.Rows, x.Rows)
	return values, Matrix(k, others, reference).Fill(tile.WithEdge(t.Context(), 7), "", values)
}

type paired struct {
	blocks Kernel
	pair   func(x, z []float64) float64
}

func pairedKernels() map[string]paired {
	deep, unchanged := DeepTangent{Depth: 3, Weight: 1.2, Bias: 0.4}, func([]float64) {}
	network := Network{Hidden: rawRows(9, 300, 0), Output: rawRows(8, 100, 0).Data}
	return map[string]paired{
		"laplace": {Distance{Gamma: 0.3, Root: true}, func(x, z []float64) float64 {
			return math.Exp(-0.3 * math.Sqrt(SquaredDistance(x, z)))
		}},
		"distance": {Distance{Gamma: 0.3}, func(x, z []float64) float64 {
			return math.Exp(-0.3 * SquaredDistance(x, z))
		}},
		"inner":    {Inner(unchanged), func(x, z []float64) float64 { return 3 * MeanProduct(x, z) }},
		"cosine":   {Cosine(unchanged), CosineBetween},
		"tangent":  {Tangent{Bias: 2}, Tangent{Bias: 2}.Eval},
		"unit":     {Tangent{Bias: 1, Unit: true}, Tangent{Bias: 1, Unit: true}.Eval},
		"deep":     {deep, deep.Eval},
		"network":  {network, network.Eval},
		"pairwise": {Pairwise(SquaredDistance), SquaredDistance},
	}
}

func TestBlocksMatchPairs(t *testing.T) {
	for name, c := range pairedKernels() {
		for _, offset := range []float64{0, 1.7e9} {
			x := rawRows(1, 20, offset)
			for _, z := range []tile.Dense{{}, rawRows(2, 9, offset)} {
				values, err := fill(t, c.blocks, z, x)
				if err != nil {
					t.Fatal(err)
				}
				if z.Rows == 0 {
					z = x
				}
				for at, got := range values.Data {
					want := c.pair(z.Row(at/x.Rows), x.Row(at%x.Rows))
					if !(math.Abs(got-want) <= 1e-13*max(math.Abs(want), 1)) {
						t.Fatalf("%s at offset %g: entry %d is %v, want %v", name, offset, at, got, want)
					}
				}
			}
		}
	}
}

func TestPicksAndFusedProductsMatchPairs(t *testing.T) {
	const n = 45
	ctx, rows, cols := tile.WithEdge(t.Context(), 7), []int{44, 0, 7, 21, 8}, []int{0, 3, 21, 43}
	for name, c := range pairedKernels() {
		for _, offset := range []float64{0, 1.7e9} {
			x, weights := &Points{Rows: rawRows(1, n, offset)}, rawRows(2, n, 0).Transposed()
			picked, product := tile.New[float64](len(rows), len(cols)), tile.New[float64](weights.Rows, n)
			err := c.blocks.Prepare(ctx, x, nil)
			source := Fused(c.blocks, x, weights.Rows)
			err = errors.Join(err, source.NewPicker(ctx)(picked, rows, cols), source.Apply(ctx, "", product, weights))
			if err != nil {
				t.Fatal(err)
			}
			pair := func(i, j int) float64 { return c.pair(x.Rows.Row(i), x.Rows.Row(j)) }
			for at, got := range picked.Data {
				if want := pair(rows[at/len(cols)], cols[at%len(cols)]); !(math.Abs(got-want) <= 1e-13*max(want, 1)) {
					t.Fatalf("%s at offset %g: pick %d is %v, want %v", name, offset, at, got, want)
				}
			}
			for at, got := range product.Data {
				want, size := 0.0, 0.0
				for j, weight := range weights.Row(at / n) {
					want, size = want+weight*pair(at%n, j), size+math.Abs(weight*pair(at%n, j))
				}
				if !(math.Abs(got-want) <= 1e-13*size) {
					t.Fatalf("%s at offset %g: product %d is %v, want %v", name, offset, at, got, want)
				}
			}
		}
	}
}

func TestBadValuesAreNamed(t *testing.T) {
	x := rawRows(1, 20, 0)
	lopsided := Pairwise(func(x, _ []float64) float64 { return x[0] })
	if _, err := fill(t, lopsided, tile.Dense{}, x); !errors.Is(err, errs.ErrNotPositiveSemidefinite) {
		t.Errorf("an asymmetric kernel gives %v", err)
	}
	x.Row(11)[1] = 1e200
	if _, err := fill(t, Inner(func([]float64) {}), tile.Dense{}, x); !errors.Is(err, errs.ErrNotFinite) {
		t.Errorf("an overflow gives %v", err)
	}
}
