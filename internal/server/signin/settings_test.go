package signin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/server/console/page"
	. "github.com/deedlog/deedlog/internal/testkit"
)

const (
	someProvider = "[provider]\nissuer = 'https://id.example.com'\nclient_id = 'deedlog'\n"
	someRole     = "[[role]]\nrole = 'admin'\npeople = [' Ana@example.com']\n"
)

func open(t *testing.T, text string) (*File, error) {
	path := filepath.Join(t.TempDir(), "sign-in.toml")
	OK(t, os.WriteFile(path, []byte(text), 0o600))
	return Open(path)
}

func TestAFileAsWindowsSavesItIsRead(t *testing.T) {
	t.Setenv("SECRET", "hush\n")
	f := Must(open(t, "\ufeff"+strings.ReplaceAll(someProvider+"client_secret_env = 'SECRET'\n"+someRole, "\n", "\r\n")))
	Equal(t, f.settings.Provider.secret, "hush", "the secret")
	Equal(t, f.settings.roleOf(identity{Issuer: "https://id.example.com", Name: "ana@example.com"}, "default"), page.Admin, "her role")
	Equal(t, f.settings.roleOf(identity{Issuer: "https://old.example.com", Name: "ana@example.com"}, "default"), page.Nobody, "her role by another issuer")
}

func TestAMistakeInTheFileIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "neither a [provider] nor a [[repository]]",
		someRole:                             "there is no [provider]",
		someProvider + "clientid = 'x'":      `unknown key "provider.clientid"`,
		someProvider + "client_secret = 'x'": "use client_secret_file",
		someProvider + "client_secret_env = 'DEEDLOG_UNSET'":                   "is empty",
		someProvider + "client_secret_file = 'none'":                           "client_secret_file cannot be read",
		someProvider + "recheck = 15":                                          `recheck must be from "1s"`,
		strings.Replace(someProvider, "https", "http", 1):                      "must be an https:// URL",
		someProvider + "[[role]]\nrole = 'owner'":                              `number 1, "owner" is not a role`,
		someProvider + someRole + "tenant = 'A B'":                             "tenant",
		someProvider + "[[role]]\nrole = 'member'\npeople = ['*@example.com']": "use groups",
		"[[repository]]\nid = 'acme/shop'":                                     "an id is a number",
		"[[repository]]\nname = 'shop'":                                        "id is missing",
		"[[repository]]\nid = 1\n[[repository]]\nid = '1'":                     "listed again",
		strings.Repeat("#", 1<<20+1):                                           "over the limit of 1 MiB",
	} {
		_, err := open(t, text)
		Refused(t, err, want)
	}
}

// Whatever the file says, it gives no role to someone whom it does not name.
func FuzzSettings(f *testing.F) {
	f.Add(someProvider + someRole + "groups = ['devs']\n[github]\nlifetime = '1h'\n[[repository]]\nid = 42\n")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "secret") {
			t.Skip("it would read some file or variable")
		}
		s, err := parseSettings([]byte(text), "", "")
		if err == nil {
			Equal(t, s.Roles.firstTenant(identity{Groups: []string{""}}), "", "the tenant of someone with no name")
		}
	})
}
