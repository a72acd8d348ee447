package apitest

import (
	"go/ast"
	"go/doc"
	"go/format"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"
)

// parseRoot returns the files of the public package, with its examples.
func parseRoot() (*token.FileSet, []*ast.File) {
	set, files := token.NewFileSet(), []*ast.File(nil)
	for _, path := range must(filepath.Glob("../../*.go")) {
		files = append(files, must(parser.ParseFile(set, path, nil, parser.ParseComments)))
	}
	return set, files
}

func TestTheOverviewLinksEveryType(t *testing.T) {
	set, files := parseRoot()
	p := must(doc.NewFromFiles(set, files, "minnorm"))
	overview := p.Doc
	for _, typ := range p.Types {
		if typ.Name == "Kernel" { // to which the overview leaves the list of kernels
			overview += typ.Doc
		}
	}
	for _, typ := range p.Types {
		if !strings.Contains(overview, "["+typ.Name+"]") {
			t.Errorf("the overview has no link to %s", typ.Name)
		}
	}
}

// Godoc shows an example as a whole program, which must need nothing from this checkout.
func TestExamplesCanBeCopied(t *testing.T) {
	set, files := parseRoot()
	examples := doc.Examples(files...)
	if len(examples) == 0 {
		t.Fatal("no example was found")
	}
	for _, example := range examples {
		if example.Play == nil {
			t.Errorf("Example%s uses a declaration from another file", example.Name)
			continue
		}
		var program strings.Builder
		must(0, format.Node(&program, set, example.Play))
		if text := program.String(); strings.Contains(text, "/internal/") || strings.Contains(text, "testdata") {
			t.Errorf("Example%s needs internal/ or testdata/", example.Name)
		}
	}
}
