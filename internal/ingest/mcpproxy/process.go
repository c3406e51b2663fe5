package mcpproxy

import (
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/deedlog/deedlog/internal/source/mcp"
)

// Stdio runs a server between this process's stdin and stdout, and passes on its
// stderr, the environment and signals. It returns once the server has exited and
// its output is forwarded.
func Stdio(argv []string, config Config) (*os.ProcessState, error) {
	// The server is tied to the thread that starts it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	signals := make(chan os.Signal, 8)
	for _, s := range forwarded {
		// One that is ignored, as under nohup, stays so for the server too.
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	// With this, a write to a client that has left fails and does not end the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	server := exec.Command(argv[0], argv[1:]...)
	input, err := server.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, outputEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	server.Stdout, server.Stderr, server.SysProcAttr = outputEnd, os.Stderr, diesWithParent()
	err = server.Start()
	outputEnd.Close()
	if err != nil {
		return nil, err
	}

	session := mcp.NewSession(config.Name, config.Record)
	toClient := &peer{Writer: os.Stdout, gone: make(chan struct{})}
	toServer := &peer{Writer: input}
	up := &pump{Config: config, session: session, from: mcp.Client, to: toServer, back: toClient}
	down := &pump{Config: config, session: session, from: mcp.Server, to: toClient, back: toServer}
	rest := &lastOutput{File: output}
	drained := make(chan struct{})
	go func() {
		up.run(os.Stdin)
		input.Close()
	}()
	go func() {
		down.run(rest)
		output.Close()
		close(drained)
	}()
	var stopAsked atomic.Int64 // when a signal last asked for the end
	go func() {
		for s := range signals {
			if s == syscall.SIGTERM || s == os.Interrupt || s == syscall.SIGHUP || s == syscall.SIGQUIT {
				stopAsked.Store(time.Now().UnixNano())
			}
			_ = server.Process.Signal(s) // it may have exited
		}
	}()

	_ = server.Wait() // the state says all
	rest.serverExited()
	// A signal that the server outlived for long is not why it ended.
	exited := time.Now()
	stopping := func() bool { return stopAsked.Load() > exited.Add(-patience).UnixNano() }
	signalled := stopping()
	drain(drained, stopping, toClient)
	// For good: nothing is recorded after the end.
	up.busy.Lock()
	down.busy.Lock()
	state := server.ProcessState
	code, failed := "exit", !state.Success()
	switch {
	case signalled:
		code, failed = "signal", false
	case state.ExitCode() < 0:
		code = "signal"
	case failed:
		code = "error"
	}
	config.warn("recording the session's end", session.End(code, failed, new(ExitCode(state))))
	return state, nil
}

const patience = 2 * time.Second

// drain waits for the rest of the server's output. Once the proxy is asked to stop
// it does not wait for good: the client may not be reading, or a process that was
// left behind may write on. What is in the pipe is then still recorded.
func drain(drained <-chan struct{}, stopping func() bool, client *peer) {
	within := func(limit time.Duration) bool {
		select {
		case <-drained:
			return true
		case <-time.After(limit):
			return false
		}
	}
	for !stopping() {
		if within(50 * time.Millisecond) {
			return
		}
	}
	if !within(patience) {
		close(client.gone)
		within(patience)
	}
}

// ExitCode is a server's exit code, or as in a shell 128 plus the signal that ended it.
func ExitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// ExitLike ends this process by the signal that ended the server, if that is one
// that Go dies of quietly. Otherwise it returns.
func ExitLike(state *os.ProcessState) {
	status, ok := state.Sys().(syscall.WaitStatus)
	if !ok || !status.Signaled() {
		return
	}
	switch s := status.Signal(); s {
	case syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL:
		signal.Reset(s)
		if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(s) == nil {
			time.Sleep(time.Second) // it is delivered to another thread
		}
	}
}

// lastOutput ends a server's output once that has exited and the pipe is quiet. A
// process that it left behind may hold the pipe open for good.
type lastOutput struct {
	*os.File
	exited atomic.Bool
}

func (o *lastOutput) serverExited() {
	o.exited.Store(true)
	o.extend()
}

func (o *lastOutput) extend() { _ = o.SetReadDeadline(time.Now().Add(time.Second)) } // not on Windows

func (o *lastOutput) Read(p []byte) (int, error) {
	if o.exited.Load() {
		o.extend()
	}
	return o.File.Read(p)
}
