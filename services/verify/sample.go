package verify

import (
	"cmp"
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// sample returns the size users with the smallest seeded hashes. That is a uniform sample which, unlike a
// reservoir's, does not depend on the order of the listing. Memory grows with size, not with the listing.
func sample(users iter.Seq2[string, error], size int, seed uint64) ([]string, error) {
	type ranked struct {
		rank uint64
		user string
	}
	var best []ranked
	cut := func() {
		slices.SortFunc(best, func(a, b ranked) int {
			return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.user, b.user))
		})
		best = slices.Compact(best)
		best = best[:min(size, len(best))]
	}
	hash := xxhash.New()
	for user, err := range users {
		if err != nil {
			return nil, err
		}
		hash.ResetWithSeed(seed)
		_, _ = hash.WriteString(user) // a hash never fails
		if best = append(best, ranked{hash.Sum64(), user}); len(best)/2 >= size {
			cut()
		}
	}
	cut()
	chosen := make([]string, len(best))
	for i, r := range best {
		chosen[i] = r.user
	}
	return chosen, nil
}
