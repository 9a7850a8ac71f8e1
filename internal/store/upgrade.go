package store

import "github.com/fanline/fanline/internal/domain"

// What changes in the values of format 1, for each adapter's upgrade. Every step is safe to repeat.

// UpgradePost gives a takedown that was ever made or undone the stamp of its post. It returns p if there is none.
func UpgradePost(p *domain.Post) *domain.Post {
	if p == nil || p.HiddenAsOf.Named || !p.Hidden && p.Rearrived == 0 {
		return p
	}
	next := *p
	next.SetTakedown(domain.NameFlag(&p.Hidden, p.Stamp))
	return &next
}

// UpgradeAccount gives both flags the stamp of their account, whose last change stated them both.
func UpgradeAccount(a domain.Account) domain.Account {
	if !a.Gone() {
		a.SetFlags(domain.NameFlag(&a.Private, a.Stamp), domain.NameFlag(&a.Hidden, a.Stamp))
	}
	return a
}

// UpgradeSampling returns the even epoch that replaces a header's only one, and whether the window must be rebuilt.
// One that was ever sampled must: it lacks replies to its reader, and may claim a higher probability than it has.
func UpgradeSampling(only domain.Epoch) (domain.Sampling, bool) {
	even := domain.Epoch{Number: only.Number + only.Number%2, Keep: only.Keep}
	return domain.Sampling{Epochs: [2]domain.Epoch{even}, Whole: even.Number}, only.Number > 0 || only.Probability() < 1
}
