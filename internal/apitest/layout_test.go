package apitest

import (
	"go/build"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const internal = "github.com/minnorm/minnorm/internal/"

// internalImports lists the internal packages that a folder's own code imports.
func internalImports(p *build.Package) (names []string) {
	for _, path := range p.Imports {
		if name, ok := strings.CutPrefix(path, internal); ok {
			names = append(names, name)
		}
	}
	return names
}

func TestTheRootOnlyHandsOver(t *testing.T) {
	root := must(build.ImportDir("../..", 0))
	for _, name := range internalImports(root) {
		if name == "simd" || name == "tile" || name == "chol" {
			t.Errorf("the root imports %s", name)
		}
	}
	if len(root.GoFiles) > 20 {
		t.Errorf("the root has %d source files", len(root.GoFiles))
	}
	for _, file := range slices.Concat(root.TestGoFiles, root.XTestGoFiles) {
		source := must(os.ReadFile(filepath.Join(root.Dir, file)))
		if regexp.MustCompile(`(?m)^func (Test|Benchmark|Fuzz)`).Match(source) {
			t.Errorf("%s has more than examples", file)
		}
	}
}

// The order is that of the manual's table, which so stays true.
func TestPackagesImportOnlyThoseAbove(t *testing.T) {
	var order []string
	manual := string(must(os.ReadFile("../../docs/architecture.md")))
	for _, row := range regexp.MustCompile("(?m)^\\|[^|]*\\| `([a-z]+)` \\|").FindAllStringSubmatch(manual, -1) {
		order = append(order, row[1])
	}
	outside := []string{"apitest", "theorytest", "faults", "cmd", "mnist", "wdbc", "openblas"}
	for _, folder := range must(os.ReadDir("..")) {
		name := folder.Name()
		if slices.Contains(outside, name) {
			continue
		}
		place, p := slices.Index(order, name), must(build.ImportDir(filepath.Join("..", name), 0))
		if place < 0 {
			t.Fatalf("docs/architecture.md lacks %s", name)
		}
		for _, imported := range internalImports(p) {
			if !slices.Contains(order[:place], imported) {
				t.Errorf("%s imports %s, which is not above it", name, imported)
			}
		}
		if len(p.TestGoFiles)+len(p.XTestGoFiles) == 0 && name != "errs" {
			t.Errorf("%s has no tests", name)
		}
	}
}
