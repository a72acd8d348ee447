package saved

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/study"
)

// simulationFile is the JSON object.
type simulationFile struct {
	Format   string              `json:"format"`
	Version  int                 `json:"version"`
	Study    string              `json:"study"`
	Seed     uint64              `json:"seed,string"` // too large for some readers' numbers
	Trials   int                 `json:"trials"`
	Shard    int                 `json:"shard"`
	Shards   int                 `json:"shards"`
	Results  []map[string]number `json:"results"`
	Checksum uint32              `json:"checksum"`
}

// checksum depends on the content alone, so a file may be reformatted. Many tools
// rewrite −0 as 0, so the sign of a zero is left out unless signedZeros is set.
func (s simulationFile) checksum(signedZeros bool) uint32 {
	sum := crc32.NewIEEE()
	fmt.Fprintf(sum, "%d:%s %d %d %d %d", len(s.Study), s.Study, s.Seed, s.Trials, s.Shard, s.Shards)
	for _, values := range s.Results {
		fmt.Fprint(sum, "\n")
		for _, name := range slices.Sorted(maps.Keys(values)) {
			bits := math.Float64bits(float64(values[name]))
			if math.IsNaN(float64(values[name])) {
				bits = 0x7ff8 << 48
			} else if values[name] == 0 && !signedZeros {
				bits = 0
			}
			fmt.Fprintf(sum, "%d:%s %016x", len(name), name, bits)
		}
	}
	return sum.Sum32()
}

// A number is a float64 that is written as a string if it is NaN or infinite, which JSON's numbers cannot
// express.
type number float64

func (v number) MarshalJSON() ([]byte, error) {
	if !input.IsFinite(float64(v)) {
		return json.Marshal(fmt.Sprint(float64(v)))
	}
	return json.Marshal(float64(v))
}

func (v *number) UnmarshalJSON(data []byte) error {
	text := string(data)
	if text == `"NaN"` || text == `"+Inf"` || text == `"-Inf"` {
		text = text[1 : len(text)-1]
	}
	parsed, err := strconv.ParseFloat(text, 64)
	*v = number(parsed)
	return err
}

// SaveSimulation returns the results as JSON.
func SaveSimulation(r study.Results) ([]byte, error) {
	if r.Trials == 0 {
		return nil, errs.ErrZeroValue
	}
	for _, name := range r.Names() {
		if err := checkName(name); err != nil {
			return nil, err
		}
	}
	file := simulationFile{
		Format: simulation.Kind, Version: simulation.Version, Study: r.Shard.Study, Seed: r.Seed,
		Trials: r.Trials, Shard: r.Shard.Index, Shards: r.Shard.Count, Results: convertResults[number](r.Rows),
	}
	file.Checksum = file.checksum(false)
	return json.Marshal(file)
}

// LoadSimulation decodes data into dst, which must be a zero value. It leaves dst unchanged if the data are
// invalid.
func LoadSimulation(dst *study.Results, data []byte) error {
	if dst.Trials != 0 {
		return errNotZero
	}
	var file simulationFile
	err := json.Unmarshal(data, &file)
	shard := study.Shard{Index: file.Shard, Count: file.Shards, Study: file.Study}
	plan := study.Plan{Trials: file.Trials, Seed: file.Seed, Shard: shard}
	switch {
	case file.Format == simulation.Kind && file.Version > simulation.Version:
		return fmt.Errorf("%w: the format has version %d, and this release reads up to version %d; upgrade minnorm",
			errs.ErrEncoding, file.Version, simulation.Version)
	case err != nil:
		return fmt.Errorf("%w: %v", errs.ErrEncoding, err)
	case file.Format != simulation.Kind || file.Version < 1:
		return fmt.Errorf("%w: this is not a saved simulation", errs.ErrEncoding)
	case plan.Check() != nil || len(file.Results) != plan.Share():
		return fmt.Errorf("%w: the file has %d results, so it is not shard %d of %s",
			errs.ErrEncoding, len(file.Results), file.Shard, plan.Origin())
	case file.Checksum != file.checksum(false) && file.Checksum != file.checksum(true):
		// Either checksum is accepted, because earlier releases included the sign of a zero.
		return fmt.Errorf("%w: the checksum is wrong: the simulation was altered", errs.ErrEncoding)
	}
	*dst = study.Results{Plan: plan, Rows: convertResults[float64](file.Results)}
	return nil
}

func convertResults[To, From ~float64](results []map[string]From) []map[string]To {
	converted := make([]map[string]To, len(results))
	for i, values := range results {
		converted[i] = convert[To](values)
	}
	return converted
}

func convert[To, From ~float64](values map[string]From) map[string]To {
	converted := make(map[string]To, len(values))
	for name, v := range values {
		converted[name] = To(v)
	}
	return converted
}

func checkName(name string) error {
	if !utf8.ValidString(name) {
		return fmt.Errorf("%w: the name %q is not UTF-8, so JSON would alter it", errs.ErrArgument, name)
	}
	return nil
}
