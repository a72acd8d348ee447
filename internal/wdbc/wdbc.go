// Package wdbc reads the breast-cancer table of testdata, for tests and tools.
package wdbc

import (
	"bytes"
	"encoding/csv"
	"os"
	"strconv"

	"gonum.org/v1/gonum/mat"
)

// Load returns the raw measurements, and labels that are +1 for malignant.
func Load(path string) (*mat.Dense, *mat.VecDense, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	records, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil {
		return nil, nil, err
	}
	records = records[1:]
	x, y := mat.NewDense(len(records), len(records[0])-1, nil), mat.NewVecDense(len(records), nil)
	for i, record := range records {
		y.SetVec(i, map[string]float64{"M": 1, "B": -1}[record[0]])
		for j, field := range record[1:] {
			x.RawRowView(i)[j], err = strconv.ParseFloat(field, 64)
			if err != nil {
				return nil, nil, err
			}
		}
	}
	return x, y, nil
}
