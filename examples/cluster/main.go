// Cluster is a complete study that spreads over many machines: does the min-L1
// classifier's limit hold for features that are not Gaussian?
//
//	cluster run INDEX COUNT FOLDER   runs one shard, and saves it in the folder
//	cluster merge FOLDER             merges the shards, and checks the theory
//
// submit.sh runs it as a Slurm job array.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"github.com/minnorm/minnorm"
)

const n, p, trials, seed = 200, 600, 40, 1

var model = minnorm.ClassificationModel{Rho: 1, Law: minnorm.RademacherLaw{}}

func trial(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
	s, err := model.Sample(n, p, rng)
	if err != nil {
		return nil, err
	}
	c, err := minnorm.NewMinL1Classifier(ctx, s.X, s.Y, nil)
	if err != nil {
		return nil, err
	}
	return map[string]float64{"margin": c.Margin()}, nil
}

func run(index, count int, folder string) error {
	study := fmt.Sprintf("L1 margin, n = %d, p = %d, ρ = %v, %T", n, p, model.Rho, model.Law)
	shard := minnorm.Shard{Index: index, Count: count, Study: study}
	sim, err := minnorm.SimulateShard(context.Background(), trials, seed, shard, trial)
	if err != nil {
		return err
	}
	data, err := json.Marshal(sim)
	if err != nil {
		return err
	}
	// A job that is killed while it writes must leave no shard.
	path := filepath.Join(folder, fmt.Sprintf("shard-%d.json", index))
	if err := os.WriteFile(path+".partial", data, 0o666); err != nil {
		return err
	}
	return os.Rename(path+".partial", path)
}

func load(folder string) (*minnorm.Simulation, error) {
	files, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var shards []*minnorm.Simulation
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		shard := new(minnorm.Simulation)
		data, err := os.ReadFile(filepath.Join(folder, file.Name()))
		if err == nil {
			err = json.Unmarshal(data, shard)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
		shards = append(shards, shard)
	}
	return minnorm.MergeShards(shards...)
}

func merge(folder string) error {
	sim, err1 := load(folder)
	limit, err2 := minnorm.MinL1Limit(model, float64(p)/n)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	margin := sim.Estimate("margin")
	fmt.Printf("%s\ntheory %.4f, simulation %.4f ± %.4f over %d trials\n",
		sim.Shard().Study, limit.Margin(p), margin.Mean, margin.StdErr, margin.Trials)
	return margin.Check(limit.Margin(p), 0.01)
}

func main() {
	log.SetFlags(0)
	err := errors.New("usage: cluster run INDEX COUNT FOLDER, or cluster merge FOLDER")
	switch args := os.Args[1:]; {
	case len(args) == 4 && args[0] == "run":
		index, err1 := strconv.Atoi(args[1])
		count, err2 := strconv.Atoi(args[2])
		err = errors.Join(err1, err2)
		if err == nil {
			err = run(index, count, args[3])
		}
	case len(args) == 2 && args[0] == "merge":
		err = merge(args[1])
	}
	if err != nil {
		log.Fatal(err)
	}
}
