//go:build integration

package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// startOnTerminal starts a command with a pseudo-terminal for its standard output, and returns the other end of that.
func (u *user) startOnTerminal(line string) (cmd *exec.Cmd, screen *os.File) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(u.t, err)
	u.t.Cleanup(func() { screen.Close() })
	must(u.t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	must(u.t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_WRONLY|unix.O_NOCTTY, 0)
	must(u.t, err)

	cmd = u.command(line)
	cmd.Stdout = terminal
	must(u.t, cmd.Start())
	terminal.Close()
	return cmd, screen
}

// onTerminal runs a command on a pseudo-terminal, and returns what that showed.
func (u *user) onTerminal(line string) string {
	cmd, screen := u.startOnTerminal(line)
	shown, _ := io.ReadAll(screen) // it ends with EIO, once the command has exited
	must(u.t, cmd.Wait())
	return string(shown)
}

func TestColourIsForATerminalThatWantsIt(t *testing.T) {
	u := newUser(t)
	address, _, _ := broker(t)
	line := "check kafka://" + address
	if shown := u.onTerminal(line); !strings.Contains(shown, "\x1b[32mCAUGHT_UP") {
		t.Errorf("on a terminal: %q", shown)
	}
	piped, _ := u.run(0, line)
	u.env = append(u.env, "NO_COLOR=1")
	for _, shown := range []string{piped, u.onTerminal(line)} {
		if strings.Contains(shown, "\x1b") || !strings.Contains(shown, "CAUGHT_UP") {
			t.Errorf("%q", shown)
		}
	}
}

func TestServeShowsItsTokenOnlyOnATerminal(t *testing.T) {
	u := newUser(t)
	u.configure("processors: [{id: jet, pushed: true}]")
	cmd, screen := u.startOnTerminal("serve --listen 127.0.0.1:0 --data shown")
	shown, _ := bufio.NewReader(screen).ReadString('\n') // it is empty if the command has exited
	must(t, cmd.Process.Signal(os.Interrupt))
	must(t, cmd.Wait())
	tokenIn := func(dir string) string {
		text, err := os.ReadFile(filepath.Join(u.dir, dir, "token"))
		must(t, err)
		return strings.TrimSpace(string(text))
	}
	if !strings.Contains(shown, "/#token="+tokenIn("shown")) {
		t.Errorf("the terminal showed no link with the token: %q", shown)
	}

	s := u.start("serve --listen 127.0.0.1:0 --data logged --verbose")
	must(t, os.Remove(filepath.Join(u.dir, "logged", "token")))
	s.hangUp(t, "sign in with the token in")
	for _, token := range []string{s.token, tokenIn("logged")} {
		if log := string(s.Output()); strings.Contains(log, token) {
			t.Errorf("the log holds the token %s:\n%s", token, log)
		}
	}
}
