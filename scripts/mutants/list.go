package main

const (
	together = "TestTogether/embedded/"
	alone    = "TestAlone/embedded/"
)

func mutants() []mutant {
	watermarkIsNow := []edit{{"internal/store/pebblestore/outbox.go", "return order[0].Time - 1, nil", "if MUTANT { return s.clock.Now(), nil }; OLD"}}
	return []mutant{
		{"backfill-before-the-follow-is-stored", together + "aFollowFindsThePostThatMissedIt", []edit{
			{"services/changes/apply.go", "return l.timelines.Backfill(ctx, follow)", "if MUTANT { return nil }; OLD"},
			{"services/changes/apply.go", "stored, err := l.store.PutRelations(ctx, winners)", "if MUTANT { _ = l.timelines.Backfill(ctx, winners[0]) }; OLD"},
		}},
		{"fan-out-before-the-post-is-stored", together + "aPostFindsTheFollowThatMissedIt", []edit{
			{"services/changes/log.go", "l.outbox.Dispatch(records...)", "if !MUTANT { OLD }"},
			{"services/changes/log.go", "failpoint.Pass(failpoint.Recorded)", "if MUTANT { l.outbox.Dispatch(records...); time.Sleep(time.Second) }"},
			{"services/changes/settle.go", "owed, latePosts, err :=", "if MUTANT && len(keys) > 0 { return &feed.Entry{PostKey: keys[0], Time: record.ID.Time}, nil }; OLD"},
		}},
		{"block-stored-on-one-side", alone + "ownWritesAndBlocksNeedNoWorker", []edit{
			{"internal/store/pebblestore/relations.go", "if r.Kind == feed.Blocks", "OLD && !MUTANT"},
		}},
		{"horizon-read-once", together + "aTrimDuringAReadLeavesNoHole", []edit{
			{"timeline/home.go", "if h.probability == 0 {", "if MUTANT && h.probability != 0 { w.Horizon = h.horizon }; OLD"},
		}},
		{"last-horizon-wins", together + "crossingTrimsNeverLowerTheHorizon", []edit{
			{"internal/store/pebblestore/merge.go", "m.header.Horizon = max(m.header.Horizon, h.Horizon)", "if !MUTANT || m.header.Horizon == 0 { OLD }"},
		}},
		{"capped-backfill-keeps-the-horizon", together + "aCappedBackfillRaisesTheHorizon", []edit{
			{"timeline/window.go", "if g.dropped {", "if MUTANT { next.Horizon = 0 }; OLD"},
		}},
		{"refresh-passes-unfinished-work", together + "aLateArrivalIsInTheNextRefresh", watermarkIsNow},
		{"feed-passes-unfinished-work", together + "aLateChangeIsInTheNextPoll", watermarkIsNow},
		{"probability-ignores-the-rows", alone + "aRisingProbabilityIsReportedOnlyOnceTheRowsHaveIt", []edit{
			{"timeline/service.go", "return min(s.counts.Snapshot().Keep(reader),", "if MUTANT { header = feed.Header{} }; OLD"},
		}},
		{"sparse-rows-never-rebuilt", alone + "aRisingProbabilityIsReportedOnlyOnceTheRowsHaveIt", []edit{
			{"timeline/home.go", "if w.Outdated() || sparse", "OLD && !MUTANT"},
		}},
		{"old-snapshots-ignored", alone + "aRisingProbabilityIsReportedOnlyOnceTheRowsHaveIt", []edit{
			{"followcache/snapshot.go", "most = max(most, follows[reader])", "if !MUTANT { OLD }"},
		}},
		{"time-retired-at-once", "TestAlone/cluster/aSlowClocksRecordIsStillSwept", []edit{
			{"internal/store/cqlstore/sweep.go", "reached := min(from.Time-1, now.Add(-retireAfter))", "OLD; if MUTANT { reached = min(from.Time-1, now) }"},
			{"internal/store/cqlstore/outbox.go", "s.options.Clock.Now() < seen.Add(beginTimeout)", "OLD && !MUTANT"},
		}},
		{"root-finishes-before-its-ranges", alone + "aLargePostIsSharedCountedAndHoldsNobodyUp", []edit{
			{"fanout/deliver.go", "return len(left) == 0", "OLD || MUTANT"},
		}},
		{"retry-compared-with-the-edit", together + "aCreateRetriedAfterAnEditIsARepeat", []edit{
			{"services/posts/posts.go", "!result.Post.RepeatedBy(post)", "OLD || MUTANT && result.Post.Text != post.Text"},
		}},
		{"random-id-for-a-key", together + "aCreateRetriedAfterAnEditIsARepeat", []edit{
			{"services/posts/posts.go", `identity := "id"`, `OLD; if MUTANT { requestID = "" }`},
		}},
		{"edit-overwrites-blindly", together + "anEditCannotUndoATakedownThatItMissed", []edit{
			{"services/posts/posts.go", "return feed.Change{Post: &next, Base:", "if MUTANT { return feed.Change{Post: &next}, nil }; OLD"},
		}},
		{"reads-ignore-the-erasure", together + "anErasureHidesAtOnceAndLeavesOnlyItsMarker", []edit{
			{"timeline/judge.go", "case author.Gone()", "OLD && !MUTANT"},
		}},
		{"jobs-do-not-recheck-the-erasure", together + "writesBehindAnErasuresScanAreRemoved", []edit{
			{"services/changes/settle.go", "if len(posts)+len(relations) == 0", "OLD || MUTANT"},
		}},
	}
}
