package given

import (
	"cmp"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/server/console/page"
)

// ownFramework returns the id of a package's framework, if that is not built in.
func (c *Console) ownFramework() string {
	sealed := c.Records.Report.Package
	if sealed == nil || assess.File(sealed.Framework) != nil {
		return ""
	}
	return sealed.Framework
}

// defaultFramework returns the id of a package's framework if that is built in, and else the usual one.
func (c *Console) defaultFramework() string {
	sealed := c.Records.Report.Package
	if sealed == nil || c.ownFramework() != "" {
		return audit.DefaultFramework
	}
	return sealed.Framework
}

func (c *Console) chosenFramework(v *page.Visit) (*assess.Framework, error) {
	id := cmp.Or(v.Value("framework"), c.defaultFramework())
	if id == c.ownFramework() {
		return audit.PackagedFramework(c.Records)
	}
	return audit.BuiltInFramework(id)
}
