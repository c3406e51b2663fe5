// Package layout has only tests. They hold the public API, the direction of imports, and what
// each program links.
package layout
