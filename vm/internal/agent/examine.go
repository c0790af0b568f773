package agent

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"io"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"termarium/vm/internal/wire"
)

// headBytes is how much of a file over wire.MaxText decides whether it is binary.
const headBytes = 8000

func examine(arg wire.Examine, stream *yamux.Stream) (any, func(), error) {
	return none{}, func() {
		w := bufio.NewWriterSize(stream, 64<<10)
		var data bytes.Buffer
		for _, name := range arg.Paths {
			data.Reset()
			found, err := examineFile(string(name), arg, &data)
			if err != nil {
				found = wire.Examined{Failed: err.Error()}
			}
			err = wire.Send(w, found)
			if err == nil && found.Text {
				_, err = wire.SendBody(w, &data)
			}
			if err != nil {
				return
			}
		}
		w.Flush()
	}, nil
}

// examineFile leaves the file in data, or its beginning if it is large or binary.
func examineFile(name string, arg wire.Examine, data *bytes.Buffer) (found wire.Examined, err error) {
	var rights access
	file, err := rights.open(name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	rights.restore()
	if err != nil {
		return found, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return found, errors.New("it is no longer a regular file")
	}
	content := io.LimitReader(file, info.Size())
	if _, err := data.ReadFrom(io.LimitReader(content, headBytes)); err != nil {
		return found, err
	}
	small := info.Size() <= wire.MaxText
	if small && bytes.IndexByte(data.Bytes(), 0) < 0 {
		if _, err := data.ReadFrom(content); err != nil {
			return found, err
		}
	}
	found.Binary = bytes.IndexByte(data.Bytes(), 0) >= 0
	found.Text = arg.Text && small && !found.Binary && bytes.Count(data.Bytes(), []byte("\n")) <= wire.MaxLines
	if arg.Sum {
		sum := sha256.New()
		sum.Write(data.Bytes())
		_, err = io.Copy(sum, content)
		found.Sum = sum.Sum(nil)
	}
	return found, err
}
