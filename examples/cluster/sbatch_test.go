package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestJobScriptPassesOnItsAllocation(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip(err)
	}
	script, err := filepath.Abs("shard.sbatch")
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	standIn := "#!/bin/sh\necho \"$GOMAXPROCS ${GOMEMLIMIT:-unset} $*\"\n"
	if err := os.WriteFile(filepath.Join(folder, "cluster"), []byte(standIn), 0o755); err != nil {
		t.Fatal(err)
	}
	for allocation, want := range map[string]string{
		"SLURM_CPUS_PER_TASK=2 SLURM_MEM_PER_NODE=500": "2 450MiB run 3 8 .",
		"SLURM_CPUS_PER_TASK=4 SLURM_MEM_PER_CPU=500":  "4 1800MiB run 3 8 .",
		"SLURM_CPUS_PER_TASK=2 SLURM_MEM_PER_NODE=0":   "2 unset run 3 8 .",
		"": "1 unset run 3 8 .",
	} {
		job := exec.Command(shell, script, "8")
		job.Dir, job.Env = folder, append(strings.Fields(allocation), "SLURM_ARRAY_TASK_ID=3")
		if got, err := job.CombinedOutput(); err != nil || strings.TrimSpace(string(got)) != want {
			t.Errorf("with %q, got %q and %v; want %q", allocation, got, err, want)
		}
	}
}

// Slurm's options for memory exclude each other, so the choice must be left to the site.
func TestScriptsAskForNoMemory(t *testing.T) {
	for _, name := range []string{"shard.sbatch", "submit.sh"} {
		script, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(script)) {
			if !strings.HasPrefix(line, "# ") && strings.Contains(line, "--mem") {
				t.Errorf("%s has %q", name, line)
			}
		}
	}
}
