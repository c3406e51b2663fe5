package cli

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestTheFlagsOfAGateway(t *testing.T) {
	const key = "sk-made-up"
	saved := func(text string) string {
		file := filepath.Join(t.TempDir(), "key")
		OK(t, os.WriteFile(file, []byte(text), 0o600))
		return "a=" + file
	}
	one, log := []string{"a=https://example.com"}, slog.New(slog.DiscardHandler)
	inUTF16 := "\xff\xfe" + strings.Join(strings.Split(key, ""), "\x00") + "\x00"
	for _, text := range []string{key, key + "\r\n", "\ufeff " + key + "\n\n", inUTF16} {
		providers := Must(gatewayFlags{one, []string{saved(text)}}.providers(log))
		Equal(t, providers[0].Key, key, "the key")
	}
	for want, flags := range map[string]gatewayFlags{
		"NAME=URL":              {named: []string{"https://example.com"}},
		"start with https://":   {named: []string{"a=example.com"}},
		"no login and no query": {named: []string{"a=https://example.com?key=" + key}},
		"names a twice":         {named: append(one, one...)},
		"NAME=FILE":             {one, []string{key}},
		"cannot be read":        {one, []string{"a=" + key}},
		"the key alone":         {one, []string{saved("API_KEY=" + key)}},
		"must hold the key":     {one, []string{saved("\n")}},
	} {
		_, err := flags.providers(log)
		Refused(t, err, want)
		Equal(t, strings.Contains(err.Error(), key), false, "whether the error quotes the key")
	}
}
