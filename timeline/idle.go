package timeline

import (
	"cmp"
	"context"

	"github.com/fanline/fanline/internal/activity"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// recordRead reports whether the reader was idle. If the read cannot be recorded they stay so, and the next tries again.
func (w *window) recordRead(ctx context.Context, rows *store.Window) (wasIdle bool) {
	if w.idle = w.config.Activity.Idle(rows.Header); w.query.Inspect || rows.Degraded || w.view.stale {
		return w.idle
	}
	if !w.config.Activity.Due(rows.Header) {
		return false
	}
	header, err := w.record(ctx, w.reader, rows.Header)
	if err != nil {
		w.config.Log.DebugContext(ctx, "a read was not recorded", "error", err)
		return w.idle
	}
	if wasIdle = header.FedFrom > rows.FedFrom; wasIdle {
		w.config.Stats.ReadersReturned.Add(1)
	}
	rows.Header, w.idle, w.fedFrom = header, false, header.FedFrom
	return wasIdle
}

// returning reports whether the read must make up for posts that its reader missed while idle. Then it gathers from all
// their follows, however many, and waits its turn rather than be refused.
func (w *window) returning() bool {
	return w.idle || activity.HasGap(w.header)
}

// record records a read, unless the reader is erased. It looks again afterwards, and an erasure purges again after it has
// ended, so one of the two removes a record that raced with it.
func (s *Service) record(ctx context.Context, reader string, header domain.Header) (domain.Header, error) {
	if account, err := s.account(ctx, reader); err != nil || account.Gone() {
		return header, cmp.Or(err, error(domain.AccountErased(reader)))
	}
	header, err := s.config.Activity.Read(ctx, reader, header)
	if account, _ := s.account(ctx, reader); account.State == domain.Erased {
		err = cmp.Or(s.store.PurgeAccount(ctx, reader), err)
	}
	return header, err
}

func (s *Service) account(ctx context.Context, id string) (domain.Account, error) {
	var account loaded[domain.Account]
	err := s.cache.accounts.fill(ctx, []string{id}, nil, func(int) *loaded[domain.Account] { return &account })
	return account.value, err
}

// putOff has an idle reader's window rebuilt after their return, in place of writing rows now.
func (s *Service) putOff(ctx context.Context, reader string) error {
	if account, err := s.account(ctx, reader); err != nil || account.Gone() {
		return domain.Wrap("read an account", err)
	}
	return domain.Wrap("mark a timeline outdated", s.store.Outdate(ctx, []string{reader}))
}
