package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/server/forward"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// forwardFlags name the sinks to which a server sends calls and findings. Whatever is secret is in a file.
type forwardFlags struct {
	otlpURL, otlpHeaders        string
	splunkURL, splunkToken      string
	webhookFile, webhookHeaders string
	slackFile, severity         string
	ca                          string
	history                     bool
	interval                    time.Duration
	rules                       rulesFlag
}

func (f *forwardFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	// These two are checked later, since the error of a flag would quote a password in them.
	flags.StringVar(&f.otlpURL, "forward-otlp", "", "send calls and findings to the OpenTelemetry collector at this `URL`, over HTTP")
	flags.StringVar(&f.splunkURL, "forward-splunk", "", "send calls and findings to Splunk's HTTP Event Collector at this `URL`")
	flags.Var(nonEmpty(&f.otlpHeaders), "forward-otlp-headers", "the `FILE` with headers for that collector, each line as Name: value")
	flags.Var(nonEmpty(&f.splunkToken), "forward-splunk-token", "the `FILE` with Splunk's token")
	flags.Var(nonEmpty(&f.webhookFile), "forward-webhook", "send calls and findings to the webhook whose URL is in this `FILE`")
	flags.Var(nonEmpty(&f.webhookHeaders), "forward-webhook-headers", "the `FILE` with headers for that webhook, each line as Name: value")
	flags.Var(nonEmpty(&f.ca), "forward-ca", "trust the certificates in this PEM `FILE` for the collector, Splunk and the webhook")
	flags.BoolVar(&f.history, "forward-history", false, "send a new sink what is recorded already, and not only what follows")
	flags.DurationVar(&f.interval, "forward-every", 5*time.Second, "look for something to forward or to post after this `TIME`")
	flags.Var(nonEmpty(&f.slackFile), "alert-slack", "post findings to the Slack webhook whose URL is in this `FILE`")
	flags.Var(oneOf(&f.severity, finding.Severities), "alert-severity",
		"post the findings of this `SEVERITY` and above: "+choices(finding.Severities)+" (default high)")
	f.rules.add(cmd)
}

// check refuses a flag that would do nothing, since its user expects something to be sent.
func (f *forwardFlags) check(cmd *cobra.Command) error {
	hasSIEM := f.otlpURL != "" || f.splunkURL != "" || f.webhookFile != ""
	const anySIEM = "--forward-otlp, --forward-splunk or --forward-webhook"
	for _, need := range []struct {
		flag, needs string
		isMet       bool
	}{
		{"forward-otlp", "a URL", f.otlpURL != ""},
		{"forward-splunk", "a URL", f.splunkURL != ""},
		{"forward-splunk", "--forward-splunk-token", f.splunkToken != ""},
		{"forward-splunk-token", "--forward-splunk", f.splunkURL != ""},
		{"forward-otlp-headers", "--forward-otlp", f.otlpURL != ""},
		{"forward-webhook-headers", "--forward-webhook", f.webhookFile != ""},
		{"forward-ca", anySIEM, hasSIEM},
		{"forward-history", anySIEM, hasSIEM || !f.history},
		{"forward-every", "a time of more than 0", f.interval > 0},
		{"alert-severity", "--alert-slack", f.slackFile != ""},
		{"rules", "--alert-slack, " + anySIEM, hasSIEM || f.slackFile != ""},
	} {
		if cmd.Flags().Changed(need.flag) && !need.isMet {
			return fmt.Errorf("--%s needs %s", need.flag, need.needs)
		}
	}
	return nil
}

func (f *serveFlags) finishForwarding(c *call) (err error) {
	flags := &f.forwarding
	if err := flags.check(c.cmd); err != nil {
		return err
	}
	if flags.slackFile != "" && f.lacksURL() {
		return errors.New("--alert-slack needs --url, the address to which its links lead")
	}
	f.Forward = forward.Config{Interval: flags.interval, History: flags.history, Console: f.URL}
	f.Forward.Sinks, err = flags.sinks(f.Log)
	if err != nil || f.Forward.Sinks == nil {
		return err
	}
	engine, err := flags.rules.start(c)
	if engine != nil {
		f.Forward.Rules = engine.File
		engine.Close() // it has shown that they compile
	}
	return err
}

