package configfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func someFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String("url", "", "the `URL`")
	flags.String("tls-cert", "", "a `FILE`")
	flags.String("publish", "", "a `PLACE`")
	flags.String("sign-in", "", "a `FILE`")
	flags.Duration("idle", 0, "a `TIME`")
	flags.Int("most", 0, "`N`")
	flags.Uint8("few", 0, "`N`")
	flags.Float64("fee", 0, "an `AMOUNT`")
	flags.Bool("quiet", false, "")
	flags.StringArray("identity", []string{"default"}, "a `FILE`")
	flags.StringSlice("tag", nil, "a `WORD`")
	flags.IntSlice("port", nil, "a `PORT`")
	flags.StringArray("key", nil, "`NAME=FILE`")
	flags.StringArray("share", nil, "`TENANT=N`")
	flags.IP("ip", nil, "an `ADDRESS`")
	return flags
}

// applied returns the flags that are set after a command line and a file.
func applied(text string, args ...string) (string, error) {
	flags := someFlags()
	if err := flags.Parse(args); err != nil {
		return "", err
	}
	f, err := Parse("etc/serve.toml", []byte(text))
	if err != nil {
		return "", err
	}
	f.TakeTable("sign-in")
	err = f.Apply(flags)
	var set []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			set = append(set, flag.Name+"="+filepath.ToSlash(flag.Value.String()))
		}
	})
	return strings.Join(set, " "), err
}

func TestEachTypeOfFlagIsSet(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing":                          "",
		`url = "a/b"`:                        "url=a/b",
		`tls-cert = "../cert.pem"`:           "tls-cert=etc/../cert.pem",
		`tls_cert = "/cert.pem"`:             "tls-cert=/cert.pem",
		`tls-cert = ""`:                      "tls-cert=",
		`publish = "tiles"`:                  "publish=etc/tiles",
		`publish = "s3://b/p"`:               "publish=s3://b/p",
		`sign-in = "in.toml"`:                "sign-in=etc/in.toml",
		"[sign_in.provider]\nissuer = 'x'":   "",
		`idle = "90s"`:                       "idle=1m30s",
		"most = 10_000\nfee = 1":             "fee=1 most=10000",
		"fee = 1e-7\nquiet = true":           "fee=1e-07 quiet=true",
		`identity = "a"`:                     "identity=[etc/a]",
		`identity = ["a", "/b"]`:             "identity=[etc/a,/b]",
		`identity = []`:                      "identity=[]",
		"tag = ['a,b']\nport = [1, 2]":       `port=[1,2] tag=["a,b"]`,
		`key = ["a=k", "b=/k"]`:              "key=[a=etc/k,b=/k]",
		"[key]\nb = 'k=1'\na = '/k'":         "key=[a=/k,b=etc/k=1]",
		"share = { acme = 3, beta = '20%' }": "share=[acme=3,beta=20%]",
		`ip = "127.0.0.1"`:                   "ip=127.0.0.1",
	} {
		got, err := applied(text)
		OK(t, err)
		Equal(t, got, want, "the flags of "+text)
	}
}

func TestTheCommandLineOutranksTheFile(t *testing.T) {
	got := Must(applied("most = 1\nidentity = ['a', 'b']\nidle = '1s'", "--most=2", "--identity=c"))
	Equal(t, got, "identity=[c] idle=1s most=2", "the flags")
	_, err := applied("most = 'many'", "--most=2")
	Refused(t, err, "must be a whole number")
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"ulr = 'x'":                      `line 3: "ulr" is no setting`,
		"URL = 'x'":                      `line 3: "URL" is no setting`,
		"[[provider.role]]\na = 1":       `line 3: "provider" is no setting`,
		"url = 1":                        `line 3: "url" must be text in quotes, and is a number`,
		"url = ['a']":                    `line 3: "url" must be text in quotes, and is a list`,
		"[url]\na = 1":                   `line 3: "url" must be text in quotes, and is a table`,
		"idle = 30":                      `line 3: "idle" must be a time such as "90s", "10m" or "24h", and is a number`,
		"idle = '1 day'":                 `line 3: "idle" must be a time such as`,
		"idle = 00:30:00":                "and is a date or a time of day",
		"most = '5'":                     `line 3: "most" must be a whole number, and is text in quotes`,
		"most = 1.5":                     "and is a number with a fraction",
		"few = 300":                      `line 3: "few" cannot be used`,
		"quiet = 'no'":                   "must be true or false",
		"ip = 'nowhere'":                 `line 3: "ip" cannot be used`,
		"identity = ['a', 2]":            `line 3: "identity" must be text in quotes, and is a number`,
		"[identity]\na = 'b'":            "and is a table",
		"[key]\na = ['b']":               `must give each name one value, and gives "a" a list`,
		"[key]\na = 'b'\nurl = 'c'":      "has the setting url in its table; move that above the first table",
		"tls-cert = '~/cert.pem'":        "starts with ~, which only a shell expands",
		"tls-cert = 'a'\ntls_cert = 'b'": `line 4: "tls_cert" is there twice`,
		"sign_in = 'a'\n[sign-in.b]":     `line 3: "sign_in" is there twice`,
		"url = 'a'\nurl = 'b'":           "line 4",
		"url = https://example.com":      "line 3",
		"url = '\xe9'":                   "not UTF-8",
	} {
		_, err := applied("# settings\n\n" + text)
		Refused(t, err, "the settings file etc/serve.toml cannot be used")
		Refused(t, err, want)
	}
}

func TestAFileAsWindowsSavesItIsRead(t *testing.T) {
	const good, bad = "# é\r\nurl = 'é'\r\n", "\r\nulr = 1\r\n"
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	for _, encode := range []func(string) (string, error){unicode.UTF8BOM.NewEncoder().String, utf16.NewEncoder().String} {
		Equal(t, Must(applied(Must(encode(good)))), "url=é", "the flags")
		_, err := applied(Must(encode(good + bad)))
		Refused(t, err, `line 4: "ulr"`)
	}
}

func TestAnErrorAboutFlagsGetsTheirLines(t *testing.T) {
	flags := someFlags()
	OK(t, flags.Parse([]string{"--most=2"}))
	f := Must(Parse("serve.toml", []byte("most = 1\n\ntls_cert = 'a'\n")))
	OK(t, f.Apply(flags))
	cause := errors.New("--tls-cert, --most and --url disagree; drop --tls-cert")
	Equal(t, f.Locate(cause).Error(), fmt.Sprint(cause, "\n--tls-cert is set in line 3 of serve.toml"), "the error")
}

// No file changes what the command line has set, and a refused key has a line.
func FuzzApply(f *testing.F) {
	f.Add("most = 1\nidentity = ['a']\nidle = '1s'\n[key]\na = 'b'\n[[sign-in.role]]\n")
	f.Add("a.b = [{c = 1}]")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := applied(text, "--most=7")
		if err == nil {
			Has(t, got, "most=7")
			return
		}
		Equal(t, strings.Contains(err.Error(), "cannot be used: line 0"), false, "the line is missing in "+err.Error())
	})
}
