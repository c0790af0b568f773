package image

import (
	"debug/elf"
	"fmt"
	"go/version"
	"io"
	"strings"

	"termarium/vm/internal/host"
)

// The C library of the guest's suite.
const (
	guestLoader = "/lib64/ld-linux-x86-64.so.2"
	guestLibc   = "2.36"
)

// CheckSelf checks that this program can start in a built guest, where it is the agent. A static one always can.
func CheckSelf() error {
	if err := checkProgram(host.Self); err != nil {
		return fmt.Errorf("this termarium was built with cgo, and %w. Build it with `./task build`, or with CGO_ENABLED=0", err)
	}
	return nil
}

func checkProgram(path string) error {
	program, err := elf.Open(path)
	if err != nil {
		return err
	}
	defer program.Close()
	for _, segment := range program.Progs {
		if segment.Type != elf.PT_INTERP {
			continue
		}
		name, _ := io.ReadAll(segment.Open())
		if loader := strings.TrimRight(string(name), "\x00"); loader != guestLoader {
			return fmt.Errorf("needs %s, which a guest lacks", loader)
		}
	}
	symbols, _ := program.ImportedSymbols() // a static program has none
	for _, symbol := range symbols {
		if needed, ok := strings.CutPrefix(symbol.Version, "GLIBC_"); ok && version.Compare("go"+needed, "go"+guestLibc) > 0 {
			return fmt.Errorf("needs glibc %s, where a guest has %s", needed, guestLibc)
		}
	}
	return nil
}
