package tiles

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/sys/durable"
	"github.com/deedlog/deedlog/internal/sys/ospath"
)

// A File has a slash-separated name.
type File struct {
	Name string
	Data []byte
}

// A Getter returns a file of one log, or nil if there is none.
type Getter interface {
	Get(ctx context.Context, name string) ([]byte, error)
}

// A Store holds the files of one log.
type Store interface {
	Getter
	// Add writes files durably, and leaves those that are there. It fails if one differs.
	Add(context.Context, []File) error
	SetCheckpoint(ctx context.Context, note []byte) error
	Close()
}

// Open opens the log in a subfolder of a folder, or of s3://BUCKET/PREFIX.
func Open(ctx context.Context, where, subfolder string) (Store, error) {
	if cloud.IsBucket(where) {
		b, err := cloud.OpenBucket(ctx, where)
		return bucket{b, strings.TrimPrefix(subfolder+"/", "/")}, err
	}
	if err := cloud.CheckFolder(where); err != nil {
		return nil, err
	}
	where, err := ospath.Clean(where)
	if err != nil {
		return nil, err
	}
	return folder(filepath.Join(where, subfolder)), nil
}

func errDiffers(name string) error {
	return fmt.Errorf("%s is there with other content, and a tile is never rewritten: it is damaged, or of another history", name)
}

type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

func (f folder) Get(_ context.Context, name string) ([]byte, error) {
	const maxFile = 1 << 20 // as from the web
	info, err := os.Stat(f.path(name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && (!info.Mode().IsRegular() || info.Size() > maxFile):
		return nil, fmt.Errorf("%s is no plain file, or is over the limit of 1 MiB", name)
	}
	return os.ReadFile(f.path(name))
}

func (f folder) Add(ctx context.Context, files []File) error {
	for _, file := range files {
		if err := f.addFile(ctx, file); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (f folder) addFile(ctx context.Context, file File) error {
	there, err := f.Get(ctx, file.Name)
	if err != nil {
		return err
	}
	if there == nil {
		return f.write(file)
	}
	if !bytes.Equal(there, file.Data) {
		return errDiffers(f.path(file.Name))
	}
	return nil
}

// write leaves the modes to the umask, since a web server is to read the files.
func (f folder) write(file File) error {
	path := f.path(file.Name)
	if err := durable.MkdirAllMode(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	hidden, err := os.Create(f.path(".partial-" + rand.Text()[:8]))
	if err != nil {
		return err
	}
	defer os.Remove(hidden.Name())
	if err := durable.Fill(hidden, file.Data, nil); err != nil {
		return err
	}
	return durable.Rename(hidden.Name(), path)
}

func (f folder) SetCheckpoint(_ context.Context, note []byte) error {
	return f.write(File{CheckpointFile, note})
}

func (folder) Close() {}

type bucket struct {
	*cloud.Bucket
	folder string
}

func (b bucket) Get(ctx context.Context, name string) ([]byte, error) {
	o, err := b.Bucket.Get(ctx, cloud.Object{Name: b.folder + name})
	if err != nil || o.Absent {
		return nil, err
	}
	return append([]byte{}, o.Data...), nil
}

func (b bucket) Add(ctx context.Context, files []File) error {
	objects := make([]cloud.Object, len(files))
	for i, file := range files {
		objects[i] = cloud.Object{
			Name:         b.folder + file.Name,
			Data:         file.Data,
			Once:         true,
			ContentType:  "application/octet-stream",
			CacheControl: "public, max-age=604800, immutable",
		}
	}
	objects, err := b.Put(ctx, objects...)
	for _, o := range objects {
		if o.Differs {
			return errDiffers(b.String() + "/" + o.Name)
		}
	}
	return err
}

func (b bucket) SetCheckpoint(ctx context.Context, note []byte) error {
	_, err := b.Put(ctx, cloud.Object{
		Name:         b.folder + CheckpointFile,
		Data:         note,
		ContentType:  "text/plain; charset=utf-8",
		CacheControl: "no-cache",
	})
	return err
}
