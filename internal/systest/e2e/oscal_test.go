package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
)

var schemaOf = map[string]string{
	"catalog": "catalog", "component-definition": "component", "assessment-plan": "assessment-plan",
	"assessment-results": "assessment-results", "mapping-collection": "mapping",
}

func imported(t *testing.T) host {
	h := newHost(t)
	h.OK("init", "--name", "example")
	h.OK("import", Shared(t, "agents/claude-transcripts"))
	return h
}

// tampered returns a copy of the host in whose database one event has been changed.
func (h host) tampered() host {
	other := h.clone()
	db := Must(sql.Open("sqlite", other.Path(".local/share/deedlog/ledger.db")))
	defer db.Close()
	Must(db.Exec(`DROP TRIGGER deedlog_events_are_fixed; UPDATE deedlog_events SET actor = 'nobody' WHERE seq = 5`))
	return other
}

// ongoing is a period that holds now, and does not end during a test.
func ongoing() string { return "2020-01-01.." + time.Now().AddDate(0, 0, 3).Format(time.DateOnly) }

// members returns the value of each member with one of these names, at any depth.
func members(v any, names ...string) (found []any) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			found = append(found, members(item, names...)...)
		}
	case map[string]any:
		for name, item := range v {
			if slices.Contains(names, name) {
				found = append(found, item)
			}
			found = append(found, members(item, names...)...)
		}
	}
	return found
}

func readJSON(path string) (v any) {
	Must(0, json.Unmarshal(Must(os.ReadFile(path)), &v))
	return v
}

// props returns the values of our own properties with a name, at any depth.
func props(v any, name string) (values []any) {
	for _, list := range members(v, "props") {
		for _, p := range list.([]any) {
			if p := p.(map[string]any); p["name"] == name && p["ns"] == format.OSCALNamespace {
				values = append(values, p["value"])
			}
		}
	}
	return values
}

// states returns "state reason" by target.
func states(dir string) map[string]string {
	found := map[string]string{}
	for _, target := range members(readJSON(filepath.Join(dir, "assessment-results.json")), "target") {
		found[fmt.Sprint(members(target, "target-id")[0])] = fmt.Sprint(members(target, "state")[0], " ", members(target, "reason")[0])
	}
	return found
}

const awkward = `id = "own"
title = "Our <b>policy</b>\r\n\u00a0"
[[control]]
id = "Log_1.a"
label = " 1 (a)\u00a0\r"
title = "![x](http://x.example) \u202e \u0007"
capabilities = ["hash-chain", "retention"]
[[control]]
id = "log-2"
title = "Reviews"
[[control]]
id = "model-usage"
objective = "retention_smt"
title = "With the ids of capabilities"
capabilities = ["model-usage", "retention"]
`

