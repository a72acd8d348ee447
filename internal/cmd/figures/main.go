// Figures draws the gallery of docs/figures.md through the public API, and prints
// theory beside simulation. Run it from the root of the repository:
//
//	go run ./internal/cmd/figures
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// A study is what the flags choose, and what figures share.
type study struct {
	out, mnist, testdata string
	formats              []string
	seed                 uint64
	full                 bool
	report               io.Writer
	progress             *bar

	classifiers []marginSweep // figures 5 and 6 show the same trials
}

// size picks the quick value, or the papers' own.
func size[T any](s *study, quick, full T) T {
	if s.full {
		return full
	}
	return quick
}

type figure struct {
	name string
	draw func(*study, context.Context) (chart, error)
}

var figures = []figure{
	{"mnist", (*study).ridgeOnMNIST},
	{"rate", (*study).rate},
	{"descent", (*study).descent},
	{"isometry", (*study).isometry},
	{"margin", (*study).margins},
	{"error", (*study).testErrors},
	{"boosting", (*study).boosting},
	{"forecast", (*study).forecast},
	{"width", (*study).width},
	{"pursuit", (*study).pursuit},
	{"recovery", (*study).recovery},
	{"orders", (*study).orders},
	{"stumps", (*study).stumps},
	{"spline", (*study).spline},
	{"sensing", (*study).sensing},
	{"lazy", (*study).lazy},
	{"diagonal", (*study).diagonal},
	{"trees", (*study).trees},
	{"terrain", (*study).terrain},
}

func main() {
	chosen := figures
	s := &study{
		testdata: "testdata", formats: []string{"png"}, report: os.Stdout, progress: newBar(os.Stderr),
	}
	flag.StringVar(&s.out, "out", "figures", "the `folder` to write into")
	flag.StringVar(&s.mnist, "mnist", "testdata/mnist", "the `folder` with MNIST's four gzipped IDX files")
	flag.Uint64Var(&s.seed, "seed", 1, "the seed of the simulations")
	flag.BoolVar(&s.full, "full", false, "use the papers' sizes, which takes tens of minutes")
	all := flag.Bool("all-mnist", false, "instead of drawing, interpolate all the training images of -mnist in ten "+
		"classes;\nthe full set needs nearly 16 GiB and a few minutes")
	flag.Func("only", "a comma-separated `list` of figures, by number or name: "+catalogue(),
		func(list string) (err error) {
			chosen, err = choose(list)
			return err
		})
	flag.Func("formats", "a comma-separated `list` of png, svg and pdf (default png)", func(list string) (err error) {
		s.formats, err = chooseFormats(list)
		return err
	})
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "figures: %q is not a flag; pick figures with -only\n", flag.Arg(0))
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var err error
	if *all {
		err = s.interpolateAll(ctx)
	} else {
		err = s.run(ctx, chosen)
	}
	s.progress.clear()
	switch {
	case err != nil && ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "figures: interrupted; the files already written are whole")
		os.Exit(130)
	case err != nil:
		fmt.Fprintln(os.Stderr, "figures:", err)
		os.Exit(1)
	}
}

func catalogue() string {
	names := make([]string, len(figures))
	for i, f := range figures {
		names[i] = fmt.Sprint(i+1, " ", f.name)
	}
	return strings.Join(names, ", ")
}

func choose(list string) (chosen []figure, err error) {
	for _, word := range strings.Split(list, ",") {
		word = strings.ToLower(strings.TrimSpace(word))
		at := slices.IndexFunc(figures, func(f figure) bool { return f.name == word })
		if number, err := strconv.Atoi(word); err == nil {
			at = number - 1
		}
		if at < 0 || at >= len(figures) {
			return nil, fmt.Errorf("there is no figure %q; they are %s", word, catalogue())
		}
		chosen = append(chosen, figures[at])
	}
	return chosen, nil
}

func chooseFormats(list string) (formats []string, err error) {
	for _, word := range strings.Split(list, ",") {
		word = strings.ToLower(strings.TrimSpace(word))
		if canvases[word] == nil {
			return nil, fmt.Errorf("there is no format %q; they are png, svg and pdf", word)
		}
		formats = append(formats, word)
	}
	return formats, nil
}

func (s *study) run(ctx context.Context, chosen []figure) error {
	if err := os.MkdirAll(s.out, 0o777); err != nil {
		return err
	}
	for i, f := range chosen {
		s.progress.label = fmt.Sprintf("%s (%d of %d)", f.name, i+1, len(chosen))
		c, err := f.draw(s, ctx)
		s.progress.clear()
		path := filepath.Join(s.out, f.name)
		err = cmp.Or(err, c.failure(), ctx.Err())
		if err == nil {
			err = cmp.Or(c.printTable(s.report), c.save(path, s.formats))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		fmt.Fprintf(s.report, "Wrote %s.%s and .csv\n\n", path, strings.Join(s.formats, ", ."))
	}
	return nil
}
