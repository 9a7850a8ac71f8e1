package main

import (
	"fmt"

	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/services/importer"
	"github.com/fanline/fanline/services/importer/edgelist"
)

func printImportSummary(std streams, name string, s importer.Summary) {
	printWhatWasRead(std, name, s)
	if f := s.Follows; f != nil {
		printCount(std, "added", f.Added)
		printCount(std, "duplicates", f.Duplicates)
		printSkippedRows(std, f)
	}
	if e := s.Outcomes(); e != nil {
		printCount(std, "applied", e.Applied)
		printCount(std, "duplicate", e.Duplicate)
		printCount(std, "stale", e.Stale)
		printCount(std, "invalid", e.Invalid)
	}
}

// printImportPreview fails if the import would.
func printImportPreview(std streams, name string, kind edgelist.Kind, p importer.Preview) error {
	printWhatWasRead(std, name, p.Summary)
	if f := p.Follows; f != nil {
		printCount(std, string(kind), f.Read-f.SelfLoops-f.LeftOut)
		printSkippedRows(std, f)
	}
	if e := p.Events; e != nil {
		printCount(std, "events", e.Read-e.Invalid)
		printCount(std, "invalid", e.Invalid)
	}
	if p.Posts != nil {
		printCount(std, "posts", p.Posts.Read)
	}
	if len(p.Examples) > 0 {
		fmt.Fprintln(std.out, "\nThe first rows:")
	}
	for _, sentence := range p.Examples {
		fmt.Fprintf(std.out, "  %s\n", sentence)
	}
	fmt.Fprintln(std.err, "This was a dry run. Nothing was stored.")
	if e := p.Events; e != nil && e.Invalid > 0 {
		return fmt.Errorf("%s: %d of %d events are invalid, the first on line %d", name, e.Invalid, e.Read, e.Problems[0].Line)
	}
	return nil
}

func printWhatWasRead(std streams, name string, s importer.Summary) {
	if f := s.Follows; f != nil {
		fmt.Fprintf(std.out, "%-11s edge list, %s\n", "format", f.Layout)
		printCount(std, "read", f.Read)
	}
	if e := s.Outcomes(); e != nil {
		for _, p := range e.Problems {
			fmt.Fprintf(std.err, "%s: line %d: %s\n", name, p.Line, page.Printable(p.Reason))
		}
		if more := e.Invalid - int64(len(e.Problems)); more > 0 {
			fmt.Fprintf(std.err, "%s: and %d more invalid events\n", name, more)
		}
	}
	if p := s.Posts; p != nil {
		fmt.Fprintf(std.out, "%-11s posts, %s\n", "format", p.Layout)
		printCount(std, "read", p.Read+p.LeftOut)
		if p.LeftOut > 0 {
			printCount(std, "left out", p.LeftOut)
		}
	}
	if e := s.Events; e != nil {
		fmt.Fprintf(std.out, "%-11s events, JSON Lines\n", "format")
		printCount(std, "read", e.Read)
	}
}

func printSkippedRows(std streams, f *importer.FollowCounts) {
	printCount(std, "self-loops", f.SelfLoops)
	if f.Overridden > 0 {
		printCount(std, "overridden", f.Overridden)
	}
	if f.LeftOut > 0 {
		printCount(std, "left out", f.LeftOut)
	}
}

func printCount(std streams, label string, n int64) { fmt.Fprintf(std.out, "%-11s %d\n", label, n) }
