package shape

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

//go:embed programs.txt
var programList string

// argumentTable starts with a description of its form.
//
//go:embed arguments.txt
var argumentTable string

// A role is what a program makes of an operand, or of an option's value.
type role string

// arguments.txt describes these.
const (
	asText       role = "text"
	asFile       role = "file"
	asWrite      role = "write"
	asArchive    role = "archive"
	asSource     role = "source"
	asTarget     role = "target"
	asData       role = "data"
	asForm       role = "form"
	asBlockFile  role = "if-of"
	asHost       role = "host"
	asRepository role = "repository"
	asRefspec    role = "refspec"
	asMode       role = "mode"
	asDir        role = "dir"
	asInto       role = "into"
	asCd         role = "cd"
	asTest       role = "test"
	asVerb       role = "verb"
	asMarker     role = "marker"
	asCode       role = "code"
	asShell      role = "shell"
	asEncoded    role = "encoded"
	asExec       role = "exec"
	asCommand    role = "command"
	asTool       role = "tool"
	asModule     role = "module"
	asScript     role = "script"
	asWords      role = "words"
	asPowerShell role = "powershell"
	asBatch      role = "batch"
	asRest       role = "rest"
)

// takesRest reports whether the words that follow are no longer the program's own.
func (r role) takesRest() bool {
	return slices.Contains([]role{asCommand, asTool, asModule, asScript, asWords, asPowerShell, asBatch, asRest}, r)
}

// A trait is something that a program does, always or with an option.
type trait string

// arguments.txt describes these.
const (
	grave       trait = "grave"
	abbreviates trait = "abbreviates"
	bundles     trait = "bundles"
	slashes     trait = "slashes"
	cmdlet      trait = "cmdlet"
	ownOptions  trait = "own-options"
	resources   trait = "resources"
	remote      trait = "remote"
	inShell     trait = "in-shell"
	anywhere    trait = "anywhere"
	appends     trait = "appends"
	isShell     trait = "shell"
	isPwsh      trait = "pwsh"
	interprets  trait = "interprets"
	prints      trait = "prints"
	passes      trait = "passes"
	moves       trait = "moves"
	pushes      trait = "pushes"
	pops        trait = "pops"
	firstGiven  trait = "first-given"
	lastGiven   trait = "last-given"
	inline      trait = "inline"
	fromStdin   trait = "stdin"
	edits       trait = "edits"
	creates     trait = "creates"
	reads       trait = "reads"
	inert       trait = "inert"
	asks        trait = "asks"
	revisions   trait = "revisions"
	morePaths   trait = "more-paths"
)

// A program is what the table says of a program, or of one of its subcommands.
type program struct {
	parent      *program
	subcommands map[string]*program
	options     map[string]*option
	traits      []trait
	operands    operands
	// hasWholeOptions is set if it has options such as -name, which then are no clusters of letters.
	hasWholeOptions bool
}

// operands are the roles of the first operands, of all further ones, and of the last.
type operands struct {
	first      []role
	rest, last role
}

type option struct {
	name   string
	values []role
	// mayAttach is set if a value is optional, and must then follow without a space.
	mayAttach bool
	traits    []trait
}

func (p *program) has(t trait) bool {
	return slices.Contains(p.traits, t) || p.parent != nil && p.parent.has(t)
}

// outer returns the program whose options this one also takes, or nil.
func (p *program) outer() *program {
	if p.parent == nil || slices.Contains(p.parent.traits, ownOptions) {
		return nil
	}
	return p.parent
}

// option finds an option by its name, or by the start of its name where the program allows that.
func (p *program) option(name string) *option {
	if p.has(cmdlet) || p.has(slashes) {
		name = strings.ToLower(name)
	}
	for level := p; level != nil; level = level.outer() {
		if o := level.options[name]; o != nil {
			return o
		}
	}
	mayAbbreviate := p.has(cmdlet) || p.has(abbreviates) && strings.HasPrefix(name, "--")
	if !mayAbbreviate {
		return nil
	}
	var only *option
	for full, o := range p.options {
		if strings.HasPrefix(full, name) {
			if only != nil {
				return nil
			}
			only = o
		}
	}
	return only
}

