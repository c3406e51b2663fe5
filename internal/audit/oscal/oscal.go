// Package oscal writes an assessment as OSCAL 1.2 documents that refer to each other.
package oscal

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/format"
)

// Links are addresses from the documents' folder.
type Links struct {
	Archive string
	// SSP is the system security plan that the assessment plan imports. Without one, a
	// placeholder is written too.
	SSP string
}

// An output is a document that is to be written.
type output struct {
	file, model string
	build       func(writer) document
}

func outputs(ssp string) []output {
	all := []output{
		{catalogFile, "catalog", writer.catalog},
		{"component-definition.json", "component-definition", writer.componentDefinition},
		{planFile, "assessment-plan", writer.plan},
		{"assessment-results.json", "assessment-results", writer.results},
		{"mapping-collection.json", "mapping-collection", writer.mapping},
	}
	if ssp == "" {
		all = append(all, output{placeholderFile, "system-security-plan", writer.placeholderSSP})
	}
	return all
}

// Files names the documents that are written for this [Links.SSP].
func Files(ssp string) []string {
	var names []string
	for _, o := range outputs(ssp) {
		names = append(names, o.file)
	}
	return names
}

type writer struct {
	*assess.Assessment
	links Links
	at    string
}

// Write writes the documents to files, in the order of [Files].
func Write(a *assess.Assessment, links Links, files []io.Writer) error {
	w := writer{a, links, a.At.UTC().Format(time.RFC3339)}
	for i, o := range outputs(links.SSP) {
		d := o.build(w)
		d.UUID = w.id(o.model)
		d.Metadata = w.metadata(d.Metadata.Title)
		file, err := json.Marshal(map[string]document{o.model: d}, jsontext.WithIndent("  "), jsontext.SpaceAfterColon(true))
		if err != nil {
			return err
		}
		if _, err := files[i].Write(append(file, '\n')); err != nil {
			return err
		}
	}
	return nil
}

// id returns a version 5 UUID for a thing in this assessment.
func (w writer) id(names ...string) string {
	return lastingID(fmt.Sprint(w.Origin(), w.Evidence.Anchor, w.Scope(), w.Framework.SHA256, w.At.UnixNano(), w.links, names))
}

func lastingID(name string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(format.OSCALNamespace+":"+name)).String()
}

func own(name, value string) prop { return prop{name, format.OSCALNamespace, value} }

// prose keeps text from being read as the Markdown that OSCAL's descriptions are.
func prose(paragraphs ...string) string {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "[", `\[`, "]", `\]`, "<", `\<`, "{", `\{`, "~", `\~`, "^", `\^`)
	var kept []string
	for _, p := range paragraphs {
		if p != "" {
			kept = append(kept, escape.Replace(p))
		}
	}
	return strings.Join(kept, "\n\n")
}

func (w writer) metadata(title string) metadata {
	m := metadata{
		Title: prose(title), LastModified: w.at, Version: w.at, OSCALVersion: "1.2.1",
		Remarks: prose(w.Provenance(), w.Framework.Credit(), assess.Disclaimer),
	}
	for _, p := range w.Evidence.Anchor.Properties() {
		m.Props = append(m.Props, own(p[0], p[1]))
	}
	var period string
	if w.Evidence.Period != nil {
		period = w.Evidence.Period.String()
	}
	for _, p := range [][2]string{
		{"origin", w.Origin()}, {"period", period}, {"trust-fingerprint", w.Evidence.Report.TrustFingerprint},
		{"framework", w.Framework.ID}, {"framework-sha256", w.Framework.SHA256.String()},
	} {
		if p[1] != "" {
			m.Props = append(m.Props, own(p[0], p[1]))
		}
	}
	if w.Evidence.Interim {
		m.Props = append(m.Props, own("interim", "true"))
	}
	return m
}

const catalogFile, planFile = "catalog.json", "assessment-plan.json"

