//go:build unix

package main

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/fanline/fanline/internal/testing/servertest"
	"github.com/fanline/fanline/services/server"
)

// These tests start the program with the arguments and environment of each deployment file, and replace only addresses,
// paths and secrets.

func repositoryFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// captures returns the group of each match, and fails if there is none.
func captures(t *testing.T, pattern, text string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return found
}

// assertVariablesAreRead catches a misspelt FANLINE_ variable, which the program would ignore.
func assertVariablesAreRead(t *testing.T, text string) {
	t.Helper()
	var known []string
	for _, command := range remoteParser(t).Model.Children {
		for _, flag := range command.Flags {
			known = append(known, flag.Envs...)
		}
	}
	for _, name := range captures(t, `(FANLINE_[A-Z_]+)`, text) {
		if !slices.Contains(known, name) {
			t.Errorf("no command reads %s", name)
		}
	}
}

func TestTheImageAndTheSystemdUnitServeEmbedded(t *testing.T) {
	t.Parallel()
	for file, patterns := range map[string]struct{ args, env string }{
		"Dockerfile":             {`(?m)^CMD \["(\w+)"\]$`, `(?m)^ENV (.*)`},
		"deploy/fanline.service": {`(?m)^ExecStart=\S+/fanline (.*)`, `(?m)^Environment=(.*)`},
	} {
		t.Run(file, func(t *testing.T) {
			text, dir := repositoryFile(t, file), t.TempDir()
			assertVariablesAreRead(t, text)
			at := invocation{strings.Fields(captures(t, patterns.args, text)[0]), captures(t, patterns.env, text)}.with("--data-dir=" + dir).serve(t)
			key, err := os.ReadFile(dir + "/api-key")
			if err != nil {
				t.Fatal(err)
			}
			assertDelivers(t, at.dial(t, strings.TrimSpace(string(key)), nil))
		})
	}
}

// runContainers migrates, starts the API and a worker, and sends a post through them.
func runContainers(t *testing.T, cluster *server.Cluster, containers map[string]invocation, id identity) (api, worker addresses) {
	image := captures(t, `(?m)^ENV (.*)`, repositoryFile(t, "Dockerfile"))
	here := func(name string) invocation {
		return invocation{containers[name].args, image}.with(containers[name].env...).with("FANLINE_API_KEY="+adminKey,
			"FANLINE_SCYLLA="+strings.Join(cluster.Database.Hosts, ","), "FANLINE_KEYSPACE="+cluster.Database.Keyspace, "FANLINE_REDIS="+cluster.Redis)
	}
	here("migrate").run(t).prints(t, "is ready")
	api, worker = here("api").serve(t), here("worker").serve(t)
	assertDelivers(t, api.dial(t, adminKey, id.trust))
	return api, worker
}

func TestTheComposeFileAndTheChartRunACluster(t *testing.T) {
	t.Parallel()
	cluster := servertest.Keyspace(t)
	t.Run("compose", func(t *testing.T) { testCompose(t, cluster) })
	t.Run("helm", func(t *testing.T) { testChart(t, cluster) })
}

func testCompose(t *testing.T, cluster *server.Cluster) {
	text := repositoryFile(t, "deploy/compose.yaml")
	assertVariablesAreRead(t, text)
	var file struct {
		Services map[string]struct {
			Command, Ports []string
			Environment    map[string]string
			Healthcheck    struct{ Test []string }
		}
	}
	if err := yaml.Load([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	containers := map[string]invocation{}
	for name, service := range file.Services {
		containers[name] = invoke(service.Command...)
		for variable, value := range service.Environment {
			containers[name] = containers[name].with(variable + "=" + value)
			if (strings.HasSuffix(variable, "_KEY") || strings.HasSuffix(variable, "_PASSWORD")) && !strings.Contains(value, ":?") {
				t.Errorf("%s has a built-in %s", name, variable)
			}
		}
		for _, port := range service.Ports {
			if !strings.HasPrefix(port, "127.0.0.1:") {
				t.Errorf("%s publishes %s beyond loopback", name, port)
			}
		}
	}
	api, _ := runContainers(t, cluster, containers, identity{})
	check := file.Services["api"].Healthcheck.Test[2:] // after CMD and the program
	invocation{check, containers["api"].env}.with("FANLINE_API_KEY="+adminKey, "--server="+api.GRPC).run(t).prints(t)
}

func testChart(t *testing.T, cluster *server.Cluster) {
	needProgram(t, "helm")
	helm := exec.Command("helm", "template", "../../deploy/helm", "--set", "image=i,secret=s,scylla={a,b},tls.server=t",
		"--set-json", "env.FANLINE_PULL_THRESHOLD=1000000")
	helm.Stderr = t.Output()
	rendered, err := helm.Output()
	if err != nil {
		t.Fatalf("helm: %v", err)
	}
	assertVariablesAreRead(t, repositoryFile(t, "deploy/helm/values.yaml")+repositoryFile(t, "deploy/helm/templates/_pod.tpl"))

	type probe struct {
		Get struct{ Path, Scheme string } `yaml:"httpGet"`
	}
	type container struct {
		Args      []string
		Env       []struct{ Name, Value string }
		Startup   probe `yaml:"startupProbe"`
		Liveness  probe `yaml:"livenessProbe"`
		Readiness probe `yaml:"readinessProbe"`
	}
	id, containers, probes := newIdentity(t), map[string]invocation{}, map[string][]probe{}
	mounted := strings.NewReplacer("/tls/server/tls.crt", id.cert, "/tls/server/tls.key", id.key)
	documents, err := yaml.NewLoader(bytes.NewReader(rendered))
	for err == nil {
		var object struct {
			Metadata struct{ Name string }
			Spec     struct {
				Template struct {
					Spec struct{ Containers []container }
				}
			}
		}
		err = documents.Load(&object)
		for _, c := range object.Spec.Template.Spec.Containers {
			name := strings.TrimPrefix(object.Metadata.Name, "release-name-fanline-")
			containers[name], probes[name] = invoke(c.Args...), []probe{c.Startup, c.Liveness, c.Readiness}
			for _, variable := range c.Env {
				containers[name] = containers[name].with(variable.Name + "=" + mounted.Replace(variable.Value))
			}
		}
	}
	if !errors.Is(err, io.EOF) || len(containers) != 3 {
		t.Fatalf("the chart has the containers %v: %v", containers, err)
	}
	api, worker := runContainers(t, cluster, containers, id)
	for name, at := range map[string]addresses{"api": api, "worker": worker} {
		for _, p := range probes[name] {
			if got := httpStatus(t, id.trust, "GET", strings.ToLower(p.Get.Scheme)+"://"+at.HTTP+p.Get.Path, ""); got != http.StatusOK {
				t.Errorf("%s: the probe %v gave %d", name, p.Get, got)
			}
		}
	}
}