// An entry is a listed program. Its part of the table is read when it is first needed, since a hook needs few.
type entry struct {
	name   string
	blocks []string
	once   sync.Once
	read   *program
}

// entries has the listed programs by their names in lower case. Windows and macOS ignore case.
var entries = sync.OnceValue(func() map[string]*entry {
	all := make(map[string]*entry, 1024)
	named := func(name string) *entry {
		key := strings.ToLower(name)
		if all[key] == nil {
			all[key] = &entry{name: name}
		}
		return all[key]
	}
	for name := range strings.FieldsSeq(programList) {
		named(name)
	}
	for block := range blocks(argumentTable) {
		for name := range strings.SplitSeq(block[:strings.IndexAny(block, " :")], "|") {
			e := named(name)
			e.blocks = append(e.blocks, block)
		}
	}
	return all
})

// blocks yields each line that starts with a name, together with the indented lines below it.
func blocks(table string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		start, end := 0, 0
		for line := range strings.Lines(table + "\n") {
			if line[0] != '\t' {
				isBlock := end > start && table[start] != '#' && table[start] != '\n'
				if isBlock && !yield(table[start:end]) {
					return
				}
				start = end
			}
			end += len(line)
		}
	}
}

// lookUp returns the entry of a program's name, or nil.
func lookUp(name string) *entry {
	const maxName = 64
	if len(name) > maxName {
		return nil
	}
	return entries()[strings.TrimSuffix(strings.ToLower(name), ".exe")]
}

// IsListed reports whether a name is that of a known program, exactly as the list spells it.
func IsListed(name string) bool {
	e := lookUp(name)
	return e != nil && e.name == name
}

func (e *entry) program() *program {
	e.once.Do(func() {
		e.read = &program{}
		for _, block := range e.blocks {
			head, body, _ := strings.Cut(block, ":")
			e.read.define(strings.Fields(head)[1:], strings.Fields(body))
		}
	})
	return e.read
}

// define adds a block's words to the subcommands that its head names.
func (p *program) define(head, words []string) {
	if len(head) > 0 {
		for name := range strings.SplitSeq(head[0], "|") {
			p.subcommand(name).define(head[1:], words)
		}
		return
	}
	for _, text := range words {
		switch {
		case text[0] == '@':
			p.traits = append(p.traits, trait(text[1:]))
		case text[0] == '-', text[0] == '/':
			p.defineOption(text)
		case text[0] == '>':
			for name := range strings.SplitSeq(text[1:], "|") {
				p.subcommand(name)
			}
		case strings.HasSuffix(text, "..."):
			p.operands.rest = role(strings.TrimSuffix(text, "..."))
		case p.operands.rest != "":
			p.operands.last = role(text)
		default:
			p.operands.first = append(p.operands.first, role(text))
		}
	}
}

func (p *program) subcommand(name string) *program {
	if p.subcommands == nil {
		p.subcommands = map[string]*program{}
	}
	if p.subcommands[name] == nil {
		p.subcommands[name] = &program{parent: p, hasWholeOptions: p.hasWholeOptions}
	}
	return p.subcommands[name]
}

// defineOption reads a word such as "-e|--regexp=text@first-given".
func (p *program) defineOption(text string) {
	parts := strings.Split(text, "@")
	names, values, takesValue := strings.Cut(parts[0], "=")
	var o option
	names, o.mayAttach = strings.CutSuffix(names, "?")
	for _, name := range parts[1:] {
		o.traits = append(o.traits, trait(name))
	}
	if takesValue {
		for name := range strings.SplitSeq(values, ",") {
			o.values = append(o.values, role(name))
		}
	}
	if p.options == nil {
		p.options = map[string]*option{}
	}
	for name := range strings.SplitSeq(names, "|") {
		named := o
		named.name = name
		p.hasWholeOptions = p.hasWholeOptions || len(name) > 2 && name[1] != '-'
		if p.has(cmdlet) {
			name = strings.ToLower(name)
		}
		p.options[name] = &named
	}
}
