package testhost

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// A Server is a program that runs until it is stopped, or until the test ends.
type Server struct {
	*exec.Cmd
	// Line is the first line that it printed. URL is that line's first word, which is where deedlog's servers listen.
	Line, URL string

	t   testing.TB
	log string
}

// Serve starts `deedlog serve`, by default on a free port.
func (h Host) Serve(flags ...string) *Server {
	h.T.Helper()
	return h.Start(h.Deedlog(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...))
}

// Start starts a command, and waits for its first line.
func (h Host) Start(cmd *exec.Cmd) *Server {
	h.T.Helper()
	EndWithTests(cmd)
	return h.StartBy(cmd, func() {
		OK(h.T, cmd.Start())
		h.T.Cleanup(func() { _ = cmd.Wait() }) // the test's context has ended it
	})
}

// StartBy is [Host.Start] for a caller that starts the process itself, and waits for it.
// The command's stdout and stderr are files.
func (h Host) StartBy(cmd *exec.Cmd, start func()) *Server {
	h.T.Helper()
	s := &Server{Cmd: cmd, t: h.T, log: filepath.Join(h.T.TempDir(), "stderr")}
	log := Must(os.Create(s.log))
	defer log.Close()
	printed, stdout, err := os.Pipe()
	OK(h.T, err)
	h.T.Cleanup(func() {
		printed.Close()
		if h.T.Failed() {
			text := s.Log()
			h.T.Logf("the log of %.300s ends:\n%s", cmd, text[max(0, len(text)-1500):])
		}
	})

	cmd.Stdout = stdout
	cmd.Stderr = log
	start()
	stdout.Close()
	line, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		h.T.Fatalf("%.300s printed no line: %v", cmd, err)
	}
	s.Line = strings.TrimSpace(line)
	s.URL, _, _ = strings.Cut(s.Line, " ")
	return s
}

// Log returns what the server has written to stderr.
func (s *Server) Log() string { return string(Must(os.ReadFile(s.log))) }

// Stop interrupts the server, which must then exit with 0.
func (s *Server) Stop() {
	s.t.Helper()
	s.StopWith(os.Interrupt)
}

// StopWith is [Server.Stop] with another signal.
func (s *Server) StopWith(signal os.Signal) {
	s.t.Helper()
	OK(s.t, s.Process.Signal(signal))
	OK(s.t, s.Wait())
}
