package outbox_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
)

var errBroken = errors.New("a bad partition")

func reasonOf(err error) string {
	if refusal, ok := errors.AsType[*domain.Error](err); ok {
		return refusal.Reason
	}
	return ""
}

// holdFollowUps stops every follow-up until release is called.
func (r *rig) holdFollowUps() (release func()) {
	released := make(chan struct{})
	r.onFollowUp = func(ctx context.Context, _ *outbox.Job) error {
		select {
		case <-released:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return func() {
		close(released)
		synctest.Wait()
	}
}

func TestAChangeIsRecordedThenAppliedAndAcknowledgedBeforeItsFollowUpEnds(t *testing.T) {
	withOutbox(t, func(r *rig) {
		r.onApply = func() error { r.wantJobs(1, 0); return nil }
		release := r.holdFollowUps()
		r.commit("p1")
		r.wantCalls("apply p1", "follow up p1")
		r.wantJobs(1, 0)
		release()
		r.wantJobs(0, 0)
		r.pass(10 * grace)
		r.wantCalls()
	})
}

func TestTheWatermarkWaitsForTheOldestUnfinishedChange(t *testing.T) {
	withOutbox(t, func(r *rig) {
		release := r.holdFollowUps()
		r.commit("p1")
		r.pass(time.Second)
		meanwhile := domain.MicrosOf(time.Now().Add(-time.Second / 2))
		held, err := r.store.Watermark(r.Context())
		r.must(err)
		release()
		r.pass(slack)
		if moved, err := r.store.Watermark(r.Context()); err != nil || held >= meanwhile || moved < meanwhile {
			r.Errorf("the watermark went from %v to %v, %v; want it to pass %v", held, moved, err, meanwhile)
		}
	})
}

func TestAChangeWhoseCallerSawAnErrorIsAppliedByAWorker(t *testing.T) {
	withOutbox(t, func(r *rig) {
		r.onApply = func() error {
			r.onApply = func() error { return nil }
			return errBroken
		}
		if _, err := r.box.Commit(r.Context(), post("p1")); !errors.Is(err, errBroken) {
			r.Fatalf("the commit ended with %v", err)
		}
		r.wantCalls("apply p1")
		r.pass(grace + slack)
		r.wantCalls("apply p1", "follow up p1")
		r.wantJobs(0, 0)
	})
}

func TestTheSweeperOffersALostJobOnceItsGraceIsOver(t *testing.T) {
	withOutbox(t, func(r *rig) {
		r.losesJobs.Store(true)
		r.commit("p1")
		r.losesJobs.Store(false)
		r.pass(grace - time.Millisecond)
		r.wantCalls("apply p1")
		r.pass(2 * slack)
		r.wantCalls("apply p1", "follow up p1")
		r.wantJobs(0, 0)
	})
}

func TestRecoveryAppliesUnfinishedChangesWithoutWaiting(t *testing.T) {
	withOutbox(t, func(r *rig) {
		r.losesJobs.Store(true)
		r.commit("p1", "p2")
		r.wantCalls("apply p1", "apply p2")
		r.must(r.box.Recover(r.Context()))
		r.wantCalls("apply p1", "apply p2")
	})
}

func TestThePauseBetweenAttemptsDoublesUpToALimitAndThenTheJobIsParked(t *testing.T) {
	withOutbox(t, func(r *rig) {
		attempts := make(chan time.Time, 2*maxFailures)
		r.onFollowUp = func(context.Context, *outbox.Job) error {
			attempts <- time.Now()
			return errBroken
		}
		r.commit("p1")
		if parked := r.parked(); len(attempts) != maxFailures || !strings.Contains(parked.Reason, errBroken.Error()) {
			r.Fatalf("it was parked after %d attempts, because %q", len(attempts), parked.Reason)
		}
		last := <-attempts
		for i, factor := range []time.Duration{1, 2, 4, 8, 16, 32, 64, 64, 64} {
			next := <-attempts
			if pause := next.Sub(last); pause < factor*backoff || pause > factor*backoff+slack {
				r.Errorf("pause %d was %v, want %v", i+1, pause, factor*backoff)
			}
			last = next
		}
	})
}

func TestAPanicFailsItsOwnJobAndNoOther(t *testing.T) {
	withOutbox(t, func(r *rig) {
		r.onFollowUp = func(_ context.Context, job *outbox.Job) error {
			if job.Changes[0].Post.ID == "cursed" && job.Failures == 0 {
				panic("a bug")
			}
			return nil
		}
		r.commit("cursed", "fine")
		r.wantJobs(1, 0)
		r.pass(backoff + slack)
		r.wantJobs(0, 0)
	})
}

func TestARetriedJobGoesOnFromItsCheckpointWithItsFailuresForgotten(t *testing.T) {
	withOutbox(t, func(r *rig) {
		var resumedAt []byte
		r.onFollowUp = func(ctx context.Context, job *outbox.Job) (err error) {
			if job.ID == job.Origin() {
				return errors.Join(job.Save(ctx, []byte("half-way")), errBroken)
			}
			if job.Failures == 0 {
				resumedAt, err = job.Checkpoint(ctx)
			}
			return err
		}
		r.must(r.box.Submit(r.Context(), domain.Task{RebuildAll: true}))
		id := r.parked().ID
		r.must(r.box.Retry(r.Context(), id))
		synctest.Wait()
		r.wantJobs(0, 0)
		if again := r.box.Retry(r.Context(), id); string(resumedAt) != "half-way" || reasonOf(again) != "JOB_NOT_FOUND" {
			r.Errorf("it resumed at %q, and a second retry answered %v", resumedAt, again)
		}
	})
}

func TestASplitRecordEndsWithItsLastPartAndRepeatsOnlyThePartThatFailed(t *testing.T) {
	withOutbox(t, func(r *rig) {
		var runs [ranges]atomic.Int64
		r.onFollowUp = func(_ context.Context, job *outbox.Job) error {
			if !job.IsPart {
				job.Split()
			} else if runs[job.Part].Add(1) == 1 && job.Part == 1 {
				return errBroken
			}
			return nil
		}
		r.commit("p1")
		r.wantJobs(1, 0)
		r.pass(backoff + slack)
		r.wantJobs(0, 0)
		if got := []int64{runs[0].Load(), runs[1].Load(), runs[2].Load()}; !slices.Equal(got, []int64{1, 2, 1}) {
			r.Errorf("the parts ran %v times", got)
		}
	})
}

func TestABacklogRefusesImportsAtHalfItsLimitAndWritesAtTheLimit(t *testing.T) {
	withOutbox(t, func(r *rig) {
		release := r.holdFollowUps()
		r.commit("p1", "p2")
		if _, err := r.box.Import(r.Context(), []domain.Change{post("old")}); reasonOf(err) != "BACKLOG" {
			r.Errorf("an import at half the limit: %v", err)
		}
		r.commit("p3", "p4")
		if _, err := r.box.Commit(r.Context(), post("refused")); reasonOf(err) != "BACKLOG" {
			r.Errorf("a write at the limit: %v", err)
		}
		r.wantJobs(maxBacklog, 0)
		release()
		r.pass(slack)
		r.commit("p5")
	})
}

func TestAnErasedAccountsChangeIsPurgedIfUnderWayAndRefusedAfterwards(t *testing.T) {
	withOutbox(t, func(r *rig) {
		r.onApply = func() error { r.eraseAuthor(); return nil }
		r.commit("p1")
		if _, err := r.box.CommitOne(r.Context(), post("p2")); reasonOf(err) != "ACCOUNT_ERASED" {
			r.Errorf("a later change: %v", err)
		}
		synctest.Wait()
		r.wantCalls("apply p1", "purge p1", "purge p2")
	})
}

func TestAnErasureLeavesNoTextInAParkedJob(t *testing.T) {
	withOutbox(t, func(r *rig) {
		r.onFollowUp = func(context.Context, *outbox.Job) error { return errBroken }
		r.commit("p1")
		before := r.parked().Changes[0].Post.Text
		r.eraseAuthor()
		r.must(r.box.Outlast(r.Context()))
		if after := r.parked().Changes[0].Post.Text; before == "" || after != "" {
			r.Errorf("the parked text went from %q to %q", before, after)
		}
	})
}
