package server_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/fanline/fanline/internal/testing/servertest"
	"github.com/fanline/fanline/internal/testing/testenv"
	"github.com/fanline/fanline/services/server"
)

// TestTheAPIGuidesExamplesGiveTheRepliesShown runs each sh block of the guide, and compares its output with the json
// block after it. Between blocks the work drains, as it would while a person reads.
func TestTheAPIGuidesExamplesGiveTheRepliesShown(t *testing.T) {
	for _, tool := range []string{"bash", "curl", "jq"} {
		if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") != "true" {
			testenv.Skip(t, "needs "+tool)
		}
	}
	for _, page := range []string{"api.md", "feeds.md"} {
		t.Run(page, func(t *testing.T) { runGuide(t, page) })
	}
}

func runGuide(t *testing.T, page string) {
	guide, err := os.ReadFile("../../docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```sh\n([^`]*)```\n\n```json\n([^`]*)```").FindAllSubmatch(guide, -1)
	if len(examples) == 0 || 4*len(examples) != bytes.Count(guide, []byte("```")) {
		t.Fatal("each block of the guide must be commands followed by their replies")
	}
	node := servertest.Embedded(t, func(c *server.Config) { c.FollowLimit = 2 })
	state := filepath.Join(t.TempDir(), "state") // the functions and variables of earlier blocks
	for _, example := range examples {
		shell := exec.CommandContext(t.Context(), "bash", "-ec",
			`touch "$0"; source "$0"; set -a`+"\n"+string(example[1])+`{ declare -f; export -p; } >"$0"`, state)
		shell.Env, shell.Stderr = []string{"PATH=" + os.Getenv("PATH"), "FANLINE_URL=http://" + node.HTTPAddr, "FANLINE_API_KEY=" + node.Key}, t.Output()
		output, err := shell.Output()
		if err != nil || !slices.EqualFunc(jsonValues(t, example[2]), jsonValues(t, output), showsPartOf) {
			t.Fatalf("%sgave %v\n%s\nbut the guide shows\n%s", example[1], err, output, example[2])
		}
		node.Converge(t)
	}
}

func jsonValues(t *testing.T, text []byte) (values []any) {
	for decoder := json.NewDecoder(bytes.NewReader(text)); decoder.More(); {
		var value any
		if err := decoder.Decode(&value); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		values = append(values, value)
	}
	return values
}

// showsPartOf reports whether shown is got, with some fields left out and some text shortened to "…".
func showsPartOf(shown, got any) bool {
	switch shown := shown.(type) {
	case map[string]any:
		object, same := got.(map[string]any)
		for name, value := range shown {
			same = same && showsPartOf(value, object[name])
		}
		return same
	case []any:
		list, isList := got.([]any)
		return isList && slices.EqualFunc(shown, list, showsPartOf)
	}
	text, _ := got.(string)
	return shown == got || shown == "…" && text != ""
}
