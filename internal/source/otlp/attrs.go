package otlp

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// attrs are the attributes of a span, a log record or a resource.
type attrs map[string]any

// text returns the first of the named attributes that is a string or a number.
// A name may go on into the attribute's value, as [attrs.value] says.
func (a attrs) text(names ...string) string {
	for _, name := range names {
		switch v := a.value(name).(type) {
		case string:
			if v != "" {
				return v
			}
		case int64:
			return strconv.FormatInt(v, 10)
		case float64:
			return strconv.FormatFloat(v, 'f', -1, 64)
		case bool:
			return strconv.FormatBool(v)
		}
	}
	return ""
}

// number returns the first of the named attributes, if that is a count.
func (a attrs) number(names ...string) (n uint64, isSet bool) {
	n, err := strconv.ParseUint(a.text(names...), 10, 32)
	if err != nil {
		return 0, false
	}
	return n, true
}

// count sets an attr of a step to the first of the named ones, if that is a count.
func (a attrs) count(s *source.Step, attr string, names ...string) {
	if n, isSet := a.number(names...); isSet {
		s.Attrs[attr] = n
	}
}

// content returns the first of the named attributes: a string's own bytes, and else
// JSON. A name that ends in a dot stands for an object of all that start with it.
func (a attrs) content(names ...string) []byte {
	for _, name := range names {
		if !strings.HasSuffix(name, ".") {
			if content := bytesOf(a[name]); content != nil {
				return content
			}
			continue
		}
		all := map[string]any{}
		for key, value := range a {
			if strings.HasPrefix(key, name) {
				all[key] = value
			}
		}
		if len(all) > 0 {
			return render(all)
		}
	}
	return nil
}

func bytesOf(value any) []byte {
	switch value := value.(type) {
	case nil:
		return nil
	case string:
		return []byte(value)
	}
	return render(value)
}

var rendering = json.JoinOptions(
	json.Deterministic(true),
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
	json.WithMarshalers(json.MarshalToFunc(func(enc *jsontext.Encoder, f float64) error {
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return enc.WriteToken(jsontext.String(strconv.FormatFloat(f, 'g', -1, 64)))
		}
		return enc.WriteToken(jsontext.Float(f))
	})),
)

// render writes values as JSON, the same from protobuf as from JSON. Commitments and
// de-duplication keys rest on these bytes, so they never change.
func render(v any) []byte {
	text, _ := json.Marshal(v, rendering) // every attribute has a form under these options
	return text
}

func digest(parts ...[]byte) string {
	h := sha256.New()
	for _, part := range parts {
		h.Write(part)
	}
	return hex.EncodeToString(h.Sum(nil))
}

func timeOf(t pcommon.Timestamp) time.Time {
	if t == 0 || t > math.MaxInt64 {
		return time.Time{}
	}
	return t.AsTime()
}

// An origin is what steps take from their resource.
type origin struct {
	service, host, user, conversation string
	session                           string // see [sessionAttrs]
	firstReleaseUser                  string
	version                           source.Text
	digest                            []byte
	onWindows                         bool
}

func originOf(r pcommon.Resource) origin {
	a := attrs(r.Attributes().AsRaw())
	// Shortened here, for one long value would be hashed again for each of its steps.
	return origin{
		service:          source.ClearName(a.text("service.name")),
		host:             source.ClearName(a.text("host.name")),
		user:             source.ClearID(a.user()),
		conversation:     source.ClearID(a.conversation()),
		session:          source.ClearID(a.text(sessionAttrs...)),
		firstReleaseUser: source.ClearID(a.text(firstReleaseUsers...)),
		version:          source.Text(source.ClearName(a.text("service.version"))),
		digest:           []byte(digest(render(a))),
		onWindows:        source.IsOnWindows(a.text("process.executable.path")),
	}
}

func (o origin) step(a attrs) source.Step {
	s := source.NewStep(record.Other, "")
	s.Source = source.OTLP
	s.User = cmp.Or(a.user(), o.user)
	s.Set("service", source.Text(o.service))
	s.Set("host", source.Text(o.host))
	return s
}

func nanos(t pcommon.Timestamp) string { return strconv.FormatUint(uint64(t), 10) }
