package bench

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// number keeps three significant digits.
func number(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
	return humanize.Commaf(rounded)
}

func withUnit(value, unit string) string {
	switch unit {
	case "", perSecond, times, "%":
		return value + unit
	}
	return value + " " + unit
}

func (f *figure) String() string {
	if f == nil {
		return ""
	}
	text := withUnit(number(f.Mean), f.Unit)
	switch {
	case f.Exact && f.Mean == float64(int64(f.Mean)):
		return withUnit(humanize.Commaf(f.Mean), f.Unit)
	case f.Exact || f.Mean == 0:
		return text
	case len(f.Samples) == 1:
		return text + " (once)"
	}
	if text += fmt.Sprintf(" ±%.0f%%", 100*f.Deviation/f.Mean); f.Unstable {
		text += " †"
	}
	return text
}

func markdown(head []string, rows [][]string) string {
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	text := line(head) + strings.Repeat("|---", len(head)) + "|\n"
	for _, row := range rows {
		text += line(row)
	}
	return text
}

func appendNew(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}

// pivot lays figures out by row and column, each in the order of first use.
func pivot(figures []*figure) string {
	var names, columns []string
	cells := map[[2]string]*figure{}
	for _, f := range figures {
		names, columns = appendNew(names, f.Row), appendNew(columns, f.Column)
		cells[[2]string{f.Row, f.Column}] = f
	}
	var rows [][]string
	for _, name := range names {
		row := []string{name}
		for _, column := range columns {
			row = append(row, cells[[2]string{name, column}].String())
		}
		rows = append(rows, row)
	}
	return markdown(append([]string{""}, columns...), rows)
}

func targets(figures []*figure) string {
	var works []string
	worst := map[string]*figure{}
	for _, f := range figures {
		if works = appendNew(works, f.Target.Work); worst[f.Target.Work] == nil || f.margin() < worst[f.Target.Work].margin() {
			worst[f.Target.Work] = f
		}
	}
	var rows [][]string
	for _, work := range works {
		f := worst[work]
		bound, verdict := "at least "+number(f.Target.AtLeast), "met"
		if f.Target.AtMost > 0 {
			bound = "at most " + number(f.Target.AtMost)
		}
		if f.margin() < 1 {
			verdict = "**missed**"
		}
		rows = append(rows, []string{work, f.String(), withUnit(bound, f.Unit), verdict})
	}
	return markdown([]string{"Work", "Measured", "Target", ""}, rows)
}

// provenance has a row for each machine, commit and day.
func provenance(results []result) string {
	var rows [][]string
	for _, r := range results {
		m := r.Machine
		row := []string{r.Group, fmt.Sprintf("%s, %d cores, %s, %s", m.CPU, m.Cores, m.System, m.FileSystem), m.Go + ", Node " + m.Node, m.Commit, r.Date}
		if i := slices.IndexFunc(rows, func(other []string) bool { return slices.Equal(other[1:], row[1:]) }); i >= 0 {
			rows[i][0] += ", " + r.Group
		} else {
			rows = append(rows, row)
		}
	}
	return markdown([]string{"Groups", "Machine", "Tools", "Commit", "Date"}, rows)
}

// tables returns every generated table, by the name in its markers.
func tables(results []result) map[string]string {
	byTable := map[string][]*figure{}
	var bounded []*figure
	for _, r := range results {
		for _, f := range r.Figures {
			if byTable[f.Table] = append(byTable[f.Table], f); f.Target != nil {
				bounded = append(bounded, f)
			}
		}
	}
	all := map[string]string{"machines": provenance(results)}
	for name, figures := range byTable {
		all[name] = pivot(figures)
	}
	if bounded != nil {
		all["targets"] = targets(bounded)
	}
	return all
}

var marked = regexp.MustCompile(`(?s)<!-- table: (\S+) -->\n.*?<!-- end -->`)

// splice puts the tables between their markers, and takes those that it used out of the map.
func splice(page string, tables map[string]string) (spliced string, missing []string) {
	spliced = marked.ReplaceAllStringFunc(page, func(old string) string {
		name := marked.FindStringSubmatch(old)[1]
		table, ok := tables[name]
		if delete(tables, name); !ok {
			missing = append(missing, name)
			return old
		}
		return "<!-- table: " + name + " -->\n\n" + table + "\n<!-- end -->"
	})
	return spliced, missing
}

// generated returns the docs as the results have them, by path. With what is there, it
// returns an error for a marker with no table, and for a table with no marker.
func generated(results []result) (files map[string]string, err error) {
	files, left := map[string]string{}, tables(results)
	for _, path := range []string{"../docs/reference/performance.md", "../docs/contributing/design-choices.md"} {
		page, unread := os.ReadFile(path)
		if unread != nil {
			return nil, unread
		}
		var missing []string
		if files[path], missing = splice(string(page), left); missing != nil {
			err = errors.Join(err, fmt.Errorf("%s: there are no results for %v", path, missing))
		}
	}
	if len(left) > 0 {
		err = errors.Join(err, fmt.Errorf("no page shows %v", slices.Sorted(maps.Keys(left))))
	}
	svg, undrawn := chart(results)
	if undrawn == nil {
		files["../docs/contributing/design-choices.svg"] = string(svg)
	}
	return files, errors.Join(err, undrawn)
}

func updateDocs(results []result) error {
	files, err := generated(results)
	for path, text := range files {
		err = errors.Join(err, os.WriteFile(path, []byte(text), 0o644))
	}
	return err
}
