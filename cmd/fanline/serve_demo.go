package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/term"
	"google.golang.org/grpc"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/services/demo"
	"github.com/fanline/fanline/services/server"
)

// demoLength keeps a forgotten demo from filling the disk.
const demoLength = time.Hour

// demoStore is the throwaway directory of serve --demo, and the keys made for it.
type demoStore struct {
	dir, adminKey, readKey string
}

// newDemoStore points c away from --data-dir. Remove dir once the server has closed.
func newDemoStore(c *server.Config) (*demoStore, error) {
	dir, err := os.MkdirTemp("", "fanline-demo-")
	if err != nil {
		return nil, fmt.Errorf("--demo: %w", err)
	}
	d := &demoStore{dir: dir, adminKey: rand.Text(), readKey: rand.Text()}
	if err := os.WriteFile(d.keyFile(), []byte(d.adminKey+"\n"), 0o600); err != nil {
		return nil, errors.Join(fmt.Errorf("--demo: %w", err), os.RemoveAll(dir))
	}
	c.DataDir, c.Suggestions = dir, demo.Suggestions()
	c.AdminKeys, c.ReadKeys = append(c.AdminKeys, d.adminKey), append(c.ReadKeys, d.readKey)
	return d, nil
}

func (d *demoStore) keyFile() string { return filepath.Join(d.dir, "api-key") }

// play fills the store, calls ready, and keeps the network busy until ctx ends or demoLength has passed.
func (d *demoStore) play(ctx context.Context, running *server.Server, ready func() error) error {
	c, err := client.New(running.GRPCAddr, client.Options{
		APIKey: d.adminKey, Timeout: time.Minute, OverloadPatience: time.Minute, DialOptions: []grpc.DialOption{grpc.WithNoProxy()},
	})
	if err != nil {
		return err
	}
	defer c.Close()
	network := demo.New(c, demo.Members)
	if err := network.Seed(ctx, running.RefreshCounts); err != nil {
		return fmt.Errorf("--demo: %w", err)
	}
	if err := ready(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, demoLength)
	defer cancel()
	return network.Run(ctx)
}

// invite shows a key only on a terminal: any other output may be a log.
func (d *demoStore) invite(url string) {
	key := "the key in " + d.keyFile()
	if term.IsTerminal(int(os.Stdout.Fd())) {
		key = "this read-only key: " + d.readKey
	}
	fmt.Printf("The demo is live for an hour, and its store is removed at exit.\nOpen %s and paste %s\n\n", url, key)
}