// source returns the catalog that has the framework's controls.
func (w writer) source() string { return cmp.Or(w.Framework.Catalog, catalogFile) }

// capabilityID returns a capability's id in the catalog. That is its key, unless the framework has taken the same id.
func (w writer) capabilityID(key string) string {
	for _, c := range w.Framework.Controls {
		if strings.TrimSuffix(c.ID, "_smt") == key || strings.TrimSuffix(c.Objective, "_smt") == key {
			return "_" + key // no id of a framework starts so
		}
	}
	return key
}

// catalog also has the controls of a framework that has no catalog of its own, so that every id resolves.
func (w writer) catalog() document {
	capabilities := group{ID: "_capabilities", Title: "What deedlog's evidence can show"}
	for _, c := range assess.Capabilities {
		id := w.capabilityID(c.Key)
		statement := part{id + "_smt", "statement", prose(c.Claim)}
		capabilities.Controls = append(capabilities.Controls, control{ID: id, Title: c.Title, Parts: []part{statement}})
	}
	d := document{Metadata: metadata{Title: "deedlog's capabilities"}, Groups: []group{capabilities}}
	if w.Framework.Catalog != "" {
		return d
	}
	controls := group{ID: "_controls", Title: prose(w.Framework.Title + ", in other words than its own")}
	for _, c := range w.Framework.Controls {
		asks := prose(cmp.Or(c.Asks, c.Title))
		controls.Controls = append(controls.Controls, control{
			ID: c.ID, Title: prose(c.Title), Props: []prop{{Name: "label", Value: c.Label}},
			Parts: []part{{Name: "statement", Prose: asks}, {c.Objective, "assessment-objective", asks}},
		})
	}
	d.Groups = append(d.Groups, controls)
	return d
}

func (w writer) componentDefinition() document {
	const caveat = "A requirement that is listed here is not thereby met: see its status property."
	all := implementation{
		UUID:        w.id("implementation"),
		Source:      w.source(),
		Description: prose(w.Framework.Title+", judged on "+w.Scope()+".", w.Framework.Note, caveat),
	}
	for _, f := range w.Findings {
		all.Requirements = append(all.Requirements, requirement{w.id("requirement", f.ID), f.ID, description(f), props(f), remedies(f)})
	}
	return document{Metadata: metadata{Title: "deedlog as a component"}, Components: []component{{
		UUID: lastingID(w.Origin()), Type: "software", Title: prose("deedlog " + w.Origin()),
		Description: "A tamper-evident ledger of what AI agents do.", Implementations: []implementation{all},
	}}}
}

func props(f assess.Finding) []prop {
	list := []prop{own("status", string(f.Status))}
	for _, key := range f.Capabilities {
		list = append(list, own("capability", key))
	}
	return list
}

func description(f assess.Finding) string {
	paragraphs := []string{fmt.Sprintf("The status is %s: %s.", f.Status, f.Status.Meaning())}
	for _, o := range f.RestsOn {
		paragraphs = append(paragraphs, fmt.Sprintf("%s (%s): %s", o.Title, o.Status, o.Found))
	}
	return prose(append(paragraphs, f.Limit)...)
}

func remedies(f assess.Finding) string { return prose(f.Remedies()...) }

func (w writer) reviewed() reviewed {
	var s selection
	for _, c := range w.Framework.Controls {
		s.Include = append(s.Include, controlID{c.ID})
	}
	return reviewed{prose("Controls of "+w.Framework.Title+", from "+w.source()+".", w.Framework.Note), []selection{s}}
}

// plan imports by the address itself, since not every release of oscal-cli follows a
// reference into the back matter there.
func (w writer) plan() document {
	href, about := w.links.SSP, "The system's owner has named this plan. deedlog has not read it."
	if href == "" {
		href, about = placeholderFile, "A placeholder. "+placeholderNote
	}
	ssp := resource{w.id("ssp"), "System security plan", about, []link{{Href: href}}}
	return document{
		Metadata:  metadata{Title: "Plan: verify the ledger, and judge " + w.Framework.Title + " on " + w.Scope()},
		ImportSSP: link{Href: href}, ReviewedControls: w.reviewed(), BackMatter: backMatter{[]resource{ssp}},
	}
}

