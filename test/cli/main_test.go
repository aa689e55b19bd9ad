//go:build integration && unix

// Package cli tests the built command, as a process, against an in-process Kafka.
package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"sourcebacklog/test/support/fake/kafka"
	"sourcebacklog/test/support/servers"
)

const patience = 2 * time.Minute

// built returns the path of the command, which is built on first use.
var built func() (string, error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "backlog-cli-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	built = sync.OnceValues(func() (string, error) {
		path := filepath.Join(dir, "backlog")
		return path, tool(servers.Root(), nil, "go", "build", "-o", path, "./cmd/backlog")
	})
	m.Run()
}

// tool runs a program in dir, and puts its output in any error.
func tool(dir string, env []string, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// user runs one binary in a folder outside the checkout, with a bare environment.
type user struct {
	t           *testing.T
	binary, dir string
	env         []string
}

func newUser(t *testing.T) *user {
	binary, err := built()
	must(t, err)
	return userOf(t, binary)
}

func userOf(t *testing.T, binary string) *user {
	dir := t.TempDir()
	return &user{t, binary, dir, []string{"HOME=" + dir, "TMPDIR=" + dir, "AWS_EC2_METADATA_DISABLED=true"}}
}

func (u *user) configure(format string, args ...any) {
	must(u.t, os.WriteFile(filepath.Join(u.dir, "backlog.yaml"), fmt.Appendf(nil, format, args...), 0o600))
}

func (u *user) command(line string) *exec.Cmd {
	cmd := exec.Command(u.binary, strings.Fields(line)...)
	cmd.Dir, cmd.Env = u.dir, u.env
	return cmd
}

// run expects an exit code, and returns standard output and standard error.
func (u *user) run(code int, line string) (stdout, stderr string) {
	u.t.Helper()
	return u.pipe("", code, line)
}

func (u *user) pipe(stdin string, code int, line string) (stdout, stderr string) {
	u.t.Helper()
	var out, errs strings.Builder
	cmd := u.command(line)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		u.t.Fatalf("backlog %s: %v, want exit code %d\n%s%s", line, err, code, &out, &errs)
	}
	return out.String(), errs.String()
}

// server is a running backlog serve.
type server struct {
	*servers.Process
	cmd        *exec.Cmd
	url, token string
}

// serve starts the server, and points the user's later commands at it.
func (u *user) serve() *server { return u.start("serve --listen 127.0.0.1:0") }

func (u *user) start(line string) *server {
	u.t.Helper()
	s := &server{cmd: u.command(line)}
	s.Process = servers.Start(u.t, s.cmd)
	link := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/ and sign in with the token in (\S+)\n`)
	servers.Eventually(u.t, patience, "the link", func() error {
		match := link.FindSubmatch(s.Output())
		if match == nil {
			return errors.New("not printed")
		}
		token, err := os.ReadFile(filepath.Join(u.dir, string(match[2])))
		s.url, s.token = string(match[1]), strings.TrimSpace(string(token))
		return err
	})
	u.env = append(u.env, "BACKLOG_API="+s.url, "BACKLOG_TOKEN="+s.token)
	return s
}

func (s *server) get(t *testing.T, path string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+path, nil)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(data)
}

// await returns the first reply that has the status and holds the phrase.
func (s *server) await(t *testing.T, path string, status int, phrase string) (body string) {
	t.Helper()
	servers.Eventually(t, patience, fmt.Sprintf("%s to give %d with %s", path, status, phrase), func() error {
		var got int
		if got, body = s.get(t, path); got != status || !strings.Contains(body, phrase) {
			return fmt.Errorf("got %d %s", got, body)
		}
		return nil
	})
	return body
}

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &value))
	return value
}

// broker runs a Kafka on which one group has 6 records waiting, and another has none. Each reads a topic of its own name.
func broker(t *testing.T) (address, behind, drained string) {
	t.Helper()
	cluster, err := kafka.Start(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(cluster.Close)
	fleet := kafka.Fleet{Groups: 2, PartitionsEach: 2, BehindEvery: 2, Waiting: 3}
	must(t, fleet.Build(t.Context(), cluster))
	return cluster.ListenAddrs()[0], fleet.Group(0), fleet.Group(1)
}
