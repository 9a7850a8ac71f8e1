package testenv

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestReturnsWhatTheEnvironmentNames(t *testing.T) {
	dir := t.TempDir()
	graph := filepath.Join(dir, "edges.txt")
	if err := os.WriteFile(graph, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	t.Setenv(scyllaVar, "127.0.0.1:9042, 127.0.0.2:9042,")
	t.Setenv(redisVar, "redis://127.0.0.1:6379")
	t.Setenv(graphsVar, dir)
	t.Cleanup(func() {
		if t.Skipped() {
			t.Error("skipped although everything was named")
		}
	})

	if got, want := Scylla(t), []string{"127.0.0.1:9042", "127.0.0.2:9042"}; !slices.Equal(got, want) {
		t.Errorf("Scylla = %q, want %q", got, want)
	}
	if got, want := Redis(t), "redis://127.0.0.1:6379"; got != want {
		t.Errorf("Redis = %q, want %q", got, want)
	}
	if got := Graph(t, "edges.txt"); got != graph {
		t.Errorf("Graph = %q, want %q", got, graph)
	}
}

func TestSkipsAndRecordsWhatIsMissing(t *testing.T) {
	skips := filepath.Join(t.TempDir(), "skips")
	t.Setenv(skipsVar, skips)
	for _, name := range []string{scyllaVar, redisVar, graphsVar} {
		t.Setenv(name, "")
	}

	var wantLines []string
	for _, c := range []struct {
		name, reason string
		need         func(*testing.T)
	}{
		{"scylla", "needs a CQL server", func(t *testing.T) { Scylla(t) }},
		{"redis", "needs Redis", func(t *testing.T) { Redis(t) }},
		{"no_directory", "needs the graph a.txt: set", func(t *testing.T) { Graph(t, "a.txt") }},
		{"no_file", "needs the graph b.txt, which is not in", func(t *testing.T) {
			t.Setenv(graphsVar, t.TempDir())
			Graph(t, "b.txt")
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantLines = append(wantLines, "internal/testing/testenv\t"+t.Name()+"\t"+c.reason)
			c.need(t)
			t.Error("not skipped")
		})
	}

	recorded, err := os.ReadFile(skips)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSuffix(string(recorded), "\n"), "\n")
	if !slices.EqualFunc(lines, wantLines, strings.HasPrefix) {
		t.Errorf("recorded %q, want lines that start with %q", lines, wantLines)
	}
}
