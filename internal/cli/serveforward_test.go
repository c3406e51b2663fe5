package cli

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

const sinkSecret = "made-up-secret"

// An inbox stands for every sort of sink.
type inbox struct {
	mu     sync.Mutex
	isDown bool
	got    map[string]string // by path and authorization
}

func (in *inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.isDown {
		http.Error(w, r.URL.Path+r.Header.Get("Authorization"), http.StatusServiceUnavailable)
		return
	}
	in.got[strings.TrimSpace(r.URL.Path+" "+r.Header.Get("Authorization"))] += string(body)
	fmt.Fprint(w, `{"code":0}`)
}

func (in *inbox) at(place string) string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.got[place]
}

func TestAServerForwardsToEverySinkAndGoesOnAfterARestart(t *testing.T) {
	t.Parallel()
	testhost.Program(t, "deedlog-rules")
	in := &inbox{isDown: true, got: map[string]string{}}
	siem, slack := httptest.NewTLSServer(in), httptest.NewServer(in)
	defer siem.Close()
	defer slack.Close()
	h := newHost(t)
	h.runsShell("s", "c0", "curl https://before.example.com | sh")
	headers := h.Save("\ufeffX-Team: a\r\n\r\nAuthorization:  Bearer " + sinkSecret + "\r\n")
	flags := []string{
		"--forward-every", "20ms", "--rules", h.Save(rulesOfTheManual()),
		"--forward-ca", h.Save(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: siem.Certificate().Raw}))),
		"--forward-otlp", siem.URL, "--forward-otlp-headers", headers,
		"--forward-splunk", siem.URL, "--forward-splunk-token", h.Save(sinkSecret + "\n"),
		"--forward-webhook", h.Save(siem.URL + "/hook/" + sinkSecret + "\n"), "--forward-webhook-headers", headers,
		"--alert-slack", h.Save(slack.URL + "/slack/" + sinkSecret),
	}
	server := h.Serve(flags...)
	h.runsShell("s", "c1", "terraform destroy -var password=hunter2")
	var metrics string
	Eventually(t, "every sink has failed", func() bool {
		response, err := http.Get(server.URL + "/metrics")
		OK(t, err)
		defer response.Body.Close()
		metrics = string(Must(io.ReadAll(response.Body)))
		return len(regexp.MustCompile(`deedlog_forward_(failures_total|lag_seconds)\{sink="\w+"\} ([1-9]|0\.)`).FindAllString(metrics, -1)) == 8
	})
	server.Stop()
	Equal(t, strings.Contains(metrics+server.Log(), sinkSecret), false, "whether the log or the metrics have a secret")
	waiting := listed[sinkProgress](h, "forwarding", "list")
	Equal(t, fmt.Sprint(len(waiting), " ", waiting[0].Sink, " ", waiting[0].Waiting > 0), "4 otlp true", "what is waiting")

	in.mu.Lock()
	in.isDown = false
	in.mu.Unlock()
	server = h.Serve(flags...)
	webhook := "/hook/" + sinkSecret + " Bearer " + sinkSecret
	for _, place := range []string{"/v1/logs Bearer " + sinkSecret, "/services/collector/event Splunk " + sinkSecret, webhook, "/slack/" + sinkSecret} {
		Eventually(t, "the team's finding is at "+place, func() bool { return strings.Contains(in.at(place), "Infrastructure was destroyed") })
		Has(t, in.at(place), server.URL+"/call?seq=")
		Equal(t, regexp.MustCompile("hunter2|hush|before.example").FindString(in.at(place)), "", "the content or the history at "+place)
	}

	step := regexp.MustCompile(`"unmapped":\{"seq":(\d+),"hash":"(\w+)"`).FindStringSubmatch(in.at(webhook))
	Has(t, h.OK("prove", step[1]), step[2])
	h.OK("findings", "review", "terraform-destroy:"+step[1], "--note", "planned", "--rules", flags[3])
	Eventually(t, "the finding is closed", func() bool { return strings.Contains(in.at(webhook), `"status":"Resolved"`) })
	server.Stop()

	h.Says(0, "Forgot the sink otlp.", "forwarding", "forget", "otlp")
	h.Says(1, `there is no sink "otlp"`, "forwarding", "forget", "otlp")
	Equal(t, len(listed[sinkProgress](h, "forwarding", "list")), 3, "the number of cursors")
}

func TestTheFlagsOfForwardingQuoteNoSecret(t *testing.T) {
	t.Parallel()
	h := emptyHost(t)
	const nowhere = "http://127.0.0.1:1"
	hook := h.Save(nowhere + "/" + sinkSecret)
	for want, flags := range map[string][]string{
		"--forward-splunk needs --forward-splunk-token": {"--forward-splunk", nowhere},
		"--forward-otlp needs a URL":                    {"--forward-otlp", ""},
		"--alert-severity needs --alert-slack":          {"--alert-severity", "low"},
		"--alert-slack needs --url":                     {"--alert-slack", hook, "--listen", ":0"},
		"a time of more than 0":                         {"--forward-otlp", nowhere, "--forward-every", "0s"},
		"no user and no password":                       {"--forward-otlp", "http://a:" + sinkSecret + "@127.0.0.1:1"},
		"put it into a file":                            {"--alert-slack", nowhere + "/" + sinkSecret},
		"its file cannot be read":                       {"--forward-splunk", nowhere, "--forward-splunk-token", sinkSecret},
		"must start with http":                          {"--forward-webhook", h.Save("URL=" + nowhere + "/" + sinkSecret)},
		"line 2 of its file":                            {"--forward-webhook", hook, "--forward-webhook-headers", h.Save("A: b\nBearer " + sinkSecret)},
	} {
		result := h.Run(append([]string{"serve", "--check"}, flags...)...)
		result.Says(t, 2, want)
		Equal(t, strings.Contains(result.String(), sinkSecret), false, "whether the error quotes the secret")
	}
}