func TestOSCALIsValidAndItsReferencesResolve(t *testing.T) {
	t.Parallel()
	ajv, schemas := Tool(t, "ajv"), Shared(t, "standards/oscal/schema-1.2.1")
	h, empty := imported(t), newHost(t)
	empty.OK("init")
	damaged := h.tampered()
	var dirs []string
	write := func(h host, code int, args ...string) string {
		dir := filepath.Join(t.TempDir(), "oscal")
		h.Exits(code, h.Deedlog(append([]string{"oscal", dir}, args...)...))
		dirs = append(dirs, dir)
		return dir
	}
	for _, id := range assess.BuiltIn() {
		write(h, 0, "--framework", id)
		for integrity, dir := range map[string]string{"not-established": write(empty, 0, "--framework", id), "failed": write(damaged, 1, "--framework", id)} {
			Equal(t, fmt.Sprint(props(readJSON(dir+"/catalog.json"), "integrity")), "["+integrity+"]", "the integrity")
			for target, state := range states(dir) {
				Equal(t, state == "not-satisfied gap" || state == "not-satisfied unmapped", true, integrity+" evidence leaves "+target+" "+state)
			}
		}
	}
	nist := states(dirs[3*slices.Index(assess.BuiltIn(), "nist-800-53")])
	Equal(t, strings.Join([]string{nist["au-9.3_obj"], nist["au-6_obj"], nist["au-3_obj"], nist["au-7_obj"], nist["au-11_obj"]}, ", "),
		"satisfied pass, not-satisfied by-design, not-satisfied partial, not-satisfied by-design, not-satisfied gap", "after importing")

	OK(t, os.WriteFile(filepath.Join(write(h, 0, "--framework", h.Save(awkward), "--ssp", "our plan.json"), "our plan.json"), nil, 0o600))
	_, err := os.Stat(filepath.Join(dirs[len(dirs)-1], placeholder))
	Equal(t, os.IsNotExist(err), true, "with --ssp there is no placeholder")
	h.OK("package", "p.zip", "--period", ongoing(), "--framework", "iso-42001")
	dirs = append(dirs, filepath.Join(unzipped(t, h.Path("p.zip")), "oscal"))
	write(empty, 0, "--framework", "eu-ai-act", "--evidence", h.Path("p.zip"), "--trust", h.trust())

	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	for model, name := range schemaOf {
		file := filepath.Join(schemas, "oscal_"+name+"_schema.json")
		schema, args := Must(compiler.Compile(file)), []string{"validate", "--strict=false", "-c", "ajv-formats", "-s", file}
		for _, dir := range dirs {
			path := filepath.Join(dir, model+".json")
			OK(t, schema.Validate(readJSON(path)))
			args = append(args, "-d", path)
		}
		// Both validators must be able to refuse.
		broken := h.Path(model + "-broken.json")
		OK(t, os.WriteFile(broken, []byte(strings.Replace(string(Must(os.ReadFile(filepath.Join(dirs[0], model+".json")))), `"uuid": "`, `"uuid": "x`, 1)), 0o600))
		Refused(t, schema.Validate(readJSON(broken)), "uuid")
		out, _ := exec.CommandContext(t.Context(), ajv, append(args, "-d", broken)...).CombinedOutput()
		Equal(t, fmt.Sprint(strings.Count(string(out), ".json valid"), strings.Count(string(out), ".json invalid")), fmt.Sprint(len(dirs), 1), "what Ajv takes and refuses, in "+string(out))
	}
	anyModel := Must(compiler.Compile(filepath.Join(schemas, "oscal_complete_schema.json")))
	followed := 0
	for _, dir := range dirs {
		checkReferences(t, dir)
		if _, err := os.Stat(filepath.Join(dir, placeholder)); err == nil {
			OK(t, anyModel.Validate(readJSON(filepath.Join(dir, placeholder))))
			followImports(t, dir)
			followed++
		}
	}
	Equal(t, followed, len(dirs)-1, "the folders with a placeholder")
}

const placeholder = "ssp-placeholder.json"

// followImports loads what oscal-cli's library loads when it validates results: each import
// in turn, as a document of the expected model, down to a catalog.
func followImports(t *testing.T, dir string) {
	doc := readJSON(filepath.Join(dir, "assessment-results.json"))
	var controls []any
	for _, step := range [][2]string{{"import-ap", "assessment-plan"}, {"import-ssp", "system-security-plan"}, {"import-profile", "catalog"}} {
		controls = members(members(doc, "control-implementation"), "control-id")
		href := Must(url.Parse(members(members(doc, step[0]), "href")[0].(string)))
		Equal(t, href.Fragment+href.Scheme, "", "the fragment and the scheme of "+step[0])
		doc = readJSON(filepath.Join(dir, href.Path)).(map[string]any)[step[1]]
		Equal(t, doc != nil, true, step[0]+" leads to a "+step[1])
	}
	Equal(t, slices.Contains(members(doc, "id"), controls[0]), true, "the placeholder's control is in the catalog")
}

