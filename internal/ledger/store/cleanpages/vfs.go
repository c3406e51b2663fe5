package cleanpages

import (
	"errors"
	"sync"
	"unsafe"

	"modernc.org/libc"
	sqlite "modernc.org/sqlite/lib"
)

// The driver is C that was translated to Go. It passes pointers as numbers, and has no interface for a
// file system that writes. So this file wraps the system's own as C would: it copies two tables of
// functions, and replaces one function in each.

type (
	openFunc  = func(tls *libc.TLS, vfs, name, file uintptr, flags int32, outFlags uintptr) int32
	writeFunc = func(tls *libc.TLS, file, data uintptr, size int32, offset int64) int32
	sizeFunc  = func(tls *libc.TLS, file, size uintptr) int32
)

// fileMethods is what an open database's file points to. SQLite sees only the first member.
type fileMethods struct {
	sqlite.Tsqlite3_io_methods
	plainWrite uintptr
}

var (
	plainVFS       uintptr
	cleaningVFS    sqlite.Tsqlite3_vfs
	methodsByPlain sync.Map // which also keeps them from being collected
)

// VFS returns the name of a file system that differs from the default only by cleaning pages.
var VFS = sync.OnceValues(func() (string, error) {
	const name = "deedlog"
	tls := libc.NewTLS()
	defer tls.Close()
	cName, err := libc.CString(name)
	if err != nil {
		return "", err
	}
	plainVFS = sqlite.Xsqlite3_vfs_find(tls, 0)
	if plainVFS == 0 {
		return "", errors.New("SQLite has no file system")
	}
	cleaningVFS = *cast[*sqlite.Tsqlite3_vfs](plainVFS)
	cleaningVFS.FzName = cName
	cleaningVFS.FxOpen = cast[uintptr, openFunc](open)
	if sqlite.Xsqlite3_vfs_register(tls, cast[uintptr](&cleaningVFS), 0) != sqlite.SQLITE_OK {
		return "", errors.New("SQLite refuses the file system that cleans pages")
	}
	return name, nil
})

// cast converts between a number and a pointer or a function.
func cast[To, From any](value From) To {
	return *(*To)(unsafe.Pointer(&value)) //nolint:gosec // all of those have one size
}

func open(tls *libc.TLS, _, name, file uintptr, flags int32, outFlags uintptr) int32 {
	plainOpen := cast[openFunc](cast[*sqlite.Tsqlite3_vfs](plainVFS).FxOpen)
	result := plainOpen(tls, plainVFS, name, file, flags, outFlags)
	if result != sqlite.SQLITE_OK || flags&sqlite.SQLITE_OPEN_MAIN_DB == 0 {
		return result
	}
	opened := cast[*sqlite.Tsqlite3_file](file)
	methods := &fileMethods{Tsqlite3_io_methods: *cast[*sqlite.Tsqlite3_io_methods](opened.FpMethods)}
	methods.plainWrite = methods.FxWrite
	methods.FxWrite = cast[uintptr, writeFunc](write)
	kept, _ := methodsByPlain.LoadOrStore(opened.FpMethods, methods)
	opened.FpMethods = cast[uintptr](kept.(*fileMethods))
	return result
}

// write gets one whole page at a time.
func write(tls *libc.TLS, file, data uintptr, size int32, offset int64) int32 {
	methods := cast[*fileMethods](cast[*sqlite.Tsqlite3_file](file).FpMethods)
	const int64Size, smallestPage = 8, 512
	fileSize := tls.Alloc(int64Size)
	defer tls.Free(int64Size)
	if result := cast[sizeFunc](methods.FxFileSize)(tls, file, fileSize); result != sqlite.SQLITE_OK {
		return result
	}
	if size >= smallestPage && offset%int64(size) == 0 {
		page := libc.GoBytes(data, int(size))
		clear(gapOf(page, *cast[*int64](fileSize)/int64(size)))
	}
	return cast[writeFunc](methods.plainWrite)(tls, file, data, size, offset)
}
