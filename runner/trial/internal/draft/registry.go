package draft

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// askRegistry returns what a registry's own client prints when it is asked for a package's versions.
func askRegistry(ctx context.Context, pkg, program string, args ...string) (string, error) {
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = &complaint
	answer, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("asking %s for the newest version of %s: %w\n%sCheck the name, or give a version, as %[2]s@VERSION",
			program, pkg, err, &complaint)
	}
	return strings.TrimSpace(string(answer)), nil
}