func (f *forwardFlags) sinks(log *slog.Logger) (sinks []forward.Sink, err error) {
	var private http.RoundTripper
	if f.ca != "" {
		trusting, err := clientTrusting(f.ca)
		if err != nil {
			return nil, err
		}
		private = trusting.Transport
	}
	for _, s := range []struct {
		flag, value string
		readURL     func(string) (*url.URL, error)
		open        func(forward.Endpoint) (forward.Sink, error)
	}{
		{"--forward-otlp", f.otlpURL, parsePublicURL, f.otlp},
		{"--forward-splunk", f.splunkURL, parsePublicURL, f.splunk},
		{"--forward-webhook", f.webhookFile, readSecretURL, f.webhook},
		{"--alert-slack", f.slackFile, readSecretURL, f.slack},
	} {
		if s.value == "" {
			continue
		}
		u, err := s.readURL(s.value)
		if err != nil {
			return nil, fmt.Errorf("%s cannot be used: %w", s.flag, err)
		}
		if outbound.CrossesNetworkInClear(u) {
			log.Warn("what is forwarded, and its credentials, cross the network in clear; give an https:// URL", "flag", s.flag)
		}
		sink, err := s.open(forward.Endpoint{URL: u, Transport: private})
		if err != nil {
			return nil, err
		}
		sinks = append(sinks, sink)
	}
	return sinks, nil
}

func (f *forwardFlags) otlp(to forward.Endpoint) (_ forward.Sink, err error) {
	to.Header, err = readHeaders(f.otlpHeaders)
	if err != nil {
		return forward.Sink{}, fmt.Errorf("--forward-otlp-headers cannot be used: %w", err)
	}
	return forward.OTLP(to), nil
}

func (f *forwardFlags) splunk(to forward.Endpoint) (forward.Sink, error) {
	token, err := readKey(f.splunkToken)
	if err != nil {
		return forward.Sink{}, fmt.Errorf("--forward-splunk-token cannot be used: %w", err)
	}
	return forward.Splunk(to, token), nil
}

func (f *forwardFlags) webhook(to forward.Endpoint) (_ forward.Sink, err error) {
	to.Header, err = readHeaders(f.webhookHeaders)
	if err != nil {
		return forward.Sink{}, fmt.Errorf("--forward-webhook-headers cannot be used: %w", err)
	}
	return forward.Webhook(to), nil
}

func (f *forwardFlags) slack(to forward.Endpoint) (forward.Sink, error) {
	to.Transport = nil // since Slack's certificate is not from the private authority
	return forward.Slack(to, cmp.Or(f.severity, record.SeverityHigh)), nil
}

// parsePublicURL reads one from the command line, which other accounts can see.
func parsePublicURL(text string) (*url.URL, error) {
	u, err := forward.ParseURL(text)
	if err == nil && u.User != nil {
		return nil, errors.New("its URL must have no user and no password; credentials go into a file")
	}
	return u, err
}

func readSecretURL(file string) (*url.URL, error) {
	if strings.Contains(file, "://") {
		return nil, errors.New("the URL is a secret, so put it into a file, and give that file's name")
	}
	text, err := readSecret(file)
	if err != nil {
		return nil, err
	}
	return forward.ParseURL(text)
}

// readHeaders returns none if no file is named.
func readHeaders(file string) (http.Header, error) {
	if file == "" {
		return nil, nil
	}
	text, err := readSecret(file)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	for i, line := range strings.Split(text, "\n") {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		value = strings.TrimSpace(value)
		switch isValid := httpguts.ValidHeaderFieldName(name) && value != "" && httpguts.ValidHeaderFieldValue(value); {
		case isValid:
			header.Add(name, value)
		case strings.TrimSpace(line) != "":
			return nil, fmt.Errorf("line %d of its file is not like Authorization: Bearer TOKEN", i+1)
		}
	}
	if len(header) == 0 {
		return nil, errors.New("its file is empty")
	}
	return header, nil
}

// readSecret does not name the file in an error, since the secret may have been given in its place.
func readSecret(file string) (string, error) {
	content, err := os.ReadFile(file)
	if withPath, hasPath := errors.AsType[*fs.PathError](err); hasPath {
		return "", fmt.Errorf("its file cannot be read: %w", withPath.Err)
	}
	if err != nil {
		return "", err
	}
	return string(usertext.Decode(content)), nil
}
