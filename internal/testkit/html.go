package testkit

import (
	"html"
	"regexp"
)

// WithoutTags returns the text of a page of ours.
func WithoutTags(page string) string {
	return html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, ""))
}
