package agent

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"termarium/vm/internal/wire"
)

// asUser runs f with the user's rights to files, on a thread that ends with it.
func (a *agent) asUser(f func() error) error {
	if a.lab == nil {
		return f()
	}
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if err := errors.Join(unix.Setfsgid(int(a.lab.Gid)), unix.Setfsuid(int(a.lab.Uid))); err != nil {
			done <- err
			return
		}
		done <- f()
	}()
	return <-done
}

// openRegular never blocks on a FIFO or a device.
func openRegular(path string, flag int, mode fs.FileMode) (*os.File, error) {
	file, err := os.OpenFile(path, flag|unix.O_NONBLOCK|unix.O_NOCTTY, mode)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return file, nil
}

func (a *agent) writeFile(arg wire.File, stream *yamux.Stream) (any, func(), error) {
	body := &wire.Body{R: stream}
	err := a.asUser(func() error {
		if err := os.MkdirAll(filepath.Dir(arg.Path), 0o755); err != nil {
			return err
		}
		return writeRegular(arg.Path, fs.FileMode(arg.Mode), body)
	})
	return none{}, nil, err
}

func writeRegular(path string, mode fs.FileMode, content io.Reader) error {
	file, err := openRegular(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode.Perm()), file.Close())
}

func (a *agent) readFile(arg wire.File, stream *yamux.Stream) (any, func(), error) {
	var file *os.File
	err := a.asUser(func() (err error) {
		file, err = openRegular(arg.Path, os.O_RDONLY, 0)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return none{}, func() {
		defer file.Close()
		_, _ = wire.SendBody(stream, io.LimitReader(file, wire.MaxRead+1))
	}, nil
}
