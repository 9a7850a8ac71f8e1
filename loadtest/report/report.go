// Package report turns a load test's result into a page, and sets two results side by side.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

// New returns the report of a result that has at least one run in each arm.
func New(r *result.Result) page.Page {
	arms := armsOf(r)
	verdict, findings := r.Evaluate()
	p := page.Page{
		Title: "Load test " + r.Scenario.Name, Subtitle: setting(r), Status: string(verdict),
		Tone: map[result.Verdict]page.Tone{
			result.Passed: page.Good, result.Failed: page.Bad, result.Invalid: page.Warning, result.Wrong: page.Bad,
		}[verdict],
	}
	first := answer(r, arms)
	first.List = slices.Concat(findings, caveats(r, arms))
	p.Sections = append(p.Sections, first)
	if r.Arms[0].Runs[0].Saturation != nil {
		p.Sections = append(p.Sections, searchSection(arms))
	}
	if len(arms) > 1 {
		p.Sections = append(p.Sections, page.Section{Tables: []page.Table{sideBySide(arms)}})
	} else {
		p.Sections = append(p.Sections, latencySection(arms))
	}
	p.Sections = append(p.Sections, curveSection(arms), timeSection(arms), shardSection(r, arms))
	if loss := lossSection(r, arms); len(loss.Tables) > 0 {
		p.Sections = append(p.Sections, loss)
	}
	p.Sections = append(p.Sections, workSection(arms))
	if len(arms) > 1 {
		p.Sections = append(p.Sections, latencySection(arms))
	}
	p.Sections = append(p.Sections, methodSection(r))
	return p
}

// setting says in a line what was measured, and where.
func setting(r *result.Result) string {
	store := result.StoreName(r.Target.Store)
	where := "An existing server on " + store
	switch r.Target.Kind {
	case "embedded":
		where = "Embedded on " + store
	case "cluster":
		where = fmt.Sprintf("One API process and %d workers on %s and Redis", r.Target.Workers, store)
	}
	return fmt.Sprintf("%s, over %s, %d cores. %s: %s accounts, %s follows. Seed %d.", where, r.Target.Protocol, r.Hardware.Cores,
		cmp.Or(r.GraphFile, "Synthetic graph"), page.Count(r.Graph.Accounts), page.Count(r.Graph.Edges), r.Scenario.Seed)
}

// maxDeviation is how far derived rows may be from counted ones without a remark. Follows and deletes that race
// with a post account for a little.
const maxDeviation = 0.03

// caveats say how to read figures that are valid.
func caveats(r *result.Result, arms []arm) []string {
	notes := slices.Clone(r.Notes)
	note := func(text string, applies func(arm, result.Run) bool) {
		var names []string
		for _, a := range arms {
			if slices.ContainsFunc(a.Runs, func(run result.Run) bool { return applies(a, run) }) {
				names = append(names, a.Name)
			}
		}
		switch {
		case len(names) == len(arms):
			notes = append(notes, text+".")
		case len(names) > 0:
			notes = append(notes, text+" (in "+strings.Join(names, "; ")+").")
		}
	}
	if share := r.Scenario.ActiveShare(); share < 1 {
		notes = append(notes, "Only "+page.Percent(share)+" of readers were active: the rest neither read nor were watched.")
		note("Classic fan-out writes rows for idle readers too", func(a arm, _ result.Run) bool { return a.Settings.Fanout == "classic" })
	}
	note("The backlog kept growing, so fan-out times would be higher in a longer run", func(_ arm, run result.Run) bool {
		return run.FellBehind()
	})
	note("The generator's machine was over 90% busy, so latencies include waiting for a core", func(_ arm, run result.Run) bool {
		return run.Saturation == nil && run.Generator.MachineBusy > 0.9
	})
	note("Under 100 posts were watched, so P99 post-to-visible is just the slowest of them", func(a arm, _ result.Run) bool {
		n := a.timings[scenario.PostVisible].Count
		return n > 0 && n < 100
	})
	if len(arms) > 1 {
		note("No reader follows more accounts than the follow limit, so nothing was dropped", func(a arm, _ result.Run) bool {
			return a.Settings.FollowLimit > 0 && r.Graph.Follows.Max <= int(a.Settings.FollowLimit)
		})
	}
	note("Derived rows are over 3% from the server's count, so do not rely on the derived figures", func(_ arm, run result.Run) bool {
		return run.Derived.Deviation > maxDeviation
	})
	if r.Target.Kind == "existing" && r.Target.Store != "pebble" {
		notes = append(notes, "Partitions are not counted: the generator knows the database only of a cluster that it starts.")
	}
	for _, a := range arms {
		for _, run := range a.Runs {
			if d := run.Database; d != nil && d.Unavailable != "" {
				if text := "Partitions are not counted: " + d.Unavailable + "."; !slices.Contains(notes, text) {
					notes = append(notes, text)
				}
			}
		}
	}
	return notes
}

