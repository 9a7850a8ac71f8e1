package sampling

import (
	"context"

	"github.com/fanline/fanline/internal/domain"
)

// Whoever drops a post first notes the probability in the window's current epoch. To raise the probability, a rebuild
// opens the next epoch, refills the rows, and only then calls that epoch whole. Until that moment the drops of both epochs
// count, so a note is never lost to a rebuild that did not make up for it. One epoch is opened at a time, so a header needs
// room for two.

func current(s domain.Sampling) domain.Epoch {
	if s.Epochs[1].Number > s.Epochs[0].Number {
		return s.Epochs[1]
	}
	return s.Epochs[0]
}

func inEpoch(number int64, keep float64) (s domain.Sampling) {
	s.Epochs[number%2] = domain.Epoch{Number: number, Keep: keep}
	return s
}

// ofRows returns the probability that a window's rows really have.
func ofRows(s domain.Sampling) float64 {
	p := 1.0
	for _, e := range s.Epochs {
		if e.Number >= s.Whole {
			p = min(p, e.Probability())
		}
	}
	return p
}

// lasting returns the lowest probability that any healthy process may still be using for a reader. It is 0 until this
// process has run long enough to know. Raising a window above it would be undone by the next drop.
func (p *Policy) lasting(reader string) float64 {
	most, known := p.counts.Snapshot().MostFollows(reader)
	if !known {
		return 0
	}
	return KeepProbability(p.limit, most)
}

// DueToRise reports whether a read should rebuild a window because its probability would double or reach 1. The stored
// count has the last word, since a snapshot that is behind the workers' would otherwise have every read rebuild.
func (p *Policy) DueToRise(ctx context.Context, reader string, header domain.Header) bool {
	have := ofRows(header.Sampling)
	rises := func(keep float64) bool { return keep > have && (keep >= 2*have || keep == 1) }
	if have == 1 || !rises(p.lasting(reader)) {
		return false
	}
	stored, err := p.store.Counts(ctx, []string{reader})
	return err == nil && rises(KeepProbability(p.limit, stored[0].Follows))
}

// Refill is a gather whose entries go into a window.
type Refill struct {
	Keep    float64 // the probability to gather at
	epoch   int64
	raising bool
}

// Backfill begins a refill from one author, into the window with this header.
func (p *Policy) Backfill(reader string, header domain.Header) Refill {
	return Refill{Keep: p.Target(reader), epoch: current(header.Sampling).Number}
}

// Rebuild begins a refill from every author, which raises the window's probability if it can. From the move of the fence
// on, workers note their drops in the new epoch, and what they dropped before it is in the feeds for the gather to find.
// Dropped late posts are not put back, so a refresh from before this goes to the feeds for those.
func (p *Policy) Rebuild(ctx context.Context, reader string, header domain.Header) (Refill, error) {
	r := p.Backfill(reader, header)
	if r.raising = p.lasting(reader) > ofRows(header.Sampling); !r.raising {
		return r, nil
	}
	if header.Sampling.Whole == r.epoch { // otherwise it goes on with the epoch that another rebuild left open
		r.epoch++
	}
	err := p.store.MergeHeader(ctx, reader, domain.Header{Sampling: inEpoch(r.epoch, 0)})
	if err == nil {
		err = p.store.RaiseFence(ctx)
	}
	if err == nil {
		err = p.store.ExpireLate(ctx, reader)
	}
	return r, domain.Wrap("begin to raise a keep probability", err)
}

// End returns what to merge into the header once the refill's rows are stored.
func (r Refill) End(dropped bool) (s domain.Sampling) {
	if dropped {
		s = inEpoch(r.epoch, r.Keep)
	}
	if r.raising {
		s.Whole = r.epoch
	}
	return s
}
