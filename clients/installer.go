package clients

import (
	"fmt"
	"io/fs"
	"log/slog"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

// runInstaller runs npm or the like. Its error holds the last output.
func runInstaller(cmd *exec.Cmd) error {
	slog.Debug("running an installer", "command", cmd.Args)
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, strings.TrimSpace(string(output[max(0, len(output)-2000):])))
	}
	return nil
}

// remindOfInstall tells progress now and then how much a folder holds, until stop is called.
func remindOfInstall(dir string, progress func(string)) (stop func()) {
	const interval = 10 * time.Second
	began := time.Now()
	done := make(chan struct{})
	var reminding sync.WaitGroup
	reminding.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(interval):
				progress(fmt.Sprintf("  after %s: %s unpacked", time.Since(began).Round(time.Second), humanize.Bytes(sizeOf(dir))))
			}
		}
	})
	return func() {
		close(done)
		reminding.Wait()
	}
}

// sizeOf leaves out what it cannot read, since files come and go during an install.
func sizeOf(dir string) (size uint64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += uint64(info.Size())
		}
		return nil
	})
	return size
}
