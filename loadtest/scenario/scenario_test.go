package scenario

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAResolvedBuiltinSavedAsJSONIsTheSameScenario(t *testing.T) {
	for _, name := range Builtins() {
		s, err := Load(name)
		if err != nil {
			t.Fatal(err)
		}
		saved, err := json.Marshal(s.Resolved())
		if err != nil {
			t.Fatal(err)
		}
		if again, err := Parse(saved, "other"); err != nil || !reflect.DeepEqual(again.Resolved(), s.Resolved()) {
			t.Errorf("%s came back as %+v, %v", name, again, err)
		}
	}
}

func TestLongTailSeparatesTheMechanismsAndScalesItsThreshold(t *testing.T) {
	s, err := Load("long-tail")
	if err != nil {
		t.Fatal(err)
	}
	s.Scale = 0.1
	s = s.Resolved()
	want := []struct {
		fanout      string
		limit, pull int64
	}{{"classic", 0, 0}, {"classic", 2000, 0}, {"", 2000, 0}, {"", 0, 10_000}, {"", 2000, 10_000}}
	for i, w := range want {
		if got := s.Arms[i].Server; got.Fanout != w.fanout || *got.FollowLimit != w.limit || *got.PullThreshold != w.pull {
			t.Errorf("%s: %s, %d, %d", s.Arms[i].Name, got.Fanout, *got.FollowLimit, *got.PullThreshold)
		}
	}
	if got := s.Graph.HeavyFollowers[0].Degree; got != 45_000 {
		t.Errorf("the heaviest follow %d", got)
	}
}

func TestAFileChangesOnlyWhatItNames(t *testing.T) {
	s, err := Parse([]byte("load: {reads: 7}\nlimits: {drain: 1m}"), "mine")
	want := Default()
	want.Name, want.Load.Reads, want.Limits.Drain = "mine", 7, s.Limits.Drain
	if err != nil || !reflect.DeepEqual(s, want) || s.Limits.Drain.Std() != time.Minute {
		t.Errorf("%+v, %v", s, err)
	}
}

func TestAFaultyFileIsRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"load: {raeds: 7}":                       "raeds",
		"duration: 20":                           "20",
		"duration: -1s":                          "duration",
		"load: {posts: .nan}":                    "posts",
		"load: {posts: 0, reads: 0, follows: 0}": "nothing to send",
		"scale: 0":                               "scale",
		"graph: {accounts: 90000000}":            "limit",
		"thresholds: [reads.p99<1s]":             "timelineRead",
		"thresholds: [{}]":                       "Threshold",
		"saturate: {}":                           "needs thresholds",
		"arms: [{name: a}, {name: a}]":           "name of its own",
		"arms: [{name: a, server: {fanout: x}}]": "classic",
		"server: {followLimit: -1}":              "followLimit",
		"seed: 1\nseed: 2":                       "seed",
	} {
		if _, err := Parse([]byte(text), "mine"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestThresholdsAreReadAndReplaceTheirLike(t *testing.T) {
	p999, err := ParseThreshold("postVisible.p99.9 < 1.5s")
	if err != nil || p999.Metric != PostVisible || p999.Quantile < 0.9989 || p999.Quantile > 0.9991 || p999.Limit != 1500*time.Millisecond {
		t.Errorf("%#v, %v", p999, err)
	}
	for _, bad := range []string{"", "errors<1", "errors<0%", "postAck<1s", "postAck.p101<1s", "postAck.pNaN<1s", "postAck.p99<5", "postAck.p99>1s"} {
		if _, err := ParseThreshold(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
	s, _ := Load("saturate")
	looser, _ := ParseThreshold("postAck.p99<5s")
	if got := s.WithThreshold(looser).Thresholds; len(got) != len(s.Thresholds) || got[len(got)-1] != looser {
		t.Errorf("%v", got)
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range Builtins() {
		text, _ := Source(name)
		f.Add(text)
	}
	f.Add([]byte("thresholds: [~]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		s, err := Parse(text, "fuzzed")
		if err != nil {
			return
		}
		if slices.Contains(s.Thresholds, Threshold{}) {
			t.Fatal("a threshold did not pass through its parser")
		}
		if _, err := json.Marshal(s.Resolved()); err != nil {
			t.Fatalf("an accepted scenario cannot be saved: %v", err)
		}
	})
}

func FuzzParseThreshold(f *testing.F) {
	f.Add("timelineRead.p99<50ms")
	f.Add("errors<0.1%")
	f.Fuzz(func(t *testing.T, text string) {
		if first, err := ParseThreshold(text); err == nil {
			if again, err := ParseThreshold(first.String()); err != nil || again != first {
				t.Fatalf("%q came back as %v, %v", text, again, err)
			}
		}
	})
}
