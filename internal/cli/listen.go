package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/spf13/cobra"
)

// listenFlags say where a server listens, and with what certificate.
type listenFlags struct {
	listen, cert, key string
	tls               *tls.Config // nil for plain HTTP
}

func (f *listenFlags) add(cmd *cobra.Command, address string) {
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", address, "the `ADDRESS` to listen on")
	flags.Var(nonEmpty(&f.cert), "tls-cert", "serve HTTPS with the certificate chain in this PEM `FILE`, which is read again each minute")
	flags.Var(nonEmpty(&f.key), "tls-key", "the PEM `FILE` with its private key")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

func (f *listenFlags) finish(log *slog.Logger) (err error) {
	if f.listen == "" {
		return errors.New("--listen is empty; to listen on every address, write a colon and the port")
	}
	if _, _, err := net.SplitHostPort(f.listen); err != nil {
		return errors.New("--listen must be an address and a port, such as 127.0.0.1:4318, or :4318 for every address")
	}
	if f.cert != "" {
		f.tls, err = renewing(f.cert, f.key, log)
	}
	return err
}

func (f *listenFlags) open(ctx context.Context) (listener net.Listener, url string, err error) {
	listener, err = new(net.ListenConfig).Listen(ctx, "tcp", f.listen)
	if err != nil {
		return nil, "", fmt.Errorf("%w\nChoose another address with --listen", err)
	}
	if f.tls == nil {
		return listener, "http://" + listener.Addr().String(), nil
	}
	return listener, "https://" + listener.Addr().String(), nil
}

// renewing serves a certificate that may be replaced while the server runs.
func renewing(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	first, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key cannot be used: %w", err)
	}
	var mu sync.Mutex
	current, readAt := &first, time.Now()
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(readAt) > time.Minute {
			if next, err := tls.LoadX509KeyPair(certFile, keyFile); err == nil {
				current = &next
			} else {
				log.Warn("the certificate cannot be read again, so the last one is served", "error", err)
			}
			readAt = time.Now()
		}
		return current, nil
	}}, nil
}