func (w writer) results() document {
	d := document{Metadata: metadata{Title: "Results for " + w.Framework.Title}, ImportAP: link{Href: planFile}}
	var evidence []link
	if e := w.Evidence; e.ManifestName != "" {
		about := prose(fmt.Sprintf("Events %d to %d of %s.", e.Range.FromSeq, e.Range.ToSeq, w.Origin()))
		description := about + prose(" Its last manifest is "+e.ManifestName+".")
		archive := resource{w.id("archive"), "The archive", description, []link{{Href: w.links.Archive}}}
		evidence = []link{{"#" + archive.UUID, about}}
		d.BackMatter = backMatter{[]resource{archive}}
	}
	const text = "Judged on %s. The verdict on the evidence is %s. Controls: %s."
	r := result{
		UUID:             w.id("result"),
		Title:            prose(w.Framework.Title),
		Description:      prose(fmt.Sprintf(text, w.Scope(), w.Evidence.Report.Verdict, w.Summary())),
		Start:            w.at,
		End:              w.at,
		ReviewedControls: w.reviewed(),
	}
	for _, o := range w.Observations {
		r.Observations = append(r.Observations, w.observation(o, evidence))
	}
	for _, f := range w.Findings {
		r.Findings = append(r.Findings, w.finding(f))
	}
	d.Results = []result{r}
	return d
}

func (w writer) observation(o assess.Observation, evidence []link) observation {
	description := prose(o.Found)
	if o.Key == assess.SecondWitness && w.Evidence.Verified() {
		description += "\n\n" + w.coverage()
	}
	return observation{
		UUID:        w.id("observation", o.Key),
		Title:       o.Title,
		Description: description,
		Props:       []prop{own("capability", o.Key), own("status", string(o.Status))},
		Methods:     []string{"TEST"},
		Evidence:    evidence,
		Collected:   w.at,
		Remarks:     prose(o.Remedy),
	}
}

func (w writer) finding(f assess.Finding) finding {
	var observed []related
	for _, key := range f.Capabilities {
		observed = append(observed, related{w.id("observation", key)})
	}
	return finding{
		UUID:        w.id("finding", f.ID),
		Title:       prose(f.Label + " " + f.Title),
		Description: description(f),
		Props:       append(props(f), own("control-id", f.ID)),
		Target:      target{"objective-id", f.Objective, statusOf(f.Status)},
		Related:     observed,
		Remarks:     remedies(f),
	}
}

// statusOf fits five statuses into OSCAL's two. Whatever is not satisfied keeps its name as the reason.
func statusOf(s assess.Status) status {
	if s == assess.Satisfied {
		return status{"satisfied", "pass"}
	}
	return status{"not-satisfied", string(s)}
}

func (w writer) mapping() document {
	m := mapping{UUID: w.id("mapping"), Source: catalogRef{"catalog", w.source()}, Target: catalogRef{"catalog", catalogFile}}
	for _, c := range w.Framework.Controls {
		p := pairing{UUID: w.id("map", c.ID), Relationship: "intersects-with", Sources: []item{{"control", c.ID}}}
		for _, key := range c.Capabilities {
			p.Targets = append(p.Targets, item{"control", w.capabilityID(key)})
		}
		if p.Targets != nil {
			m.Maps = append(m.Maps, p)
		}
	}
	const caveat = "Each control only overlaps with its capabilities. The mapping asserts no conformance."
	return document{
		Metadata:   metadata{Title: w.Framework.Title + ", mapped to deedlog's capabilities"},
		Mappings:   []mapping{m},
		Provenance: provenance{w.Framework.Method, "functional", "draft", prose(caveat, w.Framework.Credit())},
	}
}
