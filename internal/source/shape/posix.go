package shape

import (
	"errors"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// posix reads a script of sh, bash or zsh. A shell runs the statements before an error, so those count.
func (w *walker) posix(text string, in stream) stream {
	statements, err := parse(text, syntax.LangBash)
	if ending, isOpen := missingEnding(err); isOpen {
		statements, err = parse(text+"\n"+ending+"\n", syntax.LangBash)
	}
	if err != nil && !errors.Is(err, errTooDeep) && !w.isDoubtful {
		if inZsh, zshErr := parse(text, syntax.LangZsh); zshErr == nil {
			statements, err = inZsh, nil
		}
	}
	w.unparsed = w.unparsed || err != nil
	return w.statements(statements, in)
}

var errTooDeep = errors.New("the script is nested too deeply")

// parse returns the whole statements before the first error.
func parse(text string, variant syntax.LangVariant) (statements []*syntax.Stmt, err error) {
	for statement, failure := range syntax.NewParser(syntax.Variant(variant)).StmtsSeq(shallowReader{strings.NewReader(text)}) {
		if failure != nil {
			err = failure
		} else if err == nil {
			statements = append(statements, statement)
		}
	}
	return statements, err
}

// missingEnding returns the word that would close a here-document. A shell takes the end of the text for it.
func missingEnding(err error) (string, bool) {
	failure, ok := errors.AsType[syntax.ParseError](err)
	if !ok {
		return "", false
	}
	quoted, isOpen := strings.CutPrefix(failure.Text, "unclosed here-document ")
	return strings.Trim(quoted, "`\""), isOpen
}

// A shallowReader stops the parser before it overflows the stack, from which Go cannot recover.
// The parser has no limit of its own, but asks for each KiB from the depth that it has reached.
type shallowReader struct{ text *strings.Reader }

func (r shallowReader) Read(buffer []byte) (int, error) {
	const maxFrames = 10_000
	var frame [1]uintptr
	if runtime.Callers(maxFrames, frame[:]) > 0 {
		return 0, errTooDeep
	}
	return r.text.Read(buffer)
}

func (w *walker) statements(list []*syntax.Stmt, in stream) (out stream) {
	for _, statement := range list {
		next := w.statement(statement, in)
		out = stream{from: sources(out.from, next.from...), text: next.text}
	}
	return out
}

func (w *walker) statement(s *syntax.Stmt, in stream) (out stream) {
	if s == nil || !w.descend() {
		return stream{}
	}
	defer w.ascend()
	if s.Background || s.Coprocess || s.Disown {
		defer func(outer scope) { w.scope = outer }(w.scope)
	}
	var files []redirection
	inRedirections := w.setAside(func() { files, in = w.redirections(s.Redirs, in) })
	if call, isSimple := s.Cmd.(*syntax.CallExpr); isSimple {
		out = w.call(call, files, in)
	} else {
		bare := w.setAside(func() { w.run(nil, files, stream{}) })
		out = w.compound(s.Cmd, in)
		w.commands = append(w.commands, bare...)
	}
	w.commands = append(w.commands, inRedirections...)
	return out
}

func (w *walker) call(call *syntax.CallExpr, files []redirection, in stream) stream {
	w.assignments(call.Assigns, in)
	var words []word
	within := w.setAside(func() { words = w.arguments(call.Args, in) })
	out := w.run(words, files, in)
	w.commands = append(w.commands, within...)
	return out
}

// assignments keeps no value, but only which programs it has come from.
func (w *walker) assignments(list []*syntax.Assign, in stream) {
	for _, assignment := range list {
		from := w.substitutions(assignment, in)
		if assignment.Name != nil {
			w.variables[assignment.Name.Value] = from
		}
	}
}

func (w *walker) compound(node syntax.Command, in stream) (out stream) {
	branch := func(list []*syntax.Stmt) {
		w.perhaps(func() { out.from = sources(out.from, w.statements(list, in).from...) })
	}
	switch node := node.(type) {
	case nil:
	case *syntax.BinaryCmd:
		return w.chain(node, in)
	case *syntax.Block:
		return w.statements(node.Stmts, in)
	case *syntax.Subshell:
		w.inSubshell(func() { out = w.statements(node.Stmts, in) })
	case *syntax.IfClause:
		for clause := node; clause != nil; clause = clause.Else {
			w.perhaps(func() {
				w.statements(clause.Cond, in)
				branch(clause.Then)
			})
		}
	case *syntax.WhileClause:
		branch(slices.Concat(node.Cond, node.Do))
	case *syntax.ForClause:
		w.substitutions(node.Loop, in)
		branch(node.Do)
	case *syntax.CaseClause:
		w.substitutions(node.Word, in)
		for _, item := range node.Items {
			w.arguments(item.Patterns, in)
			branch(item.Stmts)
		}
	case *syntax.FuncDecl:
		w.function(node)
	case *syntax.TimeClause:
		w.add(&command{wraps: node.Stmt != nil}).Program = "time"
		return w.statement(node.Stmt, in)
	case *syntax.CoprocClause:
		w.inSubshell(func() { w.statement(node.Stmt, stream{}) })
	case *syntax.DeclClause:
		w.run([]word{{text: node.Variant.Value}}, nil, in)
		w.assignments(node.Args, in)
	default:
		w.substitutions(node, in)
	}
	return out
}

// function reads a function's body where it is declared. It may be called from any folder.
func (w *walker) function(node *syntax.FuncDecl) {
	w.inSubshell(func() {
		w.dir, w.previous = unknown, ""
		w.statement(node.Body, stream{})
		hasMoved := w.previous != ""
		if hasMoved && node.Name != nil {
			w.movers[node.Name.Value] = true
		}
	})
}

func isPipe(op syntax.BinCmdOperator) bool { return op == syntax.Pipe || op == syntax.PipeAll }

// chain reads a pipeline, or a list with && and ||. The tree leans left, and is as deep as the chain is long.
func (w *walker) chain(last *syntax.BinaryCmd, in stream) (out stream) {
	links := []*syntax.BinaryCmd{last}
	for {
		left := links[len(links)-1].X
		link, isLink := left.Cmd.(*syntax.BinaryCmd)
		if !isLink || len(left.Redirs) > 0 || isPipe(link.Op) != isPipe(last.Op) {
			break
		}
		links = append(links, link)
	}
	slices.Reverse(links)
	if isPipe(last.Op) {
		w.inSubshell(func() { out = w.statement(links[0].X, in) })
		for _, link := range links {
			w.inSubshell(func() { out = w.statement(link.Y, out) })
		}
		return out
	}
	start := w.dir
	out = w.statement(links[0].X, in)
	for _, link := range links {
		read := func() { out = stream{from: sources(out.from, w.statement(link.Y, in).from...)} }
		if link.Op == syntax.OrStmt {
			w.otherwise(start, read)
		} else {
			read()
		}
	}
	return out
}

// otherwise reads what follows ||. Any cd since the list's start may be what has failed.
func (w *walker) otherwise(start string, read func()) {
	ifSucceeded := w.scope
	if w.dir != start {
		w.dir = unknown
	}
	w.previous = ""
	read()
	hasMoved := w.previous != ""
	w.scope = ifSucceeded
	if hasMoved {
		w.dir = unknown
	}
}

// substitutions reads the commands within a node, and returns the programs whose output goes into it.
func (w *walker) substitutions(node syntax.Node, in stream) (from []string) {
	read := func(list []*syntax.Stmt) {
		w.inSubshell(func() { from = sources(from, w.statements(list, in).from...) })
	}
	syntax.Walk(node, func(node syntax.Node) bool {
		switch node := node.(type) {
		case nil:
			w.ascend()
			return true
		case *syntax.CmdSubst:
			read(node.Stmts)
			return false
		case *syntax.ProcSubst:
			read(node.Stmts)
			return false
		}
		return w.descend()
	})
	return from
}

// A redirection is to or from a file.
type redirection struct {
	file   word
	writes bool
}

// redirections returns a statement's files, and its input.
func (w *walker) redirections(list []*syntax.Redirect, piped stream) (files []redirection, in stream) {
	in = piped
	for _, r := range list {
		target := w.word(r.Word.Parts, piped)
		given := in
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			given = w.hereDocument(r, piped)
		case syntax.WordHdoc:
			given = stream{from: target.from, text: target.text}
		case syntax.DplIn:
		case syntax.RdrIn:
			given = stream{from: target.from}
			files = append(files, redirection{file: target})
		default:
			isDescriptor := r.Op == syntax.DplOut && strings.Trim(target.text, "0123456789-"+computed) == ""
			if !isDescriptor {
				files = append(files, redirection{file: target, writes: true})
			}
		}
		if r.N == nil || r.N.Value == "0" {
			in = given
		}
	}
	return files, in
}

func (w *walker) hereDocument(r *syntax.Redirect, in stream) stream {
	if r.Hdoc == nil {
		return stream{}
	}
	ending := r.Word.Lit()
	if isQuoted := ending == "" || strings.Contains(ending, `\`); isQuoted {
		return stream{text: r.Hdoc.Lit()}
	}
	var body word
	var text strings.Builder
	w.quoted(&body, &text, r.Hdoc.Parts, in)
	return stream{from: body.from, text: text.String()}
}
