package main

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// nodeWithFans has n readers, named from 1, and each sees the same three posts.
func nodeWithFans(t *testing.T, n int) *servertest.Node {
	t.Helper()
	node := servertest.Embedded(t)
	var edges strings.Builder
	for i := range n {
		fmt.Fprintf(&edges, "%d,0\n", i+1)
	}
	runOnNode(t, node, edges.String(), "import", "-").prints(t)
	c := dialNode(t, node)
	for range 3 {
		if _, err := c.CreatePost(t.Context(), &fanlinev1.CreatePostRequest{User: "0", Text: "t"}); err != nil {
			t.Fatal(err)
		}
	}
	return node
}

func TestVerifyChecksASampleOrTheReadersAskedFor(t *testing.T) {
	node := nodeWithFans(t, 150)
	runOnNode(t, node, "", "verify").prints(t, "readers 100, items 300, timelines that differ 0 (sampled with --seed ")
	runOnNode(t, node, "", "verify", "--sample", "5", "--seed", "9", "--depth", "2").prints(t, "readers 5, items 10,", "--seed 9)")
	runOnNode(t, node, "", "verify", "--all").prints(t, "readers 150, items 450,")
	runOnNode(t, node, "1\r\n2\r\n1\r\n", "verify", "--users", "-").prints(t, "readers 2, items 6,")
	runOnNode(t, node, "", "verify", "--users", "-").fails(t, "names no account")
	runOnNode(t, node, "", "verify", "--sample", "0").fails(t, "--sample")
	runOnNode(t, node, "", "verify", "--sample", "5", "--all").fails(t, "--sample", "--all")
	runOnNode(t, node, "", "verify", "--depth", "100001").fails(t, "depth")
}

func (troubledServer) Verify(context.Context, *fanlinev1.VerifyRequest) (*fanlinev1.VerifyResponse, error) {
	post := func(id string) []*fanlinev1.PostRef { return []*fanlinev1.PostRef{{Author: "a\x1b[2J", Id: id}} }
	return &fanlinev1.VerifyResponse{Checked: 3, Missing: post("1\n"), Extra: post("2"), Misordered: post("3")}, nil
}

func TestVerifyFailsOnADifferenceAndQuotesItsIDs(t *testing.T) {
	runRemote(t, troubledServer{}.start(t), "k", "r\n", "verify", "--users", "-").fails(t, `reader "r": missing post "1\n" by "a\x1b[2J"
reader "r": extra post "2" by "a\x1b[2J"
reader "r": misordered post "3" by "a\x1b[2J"
readers 1, items 3, timelines that differ 1
`)
}
