package cursor

import (
	"strconv"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/source"
)

// Cursor wraps what a person typed in the tag user_query, and puts its own tags before that.

// clientsQueries start the queries that Cursor sends when something has ended in the background.
var clientsQueries = []string{"Briefly inform the user about the task result", "Perform any necessary follow-up actions"}

// clientsTags start a message that has no query, and holds only context.
var clientsTags = []string{
	"<timestamp>", "<system_notification>", "<system_reminder>", "<user_info>", "<dynamic_tools>", "<available_subagent_types>",
	"[Previous conversation summary]",
}

// authorOf returns "" if a person may have written the message.
func authorOf(message string) string {
	_, query, hasQuery := strings.Cut(message, "<user_query>")
	isOnlyContext := !hasQuery && source.StartsWithAny(strings.TrimSpace(message), clientsTags...)
	if isOnlyContext || source.StartsWithAny(strings.TrimSpace(query), clientsQueries...) {
		return source.ByProgram
	}
	return ""
}

// timeIn reads a tag such as <timestamp>Saturday, Oct 24, 2026, 4:24 PM (UTC+5:30)</timestamp>, or returns the zero time.
func timeIn(message string) time.Time {
	context, _, _ := strings.Cut(message, "<user_query>")
	_, tag, _ := strings.Cut(context, "<timestamp>")
	tag, _, isClosed := strings.Cut(tag, ")</timestamp>")
	clock, zone, hasZone := strings.Cut(strings.ReplaceAll(tag, "\u202f", " "), " (UTC")
	offset, isOffset := offsetOf(zone)
	if !isClosed || !hasZone || !isOffset {
		return time.Time{}
	}
	for _, layout := range []string{"Monday, Jan 2, 2006, 3:04 PM", "Monday, January 2, 2006, 3:04 PM"} {
		local, err := time.Parse(layout, clock)
		if at := local.Add(-offset); err == nil && 1970 <= at.Year() && at.Year() <= 9999 {
			return at
		}
	}
	return time.Time{}
}

// offsetOf reads "", "+8" or "-3:30".
func offsetOf(zone string) (_ time.Duration, ok bool) {
	if zone == "" {
		return 0, true
	}
	hours, minutes, hasMinutes := strings.Cut(zone, ":")
	if !hasMinutes {
		minutes = "0"
	}
	if _, err := strconv.ParseInt(hours, 10, 8); err != nil {
		return 0, false
	}
	offset, err := time.ParseDuration(hours + "h" + minutes + "m")
	return offset, err == nil
}
