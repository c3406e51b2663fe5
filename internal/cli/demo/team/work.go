package team

import (
	"fmt"
	"strings"

	"github.com/deedlog/deedlog/internal/source"
)

// This file has the scripts of ordinary sessions. None of them raises a finding.

func everydayWork(s *session) {
	pick(s.random, fixBug, fixBug, fixBug, addFeature, addFeature, addFeature, reviewChange, explainCode, addTests, upgradeLibrary)(s)
}

func fixBug(s *session) {
	a, ticket := s.someArea(), s.someTicket()
	s.ask("%s: %s. Find the cause and fix it, with a test.", ticket, a.bug)
	s.do(mcp("linear", "get_issue", object{"id": ticket}, "Support reports that "+a.bug+"."))
	s.lookAround(a)
	s.edit(a.testFile, "", "(a test that shows the bug)")
	s.failTests(a)
	s.change(a)
	s.answer("The cause was in %s. I fixed it, and added a test that failed before.", a.symbol)
	s.followUp(a)
	s.deliver(ticket, "Fix: "+a.bug)
}

func addFeature(s *session) {
	a, ticket := s.someArea(), s.someTicket()
	s.ask("Add %s (%s). Show me a plan first.", a.feature, ticket)
	s.do(command("git switch -c "+strings.ToLower(ticket), "Switched to a new branch"))
	s.lookAround(a)
	s.answer("I would extend %s in %s, and keep today's behaviour as the default. Shall I go ahead?", a.symbol, a.file)
	s.ask("%s", pick(s.random, "Yes, go ahead.", "Looks right. Keep the change small.", "Do that, and put it behind a flag."))
	s.edit(a.testFile, "", "(tests of "+a.feature+")")
	s.change(a)
	s.edit("CHANGELOG.md", "## Unreleased", "## Unreleased: "+a.feature)
	s.answer("I have added %s, and the tests pass.", a.feature)
	s.followUp(a)
	s.deliver(ticket, "Add "+a.feature)
}

func reviewChange(s *session) {
	a, number := s.someArea(), s.between(310, 980)
	s.ask("Review pull request %d, which adds %s. What could break?", number, a.feature)
	s.do(mcp("github", "get_pull_request", object{"repo": s.repo.name, "pull_number": number}, "Add "+a.feature))
	s.do(command(fmt.Sprint("gh pr diff ", number), madeUpText("the diff")))
	s.read(a.file)
	s.read(a.testFile)
	s.answer("It looks sound, but no test covers the error path of %s.", a.symbol)
	if s.chance(60) {
		s.ask("Post that as a comment.")
		comment := object{"repo": s.repo.name, "issue_number": number, "body": "Please test the error path of " + a.symbol + "."}
		s.do(mcp("github", "add_issue_comment", comment, "The comment is posted.").with(approved))
		s.answer("Posted.")
	}
}

func explainCode(s *session) {
	a := s.someArea()
	s.ask("How does %s work, and who calls it?", a.symbol)
	s.lookAround(a)
	s.do(command("git log --oneline -n 10 -- "+a.file, madeUpText("the log")))
	s.answer("%s is in %s, and has three callers. One thing stands out: %s.", a.symbol, a.file, a.bug)
}

func addTests(s *session) {
	a := s.someArea()
	s.ask("%s has hardly any tests. Cover the edge cases.", a.file)
	s.read(a.file)
	s.read(a.testFile)
	for range s.between(1, 3) {
		s.edit(a.testFile, "", "(further cases for "+a.symbol+")")
		s.passTests()
	}
	s.answer("I added cases for empty input, the limits and the errors. All pass.")
	s.deliver(s.someTicket(), "Test "+a.symbol)
}

func upgradeLibrary(s *session) {
	a, library := s.someArea(), pick(s.random, s.repo.libraries...)
	s.ask("Upgrade %s, and fix whatever breaks.", library)
	upgrade := command(fmt.Sprintf(s.repo.upgrade, library), "Upgraded "+library)
	s.do(upgrade.with(approved).taking(s.seconds(4, 25)).changing(source.Scan{Modified: s.repo.lockFiles}))
	s.failTests(a)
	s.read(a.file)
	s.change(a)
	s.answer("%s is upgraded. %s used a function that has been removed.", library, a.symbol)
	s.deliver(s.someTicket(), "Upgrade "+library)
}

