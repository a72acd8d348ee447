// Package mnist reads the MNIST digits from their four gzipped IDX files.
package mnist

import (
	"fmt"
	"os"
	"path/filepath"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/vec"
)

// Gamma is the Gaussian kernel's γ for these digits, about twice the reciprocal
// of the median squared distance. It is what leave-one-out picks on the first
// 2,000 training images, of 0.005, 0.01, 0.02 and 0.04.
const Gamma = 0.02

const (
	side    = 28
	classes = 10
)

// A Set is images, one to a row with pixels in [0, 1], and the digits they show.
type Set struct {
	Images *mat.Dense
	Digits []byte
}

// Load reads both sets from a folder whose files have their published names.
func Load(dir string) (train, test Set, err error) {
	train, err = load(filepath.Join(dir, "train"))
	if err == nil {
		test, err = load(filepath.Join(dir, "t10k"))
	}
	return train, test, err
}

func load(prefix string) (Set, error) {
	pixels, err := readFile(prefix+"-images-idx3-ubyte.gz", side, side)
	if err != nil {
		return Set{}, err
	}
	labels := prefix + "-labels-idx1-ubyte.gz"
	digits, err := readFile(labels)
	if err != nil {
		return Set{}, err
	}
	if images := len(pixels) / (side * side); images != len(digits) {
		return Set{}, fmt.Errorf("%s: %d labels for %d images", labels, len(digits), images)
	}
	for i, digit := range digits {
		if digit >= classes {
			return Set{}, fmt.Errorf("%s: label %d is %d, which is not a digit", labels, i, digit)
		}
	}
	values := vec.Map(pixels, func(p byte) float64 { return float64(p) / 255 })
	return Set{mat.NewDense(len(digits), side*side, values), digits}, nil
}

func readFile(path string, item ...uint32) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := readGzippedIDX(f, item)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// Head returns up to n images from the start, sharing their storage.
func (s Set) Head(n int) Set {
	n = min(n, len(s.Digits))
	return Set{s.Images.Slice(0, n, 0, side*side).(*mat.Dense), s.Digits[:n]}
}

// Pair returns the images of two digits, labelled +1 and −1. Both results are
// nil if the set has neither digit.
func (s Set) Pair(plus, minus byte) (x *mat.Dense, y *mat.VecDense) {
	var pixels, labels []float64
	for i, digit := range s.Digits {
		if label, ok := map[byte]float64{plus: 1, minus: -1}[digit]; ok {
			pixels, labels = append(pixels, s.Images.RawRowView(i)...), append(labels, label)
		}
	}
	if len(labels) == 0 {
		return nil, nil
	}
	return mat.NewDense(len(labels), side*side, pixels), mat.NewVecDense(len(labels), labels)
}

// OneHot returns a column for each digit, with a one where an image shows it.
func (s Set) OneHot() *mat.Dense {
	y := mat.NewDense(len(s.Digits), classes, nil)
	for i, digit := range s.Digits {
		y.Set(i, int(digit), 1)
	}
	return y
}

// Errors counts the images whose highest score is not in their digit's column.
func (s Set) Errors(scores *mat.Dense) (count int) {
	for i, digit := range s.Digits {
		if floats.MaxIdx(scores.RawRowView(i)) != int(digit) {
			count++
		}
	}
	return count
}
