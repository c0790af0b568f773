package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"termarium/plans"
)

// Submission is a plan as a Slurm array: one task for each shard, each with a folder of its own under Dir.
type Submission struct {
	Plan   *plans.Plan
	Dir    string
	Shards int
	Options
}

// Script returns the batch script. A task that is requeued runs the same command again, which resumes its shard.
func (s Submission) Script() (string, error) {
	if s.Shards < 1 || s.Shards > s.Plan.Repetitions.Value {
		return "", refuse("a shard holds whole blocks, so the plan makes from 1 to %d shards, not %d", s.Plan.Repetitions.Value, s.Shards)
	}
	if _, err := CheckLock(s.Plan); err != nil {
		return "", err
	}
	self, selfErr := os.Executable()
	plan, planErr := filepath.Abs(s.Plan.Path)
	dir, dirErr := filepath.Abs(s.Dir)
	if err := errors.Join(selfErr, planErr, dirErr); err != nil {
		return "", err
	}
	command := []string{self, "run", plan, "--jobs", strconv.Itoa(s.Jobs)}
	switch {
	case s.Sandbox:
		command = append(command, "--sandbox")
	case s.Connect != "":
		command = append(command, "--connect", s.Connect)
	case s.Libvirt:
		command = append(command, "--vm")
	}
	return fmt.Sprintf(`#!/bin/sh
#SBATCH --job-name=termarium
#SBATCH --array=1-%d
#SBATCH --requeue
#SBATCH --output=shard-%%a.log
#SBATCH --open-mode=append
exec %s --shard "$SLURM_ARRAY_TASK_ID/%d" --out %s"$SLURM_ARRAY_TASK_ID"
`, s.Shards, shellescape.QuoteCommand(command), s.Shards, shellescape.Quote(filepath.Join(dir, "shard-"))), nil
}

// Submit queues the array with sbatch, to which it passes args, and returns the job's id.
func (s Submission) Submit(ctx context.Context, args []string) (string, error) {
	script, err := s.Script()
	if err != nil {
		return "", err
	}
	if _, err := exec.LookPath("sbatch"); err != nil {
		return "", errors.New("sbatch is not on the PATH; submit from one of the cluster's login nodes")
	}
	if err := os.MkdirAll(s.Dir, 0o777); err != nil {
		return "", err
	}
	var problems strings.Builder
	cmd := exec.CommandContext(ctx, "sbatch", append([]string{"--parsable"}, args...)...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = s.Dir, strings.NewReader(script), &problems
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("sbatch: %w\n%s", err, strings.TrimSpace(problems.String()))
	}
	id, _, _ := strings.Cut(strings.TrimSpace(string(out)), ";")
	return id, nil
}
