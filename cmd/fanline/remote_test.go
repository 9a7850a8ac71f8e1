package main

import (
	"context"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// remoteResult is what a command printed and returned.
type remoteResult struct {
	out, notes string
	err        error
}

func remoteParser(t *testing.T) *kong.Kong {
	t.Helper()
	parser, err := newParser(new(cli))
	if err != nil {
		t.Fatal(err)
	}
	return parser
}

// runRemote parses a command line as main does, and runs it against a server.
func runRemote(t *testing.T, addr, key, stdin string, args ...string) remoteResult {
	t.Helper()
	parsed, err := remoteParser(t).Parse(append(args, "--server", addr, "--api-key", key))
	if err != nil {
		return remoteResult{err: err}
	}
	command := parsed.Selected().Target.Addr().Interface().(interface {
		Run(context.Context, streams) error
	})
	var out, notes strings.Builder
	err = command.Run(t.Context(), streams{in: strings.NewReader(stdin), out: &out, err: &notes})
	return remoteResult{out.String(), notes.String(), err}
}

func runOnNode(t *testing.T, node *servertest.Node, stdin string, args ...string) remoteResult {
	t.Helper()
	return runRemote(t, node.GRPCAddr, node.Key, stdin, args...)
}

// prints asserts success, and that the output has each part.
func (r remoteResult) prints(t *testing.T, parts ...string) {
	t.Helper()
	if r.err != nil {
		t.Fatalf("failed: %v\n%s%s", r.err, r.out, r.notes)
	}
	assertHasParts(t, r.out+r.notes, parts...)
}

// fails asserts failure, and that the error or the output has each part.
func (r remoteResult) fails(t *testing.T, parts ...string) {
	t.Helper()
	if r.err == nil {
		t.Fatalf("succeeded:\n%s%s", r.out, r.notes)
	}
	assertHasParts(t, r.out+r.notes+r.err.Error(), parts...)
}

func assertHasParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func writeTestFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// troubledServer gives the answers that a healthy server cannot be made to give.
type troubledServer struct {
	fanlinev1.UnimplementedFanlineServiceServer
	fanlinev1.UnimplementedAdminServiceServer
	pending int64
}

func (s troubledServer) GetStatus(context.Context, *fanlinev1.GetStatusRequest) (*fanlinev1.Status, error) {
	return &fanlinev1.Status{PendingJobs: s.pending, OldestPendingAge: durationpb.New(time.Hour), FailedJobs: 2}, nil
}

func (s troubledServer) start(t *testing.T, opts ...grpc.ServerOption) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(opts...)
	fanlinev1.RegisterFanlineServiceServer(server, s)
	fanlinev1.RegisterAdminServiceServer(server, s)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func TestAWrongAddressOrKeyNamesTheFix(t *testing.T) {
	node := servertest.Embedded(t)
	runRemote(t, node.GRPCAddr, "wrong", "", "jobs").fails(t, "refused the API key", "FANLINE_API_KEY")
	runRemote(t, node.GRPCAddr, "two\nlines", "", "jobs").fails(t, "printable ASCII")
	runRemote(t, node.GRPCAddr, "", "", "jobs", "--data-dir", t.TempDir()).fails(t, "no API key", "--data-dir")
	runRemote(t, node.HTTPAddr, node.Key, "", "jobs").fails(t, "no Fanline server answers", "not the HTTP one")
	runRemote(t, "http://"+node.GRPCAddr, node.Key, "", "jobs").fails(t, "HOST:PORT")
}

func TestTheKeyOnDiskIsForLoopbackOnly(t *testing.T) {
	node := servertest.Embedded(t)
	dir := filepath.Dir(writeTestFile(t, "api-key", node.Key+"\n"))
	runRemote(t, node.GRPCAddr, "", "", "jobs", "--data-dir", dir).prints(t, "failed jobs     0")

	for host, allowed := range map[string]bool{
		"localhost": true, "::1": true, "127.0.0.2": true,
		"192.0.2.1": false, "fanline.example": false, "127.0.0.1.example": false, "localhost.example": false, "": false,
	} {
		if key, _, err := (remote{DataDir: dir}).findKey(host); (key == node.Key) != allowed || (err == nil) != allowed {
			t.Errorf("%q: got a key of %d bytes, %v", host, len(key), err)
		}
	}
}

func TestHelpNeverShowsTheKey(t *testing.T) {
	t.Setenv("FANLINE_API_KEY", "the-secret")
	var help strings.Builder
	parser := remoteParser(t)
	parser.Stdout, parser.Exit = &help, func(int) {}
	_, _ = parser.Parse([]string{"export", "--help"})
	if !strings.Contains(help.String(), "FANLINE_API_KEY") || strings.Contains(help.String(), "the-secret") {
		t.Error(help.String())
	}
}

func TestTLSTrustsOnlyTheGivenAuthority(t *testing.T) {
	issuer := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	issuer.Close()
	addr := troubledServer{}.start(t, grpc.Creds(credentials.NewServerTLSFromCert(&issuer.TLS.Certificates[0])))
	authority := writeTestFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))

	runRemote(t, addr, "k", "", "jobs", "--tls-ca", authority).prints(t, "failed jobs     2")
	runRemote(t, addr, "k", "", "jobs", "--tls").fails(t, "certificate")
	runRemote(t, addr, "k", "", "jobs").fails(t, "--tls")
	runRemote(t, addr, "k", "", "jobs", "--tls-ca", writeTestFile(t, "empty.pem", "")).fails(t, "no PEM certificate")
}

func dialNode(t *testing.T, node *servertest.Node) *client.Client {
	t.Helper()
	c, err := remote{Server: node.GRPCAddr, APIKey: node.Key}.dial(client.Options{Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}
