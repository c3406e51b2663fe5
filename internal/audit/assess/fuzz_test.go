package assess

import (
	"testing"

	"github.com/BurntSushi/toml"

	"github.com/deedlog/deedlog/internal/sys/usertoml"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
)

func FuzzFramework(f *testing.F) {
	capability := Must(Parse(File("soc2"))).Controls[0].Capabilities[0]
	fuzzing.Text(f, []string{
		"id = 'own' # a.b [\ntitle = \"\"\"A \\\"\"\" [title]. \"\"\"\"\nnote = '''\n{'a'.}''''\ncatalog = \"https://example.com/a%20b\"\nretention_days = 1_0\n" +
			"[[control]]\nid = \"a.1\"\n\"title\" = \"\\u001b\"\ncapabilities = [\n  '" + capability + "', # ]\n]\n",
		"id = 'own'\ntitle = 't'\ncontrol = [{id = 'a', title = 't', capabilities = ['" + capability + "']}]",
	}, func(t *testing.T, file string) {
		if len(file) > 1000 {
			return // the decoder alone could take long
		}
		var plain Framework
		if meta, err := toml.Decode(file, &plain); err == nil && len(meta.Undecoded()) == 0 && len(file) < 256 {
			OK(t, usertoml.Decode([]byte(file), new(Framework)))
		}
		if parsed, err := parse([]byte(file)); err == nil {
			Equal(t, Must(parse(Must(toml.Marshal(parsed)))).SHA256, parsed.SHA256, "the hash of the framework, written again,")
		}
	})
}
