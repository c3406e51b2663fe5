package shape

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/record"
)

// This calls the walker itself, since Read would turn a panic into an unparsed command.
func TestNoMixOfTokensPanics(t *testing.T) {
	tokens := strings.Split(`rm|cd|pushd|sudo|xargs|find|-exec|sh|eval|git|push|tar|cf|curl|ssh|env|cmd|/c|pwsh|iex|rd|npx|sed|kubectl|get|dd|perl|time|`+
		`-|--|-c|-i|-I|-C|-F|-d|-e|-m|-rf|-Path|/s|/|=|a|a=|@|~|..|C:|é|:|,|+|{}|{a,b}|{|}|(|)|$(|<(|$((|))|[[|]]|${a:-|$a|"$@"|${a:-$(ls {a,b})}|`+
		`'|"|''|\|`+"`"+`|;|&|&&|>|<|>&|<<E|<<<|E|#|<#|@'|if|then|fi|for|in|do|done|case|esac|f()|export|coproc|return|%|^`, "|")
	tokens = append(tokens, "|", "||", "\n", "\n")
	same := func(text string) string { return text }
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 30_000 {
		var text strings.Builder
		for range 1 + random.IntN(9) {
			text.WriteString(tokens[random.IntN(len(tokens))] + "   "[:min(1, random.IntN(5))])
		}
		func() {
			defer func() {
				if failure := recover(); failure != nil {
					t.Fatalf("%q in the language %d: %v", text.String(), i%4, failure)
				}
			}()
			w := newWalker(Reader{ClearPath: same, HostOf: same})
			w.script(text.String(), Language(i%4), stream{})
			fit(record.Shape{}, w.commands)
		}()
	}
}
