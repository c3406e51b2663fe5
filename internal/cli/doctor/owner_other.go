//go:build !unix

package doctor

import "io/fs"

// othersCanWrite does not read the lists by which Windows grants access.
func othersCanWrite(fs.FileInfo) bool { return false }
