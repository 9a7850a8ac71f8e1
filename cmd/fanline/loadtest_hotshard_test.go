package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fanline/fanline/loadtest/hotshard"
	"github.com/fanline/fanline/loadtest/report"
	"github.com/fanline/fanline/loadtest/result"
)

func TestHotShardWithoutADatabaseGivesTheCommandThatStartsOne(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	for _, servers := range []serverFlags{{}, {Scylla: []string{"127.0.0.1:1"}, Redis: "redis://127.0.0.1:1"}} {
		cmd := loadtestHotShardCmd{Heavy: 5, Duration: time.Second, Out: out, Servers: servers}
		if err := cmd.Run(t.Context(), streams{out: io.Discard, err: io.Discard}); err == nil || !strings.Contains(err.Error(), "make hot-shard") {
			t.Errorf("with %v: %v", servers.Scylla, err)
		}
	}
}

// The published figures are those of the committed results.
func TestThePublishedHotShardResultsGiveTheFiguresInTheDocs(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "report")
	runs, err := hotshard.ReadAll([]string{"../../docs/results/hot-shard.json"})
	if err == nil {
		err = hotShardFiles(runs).Save(dir)
	}
	manual, readErr := os.ReadFile("../../docs/long-tail.md")
	if err := errors.Join(err, readErr); err != nil || len(runs) < 3 {
		t.Fatal(len(runs), err)
	}
	for _, row := range runs.Page().Sections[0].Tables[0].Rows {
		if want := "`" + row[0] + "` | " + row[1] + " | " + row[2]; !strings.Contains(string(manual), want) {
			t.Errorf("docs/long-tail.md lacks %q", want)
		}
	}
}

func TestThePublishedScenarioResultsCanBeReportedAgain(t *testing.T) {
	for name, want := range map[string]string{"long-tail": "600 ms 500 ms 1.38 s 61.0 ms 55.6 ms", "large-post": "72.5 ms 2.04 s 175 ms"} {
		r, err := result.Read("../../docs/results/" + name + ".json")
		if err != nil {
			t.Fatal(err)
		}
		var text strings.Builder
		if err := report.New(r).WriteText(&text); err != nil || !strings.Contains(strings.Join(strings.Fields(text.String()), " "), want) {
			t.Errorf("%s lacks %q: %v", name, want, err)
		}
	}
}