func methodSection(r *result.Result) page.Section {
	s, h := r.Scenario, r.Hardware
	t := page.Table{Prose: true}
	if s.About != "" {
		t.Add("Scenario", s.About)
	}
	t.Add("Load", loadOf(s))
	t.Add("Graph", fmt.Sprintf("Follows: median %s, P99 %s, most %s. Followers: median %s, P99 %s, most %s",
		page.Count(r.Graph.Follows.P50), page.Count(r.Graph.Follows.P99), page.Count(r.Graph.Follows.Max),
		page.Count(r.Graph.Followers.P50), page.Count(r.Graph.Followers.P99), page.Count(r.Graph.Followers.Max)))
	for _, a := range r.Arms {
		var checks []string
		for _, c := range a.Checks {
			checks = append(checks, fmt.Sprintf(". %s %s (%s)", c.Threshold, map[bool]string{true: "held", false: "failed"}[c.Passed], c.Measured))
		}
		t.Add(a.Name, fmt.Sprintf("Settings: %s. Runs: %d%s", settingsOf(a.Settings), len(a.Runs), strings.Join(checks, "")))
	}
	t.Add("Machine", fmt.Sprintf("%s, %d cores, %s, %s/%s", h.CPU, h.Cores, humanize.IBytes(h.MemoryBytes), h.OS, h.Arch))
	t.Add("Build", commit(r.Build)+", "+r.Build.Go)
	t.Add("Started", r.Started.Format(time.RFC3339))
	return page.Section{
		Title: "How it was run", Detail: true, Tables: []page.Table{t},
		Note: "Requests leave on a schedule and are timed from when they were due. One that fails counts as taking its whole time limit. " +
			"Post-to-visible ends when the last of 2 to 16 random followers has read the post in their timeline. " +
			"Fan-out times are the server's own.",
	}
}

func loadOf(s scenario.Scenario) string {
	text := fmt.Sprintf("%s posts, %s reads and %s follows a second for %v, after %s posts of history and %v of warm-up",
		number(s.Load.Posts), number(s.Load.Reads), number(s.Load.Follows), s.Duration, page.Count(s.History), s.Warmup)
	if s.ActiveShare() < 1 {
		text += ", with " + page.Percent(s.ActiveShare()) + " of readers active"
	}
	for _, part := range []struct {
		share float64
		what  string
	}{
		{s.Load.ReplyShare, "of posts are replies"}, {s.Load.TopicShare, "of unwatched originals have a topic"},
		{s.Load.ListReadShare, "of reads are of lists"}, {s.Load.TopicReadShare, "of reads are of topics"},
		{s.Load.ThreadReadShare, "of reads are of threads"}, {s.Load.TopicFollowerShare, "of readers follow topics"},
		{s.Load.StreamShare, "of readers have a stream open"},
	} {
		if part.share > 0 {
			text += "; " + page.Percent(part.share) + " " + part.what
		}
	}
	return text
}

func settingsOf(s result.Settings) string {
	text := fmt.Sprintf("follow limit %s, pull threshold %s, timeline length %s, counts every %s s",
		limit(s.FollowLimit), limit(s.PullThreshold), page.Count(s.TimelineLength), number(s.CacheRefreshSeconds))
	if s.Fanout != "" {
		text += ", " + s.Fanout + " fan-out"
	}
	return text
}

func limit(n int64) string {
	if n == 0 {
		return "off"
	}
	return page.Count(n)
}

func commit(b result.Build) string {
	text := "commit " + cmp.Or(b.Commit[:min(12, len(b.Commit))], "unknown")
	if b.Modified {
		text += " with changes"
	}
	return text
}
