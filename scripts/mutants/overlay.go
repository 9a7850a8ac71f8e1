package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// switchVariable is the environment variable that names the mutant which is on.
const switchVariable = "FANLINE_MUTANT"

// mutant is a protection's removal, and the subtest that must notice it.
type mutant struct {
	name, test string
	edits      []edit
}

// edit replaces text that occurs once in a file. In the replacement, OLD stands for that text and MUTANT is true
// when the mutant is on.
type edit struct{ file, old, replacement string }

// sources returns, by path, the edited files of the module at root and a file that holds each package's switch.
func sources(root string, all []mutant) (map[string]string, error) {
	files := map[string]string{}
	for _, m := range all {
		for _, e := range m.edits {
			path := filepath.Join(root, e.file)
			if _, read := files[path]; !read {
				text, err := os.ReadFile(path)
				if err != nil {
					return nil, err
				}
				files[path] = string(text)
			}
			if n := strings.Count(files[path], e.old); n != 1 {
				return nil, fmt.Errorf("%s: %s has %q %d times, not once", m.name, e.file, e.old, n)
			}
			replacement := strings.NewReplacer("OLD", e.old, "MUTANT", fmt.Sprintf("(mutant == %q)", m.name)).Replace(e.replacement)
			files[path] = strings.Replace(files[path], e.old, replacement, 1)
			dir := filepath.Dir(path)
			files[filepath.Join(dir, "mutant.go")] = fmt.Sprintf("package %s\nimport \"os\"\nvar mutant = os.Getenv(%q)\n", filepath.Base(dir), switchVariable)
		}
	}
	return files, nil
}

// writeOverlay writes the edited files into dir, and returns the path of their overlay.
func writeOverlay(dir string, all []mutant) (string, error) {
	files, err := sources(".", all)
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for path, text := range files {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		if err := os.WriteFile(replace[path], []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	path := filepath.Join(dir, "overlay.json")
	return path, errors.Join(err, os.WriteFile(path, overlay, 0o600))
}
