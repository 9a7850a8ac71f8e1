package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/fanline/fanline/client"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// DefaultSample is the number of readers verified when Options choose none.
const DefaultSample = 100

// inFlight is small because each comparison reads the feed of every account that its reader follows.
const inFlight = 4

// Options choose the readers: Users if there are any, else all if All is set, else a sample.
type Options struct {
	Sample int
	All    bool
	Users  []string
	// Depth is how many of each reader's newest items to compare; the server's timeline length if 0.
	Depth int
	// Seed picks the sample. The same seed and readers give the same sample on any deployment.
	Seed uint64
	// Verified, if set, is called after each reader, one call at a time.
	Verified func()
}

// Report is what Run compared and found.
type Report struct {
	Readers, Items int
	// Differences has one entry for each reader whose timeline is wrong, ordered by id.
	Differences []Difference
}

// Difference is how one served timeline departs from the facts.
type Difference struct {
	User                       string
	Missing, Extra, Misordered []*fanlinev1.PostRef
}

// Run verifies the chosen readers. A post whose fan-out is still pending counts as missing, so wait for the server
// to drain first. With an error, the report covers the readers verified until then.
func Run(ctx context.Context, c *client.Client, o Options) (Report, error) {
	if o.Sample < 0 || o.Depth < 0 || o.Depth > math.MaxInt32 {
		return Report{}, errors.New("the sample size or the depth is out of range")
	}
	var (
		mu     sync.Mutex
		report Report
	)
	verify := func(ctx context.Context, user string) error {
		got, err := c.Admin.Verify(ctx, &fanlinev1.VerifyRequest{User: user, Depth: int32(o.Depth)})
		if err != nil {
			return fmt.Errorf("verify %q: %w", user, err)
		}
		mu.Lock()
		defer mu.Unlock()
		report.add(user, got)
		if o.Verified != nil {
			o.Verified()
		}
		return nil
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(inFlight + 1)
	group.Go(func() error {
		for user, err := range choose(ctx, c, o) {
			if err != nil {
				return fmt.Errorf("list readers: %w", err)
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			group.Go(func() error { return verify(ctx, user) })
		}
		return nil
	})
	err := group.Wait()
	slices.SortFunc(report.Differences, func(a, b Difference) int { return cmp.Compare(a.User, b.User) })
	return report, err
}

func (r *Report) add(user string, got *fanlinev1.VerifyResponse) {
	r.Readers++
	r.Items += int(got.GetChecked())
	d := Difference{User: user, Missing: got.GetMissing(), Extra: got.GetExtra(), Misordered: got.GetMisordered()}
	if len(d.Missing)+len(d.Extra)+len(d.Misordered) > 0 {
		r.Differences = append(r.Differences, d)
	}
}

func choose(ctx context.Context, c *client.Client, o Options) iter.Seq2[string, error] {
	if len(o.Users) == 0 && o.All {
		return c.Readers(ctx)
	}
	return func(yield func(string, error) bool) {
		users := slices.Compact(slices.Sorted(slices.Values(o.Users)))
		if len(users) == 0 {
			var err error
			if users, err = sample(c.Readers(ctx), cmp.Or(o.Sample, DefaultSample), o.Seed); err != nil {
				yield("", err)
				return
			}
		}
		for _, user := range users {
			if !yield(user, nil) {
				return
			}
		}
	}
}
