// Package pgfeed is the baseline of Bluesky's open-source AppView: PostgreSQL joins follows and posts at each read.
package pgfeed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/fanline/fanline/loadtest/daemon"
)

// Server is a private PostgreSQL.
type Server struct {
	pool *pgxpool.Pool
	stop func() error
	dir  string
}

// Programs returns the directory of PostgreSQL's server programs, which Debian keeps off the PATH.
func Programs() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path), nil
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is valid
	if len(found) == 0 {
		return "", errors.New("initdb was not found: install PostgreSQL (on Debian, the package postgresql)")
	}
	return filepath.Dir(found[len(found)-1]), nil
}

// Start makes a database in a temporary directory and serves it to at most so many connections.
func Start(ctx context.Context, connections int) (_ *Server, err error) {
	programs, err := Programs()
	if err != nil {
		return nil, err
	}
	s := &Server{stop: func() error { return nil }}
	if s.dir, err = os.MkdirTemp("", "fanline-bench-postgres-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	password, passwordFile := rand.Text(), filepath.Join(s.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(password), 0o600); err != nil {
		return nil, err
	}
	owner, err := unprivileged(s.dir, passwordFile)
	if err != nil {
		return nil, err
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(programs, name), append(args, "-D", "data")...)
		cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	if out, err := command("initdb", "-U", "bench", "-A", "scram-sha-256", "--pwfile", passwordFile, "--locale=C", "-E", "UTF8", "--no-sync").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w: %s", err, out)
	}
	port, err := daemon.FreePort()
	if err != nil {
		return nil, err
	}
	url := fmt.Sprintf("postgres://bench:%s@127.0.0.1:%s/postgres?sslmode=disable&pool_max_conns=%d", password, port, connections)
	if s.pool, err = pgxpool.New(ctx, url); err != nil {
		return nil, err
	}
	stop, err := daemon.Start(ctx, "PostgreSQL", s.dir, command("postgres", "-h", "127.0.0.1", "-p", port, "-k", "",
		"--shared_buffers=512MB", "--work_mem=32MB", "--random_page_cost=1.1", "--jit=off",
		"--max_parallel_workers_per_gather=0", "--plan_cache_mode=force_generic_plan",
	), func() error { return s.pool.Ping(ctx) })
	if err != nil {
		return nil, err
	}
	s.stop = stop
	return s, nil
}

// unprivileged hands paths to the postgres user if this process is root, which PostgreSQL refuses to run as.
func unprivileged(paths ...string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL cannot run as root: %w", err)
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	if err = errors.Join(uidErr, gidErr); err != nil {
		return nil, err
	}
	for _, path := range paths {
		err = errors.Join(err, os.Chown(path, uid, gid))
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, err
}

// Version names the server's release.
func (s *Server) Version(ctx context.Context) (version string, err error) {
	err = s.pool.QueryRow(ctx, "SELECT 'PostgreSQL ' || split_part(current_setting('server_version'), ' ', 1)").Scan(&version)
	return version, err
}

// Close ends the server and deletes its data.
func (s *Server) Close() error {
	if s.pool != nil {
		s.pool.Close()
	}
	return errors.Join(s.stop(), os.RemoveAll(s.dir))
}
