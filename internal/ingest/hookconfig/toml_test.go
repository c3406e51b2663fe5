package hookconfig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func loadText(t *testing.T, text string) *TOML {
	path := filepath.Join(t.TempDir(), "requirements.toml")
	OK(t, os.WriteFile(path, []byte(text), 0o600))
	return Must(LoadTOML(path))
}

func TestHooksArePinnedHoweverTheTableIsWritten(t *testing.T) {
	for before, want := range map[string]string{
		"":                            "[features]#\nhooks = true#\n",
		"a = 1\n[b]\n":                "a = 1\n[b]\n[features]#\nhooks = true#\n",
		"[ features ] # x\r\n[b]\r\n": "[ features ] # x\r\nhooks = true#\r\n[b]\r\n",
		"features.a = true\n":         "features.hooks = true#\nfeatures.a = true\n",
		"[feature_requirements]\n":    "[feature_requirements]\nhooks = true#\n",
		"a = '''\n[features]\n'''\n":  "a = '''\n[features]\n'''\n[features]#\nhooks = true#\n",
		"features.hooks = true\n":     "features.hooks = true\n",
	} {
		file := loadText(t, before)
		OK(t, file.PinHooks())
		Equal(t, strings.ReplaceAll(file.text, tomlMark, "#"), want, "the text")
		file.DropOurs()
		Equal(t, file.text, before, "the text without deedlog's lines")
	}
	Refused(t, loadText(t, "[features]\nhooks = false\n").PinHooks(), "turns the feature hooks off")
	Refused(t, loadText(t, "features = { a = true }\n").PinHooks(), "with the header [features]")
}

func TestAHeaderStaysOverOthersKeys(t *testing.T) {
	file := loadText(t, "[a]\n[features]"+tomlMark+"\nhooks = true"+tomlMark+"\nmine = true\n")
	file.DropOurs()
	Equal(t, lookUp(Must(parseTOML(file.text)), "features", "mine"), any(true), "the other key")
}
