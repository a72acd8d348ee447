// Package terrain reads the elevation model of testdata, for the figures and the benchmarks.
package terrain

import (
	"compress/gzip"
	"encoding/csv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"gonum.org/v1/gonum/mat"
)

// EastStep and NorthStep are the sides of a cell in metres: three seconds of arc, at the Jacksboro fault.
const EastStep, NorthStep = 74.4, 92.6

// A Grid has a height in metres for each cell, with north at the top.
type Grid struct{ *mat.Dense }

// Load reads the heights, given the path of the testdata folder.
func Load(testdata string) (Grid, error) {
	file, err := os.Open(filepath.Join(testdata, "terrain", "jacksboro.csv.gz"))
	if err != nil {
		return Grid{}, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return Grid{}, err
	}
	records, err := csv.NewReader(text).ReadAll()
	if err != nil {
		return Grid{}, err
	}
	heights := mat.NewDense(len(records), len(records[0]), nil)
	for i, record := range records {
		for j, field := range record {
			if heights.RawRowView(i)[j], err = strconv.ParseFloat(field, 64); err != nil {
				return Grid{}, err
			}
		}
	}
	return Grid{heights}, nil
}

// Split deals the numbers of the cells, which count along each row, into two random halves.
func (g Grid) Split() (train, test []int) {
	rows, cols := g.Dims()
	cells := rand.New(rand.NewPCG(1, 1)).Perm(rows * cols)
	return cells[:len(cells)/2], cells[len(cells)/2:]
}

// Survey returns the easting and northing of some cells, in metres as on a map, and their heights.
func (g Grid) Survey(cells []int) (sites *mat.Dense, heights *mat.VecDense) {
	const west, north = 730_000, 4_070_000
	_, cols := g.Dims()
	sites, heights = mat.NewDense(len(cells), 2, nil), mat.NewVecDense(len(cells), nil)
	for at, cell := range cells {
		i, j := cell/cols, cell%cols
		sites.SetRow(at, []float64{west + EastStep*float64(j), north - NorthStep*float64(i)})
		heights.SetVec(at, g.At(i, j))
	}
	return sites, heights
}
