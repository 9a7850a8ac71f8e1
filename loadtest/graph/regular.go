package graph

import (
	"fmt"
	"math/rand/v2"
)

// Regular returns active accounts that each have degree follows and degree followers, at random. After them come heavy
// more, who follow all the active ones and do nothing else. degree must be less than active.
func Regular(active, degree, heavy int, seed uint64) *Graph {
	var edges []edge
	for _, step := range rand.New(rand.NewPCG(seed, 0x726567756c6172)).Perm(active - 1)[:degree] {
		for a := range active {
			edges = append(edges, newEdge(Account(a), Account((a+step+1)%active)))
		}
	}
	for h := range heavy {
		for a := range active {
			edges = append(edges, newEdge(Account(active+h), Account(a)))
		}
	}
	g := build(active+heavy, edges)
	g.active, g.id = active, func(a Account) string { return fmt.Sprintf("account-%024d", a) }
	return g
}
