package bench

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gonum.org/v1/gonum/stat"
)

// A result is one file in results/.
type result struct {
	Group    string            `json:"group"`
	Date     string            `json:"date"`
	Seconds  int               `json:"seconds"`
	Machine  machine           `json:"machine"`
	Method   string            `json:"method"`
	Settings map[string]string `json:"settings,omitempty"`
	Figures  []*figure         `json:"figures"`
}

type machine struct {
	CPU        string `json:"cpu"`
	Cores      int    `json:"cores"`
	System     string `json:"system"`
	FileSystem string `json:"file_system"`
	Go         string `json:"go"`
	Node       string `json:"node"`
	Commit     string `json:"commit"`
}

// A figure is one cell of a table, with a sample from each repeat.
type figure struct {
	Table     string    `json:"table"`
	Row       string    `json:"row"`
	Column    string    `json:"column"`
	Unit      string    `json:"unit"`
	Samples   []float64 `json:"samples"`
	Mean      float64   `json:"mean"`
	Deviation float64   `json:"deviation"`
	Unstable  bool      `json:"unstable,omitzero"`
	Exact     bool      `json:"exact,omitzero"`
	Target    *target   `json:"target,omitzero"`
}

// A target bounds a figure's mean. Of figures with the same Work, the worst counts.
type target struct {
	Work    string  `json:"work"`
	AtLeast float64 `json:"at_least,omitzero"`
	AtMost  float64 `json:"at_most,omitzero"`
}

func (f *figure) atLeast(bound float64, work string) { f.Target = &target{Work: work, AtLeast: bound} }
func (f *figure) atMost(bound float64, work string)  { f.Target = &target{Work: work, AtMost: bound} }

// margin is 1 or more if the target is met.
func (f *figure) margin() float64 {
	if f.Target.AtLeast > 0 {
		return f.Mean / f.Target.AtLeast
	}
	return f.Target.AtMost / f.Mean
}

func (f *figure) summarise() {
	f.Mean, f.Deviation = stat.Mean(f.Samples, nil), 0
	if len(f.Samples) > 1 {
		f.Deviation = stat.StdDev(f.Samples, nil)
	}
	f.Unstable = f.Deviation > f.Mean/10
}

func (r result) write(dir string) error {
	for _, f := range r.Figures {
		f.summarise()
	}
	text, err := json.Marshal(r, json.Deterministic(true), jsontext.WithIndent(" "))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, r.Group+".json"), append(text, '\n'), 0o644)
}

// readResult takes only the samples on trust.
func readResult(path string) (r result, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &r, json.RejectUnknownMembers(true))
	}
	for _, f := range r.Figures {
		f.summarise()
	}
	return r, err
}

// readResults returns those that a folder has, in the order of the groups.
func readResults(dir string) (results []result, err error) {
	for _, g := range groups {
		switch r, err := readResult(filepath.Join(dir, g.name+".json")); {
		case err == nil:
			results = append(results, r)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	return results, nil
}

func describeMachine(dir string) machine {
	ask := func(name string, args ...string) string {
		out, _ := exec.Command(name, args...).Output()
		return strings.TrimSpace(string(out))
	}
	m := machine{
		Cores: runtime.GOMAXPROCS(0), System: runtime.GOOS + "/" + runtime.GOARCH, Go: runtime.Version(), Node: ask("node", "--version"),
		FileSystem: ask("findmnt", "--noheadings", "--first-only", "--output", "FSTYPE", "--target", dir), Commit: ask("git", "rev-parse", "--short", "HEAD"),
	}
	if ask("git", "status", "--porcelain", "--", ":/", ":!results", ":!../docs", ":!../README.md") != "" {
		m.Commit += ", changed"
	}
	info, _ := os.ReadFile("/proc/cpuinfo")
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); model != nil {
		m.CPU = string(model[1])
	}
	return m
}
