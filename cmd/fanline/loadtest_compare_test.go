package main

import (
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/fanline/fanline/internal/testing/testenv"
	"github.com/fanline/fanline/loadtest/baseline"
	"github.com/fanline/fanline/loadtest/report"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/services/server"
)

func TestCompareNoticesThatExistingServersFanOutDifferently(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	var results []*result.Result
	for _, classic := range []bool{true, false} {
		config := server.Defaults()
		config.DataDir, config.HTTPAddr, config.GRPCAddr, config.AdminKeys = t.TempDir(), "127.0.0.1:0", "127.0.0.1:0", []string{"a-key-for-this-test"}
		if config.CacheRefresh, config.Log = 50*time.Millisecond, slog.New(slog.DiscardHandler); classic {
			config.Baseline = baseline.Classic
		}
		running, err := server.Start(t.Context(), config)
		if err != nil {
			t.Fatal(err)
		}
		r, out, err := runLoadtest(t.Context(), t, smallScenario, io.Discard, "--duration=300ms", "--server", running.GRPCAddr, "--api-key", config.AdminKeys[0])
		if err := errors.Join(err, running.Close()); err != nil {
			t.Fatal(err, out)
		}
		results = append(results, r)
	}
	var text strings.Builder
	p, err := report.Compare(results[0], results[1], "a", "b")
	if err := errors.Join(err, p.WriteText(&text)); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(strings.Fields(text.String()), " "); !strings.Contains(got, "classic fan-out. B:") || !strings.Contains(got, "pipeline fan-out") {
		t.Error(got)
	}
}
