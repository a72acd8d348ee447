package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/minnorm/minnorm"
)

// A bar shows progress on one line of a terminal.
type bar struct {
	terminal    io.Writer // nil shows nothing
	label, line string
}

func newBar(f *os.File) *bar {
	if info, err := f.Stat(); err != nil || info.Mode()&os.ModeCharDevice == 0 {
		return &bar{}
	}
	return &bar{terminal: f}
}

// step returns the context for step i of count, whose progress fills that part
// of the bar.
func (b *bar) step(ctx context.Context, i, count int) context.Context {
	b.show(float64(i) / float64(count))
	return minnorm.WithCompute(ctx, minnorm.Compute{Progress: func(p minnorm.Progress) {
		if p.Total > 0 {
			b.show((float64(i) + float64(p.Done)/float64(p.Total)) / float64(count))
		}
	}})
}

// byStage returns a context in which each stage of a call fills the bar anew.
func (b *bar) byStage(ctx context.Context) context.Context {
	return minnorm.WithCompute(ctx, minnorm.Compute{Progress: func(p minnorm.Progress) {
		b.label = p.Stage
		if p.Total > 0 {
			b.show(float64(p.Done) / float64(p.Total))
		}
	}})
}

func (b *bar) show(share float64) {
	const width = 30
	filled := int(share * width)
	b.write(fmt.Sprintf("[%-*s] %3.0f%% %s", width, strings.Repeat("=", filled), 100*share, b.label))
}

func (b *bar) clear() { b.write("") }

func (b *bar) write(line string) {
	if b.terminal != nil && line != b.line {
		fmt.Fprintf(b.terminal, "\r%-*s\r", len(b.line), line)
	}
	b.line = line
}
