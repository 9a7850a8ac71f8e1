package main

import (
	"strings"
	"testing"

	"github.com/fanline/fanline/internal/testing/servertest"
)

func TestPrintsThePostOfTheFollowedAccount(t *testing.T) {
	node := servertest.Embedded(t)
	var out strings.Builder
	if err := run(t.Context(), node.GRPCAddr, node.Key, &out); err != nil || out.String() != "\"author\": \"hello\"\n" {
		t.Errorf("printed %q, %v", out.String(), err)
	}
}
