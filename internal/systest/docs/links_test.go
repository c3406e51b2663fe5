package docs

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/deedlog/deedlog/internal/testkit"
)

var repository = os.DirFS("../../..")

var (
	fencedCode   = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	link         = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchors = regexp.MustCompile(`[^\pL\pN_ -]`)
	docsPath     = regexp.MustCompile(`\bdocs/[\w/-]+\.(?:md|png|svg)\b`)
)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	pages := filesEndingIn(t, ".md")
	Equal(t, len(pages) > 30, true, "whether the pages were found")
	for _, page := range pages {
		for _, target := range brokenLinks(repository, page) {
			t.Errorf("%s links to %s, which is not there", page, target)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{
		"a/page.md": {Data: []byte("# Top\n[1](#top) [2](../b.md#the-trust-file) [3](https://example.com/x) [4](../a)\n" +
			"[5](b.md) [6](../b.md#top) [7](#comment)\n```sh\n# comment\n[8](in-code.md)\n```\n")},
		"b.md": {Data: []byte("## The `trust` file?\n")},
	}
	Equal(t, fmt.Sprint(brokenLinks(files, "a/page.md")), "[b.md ../b.md#top #comment]", "the broken links")
}

func TestEveryPageThatSourceNamesExists(t *testing.T) {
	named := 0
	for _, file := range filesEndingIn(t, ".go", ".ts", ".yaml", ".sol", ".txtar", ".md", ".html", "package.json", "Makefile") {
		for _, page := range docsPath.FindAllString(textOf(repository, file), -1) {
			named++
			if _, err := fs.Stat(repository, page); err != nil {
				t.Errorf("%s names %s, which is not there", file, page)
			}
		}
	}
	Equal(t, named > 30, true, "whether the names were found")
}

// brokenLinks returns the relative links of a page that lead to no file, or to no heading.
func brokenLinks(files fs.FS, page string) (broken []string) {
	for _, match := range link.FindAllStringSubmatch(proseOf(files, page), -1) {
		target := match[1]
		if !strings.Contains(target, "://") && !resolves(files, page, target) {
			broken = append(broken, target)
		}
	}
	return broken
}

func resolves(files fs.FS, page, target string) bool {
	name, anchor, hasAnchor := strings.Cut(target, "#")
	if name != "" {
		page = path.Join(path.Dir(page), name)
	}
	if _, err := fs.Stat(files, page); err != nil {
		return false
	}
	return !hasAnchor || slices.Contains(anchorsOf(files, page), anchor)
}

// anchorsOf returns the anchors that GitHub gives to a page's headings.
func anchorsOf(files fs.FS, page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(proseOf(files, page), -1) {
		words := notInAnchors.ReplaceAllString(strings.ToLower(match[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

// filesEndingIn leaves out what is hidden, installed or built.
func filesEndingIn(t *testing.T, endings ...string) (files []string) {
	OK(t, fs.WalkDir(repository, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		hidden := name != "." && strings.HasPrefix(name, ".")
		if entry.IsDir() && (hidden || name == "node_modules" || name == "dist") {
			return fs.SkipDir
		}
		if slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) }) {
			files = append(files, file)
		}
		return nil
	}))
	return files
}

func textOf(files fs.FS, file string) string { return string(Must(fs.ReadFile(files, file))) }

func proseOf(files fs.FS, page string) string {
	return fencedCode.ReplaceAllString(textOf(files, page), "")
}
