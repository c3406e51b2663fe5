package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestNoticesAreThoseOfTheLinkedPackages(t *testing.T) {
	module := t.TempDir()
	all := map[string]dependency{"example.com/m v1.0.0": {module, []string{filepath.Join(module, "linked", "deep")}}}
	add := func(name, text string) { write(t, filepath.Join(module, name), text, 0o644) }
	add("linked/deep/license_test.go", "source")
	add("unlinked/LICENSE", "GNU GENERAL PUBLIC LICENSE")
	_, err := noticesOf(all)
	refused(t, err, "example.com/m v1.0.0 has no licence file")

	add("NOTICE.txt", "its notice")
	add("linked/LICENSE-MIT", "borrowed terms")
	text := string(must(noticesOf(all)))
	has(t, text, "example.com/m v1.0.0: NOTICE.txt\n\nits notice\n")
	has(t, text, "example.com/m v1.0.0: linked/LICENSE-MIT\n\nborrowed terms\n")
	equal(t, strings.Count(text, "example.com/m"), 2, "the notices")

	add("COPYING", "GNU LESSER GENERAL PUBLIC LICENSE")
	_, err = noticesOf(all)
	refused(t, err, "has a licence of the GPL family in COPYING")
}
