package main

import (
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm"
)

// readSplits reads a folder's shuffled tables. The last three tenths of each, up to 1,000 rows, are
// for testing. The first 600 are for training, and the first 3,000 too if there are that many.
func readSplits(folder string) (splits []split) {
	paths := must(filepath.Glob(filepath.Join(folder, "*.csv.gz")))
	if folder == "" || paths == nil {
		log.Fatal("this suite needs a folder of .csv.gz tables; see docs/adaptive.md")
	}
	for _, path := range paths {
		file := must(os.Open(path))
		records := must(csv.NewReader(must(gzip.NewReader(file))).ReadAll())
		check(file.Close())
		n, d := len(records), len(records[0])-1
		all, first := mat.NewDense(n, d+1, nil), n-min(1000, 3*n/10)
		all.Apply(func(i, j int, _ float64) float64 { return must(strconv.ParseFloat(records[i][j], 64)) }, all)
		for _, rows := range []int{min(600, first), 3000} {
			if rows <= first {
				splits = append(splits, split{
					name: fmt.Sprintf("%s, %d×%d", strings.TrimSuffix(filepath.Base(path), ".csv.gz"), rows, d),
					x:    all.Slice(0, rows, 0, d), y: all.Slice(0, rows, d, d+1),
					z: all.Slice(first, n, 0, d), truth: all.Slice(first, n, d, d+1),
				})
			}
		}
	}
	return splits
}

func printErrorHeader() {
	fmt.Println("| Table | Error | Time | Covered | LightGBM's error | Time | Gaussian process's | Time |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|")
}

// regressionRow returns our error over LightGBM's, and the coverage.
func (b *bench) regressionRow(s split, withProcess bool) (ratio, covered float64) {
	us, trees, process := s.regressor(&covered).turn(), b.peer.contender("tuned LightGBM", s.matrices(), 0).turn(), " | "
	if withProcess {
		r := b.peer.contender("GaussianProcessRegressor, ARD", s.matrices()).turn()
		process = fmt.Sprintf("%.3f | %s", r.Answer, duration(r.Seconds))
	}
	fmt.Printf("| %s | %.3f | %s | %.0f%% | %.3f | %s | %s |\n",
		s.name, us.Answer, duration(us.Seconds), 100*covered, trees.Answer, duration(trees.Seconds), process)
	return us.Answer / trees.Answer, covered
}

func (b *bench) realTables() {
	var ratios, coverages []float64
	printErrorHeader()
	for _, s := range readSplits(b.tables) {
		n, _ := s.x.Dims()
		ratio, covered := b.regressionRow(s, n <= 600)
		ratios, coverages = append(ratios, ratio), append(coverages, covered)
	}
	printRatios(ratios)
	fmt.Printf("The intervals cover %.3f on average, and at least %.3f.\n",
		stat.Mean(coverages, nil), slices.Min(coverages))
}

func printRatios(ratios []float64) {
	fmt.Printf("\nOver LightGBM's: %.3f in geometric mean, and at most %.2f.\n",
		stat.GeometricMean(ratios, nil), slices.Max(ratios))
}

// cut turns a target into classes, at the thirds of its training values.
func (s split) cut() split {
	sorted := slices.Sorted(slices.Values(mat.Col(nil, 0, s.y)))
	cuts := slices.Compact([]float64{sorted[len(sorted)/3], sorted[2*len(sorted)/3]})
	classify := func(y mat.Matrix) mat.Matrix {
		var classes mat.Dense
		classes.Apply(func(_, _ int, v float64) float64 {
			class, _ := slices.BinarySearch(cuts, v)
			return float64(class)
		}, y)
		return &classes
	}
	s.y, s.truth = classify(s.y), classify(s.truth)
	return s
}

// classifier's answer is the log loss on the test rows.
func (s split) classifier() contender {
	var labels []int
	for _, v := range mat.Col(nil, 0, s.y) {
		labels = append(labels, int(v))
	}
	return ours(func() func() float64 {
		c := must(minnorm.NewAdaptiveClassifier(ctx, s.x, labels, nil))
		probabilities, truth := must(c.Probabilities(ctx, s.z)), mat.Col(nil, 0, s.truth)
		return func() (loss float64) {
			for i, label := range truth {
				loss -= math.Log(probabilities.At(i, slices.Index(c.Classes(), int(label)))) / float64(len(truth))
			}
			return loss
		}
	})
}

func (b *bench) realClasses() {
	splits, ratios := readSplits(b.classes), []float64(nil)
	for _, s := range readSplits(b.tables) {
		splits = append(splits, s.cut())
	}
	fmt.Println("| Table | Log loss | Time | LightGBM's | Time |\n|---|--:|--:|--:|--:|")
	for _, s := range splits {
		us, trees := s.classifier().turn(), b.peer.contender("tuned LightGBM", s.matrices(), 1).turn()
		fmt.Printf("| %s | %.3f | %s | %.3f | %s |\n",
			s.name, us.Answer, duration(us.Seconds), trees.Answer, duration(trees.Seconds))
		ratios = append(ratios, us.Answer/trees.Answer)
	}
	printRatios(ratios)
}
