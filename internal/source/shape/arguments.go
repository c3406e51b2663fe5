package shape

import (
	"cmp"
	"slices"
	"strings"
)

// An invocation is a known program's arguments, sorted by the table.
type invocation struct {
	*program                           // that of the last subcommand
	subcommands, options, graveOptions []string
	// given are the traits of its options.
	given []trait
	uses  []use
	// hasUnknown is set if it has an option that the table lacks.
	hasUnknown bool

	rest  []word // not read yet
	plain []operand
	// The next operand is at least the one at the position low, and at most the one at high.
	// They differ after a word that may be an option's value, or may be several words.
	low, high    int
	optionsEnded bool
	// mayBeValue is set after an unknown option.
	mayBeValue bool
}

// A use is one word in its role, or all the words of a command.
type use struct {
	role  role
	words []word
}

// An operand gets its role once all options are known.
type operand struct {
	word
	low, high  int
	mayBeValue bool
}

func (v *invocation) has(t trait) bool { return v.program.has(t) || slices.Contains(v.given, t) }

// invoke sorts the arguments of a program.
func invoke(p *program, arguments []word) *invocation {
	v := &invocation{program: p, rest: arguments}
	if p.has(bundles) && len(arguments) > 0 && !strings.HasPrefix(arguments[0].text, "-") {
		v.bundle()
	}
	for len(v.rest) > 0 {
		a := v.rest[0]
		switch {
		case a.text == "--" && !v.optionsEnded:
			v.next()
			v.optionsEnded, v.mayBeValue = true, false
		case v.program.has(isShell) && strings.HasPrefix(a.text, "+"): // "+e" and "+o name" turn a shell's option off
			v.next()
			if strings.ContainsAny(a.text, "oO") && len(v.rest) > 0 {
				v.next()
			}
		case v.isOption(a):
			v.next()
			v.mayBeValue = false
			v.readOption(a)
		default:
			v.readOperand(a)
			v.mayBeValue = false
		}
	}
	v.assignRoles()
	return v
}

func (v *invocation) next() word {
	a := v.rest[0]
	v.rest = v.rest[1:]
	return a
}

func (v *invocation) isOption(a word) bool {
	switch {
	case v.optionsEnded, a.continues:
		return false
	case a.text == "-":
		return v.option("-") != nil
	case v.has(slashes):
		return strings.HasPrefix(a.text, "/")
	}
	return strings.HasPrefix(a.text, "-")
}

// bundle reads the "czf" of "tar czf a.tgz dir", whose values follow in the order of its letters.
func (v *invocation) bundle() {
	letters := v.next().text
	for _, letter := range letters {
		if v.option("-"+string(letter)) == nil {
			v.hasUnknown, v.rest = true, nil
			return
		}
	}
	for _, letter := range letters {
		v.take(v.option("-"+string(letter)), nil)
	}
}

func (v *invocation) readOption(a word) {
	separator := "="
	if v.has(cmdlet) || v.has(slashes) {
		separator = ":"
	}
	name, value, hasValue := strings.Cut(a.text, separator)
	o := v.option(name)
	isLetter := len(name) == 2 && separator == "=" && !v.hasWholeOptions
	switch {
	case o != nil && !hasValue:
		v.take(o, nil)
	case o != nil && !isLetter:
		v.take(o, new(a.with(value)))
	case v.readCluster(a):
	case strings.Trim(a.text, "-0123456789") == "": // as in "head -20"
	default:
		v.hasUnknown = true
		v.mayBeValue = !hasValue
		if hasValue && v.has(cmdlet) {
			v.high++ // it may have taken the place of an operand
		}
	}
}

// readCluster reads "-rf" or "/s/q". It keeps nothing unless it knows every letter, since the word may be a secret.
func (v *invocation) readCluster(a word) bool {
	mark, letters := a.text[:1], a.text[1:]
	switch {
	case v.has(slashes):
		letters = strings.ReplaceAll(letters, "/", "")
		if len(a.text) != 2*len(letters) {
			return false
		}
	case v.hasWholeOptions, v.has(cmdlet), strings.HasPrefix(letters, "-"):
		return false
	}
	var cluster []*option
	var attached *word
	for i := range len(letters) {
		o := v.option(mark + letters[i:i+1])
		if o == nil {
			return false
		}
		cluster = append(cluster, o)
		if takesValue := o.values != nil || o.mayAttach; takesValue && i+1 < len(letters) {
			attached = new(a.with(letters[i+1:]))
			break
		}
	}
	for _, o := range cluster {
		v.take(o, attached)
	}
	return true
}

// take notes an option, and reads its values. The first may have been attached to it.
func (v *invocation) take(o *option, attached *word) {
	if !slices.Contains(v.options, o.name) {
		v.options = append(v.options, o.name)
		v.given = append(v.given, o.traits...)
		if slices.Contains(o.traits, grave) {
			v.graveOptions = append(v.graveOptions, o.name)
		}
	}
	if o.mayAttach && attached == nil && slices.Contains(o.traits, edits) {
		v.skipSuffix()
	}
	for i, r := range o.values {
		switch {
		case i == 0 && attached != nil && r.takesRest():
			v.uses = append(v.uses, use{r, append([]word{*attached}, v.rest...)})
			v.rest = nil
		case i == 0 && attached != nil:
			v.uses = append(v.uses, use{r, []word{*attached}})
		case len(v.rest) == 0:
		case r.takesRest():
			v.takeRest(r)
		case r == asExec:
			v.takeExec()
		default:
			v.uses = append(v.uses, use{r, []word{v.next()}})
		}
		for len(v.rest) > 0 && v.rest[0].continues {
			v.uses = append(v.uses, use{r, []word{v.next()}})
		}
	}
}

