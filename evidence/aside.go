package evidence

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"termarium/evidence/internal/aside"
	"termarium/evidence/internal/input"
)

// buildAside has build write a campaign beside dest, and moves it there only once it is whole.
func buildAside(dest string, build func(dir string) error) (*Campaign, error) {
	dest, err := resolve(dest)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(dest), 0o777)
	}
	if err != nil {
		return nil, input.Bad(err)
	}
	folder, err := aside.New(filepath.Dir(dest))
	if err != nil {
		return nil, input.Bad(err)
	}
	defer folder.Remove()
	built := folder.Path()
	if err := build(built); err != nil {
		return nil, err
	}
	if err := syscall.Rename(built, dest); err != nil { // unlike os.Rename, it takes the place of an empty folder
		return nil, fmt.Errorf("move the campaign to %s: %w", dest, err)
	}
	c, err := Open(dest)
	if err != nil {
		return nil, err
	}
	return c, syncPath(filepath.Dir(dest))
}
