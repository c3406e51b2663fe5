package cli

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/deedlog/deedlog/internal/cli/configfile"
	. "github.com/deedlog/deedlog/internal/testkit"
)

const signInTables = `
[sign-in.provider]
issuer = "https://id.example.com"
title = "First ID"
client_id = "deedlog"
client_secret_file = "secret"
`

func TestOneFileIsEnoughToRunAServer(t *testing.T) {
	t.Parallel()
	h := emptyHost(t)
	h.Write("etc/secret", "hush")
	// The file outranks the host's DEEDLOG_DIR, and the test's --listen outranks the file.
	settings := "dir = 'own'\nlisten = 'unused.invalid:1'\nlog_level = 'warn'\n" + signInTables +
		strings.Repeat("[[sign-in.role]]\nrole = 'member'\ngroups = ['all']\n", 40)
	config := h.Write("etc/serve.toml", settings)
	Has(t, h.Run("serve", "--config", config, "--check").Stderr, "Make one with `deedlog init --config "+config+"`")
	made := h.Run("init", "--config", config)
	made.Says(t, 0, "in "+h.Path("etc/own"))
	Has(t, made.Stderr, "--config "+config+", and start the server")
	token := h.Token("--config", config)

	server := h.Serve("--config", config)
	Equal(t, post(server.URL+"/v1/events", token, `{"events":[{"actor":"ci","actor_kind":"system","action":"deploy"}]}`), 200, "the status")
	h.Says(0, "deploy", "events", "--config", config)
	Equal(t, strings.Contains(server.Log(), "INFO"), false, "the log has information")

	signInPage := func() string {
		reply, err := http.Get(server.URL + "/sign-in")
		OK(t, err)
		defer reply.Body.Close()
		return string(Must(io.ReadAll(reply.Body)))
	}
	Has(t, signInPage(), "First ID")
	h.Write("etc/serve.toml", strings.Replace(settings, "First ID", "Second ID", 1))
	Has(t, signInPage(), "Second ID")
	h.Write("etc/serve.toml", "half a file")
	Has(t, signInPage(), "Second ID")
}

func TestTheSettingsFileNamesTheDatabase(t *testing.T) {
	t.Parallel()
	h := emptyHost(t)
	config := h.Write("serve.toml", "db = '"+SharedPostgres(t).Empty()+"'")
	h.OK("init", "--config", config)
	h.Says(2, "is in PostgreSQL", "events")
	Equal(t, post(h.Serve("--config", config).URL+"/v1/logs", h.Token("--config", config), "{}"), 200, "the status")
	h.Says(2, "holds no ledger", "events", "--config", config, "--db", SharedPostgres(t).Empty())
}

func TestCheckingSettingsNamesEachMistake(t *testing.T) {
	t.Parallel()
	h := emptyHost(t)
	h.Write("secret", "hush")
	key := strings.Repeat("ab", 32)
	for text, want := range map[string]string{
		"tenant = 'acme'":                          `line 2: "tenant" is no setting`,
		"url = ''":                                 `line 2: "url" cannot be used: it is empty`,
		"dir = ''":                                 "--dir is empty",
		"listen = '4318'":                          "--listen is set in line 2 of",
		"max-memory = 'lots'":                      "--max-memory is set in line 2 of",
		"db = 'mysql://ana:hush@db'":               "--db is set in line 2 of",
		"tls-cert = 'cert.pem'":                    "missing [tls-key]",
		"tls-cert = 'a'\ntls-key = 'b'":            "--tls-key is set in line 3 of",
		"identity = 'none'":                        "the identity file cannot be read",
		"evm = 'https://a'\nevm-key='" + key + "'": "and not the key itself",
		"listen = ':0'" + signInTables:             "--sign-in needs --url",
		signInTables + "idle = '1m'":               `line 8: unknown key "sign-in.provider.idle"`,
		signInTables + "scopes = 1":                "line 8",
		"[[sign-in.role]]\nrol = 'admin'":          `line 3: unknown key "sign-in.role.rol"`,
		strings.Repeat("#", 1<<20):                 "over the limit of 1 MiB",
	} {
		result := h.Run("serve", "--check", "--config", h.Write("serve.toml", "\n"+text))
		result.Says(t, 2, want)
		Equal(t, strings.Contains(result.Stderr, "hush") || strings.Contains(result.Stderr, key), false, "a secret is in "+result.Stderr)
	}
	h.Says(2, `line 1: "dri" is no setting`, "init", "--config", h.Write("serve.toml", "dri = 'elsewhere'"))
	h.Says(2, "the settings file cannot be read", "serve", "--config", h.Path("none.toml"))
	_, err := os.Stat(h.Ledger)
	Equal(t, os.IsNotExist(err), true, "no ledger was made")
}

func TestTheSettingsOfTheManualAndOfThePackageCanBeUsed(t *testing.T) {
	t.Parallel()
	h := emptyHost(t)
	h.writeCertificate()
	h.Write("anthropic.key", "sk")
	h.Write("client-secret", "hush")
	read := func(name string) string { return string(Must(os.ReadFile(InCheckout(name)))) }
	firstExample := func(page string) string {
		return regexp.MustCompile("(?s)```toml\n(.*?)```").FindStringSubmatch(read(page))[1]
	}
	packageWithNothingLeftOut := regexp.MustCompile(`(?m)^#(\S)`).ReplaceAllString(read("release/deb/serve.toml"), "$1")
	for _, text := range []string{firstExample("docs/reference/settings.md"), firstExample("docs/guides/roll-out.md"), packageWithNothingLeftOut} {
		h.Says(0, "The settings can be used", "serve", "--check", "--config", h.Write("serve.toml", text))
	}
}

// A new flag whose placeholder the file does not know would take a relative path to start at the working folder.
func TestEachFlagThatNamesAFileGetsItsPathFromTheSettingsFolder(t *testing.T) {
	g := new(globals)
	serve := g.serveCommand()
	g.bareRoot().AddCommand(serve)
	settings, paths := settingsOf(serve), 0
	settings.VisitAll(func(flag *pflag.Flag) {
		placeholder, _ := pflag.UnquoteUsage(flag)
		if !regexp.MustCompile(`FILE|DIR|FOLDER|PATH|PEM|PLACE`).MatchString(placeholder) {
			return
		}
		paths++
		value := "relative"
		if strings.Contains(placeholder, "=") {
			value = "name=relative"
		}
		OK(t, Must(configfile.Parse("etc/serve.toml", []byte(flag.Name+" = '"+value+"'"))).Apply(settings))
		Has(t, flag.Value.String(), "etc/relative")
	})
	Equal(t, paths >= 9, true, "at least nine flags name a path")
}
