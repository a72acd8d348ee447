// Figures redraws the figures of the talk through the public API, and prints
// their numbers. Run it from the root of the repository:
//
//	go run ./internal/cmd/figures
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
)

// settings is what the flags choose.
type settings struct {
	out   string
	mnist string
}

func main() {
	var s settings
	flag.StringVar(&s.out, "out", "figures", "the `folder` to write into")
	flag.StringVar(&s.mnist, "mnist", "testdata/mnist", "the `folder` with MNIST's four gzipped IDX files")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx, s, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "figures:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, report io.Writer) error {
	if err := os.MkdirAll(s.out, 0o777); err != nil {
		return err
	}
	c, err := ridgeOnMNIST(ctx, s, report)
	if err != nil {
		return err
	}
	path := filepath.Join(s.out, "mnist")
	if err := c.save(path); err != nil {
		return err
	}
	_, err = fmt.Fprintf(report, "Wrote %s.png and .csv\n", path)
	return err
}
