package apitest

import (
	"context"
	"encoding/csv"
	"errors"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/tile"
)

var (
	ctx = context.Background()
	// smallTiles makes small problems cross many tile borders.
	smallTiles = tile.WithEdge(ctx, 20)
	contexts   = []context.Context{ctx, smallTiles}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func generate(rows, cols int, entry func(i, j int) float64) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(i, j int, _ float64) float64 { return entry(i, j) }, m)
	return m
}

func gaussian(rng *rand.Rand, rows, cols int) *mat.Dense {
	return generate(rows, cols, func(int, int) float64 { return rng.NormFloat64() })
}

func matrix(rows ...[]float64) *mat.Dense {
	return generate(len(rows), len(rows[0]), func(i, j int) float64 { return rows[i][j] })
}

func vector(entries ...float64) *mat.VecDense { return mat.NewVecDense(len(entries), entries) }

func product(factors ...mat.Matrix) *mat.Dense {
	var m mat.Dense
	m.Product(factors...)
	return &m
}

func scaled(factor float64, m mat.Matrix) *mat.Dense {
	var s mat.Dense
	s.Scale(factor, m)
	return &s
}

// padded returns m as a view into a border of NaNs, and a function that
// overwrites it with more of them.
func padded(m mat.Matrix) (view *mat.Dense, spoil func()) {
	rows, cols := m.Dims()
	parent := mat.NewDense(rows+2, cols+3, nil)
	spoil = func() { parent.Apply(func(int, int, float64) float64 { return math.NaN() }, parent) }
	spoil()
	view = parent.Slice(1, rows+1, 2, cols+2).(*mat.Dense)
	view.Copy(m)
	return view, spoil
}

// opaque hides a matrix's storage.
type opaque struct{ mat.Matrix }

// huge is a matrix that must be refused before any entry is read.
type huge struct{ rows, cols int }

func (h huge) Dims() (int, int)    { return h.rows, h.cols }
func (h huge) At(int, int) float64 { panic("a huge matrix was read") }
func (h huge) T() mat.Matrix       { return huge{h.cols, h.rows} }
func (h huge) AtVec(i int) float64 { return h.At(i, 0) }
func (h huge) Len() int            { return h.rows }

func wantNear(t *testing.T, what string, got, want, tol float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tol) {
		t.Errorf("%s is %.15g, want %.15g within %g", what, got, want, tol)
	}
}

// wantMatrix compares entries, relative to the largest that is wanted.
func wantMatrix(t *testing.T, what string, got, want mat.Matrix, tol float64) {
	t.Helper()
	rows, cols := want.Dims()
	if r, c := got.Dims(); r != rows || c != cols {
		t.Fatalf("%s is %d×%d, want %d×%d", what, r, c, rows, cols)
	}
	tol *= max(mat.Max(want), -mat.Min(want))
	for i := range rows {
		for j := range cols {
			if !(math.Abs(got.At(i, j)-want.At(i, j)) <= tol) {
				t.Errorf("%s, %d×%d, has %.15g at (%d,%d), want %.15g within %.3g",
					what, rows, cols, got.At(i, j), i, j, want.At(i, j), tol)
				return
			}
		}
	}
}

// wantError checks an error's sentinel, and that its message has every phrase.
func wantError(t *testing.T, err, sentinel error, phrases ...string) {
	t.Helper()
	if !errors.Is(err, sentinel) {
		t.Errorf("got error %v, want %v", err, sentinel)
		return
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q does not say %q", err, phrase)
		}
	}
}

func flat(m mat.Matrix) []float64 { return mat.DenseCopyOf(m).RawMatrix().Data }

func referenceTable(file string) [][]string {
	text := string(must(os.ReadFile("../../testdata/reference/" + file)))
	return must(csv.NewReader(strings.NewReader(text)).ReadAll())
}

var long = flag.Bool("long", false, "also run the tests that take seconds each")

func skipUnlessLong(t *testing.T) {
	t.Helper()
	if !*long {
		t.Skip("it takes seconds; pass -long")
	}
}
