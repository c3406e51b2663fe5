package testkit

import (
	"net"
	"strconv"
	"time"
)

// Patience is how long a test waits for anything before that counts as a hang.
const Patience = 3 * time.Minute

// Eventually returns once a condition holds. It ends the test after [Patience].
func Eventually(t T, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for {
		asked := time.Now()
		if holds() {
			return
		}
		if asked.After(deadline) {
			t.Fatalf("gave up waiting: %s", what)
		}
		// A condition that costs much is asked seldom.
		pause := 10 * time.Since(asked)
		time.Sleep(min(max(pause, 5*time.Millisecond), 200*time.Millisecond))
	}
}

// FreePorts returns ports of loopback on which nothing listens, for a server that cannot pick its own.
func FreePorts(n int) (ports []string) {
	for range n {
		listener := Must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}
