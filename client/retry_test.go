package client_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/fanline/fanline/client"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// script is a connection whose nth attempt, counted from 1, does what answer says. With it, a test can run the
// client's timing on a simulated clock.
type script struct {
	grpc.ClientConnInterface
	answer   func(ctx context.Context, n int, reply proto.Message) error
	attempts int
}

func (s *script) Invoke(ctx context.Context, _ string, _, reply any, _ ...grpc.CallOption) error {
	s.attempts++
	return s.answer(ctx, s.attempts, reply.(proto.Message))
}

func failing(err error) *script {
	return &script{answer: func(context.Context, int, proto.Message) error { return err }}
}

func overloaded(hint time.Duration) error {
	s, err := status.New(codes.ResourceExhausted, "backlog").WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(hint)})
	if err != nil {
		panic(err)
	}
	return s.Err()
}

func call(ctx context.Context, conn *script, o client.Options) error {
	_, err := client.Wrap(conn, o).GetUser(ctx, &fanlinev1.GetUserRequest{User: "u"})
	return err
}

func TestOnlyPassingFailuresAreRetried(t *testing.T) {
	passing := []codes.Code{codes.Unavailable, codes.ResourceExhausted, codes.Aborted, codes.DeadlineExceeded}
	for code := codes.Canceled; code <= codes.Unauthenticated; code++ {
		synctest.Test(t, func(t *testing.T) {
			want := 1
			if slices.Contains(passing, code) {
				want = 3
			}
			conn := failing(status.Error(code, "no"))
			if err := call(t.Context(), conn, client.Options{MaxAttempts: 3}); status.Code(err) != code || conn.attempts != want {
				t.Errorf("%v: got %v after %d attempts, want %d attempts", code, err, conn.attempts, want)
			}
		})
	}
}

func TestOneAttemptMeansNoRetry(t *testing.T) {
	conn := failing(overloaded(time.Second))
	if err := call(t.Context(), conn, client.Options{MaxAttempts: 1}); err == nil || conn.attempts != 1 {
		t.Errorf("got %v after %d attempts", err, conn.attempts)
	}
}

func TestPausesGrowVaryAndFollowTheServersHint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const hint = 7 * time.Second
		var pauses []time.Duration
		start := time.Now()
		err := call(t.Context(), failing(overloaded(hint)), client.Options{
			MaxAttempts: 8, Backoff: time.Second, MaxBackoff: 4 * time.Second,
			OnRetry: func(_ string, _ error, pause time.Duration) { pauses = append(pauses, pause) },
		})
		if got := client.RetryDelay(fmt.Errorf("wrapped: %w", err)); got != hint {
			t.Errorf("RetryDelay = %v", got)
		}
		var total time.Duration
		for i, pause := range pauses {
			if mean := min(time.Second<<i, 4*time.Second); pause < hint+mean/2 || pause > hint+mean*3/2+1 {
				t.Errorf("pause %d is %v, want the hint plus about %v", i, pause, mean)
			}
			total += pause
		}
		if len(pauses) != 7 || len(slices.Compact(pauses[2:])) == 1 || time.Since(start) != total {
			t.Errorf("pauses %v took %v", pauses, time.Since(start))
		}
	})
}

func TestPatienceOutlastsABacklogButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := client.Options{MaxAttempts: 2, OverloadPatience: 10 * time.Minute}
		clears := &script{answer: func(_ context.Context, n int, _ proto.Message) error {
			if n < 50 {
				return overloaded(time.Second)
			}
			return nil
		}}
		if err := call(t.Context(), clears, o); err != nil {
			t.Errorf("a backlog that clears: %v", err)
		}
		start := time.Now()
		err := call(t.Context(), failing(overloaded(time.Second)), o)
		if waited := time.Since(start); status.Code(err) != codes.ResourceExhausted || waited.Truncate(time.Minute) != 10*time.Minute {
			t.Errorf("a backlog that stays: %v after %v", err, waited)
		}
		down := failing(status.Error(codes.Unavailable, "down"))
		if err := call(t.Context(), down, o); err == nil || down.attempts != 2 {
			t.Errorf("an outage: %v after %d attempts", err, down.attempts)
		}
	})
}

func TestAnAttemptThatHangsIsAbandonedAndRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := &script{answer: func(ctx context.Context, n int, _ proto.Message) error {
			if n == 1 {
				<-ctx.Done()
			}
			return status.FromContextError(ctx.Err()).Err()
		}}
		start := time.Now()
		if err := call(t.Context(), conn, client.Options{Timeout: 3 * time.Second}); err != nil || time.Since(start).Truncate(time.Second) != 3*time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestTheCallersContextEndsTheRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := call(ctx, failing(overloaded(time.Minute)), client.Options{}); status.Code(err) != codes.ResourceExhausted || time.Since(start) != 0 {
			t.Errorf("a pause past the deadline: got %v after %v, want the server's error at once", err, time.Since(start))
		}
		ctx, cancel = context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if err := call(ctx, failing(overloaded(time.Minute)), client.Options{}); status.Code(err) != codes.Canceled || time.Since(start) != time.Second {
			t.Errorf("cancelled in a pause: got %v after %v", err, time.Since(start))
		}
	})
}

func TestTheKeyReplacesCredentialsAlreadyInTheContext(t *testing.T) {
	var sent metadata.MD
	conn := &script{answer: func(ctx context.Context, _ int, _ proto.Message) error {
		sent, _ = metadata.FromOutgoingContext(ctx)
		return nil
	}}
	ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer a-user's", "traceparent", "t")
	if err := call(ctx, conn, client.Options{APIKey: "k"}); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(sent["authorization"], []string{"Bearer k"}) || len(sent["traceparent"]) != 1 {
		t.Errorf("sent %v", sent)
	}
}

func TestOnlyWaitCaughtUpReturnsUnderSteadyTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		// One old job takes 20 s, and young ones never stop coming.
		c := client.Wrap(&script{answer: func(_ context.Context, _ int, reply proto.Message) error {
			age := time.Since(start)
			if age > 20*time.Second {
				age = 50 * time.Millisecond
			}
			proto.Merge(reply, &fanlinev1.Status{PendingJobs: 3, OldestPendingAge: durationpb.New(age)})
			return nil
		}}, client.Options{})
		if _, err := c.WaitCaughtUp(t.Context()); err != nil || time.Since(start).Truncate(time.Second) != 20*time.Second {
			t.Errorf("WaitCaughtUp: %v after %v", err, time.Since(start))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if last, err := c.WaitDrained(ctx); status.Code(err) != codes.DeadlineExceeded || last.GetPendingJobs() != 3 {
			t.Errorf("WaitDrained = %v, %v", last, err)
		}
	})
}

func TestAnEmptyPageDoesNotEndAListAndAnErrorDoes(t *testing.T) {
	conn := &script{answer: func(_ context.Context, n int, reply proto.Message) error {
		page := &fanlinev1.UserList{NextPageToken: "more"}
		switch n {
		case 2:
			page.Users = []*fanlinev1.UserRef{{Id: "a"}}
		case 3:
			return status.Error(codes.InvalidArgument, "no")
		}
		proto.Merge(reply, page)
		return nil
	}}
	var got []string
	for id, err := range client.Wrap(conn, client.Options{}).Follows(t.Context(), "u") {
		got = append(got, id+" "+status.Code(err).String())
	}
	if want := []string{"a OK", " InvalidArgument"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
