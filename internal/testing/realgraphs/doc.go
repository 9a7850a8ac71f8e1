// Package realgraphs tests both deployments on public social graphs, which FANLINE_GRAPHS locates. The usual run imports
// only the edges that its readers need; the flag -whole imports each file whole and also verifies more readers.
package realgraphs
