package runner

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// notify runs the plan's command on the host. What it needs to know is in its environment, never in its text.
func (c *campaign) notify(state, detail string, tally Tally) {
	if c.plan.Notify == "" {
		return
	}
	const patience = time.Minute
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", c.plan.Notify)
	cmd.WaitDelay = time.Second
	cmd.Env = append(os.Environ(),
		"TERMARIUM_NAME="+c.plan.Name, "TERMARIUM_DIR="+c.dir, "TERMARIUM_STATE="+state, "TERMARIUM_DETAIL="+detail,
		fmt.Sprint("TERMARIUM_VALID=", tally.Valid), fmt.Sprint("TERMARIUM_INVALID=", tally.Invalid),
		fmt.Sprint("TERMARIUM_PENDING=", tally.Pending))
	if out, err := cmd.CombinedOutput(); err != nil {
		c.report.notef("warning: the plan's notify command failed: %v\n%s", err, out)
	}
}
