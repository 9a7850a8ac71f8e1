package main

import (
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryMutantStillApplies(t *testing.T) {
	const root = "../.."
	files, err := filepath.Glob(root + "/services/server/*_test.go")
	if err != nil {
		t.Fatal(err)
	}
	var tests strings.Builder
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		tests.Write(text)
	}
	edited, err := sources(root, mutants())
	if err != nil {
		t.Error(err)
	}
	for file, text := range edited {
		if _, err := parser.ParseFile(token.NewFileSet(), file, text, 0); err != nil {
			t.Error(err)
		}
	}
	for _, m := range mutants() {
		if !strings.Contains(tests.String(), "\nfunc "+path.Base(m.test)+"(") {
			t.Errorf("%s: there is no test %s", m.name, m.test)
		}
	}
}
