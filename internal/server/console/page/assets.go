package page

import (
	"crypto/sha256"
	_ "embed" // for the files below
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/deedlog/deedlog/internal/audit/present"
)

var (
	//go:embed console.css
	frameStyle string
	//go:embed activity.css
	activityStyle string
	//go:embed console.js
	script string
	//go:embed icon.svg
	icon string
)

// Assets returns the routes of the style, the script and the icon. The style starts with internal/audit/present/look.css.
func Assets() []Route {
	return []Route{
		{"GET /console.css", Nobody, asset("text/css; charset=utf-8", present.Style, frameStyle, activityStyle)},
		{"GET /console.js", Nobody, asset("text/javascript; charset=utf-8", script)},
		{"GET /icon.svg", Nobody, asset("image/svg+xml", icon)},
	}
}

func isAsset(route Route) bool {
	return slices.ContainsFunc(Assets(), func(asset Route) bool { return asset.Pattern == route.Pattern })
}

// assetVersion is in the links to the assets, so that a browser can keep them.
var assetVersion = sync.OnceValue(func() string {
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(present.Style+frameStyle+activityStyle+script+icon)))
})

func asset(contentType string, parts ...string) func(*Visit) error {
	return func(v *Visit) error {
		v.w.Header().Set("Content-Type", contentType)
		if v.Value("v") == assetVersion() {
			v.w.Header().Set("Cache-Control", "max-age=604800, immutable")
		}
		_, err := io.WriteString(v, strings.Join(parts, "\n"))
		return err
	}
}
