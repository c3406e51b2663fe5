package hookconfig

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
)

// ConfigPath returns the file of Codex's settings that goes with a file of its hooks.
func (p Place) ConfigPath() string { return filepath.Join(filepath.Dir(p.Path), "config.toml") }

// ManagedConfigPath returns the file of settings that outrank the user's, for Codex's managed hooks.
func (p Place) ManagedConfigPath() string {
	return filepath.Join(filepath.Dir(p.Path), "managed_config.toml")
}

// RequirementsPath returns the file of what users cannot override, for Codex's managed hooks.
func (p Place) RequirementsPath() string {
	return filepath.Join(filepath.Dir(p.Path), "requirements.toml")
}

// featuresTable returns the table's name, of the two that requirements may use.
func (t *TOML) featuresTable() string {
	if t.get("feature_requirements") != nil {
		return "feature_requirements"
	}
	return "features"
}

// HooksFeature reports whether the file turns hooks on, and whether it says so at all.
func (t *TOML) HooksFeature() (on, isSet bool) {
	for _, name := range []string{"hooks", "codex_hooks"} {
		if on, isSet := t.get(t.featuresTable(), name).(bool); isSet {
			return on, true
		}
	}
	return false, false
}

// PinHooks keeps `codex --disable hooks` and users' settings from turning managed hooks off.
func (t *TOML) PinHooks() error {
	on, isSet := t.HooksFeature()
	if !isSet {
		return t.add(t.featuresTable(), "hooks", "true")
	}
	if !on {
		return fmt.Errorf("%s turns the feature hooks off, so no hook would run", t.Path)
	}
	return nil
}

// AllowsOnlyManagedHooks reports whether requirements shut out everyone else's hooks.
func (t *TOML) AllowsOnlyManagedHooks() bool { return t.get("allow_managed_hooks_only") == true }

// TrustsProject reports whether the user's settings trust a folder, or the nearest above it that they name.
func (t *TOML) TrustsProject(folder string) bool {
	projects, _ := t.get("projects").(table)
	for {
		for name, project := range projects {
			if isSameFile(name, folder) {
				return lookUp(project, "trust_level") == "trusted"
			}
		}
		if filepath.Dir(folder) == folder {
			return false
		}
		folder = filepath.Dir(folder)
	}
}

// Trust is what the user has told Codex about a hook that is not managed.
type Trust int

// Codex runs only a hook that is Trusted.
const (
	Untrusted Trust = iota
	Modified
	Disabled
	Trusted
)

// TrustOf looks up a hook of a file in the user's settings, as Codex does.
func (t *TOML) TrustOf(path string, h Installed) Trust {
	// Codex resolves the links in CODEX_HOME and in the working folder, and not those in HOME.
	folder := filepath.Dir(path)
	home, _ := os.UserHomeDir()
	codex, _ := source.Named(source.Codex)
	isDefault := os.Getenv(codex.HomeVariable) == "" && folder == filepath.Join(home, ".codex")
	if resolved, err := filepath.EvalSymlinks(folder); err == nil && !isDefault {
		path = filepath.Join(resolved, filepath.Base(path))
	}
	key := fmt.Sprintf("%s:%s:%d:%d", path, snakeCase(h.Event), h.groupIndex, h.index)
	hash := t.get("hooks", "state", key, "trusted_hash")
	switch {
	case t.get("hooks", "state", key, "enabled") == false:
		return Disabled
	case hash == nil:
		return Untrusted
	case hash != h.codexHash():
		return Modified
	}
	return Trusted
}

// codexHash is the hash by which Codex knows a hook: of its event, matcher and handler as
// canonical JSON, with the timeout that is in effect.
func (h Installed) codexHash() string {
	timeout := cmp.Or(h.handler.Timeout, 600)
	if slices.Contains(briefEvents, h.Event) {
		timeout = min(cmp.Or(h.handler.Timeout, 1), briefSeconds)
	}
	handler := table{"type": "command", "command": h.handler.Command, "timeout": timeout, "async": h.handler.Async}
	if h.handler.StatusMessage != nil {
		handler["statusMessage"] = h.handler.StatusMessage
	}
	identity := table{"event_name": snakeCase(h.Event), "hooks": []table{handler}}
	takesMatcher := h.Event != "UserPromptSubmit" && h.Event != "Stop" && h.Event != "Interrupt"
	if h.matcher != nil && takesMatcher {
		identity["matcher"] = h.matcher
	}
	text, _ := json.Marshal(identity, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // it was JSON before
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text))
}

func snakeCase(event string) string {
	return strings.ToLower(regexp.MustCompile(`\B[A-Z]`).ReplaceAllString(event, "_$0"))
}

// LogExporter returns where Codex sends its log events, and the token that deedlog has put
// there, if it has. isSet reports whether the file names an exporter at all.
func (t *TOML) LogExporter() (endpoint, token string, isSet bool) {
	exporter := t.get("otel", "exporter")
	endpoint, _ = lookUp(exporter, "otlp-http", "endpoint").(string)
	if t.isOurs("exporter") {
		header, _ := lookUp(exporter, "otlp-http", "headers", "Authorization").(string)
		token = strings.TrimPrefix(header, "Bearer ")
	}
	return endpoint, token, exporter != nil
}

// SetLogExporter has Codex send its log events to a server. It leaves out tools' output. Codex
// has no setting that leaves out their arguments, and none that reads a header from a file.
func (t *TOML) SetLogExporter(server, token, caFile string) error {
	settings := fmt.Sprintf(`endpoint = %s, protocol = "binary", headers = { Authorization = %s }`,
		tomlString(LogsEndpoint(server)), tomlString("Bearer "+token))
	if caFile != "" {
		settings += fmt.Sprintf(", tls = { ca-certificate = %s }", tomlString(caFile))
	}
	if t.get("otel", "tool_result") == nil {
		if err := t.add("otel", "tool_result", "{ max_bytes = 0 }"); err != nil {
			return err
		}
	}
	return t.add("otel", "exporter", "{ otlp-http = { "+settings+" } }")
}

// tomlString relies on JSON's escapes, all of which TOML has.
func tomlString(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is replaced
	return string(quoted)
}
