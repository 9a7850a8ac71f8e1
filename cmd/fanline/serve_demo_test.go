package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func parseServe(t *testing.T, args ...string) *serveCmd {
	var flags cli
	parser, err := newParser(&flags)
	if err == nil {
		_, err = parser.Parse(append([]string{"serve", "--http-addr=127.0.0.1:0", "--grpc-addr=127.0.0.1:0", "--log-level=warn"}, args...))
	}
	if err != nil {
		t.Fatal(err)
	}
	return &flags.Serve
}

func fetchPage(t *testing.T, url, key string) (int, string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(body)
}

func TestTheDemoIsLossyAtTheDefaultsAndLeavesNothingBehind(t *testing.T) {
	temp, data, ready := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "ready")
	t.Setenv("TMPDIR", temp)
	command := parseServe(t, "--demo", "--data-dir", data, "--ready-file", ready)
	ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- command.Run(ctx) }()
	var addresses struct{ HTTP string }
	for addresses.HTTP == "" {
		select {
		case err := <-ended:
			t.Fatalf("the demo ended early: %v", err)
		case <-time.After(20 * time.Millisecond):
			content, _ := os.ReadFile(ready)
			_ = json.Unmarshal(content, &addresses) // not there yet
		}
	}
	keyFiles, _ := filepath.Glob(filepath.Join(temp, "*", "api-key"))
	key, err := os.ReadFile(strings.Join(keyFiles, ""))
	if err != nil {
		t.Error(err)
	}
	for path, want := range map[string]string{
		"/v1/users/heavy-reader": `"keepProbability":0.25`, "/console/suggestions.json": "heavy-reader", "/debug/pprof/": "404 page not found",
	} {
		if _, body := fetchPage(t, "http://"+addresses.HTTP+path, strings.TrimSpace(string(key))); !strings.Contains(body, want) {
			t.Errorf("%s: %s; want %s", path, body, want)
		}
	}
	stop()
	if err := <-ended; err != nil {
		t.Error(err)
	}
	for _, dir := range []string{temp, data} {
		if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
			t.Errorf("%s holds %v: %v", dir, left, err)
		}
	}
}

func TestTheDemoRefusesACluster(t *testing.T) {
	if _, err := parseServe(t, "--demo", "--scylla=db.invalid", "--redis=redis://cache.invalid").config(); err == nil || !strings.Contains(err.Error(), "--demo") {
		t.Errorf("got %v", err)
	}
}
