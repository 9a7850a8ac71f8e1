package stats

import (
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/fanline/fanline/internal/domain"
)

// Histogram says that Counts[i] samples took Micros[i].
type Histogram struct{ Micros, Counts []int64 }

// Report is one process's totals since it started.
type Report struct {
	Node, Role, Fanout                    string
	At                                    domain.Micros
	RowsWritten, RowsDropped, RowsSkipped int64
	PostsPushed, PostsPulled              int64
	Gathers, StoreQueries                 int64
	CPUSeconds                            float64
	FanoutPage, FanoutWhole, TimelineRead Histogram
}

// Board is where a cluster's processes leave their reports for each other.
type Board interface {
	Post(ctx context.Context, report Report) error
	Reports(ctx context.Context) ([]Report, error)
	Withdraw(ctx context.Context, node string) error
}

// Reporter tells the totals of every node.
type Reporter struct {
	Stats        *Stats
	StoreQueries func() int64
	Fanout       string // pipeline or classic; empty in a process with no workers
	Board        Board  // nil when the process is alone
}

func (r Reporter) own() Report {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on a bad argument
	s := r.Stats
	return Report{
		Node: s.node, Role: s.role, Fanout: r.Fanout, At: domain.MicrosOf(time.Now()),
		RowsWritten: s.RowsWritten.Load(), RowsDropped: s.RowsDropped.Load(), RowsSkipped: s.RowsSkipped.Load(),
		PostsPushed: s.PostsPushed.Load(), PostsPulled: s.PostsPulled.Load(),
		Gathers: s.Gathers.Load(), StoreQueries: r.StoreQueries(),
		CPUSeconds: time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds(),
		FanoutPage: s.FanoutPage.histogram(), FanoutWhole: s.FanoutWhole.histogram(), TimelineRead: s.TimelineRead.histogram(),
	}
}

// Reports returns this process's report, then the latest of each other one.
func (r Reporter) Reports(ctx context.Context) (reports []Report, err error) {
	if r.Board != nil {
		reports, err = r.Board.Reports(ctx)
	}
	reports = slices.DeleteFunc(reports, func(other Report) bool { return other.Node == r.Stats.node })
	return append([]Report{r.own()}, reports...), err
}

// Run posts this process's report every second until ctx ends, and then withdraws it.
func (r Reporter) Run(ctx context.Context) {
	for r.Board != nil {
		_ = r.Board.Post(ctx, r.own()) // the next one replaces it, and the queue logs when Redis is down
		select {
		case <-ctx.Done():
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
			_ = r.Board.Withdraw(ctx, r.Stats.node) // otherwise it is forgotten in a minute
			cancel()
			return
		case <-time.After(time.Second):
		}
	}
}
