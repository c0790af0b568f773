package unpack_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"

	"termarium/clients/internal/unpack"
)

var limits = unpack.Limits{Entries: 5, Bytes: 1 << 20}

func file(name string, size int64) *tar.Header {
	return &tar.Header{Name: name, Size: size, Mode: 0o4755}
}

func link(name, target string) *tar.Header {
	return &tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
}

func tarOf(t *testing.T, headers ...*tar.Header) []byte {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, h := range headers {
		require.NoError(t, w.WriteHeader(h))
		_, err := w.Write(bytes.Repeat([]byte("x"), int(h.Size)))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

func zipOf(t *testing.T, headers ...*tar.Header) []byte {
	t.Helper()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, h := range headers {
		header := &zip.FileHeader{Name: h.Name, Method: zip.Deflate}
		header.SetMode(h.FileInfo().Mode())
		member, err := w.CreateHeader(header)
		require.NoError(t, err)
		_, err = member.Write(append(bytes.Repeat([]byte("x"), int(h.Size)), h.Linkname...))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

// copyOf unpacks an archive as the folder `new`, beside the archive.
func copyOf(t *testing.T, archive []byte) (parent string, err error) {
	t.Helper()
	parent = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(parent, "archive"), archive, 0o644))
	return parent, unpack.Copy(t.Context(), filepath.Join(parent, "archive"), filepath.Join(parent, "new"), limits)
}

func TestFormats(t *testing.T) {
	members := []*tar.Header{link("./bin/tool", "../lib/tool"), file("./lib/tool", 3)}
	archives := map[string][]byte{"tar": tarOf(t, members...), "zip": zipOf(t, members...)}
	for name, open := range map[string]func(io.Writer) (io.WriteCloser, error){
		"gzip": func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriterLevel(w, gzip.BestSpeed) },
		"xz":   func(w io.Writer) (io.WriteCloser, error) { return xz.NewWriter(w) },
		"zstd": func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) },
	} {
		var out bytes.Buffer
		w, err := open(&out)
		require.NoError(t, err)
		_, err = w.Write(archives["tar"])
		require.NoError(t, err)
		require.NoError(t, w.Close())
		archives[name] = out.Bytes()
	}
	for name, archive := range archives {
		parent, err := copyOf(t, archive)
		require.NoError(t, err, name)
		info, err := os.Stat(filepath.Join(parent, "new/bin/tool"))
		require.NoError(t, err, name)
		assert.EqualValues(t, 3, info.Size(), name)
		assert.Equal(t, os.FileMode(0o100), info.Mode()&(0o100|os.ModeSetuid), name)
		sum, err := unpack.Sum(t.Context(), filepath.Join(parent, "archive"), limits)
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(archive)), sum)
	}
}

func TestCopyRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		members []*tar.Header
		want    string
	}{
		"parent":          {[]*tar.Header{file("a/../../out", 1)}, "leads out of the folder"},
		"link out":        {[]*tar.Header{link("a", "../archive")}, `the link "a", to "../archive"`},
		"dangling out":    {[]*tar.Header{link("a", "none/../../out")}, `the link "a"`},
		"absolute link":   {[]*tar.Header{link("a", "/")}, `the link "a"`},
		"chain of links":  {[]*tar.Header{link("a", "b/.."), link("b", ".")}, `the link "a"`},
		"through a link":  {[]*tar.Header{link("a", ".."), file("a/out", 1)}, `"a/out"`},
		"over a link":     {[]*tar.Header{link("a", "../out"), file("a", 1)}, `"a"`},
		"twice":           {[]*tar.Header{file("a", 1), file("a", 2)}, "file exists"},
		"pipe":            {[]*tar.Header{{Name: "a", Typeflag: tar.TypeFifo}}, "is not a file, a folder or a link"},
		"too many bytes":  {[]*tar.Header{file("a", 1<<20), file("b", 1)}, "the limit of 1 MiB"},
		"too many things": {[]*tar.Header{file("a", 0), file("b", 0), file("c", 0), file("d", 0), file("e", 0), file("f", 0)}, "the limit of 5 files"},
	} {
		for _, archive := range [][]byte{tarOf(t, c.members...), zipOf(t, c.members...)} {
			parent, err := copyOf(t, archive)
			require.ErrorContains(t, err, c.want, name)
			assert.NoFileExists(t, filepath.Join(parent, "out"), name)
		}
	}
	_, err := copyOf(t, tarOf(t, &tar.Header{Name: "a", Typeflag: tar.TypeLink, Linkname: "../archive"}))
	require.ErrorContains(t, err, "escapes")
	_, err = copyOf(t, tarOf(t, file("a", 2000))[:1000])
	require.ErrorContains(t, err, "unexpected EOF")
	_, err = copyOf(t, []byte("#!/bin/sh\n"))
	assert.ErrorContains(t, err, "it is not a zip archive")
}

func TestSumOfFolder(t *testing.T) {
	dir := t.TempDir()
	tool := filepath.Join(dir, "tool")
	sum := func() string {
		sum, err := unpack.Sum(t.Context(), dir, limits)
		require.NoError(t, err)
		return sum
	}
	require.NoError(t, os.WriteFile(tool, []byte("a"), 0o644))
	require.NoError(t, os.Symlink("tool", filepath.Join(dir, "alias")))
	listing := fmt.Sprintf("link\x00alias\x00tool\x00file\x00tool\x00%x\x00", sha256.Sum256([]byte("a")))
	want := fmt.Sprintf("%x", sha256.Sum256([]byte(listing)))
	assert.Equal(t, want, sum())

	require.NoError(t, os.Chtimes(tool, time.Time{}, time.Unix(1, 0)))
	require.NoError(t, os.Chmod(tool, 0o600))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "empty"), 0o755))
	assert.Equal(t, want, sum())
	require.NoError(t, os.Chmod(tool, 0o700))
	assert.NotEqual(t, want, sum())
}
