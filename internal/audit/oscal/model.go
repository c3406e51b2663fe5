package oscal

// These are the parts of OSCAL 1.2 that we write. It takes no empty list and no empty string.

type document struct {
	UUID     string   `json:"uuid"`
	Metadata metadata `json:"metadata"`

	// Each model has its own of these.
	Groups           []group     `json:"groups,omitempty"`
	Components       []component `json:"components,omitempty"`
	ImportSSP        link        `json:"import-ssp,omitzero"`
	ReviewedControls reviewed    `json:"reviewed-controls,omitzero"`
	ImportAP         link        `json:"import-ap,omitzero"`
	Results          []result    `json:"results,omitempty"`
	Provenance       provenance  `json:"provenance,omitzero"`
	Mappings         []mapping   `json:"mappings,omitempty"`

	ImportProfile   link                  `json:"import-profile,omitzero"`
	Characteristics systemCharacteristics `json:"system-characteristics,omitzero"`
	System          systemImplementation  `json:"system-implementation,omitzero"`
	Implementation  controlImplementation `json:"control-implementation,omitzero"`

	BackMatter backMatter `json:"back-matter,omitzero"`
}

type metadata struct {
	Title        string `json:"title"`
	LastModified string `json:"last-modified"`
	Version      string `json:"version"`
	OSCALVersion string `json:"oscal-version"`
	Props        []prop `json:"props"`
	Remarks      string `json:"remarks"`
}

type prop struct {
	Name  string `json:"name"`
	NS    string `json:"ns,omitzero"`
	Value string `json:"value"`
}

type link struct {
	Href        string `json:"href,omitzero"`
	Description string `json:"description,omitzero"`
}

type backMatter struct {
	Resources []resource `json:"resources"`
}

type resource struct {
	UUID        string `json:"uuid"`
	Title       string `json:"title"`
	Description string `json:"description"`
	Links       []link `json:"rlinks"`
}

type group struct {
	ID       string    `json:"id"`
	Title    string    `json:"title"`
	Controls []control `json:"controls"`
}

type control struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Props []prop `json:"props,omitempty"`
	Parts []part `json:"parts"`
}

type part struct {
	ID    string `json:"id,omitzero"`
	Name  string `json:"name"`
	Prose string `json:"prose"`
}

type component struct {
	UUID            string           `json:"uuid"`
	Type            string           `json:"type"`
	Title           string           `json:"title"`
	Description     string           `json:"description"`
	Implementations []implementation `json:"control-implementations"`
}

type implementation struct {
	UUID         string        `json:"uuid"`
	Source       string        `json:"source"`
	Description  string        `json:"description"`
	Requirements []requirement `json:"implemented-requirements"`
}

type requirement struct {
	UUID        string `json:"uuid"`
	ControlID   string `json:"control-id"`
	Description string `json:"description"`
	Props       []prop `json:"props"`
	Remarks     string `json:"remarks,omitzero"`
}

type reviewed struct {
	Description string      `json:"description"`
	Selections  []selection `json:"control-selections"`
}

type selection struct {
	Include []controlID `json:"include-controls"`
}

type controlID struct {
	ID string `json:"control-id"`
}

type result struct {
	UUID             string        `json:"uuid"`
	Title            string        `json:"title"`
	Description      string        `json:"description"`
	Start            string        `json:"start"`
	End              string        `json:"end"`
	ReviewedControls reviewed      `json:"reviewed-controls"`
	Observations     []observation `json:"observations"`
	Findings         []finding     `json:"findings"`
}

type observation struct {
	UUID        string   `json:"uuid"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Props       []prop   `json:"props"`
	Methods     []string `json:"methods"`
	Evidence    []link   `json:"relevant-evidence,omitempty"`
	Collected   string   `json:"collected"`
	Remarks     string   `json:"remarks,omitzero"`
}

type finding struct {
	UUID        string    `json:"uuid"`
	Title       string    `json:"title"`
	Description string    `json:"description"`
	Props       []prop    `json:"props"`
	Target      target    `json:"target"`
	Related     []related `json:"related-observations,omitempty"`
	Remarks     string    `json:"remarks,omitzero"`
}

type target struct {
	Type   string `json:"type"`
	ID     string `json:"target-id"`
	Status status `json:"status"`
}

type status struct {
	State  string `json:"state"`
	Reason string `json:"reason"`
}

type related struct {
	UUID string `json:"observation-uuid"`
}

type provenance struct {
	Method      string `json:"method"`
	Rationale   string `json:"matching-rationale"`
	Status      string `json:"status"`
	Description string `json:"mapping-description"`
}

type mapping struct {
	UUID   string     `json:"uuid"`
	Source catalogRef `json:"source-resource"`
	Target catalogRef `json:"target-resource"`
	Maps   []pairing  `json:"maps"`
}

type catalogRef struct {
	Type string `json:"type"`
	Href string `json:"href"`
}

type pairing struct {
	UUID         string `json:"uuid"`
	Relationship string `json:"relationship"`
	Sources      []item `json:"sources"`
	Targets      []item `json:"targets"`
}

type item struct {
	Type string `json:"type"`
	ID   string `json:"id-ref"`
}
