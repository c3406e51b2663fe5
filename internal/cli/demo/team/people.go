package team

import (
	"slices"

	"github.com/deedlog/deedlog/internal/source"
)

const (
	opus   = "claude-opus-4-5"
	sonnet = "claude-sonnet-4-5"
	haiku  = "claude-haiku-4-5"
	gpt    = "gpt-5"
	codex5 = "gpt-5-codex"
)

// A person owns a token.
type person struct {
	account, host, home string
	// hook is the source of their client's hooks.
	hook string
	// version is their client's. joined is how many days ago they began to use the gateway, or 0 if they have yet to.
	version string
	joined  int
	models  []string
	repos   []*repo
	// busy is the chance, in percent, of a session in a morning or an afternoon.
	busy int
	// isJob is set if nobody sits at the client.
	isJob bool
}

func (p *person) email() string { return p.account + "@example.com" }

type staff struct{ ana, ben, chloe, diego, elif, femi, grace, hiro, ci *person }

func newStaff() staff {
	payments, shop, data, infra, identity := paymentsAPI(), storefront(), dataPipeline(), infrastructure(), identityService()
	claude, codex := source.ClaudeHook, source.CodexHook
	return staff{
		ana: &person{
			account: "ana", host: "ana-mbp", home: "/Users/ana", busy: 45, version: "2.1.328", joined: 30,
			hook: claude, models: []string{opus, opus, sonnet}, repos: []*repo{payments, payments, identity},
		},
		ben: &person{
			account: "ben", host: "ben-thinkpad", home: "/home/ben", busy: 25, version: "2.1.328", joined: 21,
			hook: claude, models: []string{sonnet, opus}, repos: []*repo{infra, infra, payments},
		},
		chloe: &person{
			account: "chloe", host: "chloe-mbp", home: "/Users/chloe", busy: 35, version: "2.1.326", joined: 21,
			hook: claude, models: []string{sonnet}, repos: []*repo{shop},
		},
		diego: &person{
			account: "diego", host: "diego-xps", home: "/home/diego", busy: 30, version: "0.162.0", joined: 21,
			hook: codex, models: []string{codex5, codex5, gpt}, repos: []*repo{shop, payments},
		},
		elif: &person{
			account: "elif", host: "elif-mbp", home: "/Users/elif", busy: 25, version: "2.1.319",
			hook: claude, models: []string{sonnet, sonnet, opus}, repos: []*repo{data},
		},
		femi: &person{
			account: "femi", host: "femi-desktop", home: "/home/femi", busy: 25, version: "0.160.0",
			hook: codex, models: []string{codex5, gpt}, repos: []*repo{data, identity},
		},
		grace: &person{
			account: "grace", host: "grace-mba", home: "/Users/grace", busy: 15, version: "2.1.319", joined: 21,
			hook: claude, models: []string{opus}, repos: []*repo{infra, identity},
		},
		hiro: &person{
			account: "hiro", host: "hiro-framework", home: "/home/hiro", busy: 20, version: "2.1.328", joined: 21,
			hook: claude, models: []string{sonnet}, repos: []*repo{identity, shop},
		},
		ci: &person{
			account: "ci", host: "ci-runner-1", home: "/home/ci", isJob: true, version: "2.1.326", joined: 14,
			hook: claude, models: []string{haiku, sonnet}, repos: []*repo{payments, shop, data, identity},
		},
	}
}

func (s staff) developers() []*person {
	return []*person{s.ana, s.ben, s.chloe, s.diego, s.elif, s.femi, s.grace, s.hiro}
}

// active leaves out the developer whose host has gone quiet.
func (s staff) active() []*person {
	return slices.DeleteFunc(s.developers(), func(p *person) bool { return p == s.grace })
}
