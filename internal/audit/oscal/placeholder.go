package oscal

import "github.com/deedlog/deedlog/internal/audit/assess"

// OSCAL makes an assessment plan import a system security plan, and that a profile or a
// catalog. Tools such as oscal-cli load each in turn, so the placeholder is a whole document.

const (
	placeholderFile = "ssp-placeholder.json"
	notStated       = "Not stated: this is a placeholder."
	placeholderNote = "OSCAL requires a system security plan, which only the system's owner can write; `--ssp` names it."
)

type systemCharacteristics struct {
	IDs         []systemID        `json:"system-ids"`
	Name        string            `json:"system-name"`
	Description string            `json:"description"`
	Information systemInformation `json:"system-information"`
	Status      state             `json:"status"`
	Boundary    described         `json:"authorization-boundary"`
}

type systemID struct {
	ID string `json:"id"`
}

type systemInformation struct {
	Types []described `json:"information-types"`
}

type described struct {
	Title       string `json:"title,omitzero"`
	Description string `json:"description"`
}

type state struct {
	State   string `json:"state"`
	Remarks string `json:"remarks"`
}

type systemImplementation struct {
	Components []systemComponent `json:"components"`
}

type systemComponent struct {
	UUID        string `json:"uuid"`
	Type        string `json:"type"`
	Title       string `json:"title"`
	Description string `json:"description"`
	Status      state  `json:"status"`
}

type controlImplementation struct {
	Description  string              `json:"description"`
	Requirements []systemRequirement `json:"implemented-requirements"`
}

type systemRequirement struct {
	UUID         string        `json:"uuid"`
	ControlID    string        `json:"control-id"`
	ByComponents []byComponent `json:"by-components"`
}

type byComponent struct {
	Component   string `json:"component-uuid"`
	UUID        string `json:"uuid"`
	Description string `json:"description"`
}

// placeholderSSP has the least that OSCAL requires, and claims nothing. That includes one
// control, for which it takes a capability and none of the framework's.
func (w writer) placeholderSSP() document {
	unknown := state{"other", notStated}
	system := systemComponent{w.id("system"), "this-system", "The system", notStated, unknown}
	requirement := systemRequirement{
		UUID:         w.id("system-requirement"),
		ControlID:    w.capabilityID(assess.Capabilities[0].Key),
		ByComponents: []byComponent{{system.UUID, w.id("by-component"), notStated}},
	}
	return document{
		Metadata:      metadata{Title: "A placeholder for a system security plan"},
		ImportProfile: link{Href: catalogFile},
		Characteristics: systemCharacteristics{
			IDs:         []systemID{{w.Origin()}},
			Name:        "The system that records in " + w.Origin(),
			Description: placeholderNote,
			Information: systemInformation{[]described{{"Information", notStated}}},
			Status:      unknown,
			Boundary:    described{Description: notStated},
		},
		System:         systemImplementation{[]systemComponent{system}},
		Implementation: controlImplementation{notStated, []systemRequirement{requirement}},
	}
}
