package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// identify returns a release's version, without its v, and its time. What is not given comes from the checkout's commit.
func identify(checkout, version, epoch string) (string, time.Time, error) {
	if version != "" {
		version = "v" + strings.TrimPrefix(version, "v")
		if semver.Canonical(version) != version {
			return "", time.Time{}, fmt.Errorf("%q is not a version such as 1.2.0 or 1.2.0-rc.1", version[1:])
		}
	}
	needsNoGit := version != "" && epoch != ""
	if !needsNoGit {
		head, err := readCommit(checkout)
		if err != nil {
			return "", time.Time{}, fmt.Errorf("%w\nWithout Git, give both VERSION and SOURCE_DATE_EPOCH", err)
		}
		if version == "" {
			version = head.version()
		}
		if head.isDirty {
			version += "+dirty"
		}
		if epoch == "" {
			return version[1:], head.time, nil
		}
	}
	given, err := parseEpoch(epoch)
	return version[1:], given, err
}

func parseEpoch(text string) (time.Time, error) {
	const startOfZip = 315532800 // the earliest time that a zip file can hold
	seconds, err := strconv.ParseInt(text, 10, 64)
	if err != nil || seconds < startOfZip {
		return time.Time{}, fmt.Errorf("SOURCE_DATE_EPOCH must be the seconds since 1970 of a time after 1979, and is %q", text)
	}
	return time.Unix(seconds, 0).UTC(), nil
}

type commit struct {
	hash    string
	time    time.Time
	isDirty bool
	// tag and earlierTag are the highest versions at the commit, and at it or before. Each may be "".
	tag, earlierTag string
}

func readCommit(checkout string) (c commit, err error) {
	git := func(args ...string) (string, error) { return output(checkout, nil, "git", args...) }
	line, err := git("log", "-1", "--no-show-signature", "--format=%H %ct")
	if err != nil {
		return c, err
	}
	var seconds int64
	if _, err := fmt.Sscan(line, &c.hash, &seconds); err != nil {
		return c, err
	}
	c.time = time.Unix(seconds, 0).UTC()
	changes, err := git("status", "--porcelain", "--untracked-files=normal")
	if err != nil {
		return c, err
	}
	c.isDirty = changes != ""
	tags, err := git("tag", "--points-at", "HEAD")
	if err != nil {
		return c, err
	}
	c.tag = highestVersion(tags)
	tags, err = git("tag", "--merged", "HEAD")
	c.earlierTag = highestVersion(tags)
	return c, err
}

func highestVersion(tags string) (highest string) {
	for tag := range strings.FieldsSeq(tags) {
		if semver.Canonical(tag) == tag && semver.Compare(tag, highest) > 0 {
			highest = tag
		}
	}
	return highest
}

// version is the commit's tag, or else the version that Go gives an untagged commit, which sorts between the releases around it.
func (c commit) version() string {
	if c.tag != "" {
		return c.tag
	}
	return module.PseudoVersion("", c.earlierTag, c.time, c.hash[:12])
}