func checkReferences(t *testing.T, dir string) {
	docs, uuids := map[string]any{}, map[any]bool{}
	var anchors []string
	for model := range schemaOf {
		doc := readJSON(filepath.Join(dir, model+".json"))
		docs[model] = doc
		for _, id := range members(doc, "uuid") {
			Equal(t, uuids[id], false, "a uuid is used twice")
			uuids[id] = true
		}
		anchors = append(anchors, fmt.Sprint(props(doc, "manifest-sha256")[0], props(doc, "ledger-seq")[0], props(doc, "ledger-hash")[0], props(doc, "integrity")[0]))
		for _, resources := range members(doc, "resources") {
			for _, resource := range resources.([]any) {
				Equal(t, len(members(members(resource, "rlinks"), "href")), 1, fmt.Sprint("the rlinks of ", resource))
			}
		}
		for _, href := range members(doc, "href", "source") {
			switch u := Must(url.Parse(href.(string))); {
			case u.Fragment != "":
				Equal(t, slices.Contains(members(members(doc, "back-matter"), "uuid"), any(u.Fragment)), true, u.String()+" is in the back matter")
			case u.IsAbs():
				Equal(t, strings.HasSuffix(u.Path, "/NIST_SP-800-53_rev5_catalog.json"), true, u.String()+" is NIST's catalog")
			default:
				Must(os.Stat(filepath.Join(dir, u.Path)))
			}
		}
	}
	Equal(t, len(slices.Compact(anchors)), 1, "the documents' anchors")

	own := members(docs["catalog"], "id")
	Equal(t, len(own), len(slices.Compact(slices.SortedFunc(slices.Values(own), func(a, b any) int { return strings.Compare(a.(string), b.(string)) }))), "the catalog's ids, each once")
	controls, source := own, members(docs["component-definition"], "source")[0]
	if source != "catalog.json" {
		controls = nil
		for word := range strings.FieldsSeq(string(Must(os.ReadFile(Shared(t, "standards/oscal/sp800-53r5-baseline-part-ids.tsv"))))) {
			controls = append(controls, word)
		}
	}
	// A capability's id is its key, after a _ if a control has taken that.
	var keys []any
	capabilities := members(docs["catalog"], "groups")[0].([]any)[0]
	for _, id := range members(capabilities, "id") {
		keys = append(keys, strings.TrimPrefix(id.(string), "_"))
	}
	mapping, results := docs["mapping-collection"], docs["assessment-results"]
	Equal(t, members(members(mapping, "source-resource"), "href")[0], source, "the mapping's source")
	for _, c := range []struct{ refs, among []any }{
		{members([]any{docs["component-definition"], docs["assessment-plan"], results}, "control-id", "target-id"), controls},
		{members(members(mapping, "sources"), "id-ref"), controls},
		{members(members(mapping, "targets"), "id-ref"), own},
		{props([]any{docs["component-definition"], results}, "capability"), keys},
		{members(results, "observation-uuid"), members(members(results, "observations"), "uuid")},
		{members(mapping, "relationship"), []any{"intersects-with"}},
	} {
		Equal(t, len(c.refs) > 0, true, "there are references")
		for _, ref := range c.refs {
			Equal(t, slices.Contains(c.among, ref), true, fmt.Sprint(ref, " resolves in ", dir))
		}
	}
}

// The trust file lists a witness and an authority from their first anchor on, whatever they later vouch for.
func TestAnchorsCountOnlyForWhatTheyCover(t *testing.T) {
	t.Parallel()
	h, authority := newLedger(t), services.NewAuthority()
	status := func(args ...string) string {
		dir := filepath.Join(t.TempDir(), "oscal")
		h.OK(append([]string{"oscal", dir, "--framework", "soc2"}, args...)...)
		found := map[any]any{}
		for _, o := range members(readJSON(dir+"/assessment-results.json"), "observations")[0].([]any) {
			found[props(o, "capability")[0]] = props(o, "status")[0]
		}
		return fmt.Sprint(found["time-anchors"], " ", found["off-host-checkpoints"])
	}
	h.OK("anchor", "--tsa", authority.Serve(t, time.Now), "--tsa-root", h.Save(string(authority.Root)))
	Equal(t, status(), "satisfied gap", "with a timestamp")
	h.record("later")
	Equal(t, status(), "partial gap", "with an action after it")
	held := h.Save(h.OK("checkpoint"))
	Equal(t, status("--evidence", h.export(), "--trust", h.trust(), "--checkpoint", held), "partial satisfied", "with the auditor's checkpoint")
	h.OK("package", "p.zip", "--period", ongoing(), "--framework", "nist-800-53", "--checkpoint", held)
	// The operator's word that a checkpoint is held elsewhere does not count.
	results := string(Must(os.ReadFile(unzipped(t, h.Path("p.zip")) + "/oscal/assessment-results.json")))
	Has(t, results, "Checkpoints held elsewhere (gap)")
	Has(t, results, "The evidence shows no person or host.")

	witness, witnessKey := newHost(t).witness("auditor.example", h.trust())
	h.OK("anchor", "--witness", witness.URL, "--witness-key", witnessKey)
	Equal(t, status(), "partial satisfied", "with a witness")
	Equal(t, status("--period", ongoing()), "partial partial", "in a period that has not ended")
	h.OK("package", "witnessed.zip", "--period", ongoing(), "--framework", "soc2")
	h.verdict("verified", "witnessed.zip", h.trust())
	Has(t, WithoutTags(h.OK("report")), "Cosigned by auditor.example on")
	Has(t, WithoutTags(h.OK("report")), "on the word of CN=")
}
