//go:build !unix

package durable

import "io/fs"

func ownerOf(fs.FileInfo) (uid, gid int) { return -1, -1 }
