package format

import (
	"github.com/go-json-experiment/json/jsontext"
)

// A sortedStep is a [Step] with its members in canonical order.
type sortedStep struct {
	Agent      string          `json:"agent,omitzero"`
	Attrs      jsontext.Value  `json:"attrs,omitempty"`
	CallID     string          `json:"call_id,omitzero"`
	CdMACs     []string        `json:"cd_macs,omitempty"`
	CI         bool            `json:"ci,omitzero"`
	CommandMAC string          `json:"command_mac,omitzero"`
	Content    map[string]Hash `json:"content,omitempty"`
	Gateway    string          `json:"gateway,omitzero"`
	Index      uint64          `json:"index"`
	Kind       string          `json:"kind"`
	Name       string          `json:"name,omitzero"`
	Nonce      string          `json:"nonce"`
	Owner      string          `json:"owner,omitzero"`
	Prev       Hash            `json:"prev"`
	Relay      bool            `json:"relay,omitzero"`
	Run        uint64          `json:"run"`
	Status     string          `json:"status,omitzero"`
	Time       string          `json:"time,omitzero"`
	User       string          `json:"user,omitzero"`
}

// EncodeStep is [Encode] for a step, which a writer encodes while it holds the lock. Most steps then need no sorting.
func EncodeStep(s Step) []byte {
	return Encode(&sortedStep{
		Agent: s.Agent, Attrs: s.Attrs, CallID: s.CallID, CdMACs: s.CdMACs, CI: s.CI, CommandMAC: s.CommandMAC, Content: s.Content,
		Gateway: s.Gateway, Index: s.Index, Kind: s.Kind, Name: s.Name, Nonce: s.Nonce, Owner: s.Owner, Prev: s.Prev, Relay: s.Relay,
		Run: s.Run, Status: s.Status, Time: s.Time, User: s.User,
	})
}