// skipSuffix passes the value that "sed -i" takes on macOS. Else the script would be taken for a file.
func (v *invocation) skipSuffix() {
	if len(v.rest) == 0 {
		return
	}
	text := v.rest[0].text
	isSuffix := text == "bak" || text == "~" || strings.HasPrefix(text, ".")
	if text == "" || isSuffix && !v.has(firstGiven) {
		v.next()
	}
}

func (v *invocation) takeRest(r role) {
	v.uses = append(v.uses, use{r, v.rest})
	v.rest = nil
}

// takeExec reads the command of find's -exec.
func (v *invocation) takeExec() {
	var words []word
	for len(v.rest) > 0 {
		a := v.next()
		endsBatch := a.text == "+" && len(words) > 0 && words[len(words)-1].text == computed
		if a.text == ";" || endsBatch {
			break
		}
		words = append(words, a.with(strings.ReplaceAll(a.text, "{}", computed)))
	}
	v.uses = append(v.uses, use{asExec, words})
}

func (v *invocation) readOperand(a word) {
	if v.low == 0 && v.readSubcommand(a.text) {
		v.next()
		v.plain, v.high = nil, 0
		return
	}
	if a.continues && len(v.plain) > 0 {
		item := v.plain[len(v.plain)-1]
		item.word = v.next()
		v.plain = append(v.plain, item)
		return
	}
	// Git takes files after "--". Perl's arguments are files if it edits them.
	followsRevisions := v.has(revisions) && v.optionsEnded
	isEdited := v.has(interprets) && v.has(edits) && v.has(firstGiven) && !v.mayBeValue
	if followsRevisions || isEdited {
		v.uses = append(v.uses, use{asFile, []word{v.next()}})
		return
	}
	if r := v.roleOfRest(a); r != "" {
		v.takeRest(r)
		return
	}
	v.plain = append(v.plain, operand{v.next(), v.low, v.high, v.mayBeValue})
	v.high++
	mayBeOptions := a.splits && strings.HasPrefix(a.text, computed)
	if !v.mayBeValue && !mayBeOptions {
		v.low++
	}
}

func (v *invocation) readSubcommand(text string) bool {
	name := text
	if v.has(resources) && v.program.subcommands[name] == nil {
		// Of "pods,secrets" and "secret/name", the gravest kind counts.
		for item := range strings.SplitSeq(strings.ToLower(text), ",") {
			kind := item[:strings.IndexAny(item+"/", "/.")]
			known := v.program.subcommands[kind]
			if known != nil && (name == text || slices.Contains(known.traits, grave)) {
				name = kind
			}
		}
	}
	known := v.program.subcommands[name]
	if known == nil {
		return false
	}
	v.program = known
	v.subcommands = append(v.subcommands, name)
	return true
}

// roleOfRest returns the role of this and all further words, if they are another command's.
// Where the position is in doubt, only a known program or a script is taken to start one.
func (v *invocation) roleOfRest(a word) role {
	isCertain := v.low == v.high && !v.mayBeValue
	for _, r := range v.rolesAt(v.low, v.high) {
		startsCommand := lookUp(baseName(a.text)) != nil || isScript(a.text)
		setsVariable := r == asCommand && isAssignment(a.text)
		switch {
		case !r.takesRest():
		case r == asScript && v.has(inline):
			return r
		case setsVariable, isCertain:
			return r
		case r == asWords && strings.Contains(a.text, " "), startsCommand:
			return r
		}
	}
	return ""
}

// rolesAt returns the roles of the operands at these positions, but for that of the last operand.
func (v *invocation) rolesAt(low, high int) []role {
	first := v.operands.first
	if v.has(firstGiven) && len(first) > 0 {
		first = first[1:]
	}
	roles := first[min(low, len(first)):min(high+1, len(first))]
	if high >= len(first) {
		roles = append(slices.Clip(roles), cmp.Or(v.operands.rest, asText))
	}
	return roles
}

// assignRoles gives each operand the role that it has in every position where it may be.
func (v *invocation) assignRoles() {
	for i, a := range v.plain {
		roles := v.rolesAt(a.low, a.high)
		r := roles[0]
		isLast := i == len(v.plain)-1 && i > 0
		if isLast && v.operands.last != "" && !v.has(lastGiven) {
			r, roles = v.operands.last, nil
		}
		isCertain := !a.mayBeValue && !slices.ContainsFunc(roles, func(other role) bool { return other != r })
		switch {
		case isCertain:
			v.uses = append(v.uses, use{r, []word{a.word}})
		case slices.Contains(roles, asRefspec):
			v.uses = append(v.uses, use{asRefspec, []word{a.word}})
		case r.takesRest(), r == asText && len(roles) == 1:
		default:
			// What stands for the word is computed, so nothing of it is kept.
			v.uses = append(v.uses, use{doubtfulRole(r, roles), []word{{text: computed}}})
		}
	}
}

// doubtfulRole returns what must be assumed of a word that may have any of these roles.
func doubtfulRole(r role, others []role) role {
	for _, r := range append([]role{r}, others...) {
		switch r {
		case asCd:
			return asCd
		case asFile, asWrite, asSource, asTarget:
			return asFile
		}
	}
	return asText
}
