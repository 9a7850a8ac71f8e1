package store

import "github.com/fanline/fanline/internal/feed"

// What changes in the values of format 1, for each adapter's upgrade. Every step is safe to repeat.

// UpgradePost gives a takedown that was ever made or undone the stamp of its post. It returns p if there is none.
func UpgradePost(p *feed.Post) *feed.Post {
	if p == nil || p.HiddenAsOf.Named || !p.Hidden && p.Rearrived == 0 {
		return p
	}
	next := *p
	next.SetTakedown(feed.NameFlag(&p.Hidden, p.Stamp))
	return &next
}

// UpgradeAccount gives both flags the stamp of their account, whose last change stated them both.
func UpgradeAccount(a feed.Account) feed.Account {
	if !a.Gone() {
		a.SetFlags(feed.NameFlag(&a.Private, a.Stamp), feed.NameFlag(&a.Hidden, a.Stamp))
	}
	return a
}

// UpgradeSampling returns the even epoch that replaces a header's only one, and whether the window must be rebuilt.
// One that was ever sampled must: it lacks replies to its reader, and may claim a higher probability than it has.
func UpgradeSampling(only feed.Epoch) (feed.Sampling, bool) {
	even := feed.Epoch{Number: only.Number + only.Number%2, Keep: only.Keep}
	return feed.Sampling{Epochs: [2]feed.Epoch{even}, Whole: even.Number}, only.Number > 0 || only.Probability() < 1
}
