package bench

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/deedlog/deedlog/client"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// sendSpan returns the status, or 0 if a refusal came while it was still sending.
func (s *site) sendSpan(token string, id int64, attribute, value string) int {
	start := fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"%016[1]x","attributes":[{"key":%q,"value":{"stringValue":"`, id, attribute)
	request := Must(http.NewRequest(http.MethodPost, s.urls[0]+"/v1/traces", io.MultiReader(strings.NewReader(start), strings.NewReader(value), strings.NewReader(`"}}]}]}]}]}`))))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

func overload(b *bench) {
	b.Method = "A new server with the default --max-memory. On PostgreSQL, 256 clients send spans of 8 MiB for 20 s, with no pause after a refusal, " +
		"while one more appends small events. On SQLite, with the vault on, one span of 63 MiB comes alone. 3 repeats, with no warm-up."
	t, postgres := b.table("overload"), NewPostgres(b)
	b.repeatLong(func() {
		const column = "256 clients send 8 MiB each, for 20 seconds"
		s := b.site(postgres.Empty(), 1)
		defer s.close()
		token, value := s.token(0), strings.Repeat("x", pick(8<<20, 1<<10))
		small := Must(client.New(s.urls[0], token, client.Options{}))
		var ids, taken, refused atomic.Int64
		var slowest float64
		b.load(clients()+1, pick(20*time.Second, 0), func(writer int) (err error) {
			if writer == 0 {
				slowest = max(slowest, millis(func() { _, err = small.Append(b.Context(), event) }))
				return err
			}
			switch status := s.sendSpan(token, ids.Add(1), "input.value", value); status {
			case http.StatusOK:
				taken.Add(1)
			case http.StatusTooManyRequests, 0:
				refused.Add(1)
			default:
				err = fmt.Errorf("the status is %d", status)
			}
			return err
		})
		t.add("the server's peak resident memory", column, mib, s.memory())
		t.add("requests that are taken", column, "", float64(taken.Load()))
		t.add("requests that get 429, or are cut off", column, "", float64(refused.Load()))
		t.add("the slowest small write beside them", column, ms, slowest)
	})
	b.repeatLong(func() {
		const column = "one span of 63 MiB, with the vault on"
		s := b.site("", 1)
		defer s.close()
		s.run("deedlog vault on " + s.output("deedlog vault keygen vault.key"))
		token, value := s.token(0), strings.Repeat("x", pick(63<<20, 1<<10))
		t.add("the request", column, ms, millis(func() { Equal(b, s.sendSpan(token, 1, "gen_ai.prompt.0.content", value), http.StatusOK, "the status") }))
		t.add("the server's peak resident memory", column, mib, s.memory())
	})
}