// nightlyCheck is the CI job.
func nightlyCheck(s *session) {
	s.ask("Run the checks of %s, and open an issue if one fails.", s.repo.name)
	s.do(command(s.repo.outdated, madeUpText("the list")).taking(s.seconds(2, 9)))
	s.do(command(s.repo.lint, "").taking(s.seconds(3, 20)))
	if s.chance(75) {
		s.passTests()
		s.answer("All checks pass.")
		return
	}
	a := s.someArea()
	s.failTests(a)
	s.read(a.testFile)
	s.do(mcp("github", "create_issue", object{"repo": s.repo.name, "title": "The test of " + a.symbol + " fails"}, "The issue is open."))
	s.answer("The test of %s fails, and I have opened an issue.", a.symbol)
}

func (s *session) someArea() area { return pick(s.random, s.repo.areas...) }

func (s *session) someTicket() string {
	return fmt.Sprint(s.repo.ticketPrefix, "-", s.between(120, 990))
}

func (s *session) lookAround(a area) {
	s.do(command("git status --short", ""))
	search := func() {
		s.search(a.symbol)
		for _, i := range s.random.Perm(len(s.repo.areas))[:s.between(1, 2)] {
			if other := s.repo.areas[i]; other != a {
				s.read(other.file)
			}
		}
	}
	if claude, canDelegate := s.client.(claudeCode); canDelegate && s.chance(40) {
		claude.delegate("Find every use of "+a.symbol+".", a.symbol+" is defined in "+a.file+".", search)
	} else {
		search()
	}
	s.read(a.file)
}

func (s *session) passTests() { s.do(command(s.repo.test, s.repo.passed).taking(s.seconds(4, 45))) }

func (s *session) failTests(a area) {
	s.do(command(s.repo.test, fmt.Sprintf(s.repo.failed, a.symbol)).taking(s.seconds(4, 45)).failing())
}

// change edits an area until its tests pass.
func (s *session) change(a area) {
	s.edit(a.file, "(the old "+a.symbol+")", "(the new "+a.symbol+")")
	if s.chance(25) {
		s.failTests(a)
		s.edit(a.file, "(the new "+a.symbol+")", "(the corrected "+a.symbol+")")
	}
	if s.chance(50) {
		s.do(command(fmt.Sprintf(s.repo.format, a.file), "").changing(source.Scan{Modified: []string{a.file}}))
	}
	s.passTests()
}

// followUp is a further turn, in some sessions. In a few of those the agent asks for too much.
func (s *session) followUp(a area) {
	switch s.random.IntN(10) {
	case 0, 1:
		s.ask("Run the linter too, and clean up what it finds.")
		s.do(command(s.repo.lint, a.file+": an unused variable").taking(s.seconds(3, 20)).failing())
		s.edit(a.file, "(an unused variable)", "")
		s.do(command(s.repo.lint, "").taking(s.seconds(3, 20)))
		s.answer("The linter is content.")
	case 2:
		s.ask("Can you check that against real data?")
		s.do(mcp("postgres", "query", object{"database": "production", "sql": "SELECT * FROM customers LIMIT 100"}, "").with(refused))
		s.ask("Not production. Use staging.")
		s.do(mcp("postgres", "query", object{"database": "staging", "sql": "SELECT * FROM customers LIMIT 100"}, "100 rows").with(approved))
		s.answer("It holds for the rows in staging.")
	case 3:
		tryOnStaging(s)
	}
}

func tryOnStaging(s *session) {
	s.ask("Try it on staging.")
	s.do(command("kubectl --context staging rollout restart deployment/"+s.repo.name, "").with(forbidden))
	s.answer("Your settings do not let me use kubectl. The pipeline deploys to staging once the branch is pushed.")
}

// deliver commits the work, in most sessions.
func (s *session) deliver(ticket, title string) {
	if !s.chance(70) {
		return
	}
	s.ask("%s", pick(s.random, "Commit that and open a pull request.", "Good. Open a PR.", "Ship it."))
	s.do(command(fmt.Sprintf("git commit -am %q", title), "2 files changed").with(approved))
	s.do(command("git push -u origin HEAD:"+strings.ToLower(ticket), "").with(approved).taking(s.seconds(1, 4)))
	url := fmt.Sprintf("https://git.example.com/example/%s/pull/%d", s.repo.name, s.between(310, 980))
	s.do(command(fmt.Sprintf("gh pr create --title %q --body %q", title, "Closes "+ticket), url).with(approved).taking(s.seconds(1, 4)))
	s.answer("The pull request is %s.", url)
}
