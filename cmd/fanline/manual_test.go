//go:build unix

package main

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func TestTheDashboardAlertsAndDocsNameOnlyMetricsThatExist(t *testing.T) {
	node := servertest.Embedded(t)
	if _, err := node.Client.GetStatus(t.Context(), &fanlinev1.GetStatusRequest{}); err != nil { // a labelled metric appears once used
		t.Fatal(err)
	}
	response, err := http.Get("http://" + node.HTTPAddr + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	series, families := captures(t, `(?m)^(\w+)`, string(page)), captures(t, `(?m)^# TYPE (\w+)`, string(page))
	for file, known := range map[string][]string{
		"deploy/monitoring/dashboard.json": series, "deploy/monitoring/alerts.yml": series,
		"docs/runbook.md": slices.Concat(series, families),
	} {
		for _, name := range captures(t, `\b((?:fanline|process|go)_\w+)`, repositoryFile(t, file)) {
			if !slices.Contains(known, name) {
				t.Errorf("%s names %s, which is not served", file, name)
			}
		}
	}
	runbook := repositoryFile(t, "docs/runbook.md")
	for _, name := range families {
		if strings.HasPrefix(name, "fanline_") && !strings.Contains(runbook, "`"+name+"`") {
			t.Errorf("docs/runbook.md does not describe %s", name)
		}
	}
}

func TestEveryAlertHasASectionInTheRunbook(t *testing.T) {
	alerts := captures(t, `alert: (\w+)`, repositoryFile(t, "deploy/monitoring/alerts.yml"))
	if sections := captures(t, `(?m)^### (Fanline\w+)`, repositoryFile(t, "docs/runbook.md")); !slices.Equal(alerts, sections) {
		t.Errorf("the alerts are %v, and the sections %v", alerts, sections)
	}
}

func TestOperationsListsEveryFlagOfServeAndMigrate(t *testing.T) {
	page := repositoryFile(t, "docs/operations.md")
	assertVariablesAreRead(t, page)
	for _, command := range remoteParser(t).Model.Children {
		if command.Name != "serve" && command.Name != "migrate" {
			continue
		}
		for _, flag := range command.Flags {
			row := regexp.MustCompile("(?m)^\\| [^|]*`--" + flag.Name + "[ `].*").FindString(page)
			if row == "" || flag.Default != "" && !strings.Contains(row, "| `"+flag.Default+"` |") {
				t.Errorf("docs/operations.md has no row for --%s with the default %q", flag.Name, flag.Default)
			}
		}
	}
}
