package minnorm

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"
)

const (
	simulationFormat  = "minnorm.Simulation"
	simulationVersion = 1
)

// savedSimulation is described in docs/formats.md.
type savedSimulation struct {
	Format   string                   `json:"format"`
	Version  int                      `json:"version"`
	Study    string                   `json:"study"`
	Seed     uint64                   `json:"seed,string"` // too large for some readers' numbers
	Trials   int                      `json:"trials"`
	Shard    int                      `json:"shard"`
	Shards   int                      `json:"shards"`
	Results  []map[string]savedNumber `json:"results"`
	Checksum uint32                   `json:"checksum"`
}

// checksum depends on the content alone, so a file may be reformatted.
func (s savedSimulation) checksum() uint32 {
	sum := crc32.NewIEEE()
	fmt.Fprintf(sum, "%d:%s %d %d %d %d", len(s.Study), s.Study, s.Seed, s.Trials, s.Shard, s.Shards)
	for _, values := range s.Results {
		fmt.Fprint(sum, "\n")
		for _, name := range slices.Sorted(maps.Keys(values)) {
			bits := math.Float64bits(float64(values[name]))
			if math.IsNaN(float64(values[name])) {
				bits = 0x7ff8 << 48
			}
			fmt.Fprintf(sum, "%d:%s %016x", len(name), name, bits)
		}
	}
	return sum.Sum32()
}

// A savedNumber is a string where JSON has no number for it.
type savedNumber float64

func (v savedNumber) MarshalJSON() ([]byte, error) {
	if finite("", float64(v)) != nil {
		return json.Marshal(fmt.Sprint(float64(v)))
	}
	return json.Marshal(float64(v))
}

func (v *savedNumber) UnmarshalJSON(data []byte) error {
	text := string(data)
	if text == `"NaN"` || text == `"+Inf"` || text == `"-Inf"` {
		text = text[1 : len(text)-1]
	}
	number, err := strconv.ParseFloat(text, 64)
	*v = savedNumber(number)
	return err
}

// MarshalJSON saves every value exactly, NaN and infinities too, in a versioned
// format that later releases will read.
func (s Simulation) MarshalJSON() ([]byte, error) {
	if s.trials == 0 {
		return nil, errZeroValue
	}
	saved := savedSimulation{
		Format: simulationFormat, Version: simulationVersion, Study: s.shard.Study, Seed: s.seed,
		Trials: s.trials, Shard: s.shard.Index, Shards: s.shard.Count, Results: convertResults[savedNumber](s.results),
	}
	for _, name := range s.Names() {
		if !utf8.ValidString(name) {
			return nil, fmt.Errorf("%w: the name %q is not UTF-8, so JSON would alter it", ErrArgument, name)
		}
	}
	saved.Checksum = saved.checksum()
	return json.Marshal(saved)
}

// UnmarshalJSON loads a saved simulation into a zero value. Data that are
// damaged, or from a later format, get [ErrEncoding].
func (s *Simulation) UnmarshalJSON(data []byte) error {
	if s.trials != 0 {
		return errNotZero
	}
	var saved savedSimulation
	err := json.Unmarshal(data, &saved)
	loaded := Simulation{saved.Trials, saved.Seed, Shard{saved.Shard, saved.Shards, saved.Study}, convertResults[float64](saved.Results)}
	switch {
	case saved.Format == simulationFormat && saved.Version > simulationVersion:
		return fmt.Errorf("%w: the format has version %d, and this release reads version %d; upgrade minnorm", ErrEncoding, saved.Version, simulationVersion)
	case err != nil:
		return fmt.Errorf("%w: %v", ErrEncoding, err)
	case saved.Format != simulationFormat || saved.Version != simulationVersion:
		return fmt.Errorf("%w: this is not a saved simulation", ErrEncoding)
	case loaded.check() != nil || len(saved.Results) != loaded.share():
		return fmt.Errorf("%w: %d results are not shard %d of %s", ErrEncoding, len(saved.Results), saved.Shard, loaded.origin())
	case saved.Checksum != saved.checksum():
		return fmt.Errorf("%w: the checksum is wrong: the simulation was altered", ErrEncoding)
	}
	*s = loaded
	return nil
}

func convertResults[To, From ~float64](results []map[string]From) []map[string]To {
	converted := make([]map[string]To, len(results))
	for i, values := range results {
		converted[i] = make(map[string]To, len(values))
		for name, v := range values {
			converted[i][name] = To(v)
		}
	}
	return converted
}
