// Bench times minnorm beside scikit-learn and SciPy, on the same data in the
// same run, and prints Markdown tables. docs/performance.md says how to set it up.
package main

import (
	"flag"
	"fmt"
	"log"
	"regexp"
	"runtime"

	"github.com/minnorm/minnorm/internal/mnist"
	"github.com/minnorm/minnorm/internal/simd"
)

// A bench is what every suite needs.
type bench struct {
	peer        *peer
	train, test mnist.Set
	rounds      int
	skip        *regexp.Regexp // of "job: peer"; nil skips none
	// tables and classes are folders of tables, whose last column is a target or a label.
	tables, classes string
}

type suite struct {
	name string
	run  func(*bench)
}

var suites = []suite{
	{"cholesky", (*bench).cholesky},
	{"fit", (*bench).fit},
	{"precision", (*bench).precision},
	{"kernels", (*bench).otherKernels},
	{"small", (*bench).smallFit},
	{"large", (*bench).largeFits},
	{"routes", (*bench).routes},
	{"splines", (*bench).splines},
	{"smoothing", (*bench).smoothing},
	{"process", (*bench).process},
	{"selection", (*bench).selection},
	{"adaptive", (*bench).adaptive},
	{"memory", (*bench).memory},
	{"least squares", (*bench).leastSquares},
	{"margins", (*bench).margins},
	{"margin memory", (*bench).marginMemory},
	{"lasso", (*bench).lasso},
	{"penalty", (*bench).lassoSelection},
	{"soft", (*bench).softMargins},
	{"orders", (*bench).otherNorms},
	{"boosting", (*bench).boosting},
	{"stumps", (*bench).stumps},
	{"stump growth", (*bench).stumpGrowth},
	{"stump errors", (*bench).stumpErrors},
	{"network", (*bench).network},
	{"limits", (*bench).limits},
	{"limits in every norm", (*bench).normLimits},
	{"curve", (*bench).learningCurve},
	{"features", (*bench).randomFeatures},
	{"isometry", (*bench).isometry},
	{"scale", (*bench).scale},
}

// longSuites take from minutes to an hour each, and run only if -run is given.
var longSuites = []suite{
	{"auto", (*bench).auto},
	{"all of MNIST", (*bench).allDigits},
	{"forecasts", (*bench).forecasts},
	{"bands", (*bench).bands},
	{"million", (*bench).million},
	{"million in space", (*bench).millionInSpace},
	{"completion", (*bench).completion},
	{"terrain", (*bench).terrain},
	{"tables", (*bench).realTables},
	{"classes", (*bench).realClasses},
	{"untuned 100,000", (*bench).adaptiveAtScale},
	{"untuned digits", (*bench).adaptiveDigits},
}

func main() {
	python := flag.String("python", "python3", "a Python `program` with scikit-learn and SciPy")
	folder := flag.String("mnist", "", "the `folder` with the full MNIST set")
	only := flag.String("run", "", "a `pattern` for the names of the suites to run")
	skip := flag.String("skip", "", "a `pattern` for the comparisons to leave out, each written as job: peer")
	tables := flag.String("tables", "", "a `folder` of regression tables, for the suites tables and classes")
	classes := flag.String("classes", "", "a `folder` of classification tables, for the suite classes")
	rounds := flag.Int("rounds", 5, "turns that each side takes; its best counts")
	flag.Parse()
	log.SetFlags(0)
	if *folder == "" || *rounds < 1 {
		log.Fatal("bench needs -mnist, and at least one round; see docs/performance.md")
	}
	chosen := must(regexp.Compile(*only))
	if *only != "" {
		suites = append(suites, longSuites...)
	}

	b := &bench{rounds: *rounds, tables: *tables, classes: *classes}
	if *skip != "" {
		b.skip = must(regexp.Compile(*skip))
	}
	var err error
	b.train, b.test, err = mnist.Load(*folder)
	check(err)
	if len(b.train.Digits) < 60_000 {
		log.Fatalf("%s has %d training images, and bench needs all 60,000", *folder, len(b.train.Digits))
	}
	b.peer = startPeer(*python)
	defer b.peer.close()

	fmt.Printf("%s, %s kernels, %d workers; %s\n",
		runtime.Version(), simd.Name(), runtime.GOMAXPROCS(0), b.peer.versions)
	for _, suite := range suites {
		if chosen.MatchString(suite.name) {
			fmt.Printf("\n%s\n\n", suite.name)
			suite.run(b)
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
