package minnorm_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// This tutorial takes a CSV table to a model with intervals, tests the model, and saves it.
// Nothing is standardised or tuned by hand.
func Example_tutorial() {
	ctx := context.Background()

	// Read the table. For your own file, pass the result of os.Open to csv.NewReader.
	records := orExit(csv.NewReader(strings.NewReader(flatSales())).ReadAll())
	titles, table := records[0], toMatrix(records[1:])
	n, columns := table.Dims()

	// The last column is the target, and the last 100 rows are kept for testing.
	// If your rows are sorted, shuffle them first.
	d, trained := columns-1, n-100
	x, prices := table.Slice(0, trained, 0, d), table.Slice(0, trained, d, columns)
	testX, testPrices := table.Slice(trained, n, 0, d), table.Slice(trained, n, d, columns)

	// One call learns a kernel and fits with it.
	model := orExit(minnorm.NewAdaptiveRegressor(ctx, x, prices, nil))
	fmt.Printf("fitted %s from %q on %d rows\n", titles[d], titles[:d], trained)

	// About nine in ten new prices should fall inside their 90% intervals.
	low, high, err := model.Interval(ctx, testX, 0.9)
	if err != nil {
		log.Fatal(err)
	}
	inside := 0
	for i := range n - trained {
		if price := testPrices.At(i, 0); low.At(i, 0) <= price && price <= high.At(i, 0) {
			inside++
		}
	}
	fmt.Printf("the share inside the intervals is about %.1f\n", float64(inside)/float64(n-trained))

	// Save the model, and load it as another program would.
	data := orExit(json.Marshal(model))
	var loaded minnorm.AdaptiveRegressor
	if err := json.Unmarshal(data, &loaded); err != nil {
		log.Fatal(err)
	}
	flat := mat.NewDense(1, d, []float64{80, 1995, 1.71e9})
	price := orExit(loaded.Predict(ctx, flat)).At(0, 0)
	fmt.Printf("80 m² from 1995 sells for about %.2f million\n", price/1e6)

	// Classes work in the same way, and their labels may be any integers.
	labels := make([]int, trained)
	for i := range labels {
		if prices.At(i, 0) > 400_000 {
			labels[i] = 1
		}
	}
	classifier := orExit(minnorm.NewAdaptiveClassifier(ctx, x, labels, nil))
	probabilities := orExit(classifier.Probabilities(ctx, flat))
	fmt.Printf("its chance of passing 400,000 is %.1f\n", probabilities.At(0, 1))
	// Output:
	// fitted price from ["area" "year" "listed"] on 300 rows
	// the share inside the intervals is about 0.9
	// 80 m² from 1995 sells for about 0.34 million
	// its chance of passing 400,000 is 0.0
}

// toMatrix parses a table of numbers. A missing value, which is empty or NA in the file, becomes NaN.
// A column of categories must first be turned into one column of zeros and ones for each category.
func toMatrix(records [][]string) *mat.Dense {
	table := mat.NewDense(len(records), len(records[0]), nil)
	for i, record := range records {
		for j, field := range record {
			value, err := strconv.ParseFloat(field, 64)
			if field == "" || field == "NA" {
				value = math.NaN()
			} else if err != nil {
				log.Fatalf("data row %d, column %d: %v", i+1, j+1, err)
			}
			table.Set(i, j, value)
		}
	}
	return table
}

// flatSales makes up a CSV file of 400 sales. The price depends on the area and on the year of
// building, which is missing from one row in ten. The time of listing, in Unix seconds, says nothing.
func flatSales() string {
	rng := rand.New(rand.NewPCG(1, 2))
	lines := []string{"area,year,listed,price"}
	for i := range 400 {
		area, year := 30+120*rng.Float64(), 1950+rng.IntN(70)
		price := 4000*area*(1+math.Pow(float64(year-1980)/65, 2)) + 10_000*rng.NormFloat64()
		built := strconv.Itoa(year)
		if i%10 == 0 {
			built = ""
		}
		lines = append(lines, fmt.Sprintf("%.1f,%s,%d,%.0f", area, built, 1_700_000_000+rng.IntN(30_000_000), price))
	}
	return strings.Join(lines, "\n")
}

func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
