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

// batchScript runs a shard. Two minutes before the time limit, Slurm signals this shell alone, which lets the runner collect
// and seal, and then queues the task again. A job that is cancelled or requeued is no longer RUNNING, and all its processes
// have had the signal.
const batchScript = `#!/bin/sh
#SBATCH --job-name=termarium
#SBATCH --array=1-%[1]d
#SBATCH --cpus-per-task=%[2]d
#SBATCH --mem=%[3]dM
#SBATCH --signal=B:TERM@120
#SBATCH --requeue
#SBATCH --output=shard-%%a.log
#SBATCH --open-mode=append
out=%[4]s"$SLURM_ARRAY_TASK_ID"
task=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
finished_runs() { grep -s '"final":true' "$out/journal.jsonl" | wc -l; }
before=$(finished_runs)
out_of_time=
on_term() {
	signalled=yes
	if [ -z "$out_of_time" ] && [ "$(squeue --noheader --jobs "$task" --format %%T)" = RUNNING ]; then
		out_of_time=yes
		kill -TERM $!
	fi
}
trap on_term TERM

%[5]s --shard "$SLURM_ARRAY_TASK_ID/%[1]d" --out "$out" &
signalled=yes
while [ -n "$signalled" ]; do # a signal ends the wait early
	signalled=
	wait $!
	status=$?
done

if [ -n "$out_of_time" ] && [ $status = 4 ]; then
	if [ "$(finished_runs)" -gt "$before" ] || [ "${SLURM_RESTART_COUNT:-0}" = 0 ]; then
		echo "The time limit is near, so this task is queued again."
		scontrol requeue "$task"
	else
		echo "No run ended within the time limit, so this task is not queued again. Submit it with a longer --time."
	fi
fi
exit $status
`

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
	jobs, jobsFlag := max(1, s.Jobs), strconv.Itoa(s.Jobs)
	if s.AutoJobs {
		const plannedFor = 4 // the shard then uses what it is given
		jobs, jobsFlag = plannedFor, "auto"
	}
	command := []string{self, "run", plan, "--jobs", jobsFlag}
	if s.MixAccelerators {
		command = append(command, "--mix-accelerators")
	}
	switch {
	case s.Sandbox:
		command = append(command, "--sandbox")
	case s.Connect != "":
		command = append(command, "--connect", s.Connect)
	case s.Libvirt:
		command = append(command, "--vm")
	}
	const runnerMiB = 1024
	need := s.demandOfRun(s.Plan)
	return fmt.Sprintf(batchScript, s.Shards, max(2, jobs*need.processors), jobs*need.memoryMiB+runnerMiB,
		shellescape.Quote(filepath.Join(dir, "shard-")), shellescape.QuoteCommand(command)), nil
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
