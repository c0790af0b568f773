package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// maxTarget is the longest path that Linux takes as a link's target.
const maxTarget = 4096

var errNoArchive = errors.New("it is not a zip archive, nor a tar archive that is plain or compressed with gzip, bzip2, xz or zstd")

// walkFolder visits a folder's entries in the order of their names. It follows no link but dir itself.
func walkFolder(dir string, visit visitor) error {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(full string, found fs.DirEntry, err error) error {
		if err != nil || full == dir {
			return err
		}
		info, err := found.Info()
		if err != nil {
			return err
		}
		e := entry{mode: info.Mode()}
		e.name, _ = filepath.Rel(dir, full) // both are of one kind
		switch e.mode.Type() {
		case fs.ModeSymlink:
			if e.target, err = os.Readlink(full); err != nil {
				return err
			}
		case 0:
			file, err := os.Open(full)
			if err != nil {
				return err
			}
			defer file.Close()
			e.content, e.size = file, info.Size()
		}
		return visit(e)
	})
}

// walkArchive visits an archive's entries. It tells the format by the first bytes.
func walkArchive(name string, visit visitor) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	buffered := bufio.NewReader(file)
	magic, _ := buffered.Peek(6) // a shorter file is no archive, as walkTar will say
	var stream io.Reader = buffered
	switch begins := func(text string) bool { return bytes.HasPrefix(magic, []byte(text)) }; {
	case begins("PK\x03\x04"):
		return walkZip(name, visit)
	case begins("\x1f\x8b"):
		stream, err = gzip.NewReader(buffered)
	case begins("BZh"):
		stream = bzip2.NewReader(buffered)
	case begins("\xfd7zXZ\x00"):
		stream, err = xz.NewReader(buffered)
	case begins("\x28\xb5\x2f\xfd"):
		stream, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1)) // so it starts nothing that needs closing
	}
	if err != nil {
		return err
	}
	return walkTar(stream, visit)
}

func walkTar(stream io.Reader, visit visitor) error {
	archive := tar.NewReader(stream)
	for first := true; ; first = false {
		header, err := archive.Next()
		switch {
		case err != nil && first:
			return errNoArchive
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("the archive is damaged: %w", err)
		case header.Typeflag == tar.TypeXGlobalHeader: // a comment, as from git archive
			continue
		}
		err = visit(entry{
			name: header.Name, mode: header.FileInfo().Mode(), size: header.Size,
			target: header.Linkname, hard: header.Typeflag == tar.TypeLink, content: archive,
		})
		if err != nil {
			return err
		}
	}
}

func walkZip(name string, visit visitor) error {
	archive, err := zip.OpenReader(name)
	if err != nil {
		return fmt.Errorf("the archive is damaged: %w", err)
	}
	defer archive.Close()
	for _, file := range archive.File {
		if err := visitZipped(file, visit); err != nil {
			return err
		}
	}
	return nil
}

func visitZipped(file *zip.File, visit visitor) error {
	content, err := file.Open()
	if err != nil {
		return fmt.Errorf("%q: %w", file.Name, err)
	}
	defer content.Close()
	e := entry{name: file.Name, mode: file.Mode(), size: file.FileInfo().Size(), content: content}
	if e.mode.Type() == fs.ModeSymlink {
		target, err := io.ReadAll(io.LimitReader(content, maxTarget))
		if err != nil {
			return fmt.Errorf("%q: %w", file.Name, err)
		}
		e.target = string(target)
	}
	return visit(e)
}
