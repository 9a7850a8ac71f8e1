//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/testing/model"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func (r *run) drain(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last *fanlinev1.Status
	if err := r.insist(ctx, func() (err error) {
		last, err = r.api.WaitDrained(ctx)
		return err
	}); err != nil {
		return fmt.Errorf("drain, at %v: %w", last, err)
	}
	if last.GetFailedJobs() > 0 {
		jobs, err := r.api.Admin.ListFailedJobs(ctx, &fanlinev1.ListFailedJobsRequest{})
		return errors.Join(fmt.Errorf("jobs were parked: %v", jobs), err)
	}
	return nil
}

// audit compares all that the drained deployment holds with what the clients were told.
func (r *run) audit(ctx context.Context) error {
	// One more post wakes the stream, which after a lost signal would otherwise wait for its slow poll.
	if err := r.stream.sendDirect(ctx, r.stream.newPost(caster)); err != nil {
		return err
	}
	if err := r.drain(ctx); err != nil {
		return err
	}
	sleep(ctx, r.bound)
	want, facts := r.ledger.outcome()
	users := append(slices.Clone(r.readers), watcher)
	for n := range sleepers {
		users = append(users, sleeperName(n))
	}
	for n := 0; n < fanout.SharedFrom; n += fanout.SharedFrom / r.plan.fans {
		users = append(users, fan(n))
	}
	return errors.Join(
		r.auditFacts(ctx, want),
		r.stream.audit(ctx, facts),
		r.auditLists(ctx, facts, users),
		r.auditCounts(ctx, facts, slices.Concat(users, r.large, []string{heavy})),
		r.checkHeavy(ctx),
		r.auditFeed(ctx, want),
		r.verify(users),
	)
}

func (r *run) auditFacts(ctx context.Context, want *client.Replica) error {
	var stored client.Replica
	for e, err := range r.api.Export(ctx, "") {
		if err != nil {
			return fmt.Errorf("export: %w", err)
		}
		stored.Apply(e)
	}
	return problems("the export", differences(want, &stored))
}

func (r *run) auditFeed(ctx context.Context, want *client.Replica) error {
	var found []string
	err := await(ctx, "the change feed to tell every change", func() bool {
		r.feedMu.Lock()
		found = differences(want, &r.feed)
		r.feedMu.Unlock()
		return len(found) == 0 || !sleep(ctx, time.Second)
	})
	return errors.Join(err, problems("the change feed", found))
}

func (r *run) auditCounts(ctx context.Context, facts model.Facts, users []string) error {
	follows, followers := map[string]int64{}, map[string]int64{}
	for key, state := range facts.Relations {
		if key.Kind == domain.Follows && state.Active() {
			follows[key.User]++
			followers[key.Target]++
		}
	}
	for id, account := range facts.Accounts {
		if account.Gone() {
			users = append(users, id)
		}
	}
	var found []string
	for _, id := range users {
		user, err := r.api.GetUser(ctx, &fanlinev1.GetUserRequest{User: id})
		if err != nil {
			return fmt.Errorf("read the account %s: %w", id, err)
		}
		if user.GetFollowsCount() != follows[id] || user.GetFollowersCount() != followers[id] || facts.Accounts[id].Gone() != (user.GetState() == fanlinev1.User_ERASED) {
			found = append(found, fmt.Sprintf("%v should have %d follows and %d followers, erased %t", user, follows[id], followers[id], facts.Accounts[id].Gone()))
		}
	}
	return problems("the accounts", found)
}

// checkHeavy fails if an API process has lost the cached count of the heavy follower.
func (r *run) checkHeavy(ctx context.Context) error {
	for _, p := range r.apis {
		user, err := client.Wrap(p.conn.Load(), client.Options{APIKey: apiKey}).GetUser(ctx, &fanlinev1.GetUserRequest{User: heavy})
		if err != nil {
			return fmt.Errorf("read the heavy follower from %s: %w", p.name, err)
		}
		if user.GetKeepProbability() != 0.25 {
			return fmt.Errorf("%s gives the heavy follower the keep probability %v, not 0.25", p.name, user.GetKeepProbability())
		}
	}
	return nil
}

func (r *run) verify(users []string) error {
	list := filepath.Join(r.dir, "users")
	if err := os.WriteFile(list, []byte(strings.Join(users, "\n")), 0o600); err != nil {
		return err
	}
	out, err := execute(environment("FANLINE_API_KEY="+apiKey), r.binary, "verify", "--server="+r.apis[0].addr, "--users="+list)
	if err == nil {
		r.t.Log("fanline verify:", strings.TrimSpace(out))
	}
	return err
}
