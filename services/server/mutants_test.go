package server_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/testing/servertest"
	"github.com/fanline/fanline/services/server"
)

const (
	mutantsVariable = "FANLINE_TEST_MUTANTS" // the mutants that TestMutants runs, or "all"
	plantVariable   = "FANLINE_TEST_PLANT"   // the mutant that this process's stories suffer from
)

// mutant is a bug, and the story that must fail when it is planted. The bug is a decorator between a server and its
// store, so it does not depend on how the code above the store is written.
type mutant struct {
	name     string
	suite    string
	story    story
	wrap     func(store.Store) store.Store
	settings servertest.Option
}

func mutants() []mutant {
	const together, alone, cluster = "TestTogether/embedded/", "TestAlone/embedded/", "TestAlone/cluster/"
	rising := aRisingProbabilityIsReportedOnlyOnceTheRowsHaveIt
	return []mutant{
		{"backfill-before-the-follow-is-stored", together, aFollowFindsThePostThatMissedIt, plant[earlyBackfill], nil},
		{"fan-out-before-the-post-is-stored", together, aPostFindsTheFollowThatMissedIt, plant[earlyFanout], nil},
		{"block-stored-on-one-side", alone, ownWritesAndBlocksNeedNoWorker, plant[oneSidedBlocks], nil},
		{"horizon-read-once", together, aTrimDuringAReadLeavesNoHole, plant[horizonReadOnce], nil},
		{"last-horizon-wins", together, crossingTrimsNeverLowerTheHorizon, plant[lastHorizonWins], nil},
		{"capped-backfill-keeps-the-horizon", together, aCappedBackfillRaisesTheHorizon, plant[horizonNotStored], nil},
		{"refresh-passes-unfinished-work", together, aLateArrivalIsInTheNextRefresh, plant[watermarkIsNow], nil},
		{"feed-passes-unfinished-work", together, aLateChangeIsInTheNextPoll, plant[watermarkIsNow], nil},
		{"probability-ignores-the-rows", alone, rising, plant[dropsNotReported], nil},
		{"sparse-rows-never-rebuilt", alone, rising, plant[neverDueToRise], nil},
		{"old-snapshots-ignored", alone, rising, plant[slowWindows], func(c *server.Config) { c.CacheRefresh = 10 * time.Millisecond }},
		{"time-retired-at-once", cluster, aSlowClocksRecordIsStillSwept, plant[timeRetiredAtOnce], nil},
		{"root-finishes-before-its-ranges", alone, aLargePostIsSharedCountedAndHoldsNobodyUp, plant[finishedWhenSplit], nil},
		{"retry-compared-with-the-edit", together, aCreateRetriedAfterAnEditIsARepeat, plant[requestForgotten], nil},
		{"random-id-for-a-key", together, aCreateRetriedAfterAnEditIsARepeat, plant[randomIDs], nil},
		{"edit-overwrites-blindly", together, anEditCannotUndoATakedownThatItMissed, plant[blindEdits], nil},
		{"reads-ignore-the-erasure", together, anErasureHidesAtOnceAndLeavesOnlyItsMarker, plant[erasureHiddenFromPages], nil},
		{"jobs-do-not-recheck-the-erasure", together, writesBehindAnErasuresScanAreRemoved, plant[erasureHiddenFromJobs], nil},
	}
}

// plantedMutant returns the mutant that the environment names. Outside TestMutants that is one which changes nothing.
func plantedMutant() mutant {
	for _, m := range mutants() {
		if m.name == os.Getenv(plantVariable) {
			return m
		}
	}
	return mutant{wrap: func(s store.Store) store.Store { return s }}
}

// TestMutants proves that the stories of races can fail. Each must pass as it is, and fail with its bug planted.
func TestMutants(t *testing.T) {
	names, all := strings.Fields(os.Getenv(mutantsVariable)), mutants()
	if len(names) == 0 {
		t.Skip("make mutants runs this")
	}
	if slices.Equal(names, []string{"all"}) {
		names = nil
		for _, m := range all {
			names = append(names, m.name)
		}
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			at := slices.IndexFunc(all, func(m mutant) bool { return m.name == name })
			if at < 0 {
				t.Fatal("no mutant has this name")
			}
			test := all[at].suite + storyName(all[at].story)
			expectVerdict(t, "PASS", test, "")
			t.Logf("caught: %.200s", expectVerdict(t, "FAIL", test, name))
		})
	}
}

// expectVerdict runs a test in a process of its own, since a failure here could not be taken back, and returns its first
// complaint. A skip or a panic is neither a PASS nor a FAIL.
func expectVerdict(t *testing.T, verdict, test, planted string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=4m", "-test.run=^"+strings.ReplaceAll(test, "/", "$/^")+"$")
	command.Env = append(os.Environ(), plantVariable+"="+planted)
	output, _ := command.CombinedOutput() // the verdict is in the output
	text := string(output)
	if !strings.Contains(text, "--- "+verdict+": "+test+" ") || strings.Contains(text, "\npanic: ") {
		t.Fatalf("want %s of %s, got:\n%s", verdict, test, text)
	}
	_, complaint, _ := strings.Cut(text, "_test.go:")
	complaint, _, _ = strings.Cut(complaint, "--- ")
	return strings.Join(strings.Fields(strings.TrimLeft(complaint, "0123456789:")), " ")
}
