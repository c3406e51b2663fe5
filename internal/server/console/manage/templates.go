package manage

import (
	"embed"

	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/server/console/verdict"
)

//go:embed *.html
var files embed.FS

var templates = page.NewTemplates(nil, files, verdict.Files)
