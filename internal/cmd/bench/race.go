package main

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"time"
)

// A result is one turn of a contender.
type result struct {
	Seconds float64
	Bytes   float64 // the rise of the peak resident size; 0 where unknown
	Answer  float64 // a summary of the output, on which the sides must agree
}

type contender struct {
	name string
	turn func() result
}

// timed measures work, which returns a function that summarises its output.
func timed(work func() (answer func() float64)) result {
	debug.FreeOSMemory()                                      // so that, like the peers, we pay for fresh pages
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // resets the peak, on Linux
	before, start := peakBytes(), time.Now()
	answer := work()
	return result{Seconds: time.Since(start).Seconds(), Bytes: peakBytes() - before, Answer: answer()}
}

func ours(work func() (answer func() float64)) contender {
	return contender{"minnorm", func() result { return timed(work) }}
}

func peakBytes() float64 {
	status, _ := os.ReadFile("/proc/self/status")
	if field := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status); field != nil {
		return 1024 * must(strconv.ParseFloat(string(field[1]), 64))
	}
	return 0
}

// race lets the contenders take turns, so that a noisy spell hits them all, and
// returns each one's fastest.
func (b *bench) race(contenders ...contender) []result {
	const (
		settle = 300 * time.Millisecond // OpenBLAS's threads spin after a call
		enough = 15                     // seconds; longer turns are steady, and run once
	)
	best := make([]result, len(contenders))
	for round := range b.rounds {
		for i, c := range contenders {
			if best[i].Seconds < enough {
				time.Sleep(settle)
				if r := c.turn(); round == 0 || r.Seconds < best[i].Seconds {
					best[i] = r
				}
			}
		}
	}
	return best
}

func printTimeHeader() {
	fmt.Println("| Job | minnorm | Peer | Its time | Speed-up | Answers differ by |\n|---|--:|---|--:|--:|--:|")
}

// compare races us, the first contender, and prints a row for each of the others.
func (b *bench) compare(job string, contenders ...contender) {
	isSkipped := func(c contender) bool { return b.skip != nil && b.skip.MatchString(job+": "+c.name) }
	contenders = append(contenders[:1], slices.DeleteFunc(contenders[1:], isSkipped)...)
	if len(contenders) == 1 {
		return
	}
	results := b.race(contenders...)
	for i, c := range contenders[1:] {
		us, them := results[0], results[1+i]
		fmt.Printf("| %s | %s | %s | %s | %.2f× | %.0e |\n",
			job, duration(us.Seconds), c.name, duration(them.Seconds), them.Seconds/us.Seconds,
			math.Abs(us.Answer/them.Answer-1))
	}
}

func duration(seconds float64) string {
	switch {
	case seconds < 1e-3:
		return fmt.Sprintf("%.3g µs", 1e6*seconds)
	case seconds < 1:
		return fmt.Sprintf("%.3g ms", 1e3*seconds)
	}
	return fmt.Sprintf("%.3g s", seconds)
}
