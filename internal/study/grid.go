package study

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/minnorm/minnorm/internal/errs"
)

// An Axis mirrors minnorm.Axis, which documents its fields.
type Axis struct {
	Name   string
	Values []float64
}

// A Grid is the product of some axes, with the last one changing fastest.
type Grid []Axis

func (g Grid) check() error {
	for i, axis := range g {
		switch {
		case axis.Name == "" || !utf8.ValidString(axis.Name):
			return fmt.Errorf("%w: Axes[%d] has the name %q; give it one in UTF-8", errs.ErrArgument, i, axis.Name)
		case slices.Index(g.Names(), axis.Name) < i:
			return fmt.Errorf("%w: two axes are named %q; give each its own name", errs.ErrArgument, axis.Name)
		case len(axis.Values) == 0:
			return fmt.Errorf("%w: the axis %q has no values; give it at least one", errs.ErrShape, axis.Name)
		}
		seen := map[float64]bool{}
		for j, v := range axis.Values {
			if math.IsNaN(v) {
				return fmt.Errorf("%w: Values[%d] of the axis %q is NaN", errs.ErrNotFinite, j, axis.Name)
			}
			if seen[v] {
				return fmt.Errorf("%w: the axis %q has the value %v twice, which would repeat the same trials; "+
					"give it once", errs.ErrArgument, axis.Name, v)
			}
			seen[v] = true
		}
	}
	return nil
}

// Names returns the names of the axes.
func (g Grid) Names() []string {
	names := make([]string, len(g))
	for i, axis := range g {
		names[i] = axis.Name
	}
	return names
}

// size counts the points in a float, which cannot overflow.
func (g Grid) size() float64 {
	size := 1.0
	for _, axis := range g {
		size *= float64(len(axis.Values))
	}
	return size
}

// Point returns the value of each axis at point i.
func (g Grid) Point(i int) map[string]float64 {
	point := make(map[string]float64, len(g))
	for _, axis := range slices.Backward(g) {
		point[axis.Name] = axis.Values[i%len(axis.Values)] + 0 // the sum turns −0 into 0
		i /= len(axis.Values)
	}
	return point
}

// describe names point i in a message.
func (g Grid) describe(i int) string {
	if len(g) == 0 {
		return "the only point"
	}
	point, parts := g.Point(i), g.Names()
	for at, name := range parts {
		parts[at] = fmt.Sprintf("%s = %v", name, point[name])
	}
	return strings.Join(parts, ", ")
}

// pointSeed returns the seed of the trials at a point. It must not change, as docs/formats.md specifies it.
func pointSeed(seed uint64, point map[string]float64) uint64 {
	message := binary.LittleEndian.AppendUint64(nil, seed)
	for _, name := range slices.Sorted(maps.Keys(point)) {
		message = binary.LittleEndian.AppendUint64(message, math.Float64bits(point[name]))
	}
	digest := sha256.Sum256(message)
	return binary.LittleEndian.Uint64(digest[:])
}
